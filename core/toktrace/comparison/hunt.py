"""Looking for a text on which two pipelines differ, and shrinking it until nothing can go."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any, NamedTuple

from toktrace.base.errors import TokenizerError
from toktrace.comparison.differences import Difference, TextComparison
from toktrace.comparison.inventory import Inventory
from toktrace.comparison.probes import probes
from toktrace.text.alignment import utf8_len

_BUDGET_BYTES = 400_000
"""A bound on work and not on time, so that every machine tries the same texts."""
_BUDGET_ONCE_FOUND_BYTES = 80_000
_COST_OF_A_VERDICT_BYTES = 100
_MAX_CAUSES = 5
_JUDGED_A_TEXT = 4
_NEAR_CHARS = 24


class Example(NamedTuple):
    text: str
    difference: Difference


@dataclass(frozen=True)
class Hunt:
    examples: tuple[Example, ...]
    """A minimal text for each cause that was met, the most telling first."""
    text_count: int
    size_bytes: int
    entry_count: int
    """How many vocabulary entries were tried."""
    families: tuple[str, ...]
    unencodable_count: int
    """Texts that one of the two, or both, refused."""
    is_complete: bool
    """False if it stopped at its budget, or because it had found enough."""

    def to_dict(self) -> dict[str, Any]:
        return {
            "texts": self.text_count,
            "bytes": self.size_bytes,
            "vocabulary_entries": self.entry_count,
            "families": list(self.families),
            "unencodable": self.unencodable_count,
            "complete": self.is_complete,
            "examples": [{"text": text, **found.to_dict()} for text, found in self.examples],
        }


def hunt(blank: TextComparison, inventory: Inventory) -> Hunt:
    """`blank` gives the pair and the flags.

    Ids that differ on every text, through renumbering or an added BOS, would end the hunt at once
    and hide the rest. So they are the example only if nothing else is found.
    """
    families: Counter[str] = Counter()
    found: dict[tuple[str, str], Example] = {}
    size_bytes = entry_count = unencodable_count = verdict_count = 0
    most_causes = min(_MAX_CAUSES, max(1, inventory.difference_count))
    trivial, is_complete = None, False
    for family, text, entries in probes(blank.pair, inventory):
        work_bytes = size_bytes + verdict_count * _COST_OF_A_VERDICT_BYTES
        budget_bytes = _BUDGET_ONCE_FOUND_BYTES if found else _BUDGET_BYTES
        if work_bytes > budget_bytes or len(found) >= most_causes:
            break
        families[family] += 1
        size_bytes, entry_count = size_bytes + utf8_len(text), entry_count + entries
        trial = replace(blank, text=text)
        try:
            if trial.same:
                continue
            trivial = text if trivial is None else trivial
        except TokenizerError:
            unencodable_count += 1
        for difference in _telling(trial):
            verdict_count += 1
            if _cause(difference) not in found:
                found[_cause(difference)] = _shrunk(trial, difference)
    else:
        is_complete = True
    examples = sorted(found.values(), key=lambda it: (it.difference.kind != "tokens", len(it.text)))
    if trivial is not None and not examples:
        text = shrink(trivial, lambda text: _differs(replace(blank, text=text)))
        examples = [Example(text, replace(blank, text=text).differences()[0])]
    counts = families.total(), size_bytes, entry_count
    return Hunt(tuple(examples), *counts, tuple(families), unencodable_count, is_complete)


def _telling(trial: TextComparison) -> list[Difference]:
    """The first few differences that depend on the text."""
    try:
        kinds = () if trial.same else (trial.resegmented(), trial.decoded_otherwise())
        return [difference for kind in kinds for difference in islice(kind, _JUDGED_A_TEXT)]
    except TokenizerError:
        return list(filter(None, [trial.refused()]))


def _cause(difference: Difference) -> tuple[str, str]:
    """Added tokens that differ in the same way are one cause."""
    if difference.phase == "added_tokens":
        return difference.phase, difference.setting.rpartition("]")[2]
    return difference.phase, difference.setting


def _differs(trial: TextComparison) -> bool:
    try:
        return not trial.same
    except TokenizerError:
        return False


def _shrunk(trial: TextComparison, difference: Difference) -> Example:
    smallest = {trial.text: difference}

    def shows_it(text: str) -> bool:
        for found in _telling(replace(trial, text=text)):
            if _cause(found) == _cause(difference):
                smallest[text] = found
                return True
        return False

    data, (start, end) = trial.text.encode(), difference.byte_span
    before, after = data[:start].decode()[-_NEAR_CHARS:], data[end:].decode()[:_NEAR_CHARS]
    near = before + data[start:end].decode() + after
    text = shrink(near if shows_it(near) else trial.text, shows_it)
    return Example(text, smallest[text])


def shrink(text: str, still_fails: Callable[[str], bool]) -> str:
    """A text, never empty, from which no one character can be taken."""
    size = max(1, len(text) // 2)
    while True:
        at, was = 0, text
        while at < len(text):
            shorter = text[:at] + text[at + size :]
            if shorter and still_fails(shorter):
                text = shorter
            else:
                at += size
        if size == 1 and text == was:
            return text
        size = max(1, size // 2)
