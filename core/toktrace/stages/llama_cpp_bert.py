"""BERT's normalizing as `llm_tokenizer_wpm_session::preprocess` does it, by llama.cpp's tables."""

from __future__ import annotations

import re
from functools import cache

from toktrace.base.component import option
from toktrace.stages.base import Step, TextStage
from toktrace.stages.steps import EachCharacter, Substitute
from toktrace.text.alignment import NO_EDITS, Rewritten, splice
from toktrace.text.patterns import Pattern
from toktrace.text.unicode import table


class BaseLetters(TextStage):
    """Its decomposition keeps one character, so `é` loses its accent and `한` all but `ᄒ`.

    An accent that is typed as a character of its own stays.
    """

    kind = "BaseLetters"

    strip_accents: bool = option("Keep only the first part of a composed character.", True)
    clean_text: bool = option("Drop control characters and U+FFFD.", True)
    lowercase: bool = option("Lowercase the text.", True)

    @property
    def steps(self) -> tuple[Step, ...]:
        controls = Pattern(r"[\p{llama_cpp.control}\ufffd--\s]", "llama_cpp")
        steps = (
            (self.strip_accents, EachCharacter(_base_letters)),
            (self.clean_text, Substitute(controls, "")),
            (self.lowercase, EachCharacter(_lowercase)),
        )
        return tuple(step for wanted, step in steps if wanted)


def _base_letters(text: str) -> Rewritten:
    return _mapped(text, "base")


def _lowercase(text: str) -> Rewritten:
    # `bytes.lower` changes ASCII only, which leaves little for the slower step.
    return _mapped(text.encode().lower().decode(), "lowercase")


def _mapped(text: str, name: str) -> Rewritten:
    if text.isascii():
        return text, NO_EDITS
    candidates, results = _character_map(name)
    found = candidates.finditer(text)
    return splice(text, ((*each.span(), results.get(each[0], each[0])) for each in found))


@cache
def _character_map(name: str) -> tuple[re.Pattern[str], dict[str, str]]:
    results: dict[str, str] = {}
    members = []
    for item in table("llama_cpp_maps")[name].split(","):
        result, _, sources = item.partition("=")
        for first, _, last in (source.partition("-") for source in sources.split()):
            low, high = int(first, 16), int(last or first, 16)
            results |= dict.fromkeys(map(chr, range(low, high + 1)), chr(int(result, 16)))
            if high <= 0xFFFF:
                members.append(f"{chr(low)}-{chr(high)}")
    # `re` tries astral ranges one by one, so one range stands for them all.
    return re.compile(f"[{''.join(members)}\U00010000-\U0010ffff]"), results
