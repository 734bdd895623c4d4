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

    Every combining mark is dropped with the accents, even a vowel sign such as the one in `का`.
    """

    kind = "BaseLetters"

    strip_accents: bool = option("Drop marks, and all but the base of a composed character.", True)
    clean_text: bool = option("Drop control characters and U+FFFD.", True)
    lowercase: bool = option("Lowercase the text.", True)
    keeps_combining_marks: bool = False
    """As b9222 does, even with `strip_accents`."""

    @property
    def steps(self) -> tuple[Step, ...]:
        controls = Pattern(r"[\p{llama_cpp.control}\ufffd--\s]", "llama_cpp")
        marks = Pattern(r"\p{M}", "llama_cpp")
        steps = (
            (self.strip_accents, EachCharacter(_base_letters)),
            (self.strip_accents and not self.keeps_combining_marks, Substitute(marks, "")),
            (self.clean_text, Substitute(controls, "")),
            (self.lowercase, EachCharacter(_lowercase)),
        )
        return tuple(step for wanted, step in steps if wanted)


class SimpleLowercase(TextStage):
    """`unicode_tolower`, which maps one character to one: `İ` becomes `i`."""

    kind = "SimpleLowercase"

    @property
    def steps(self) -> tuple[Step, ...]:
        return (EachCharacter(_lowercase),)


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
