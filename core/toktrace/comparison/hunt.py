"""The hunt: searching two pipelines for minimal texts that differ, one for each cause."""

from __future__ import annotations

import unicodedata
from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from itertools import islice
from typing import Any, NamedTuple

from toktrace.base.errors import TokenizerError
from toktrace.base.memo import Computed
from toktrace.base.wording import clipped, quoted
from toktrace.comparison.differences import Difference, TextComparison
from toktrace.comparison.gguf_keys import older_build_notes, with_gguf_keys
from toktrace.comparison.inventory import Inventory
from toktrace.comparison.pair import ModelPair
from toktrace.comparison.search.counterexamples import (
    ProbeResult,
    SearchEffort,
    find_counterexamples,
)
from toktrace.comparison.search.probes import Probe, tricky_probes
from toktrace.pipeline.flags import EncodeFlags
from toktrace.text.patterns.timeouts import timeouts

_MAX_CAUSES = 5
_MAX_BLAMED_A_TEXT = 4
_NOTE_CHARS = 70
_GGUF_PREFIXES = ("tokenizer.ggml.", "general.")


class Counterexample(NamedTuple):
    text: str
    difference: Difference


@dataclass(frozen=True)
class Hunt:
    examples: tuple[Counterexample, ...]
    """A minimal text for each cause that was met, the most telling first."""
    effort: SearchEffort
    notes: tuple[str, ...]
    """Of a search that ended early, and of texts to which an older llama.cpp gives other ids."""

    def to_dict(self) -> dict[str, Any]:
        examples = [{"text": text, **found.to_dict()} for text, found in self.examples]
        return {**self.effort.to_dict(), "examples": examples}


def hunt(
    pair: ModelPair, inventory: Inventory, flags: EncodeFlags, probes: Iterable[Probe]
) -> Hunt:
    def check(text: str) -> ProbeResult:
        compared = TextComparison(pair, text, flags)
        try:
            if compared.same:
                return ProbeResult(differs=False)
            is_refused = False
        except TokenizerError:
            is_refused = True
        causes = [(it.cause_key, it.byte_span) for it in _text_dependent_differences(compared)]
        return ProbeResult(not is_refused, causes, is_refused)

    max_causes = min(_MAX_CAUSES, max(1, inventory.difference_count))
    examples = Computed[tuple[Hashable, str], Counterexample](
        lambda found: counterexample(pair, found[1], flags, found[0])
    )

    def count_causes(found: dict[Hashable, str]) -> int:
        return len({_root_cause(examples[each]) for each in found.items()})

    found, effort = find_counterexamples(probes, check, max_causes, count_causes)
    ranked = _without_surplus(sorted((examples[each] for each in found.items()), key=_rank))
    ended = [
        f"The search ended early: the pattern {quoted(it)} ran out of time." for it in timeouts()
    ]
    return Hunt(ranked, effort, (*ended, *_older_build_examples(pair, flags)))


def counterexample(
    pair: ModelPair, text: str, flags: EncodeFlags, cause: Hashable = None
) -> Counterexample:
    """A text that differs, with its difference of this cause, or else its first."""
    compared = TextComparison(pair, text, flags)
    shown = [it for it in _text_dependent_differences(compared) if cause in (it.cause_key, None)]
    (named,) = with_gguf_keys(pair, text, flags, (shown or compared.differences())[:1])
    return Counterexample(text, named)


def _root_cause(example: Counterexample) -> Hashable:
    """One key of a GGUF, such as `tokenizer.ggml.pre`, may be behind several stages' causes."""
    setting = example.difference.setting or ""
    is_key = setting.startswith(_GGUF_PREFIXES)
    return setting if is_key else example.difference.cause_key


def _without_surplus(examples: list[Counterexample]) -> tuple[Counterexample, ...]:
    """The first example of each root cause, and further ones while there is room."""
    roots = list(map(_root_cause, examples))
    repeats = [index for index, root in enumerate(roots) if root in roots[:index]]
    surplus = repeats[max(0, _MAX_CAUSES - len(set(roots))) :]
    return tuple(each for index, each in enumerate(examples) if index not in surplus)


def _older_build_examples(pair: ModelPair, flags: EncodeFlags) -> tuple[str, ...]:
    """Say where llama.cpp b9222 would give a GGUF other ids, each with its shortest probe text."""
    texts: dict[str, str] = {}
    for _, text, _ in tricky_probes():
        for note in older_build_notes(pair, text, flags):
            texts[note] = min(texts.get(note, text), text, key=len)
    return tuple(f"On {clipped(text, _NOTE_CHARS)!a}: {note}" for note, text in texts.items())


def _text_dependent_differences(compared: TextComparison) -> list[Difference]:
    """The first few differences, without those that every text has: added ids, renumbering."""
    try:
        kinds = (compared.split_differences(), compared.decode_differences())
        return [found for kind in kinds for found in islice(kind, _MAX_BLAMED_A_TEXT)]
    except TokenizerError:
        return list(filter(None, [compared.refusal()]))


def _rank(example: Counterexample) -> tuple[bool, bool, int]:
    """Sort key: other ids before other decodes, and letters and digits before spaces and signs."""
    text, difference = example
    differing = text.encode()[slice(*difference.byte_span)].decode(errors="ignore")
    is_in_a_word = any(unicodedata.category(char)[0] in "LMN" for char in differing)
    return difference.kind != "tokens", not is_in_a_word, len(text)
