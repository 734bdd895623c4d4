"""Trying probe texts within a budget, and keeping a minimal one for each cause of difference."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from toktrace.comparison.search.probes import Probe
from toktrace.comparison.search.shrinking import shrink, shrink_around
from toktrace.text.alignment import Span, utf8_len
from toktrace.text.patterns.timeouts import timeouts

# The budget is of work and not of time, so that every machine tries the same texts.
_BUDGET_BYTES = 400_000
_BUDGET_ONCE_FOUND_BYTES = 80_000
_COST_OF_A_CAUSE_BYTES = 100


class ProbeResult(NamedTuple):
    differs: bool
    causes: Sequence[tuple[Hashable, Span]] = ()
    """Each with its place in the text. A caller that only has ids gives one cause for all."""
    is_refused: bool = False
    """Whether one of the two, or both, cannot encode the text."""


@dataclass
class SearchEffort:
    """What a search tried."""

    text_count: int = 0
    size_bytes: int = 0
    entry_count: int = 0
    """How many vocabulary entries the texts held."""
    families: list[str] = field(default_factory=list)
    unencodable_count: int = 0
    is_complete: bool = False
    """False if it stopped at its budget, or because it had found enough."""

    def count(self, probe: Probe, result: ProbeResult) -> None:
        self.text_count += 1
        self.size_bytes += utf8_len(probe.text)
        self.entry_count += probe.entry_count
        self.unencodable_count += result.is_refused
        if probe.family not in self.families:
            self.families.append(probe.family)

    def to_dict(self) -> dict[str, Any]:
        return {
            "texts": self.text_count,
            "bytes": self.size_bytes,
            "vocabulary_entries": self.entry_count,
            "families": list(self.families),
            "unencodable": self.unencodable_count,
            "complete": self.is_complete,
        }


def find_counterexamples(
    probes: Iterable[Probe],
    check: Callable[[str], ProbeResult],
    max_causes: int,
    count_causes: Callable[[dict[Hashable, str]], int] = len,
) -> tuple[dict[Hashable, str], SearchEffort]:
    """A minimal text for each cause that `check` reports, until `count_causes` reaches the limit.

    An added BOS or a renumbering shows on every text, so it would end the search at once and hide
    the rest. `check` reports those with no cause, and such a text is given, under the cause None,
    only if nothing else is found.
    """
    found: dict[Hashable, str] = {}
    effort, cause_count, without_cause = SearchEffort(), 0, None
    for probe in probes:
        work_bytes = effort.size_bytes + cause_count * _COST_OF_A_CAUSE_BYTES
        budget_bytes = _BUDGET_ONCE_FOUND_BYTES if found else _BUDGET_BYTES
        if work_bytes > budget_bytes or count_causes(found) >= max_causes or timeouts():
            break
        result = check(probe.text)
        effort.count(probe, result)
        cause_count += len(result.causes)
        if result.differs and without_cause is None:
            without_cause = probe.text
        for cause, byte_span in result.causes:
            if timeouts():  # Every shorter text would be refused too, without being tried.
                found.setdefault(cause, probe.text)
            elif cause not in found:

                def shows_cause(text: str, cause: Hashable = cause) -> bool:
                    return cause in dict(check(text).causes)

                found[cause] = shrink_around(probe.text, byte_span, shows_cause)
    else:
        effort.is_complete = True
    if without_cause is not None and not found:
        found[None] = shrink(without_cause, lambda text: check(text).differs)
    return found, effort
