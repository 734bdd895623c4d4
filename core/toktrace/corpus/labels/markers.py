"""Find the answers in a row's ids by the markers that open each turn.

A marker is encoded alone and sought as a run of ids, so it is missed wherever its text is
tokenized otherwise in context. With the response marker `A :` and the instruction marker `Q :`,

    Q : hi A : hello </s> Q : bye A : so long
               ^^^^^^^^^^             ^^^^^^^

Each answer runs from the end of a response marker to the next instruction marker or the row's end.
unsloth adds two things: a marker's edges may be optional, and `TurnEnds` can end an answer sooner.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from toktrace.base.sequences import common_prefix_length
from toktrace.corpus.labels.labelled import MarkerHits


class Marker(NamedTuple):
    core: list[int]
    """The ids that must be there."""
    left: tuple[int, ...] = ()
    right: tuple[int, ...] = ()
    """The ids around the core, which count as the marker's for as far as they match."""

    def is_at(self, ids: list[int], index: int) -> bool:
        return ids[index : index + len(self.core)] == self.core

    def start(self, ids: list[int], index: int) -> int:
        """Where the marker starts, if its core is at `index`."""
        before = ids[max(0, index - len(self.left)) : index]
        return index - common_prefix_length(before[::-1], list(self.left[::-1]))

    def end(self, ids: list[int], index: int) -> int:
        index += len(self.core)
        return index + common_prefix_length(ids, list(self.right), index)

    def places(self, ids: list[int]) -> list[int]:
        return [index for index in _places(ids, self.core[0]) if self.is_at(ids, index)]


class TurnEnds(NamedTuple):
    eos_id: int | None
    """An answer ends after this."""
    openers: list[Marker]
    """An answer ends before any of these."""


@dataclass(frozen=True)
class MarkerSearch:
    response: Marker
    instruction: Marker | None = None
    turn_ends: TurnEnds = field(default_factory=lambda: TurnEnds(None, []))

    def hits(self, ids: list[int]) -> MarkerHits:
        response, instruction = (
            tuple(range(each.start(ids, at), each.end(ids, at)) for at in each.places(ids))
            if each
            else ()
            for each in (self.response, self.instruction)
        )
        return MarkerHits(response, instruction)

    def answers(self, ids: list[int]) -> list[range]:
        """The tokens after each response marker that some token follows. A range may be empty."""
        found, position = [], 0
        ends = self._possible_ends(ids)
        index = -1
        for place in self.response.places(ids):
            start = self.response.end(ids, place)
            if place < position or start >= len(ids):
                continue
            while index < start:
                index = next(ends)
            end, position = self._end(ids, index)
            found.append(range(start, max(start, end)))
        return found

    def _possible_ends(self, ids: list[int]) -> Iterator[int]:
        """The indexes at which an answer could end, in order. The last token is always one."""
        eos_id, openers = self.turn_ends
        places = [] if eos_id is None else list(_places(ids, eos_id))
        for marker in filter(None, (*openers, self.instruction)):
            places += marker.places(ids)
        return iter(sorted([*places, len(ids) - 1]))

    def _end(self, ids: list[int], index: int) -> tuple[int, int]:
        """Where an answer ends that reaches this possible end, and where the search goes on."""
        if ids[index] == self.turn_ends.eos_id:
            return index + 1, index + 1
        if any(opener.is_at(ids, index) for opener in self.turn_ends.openers):
            return index, index
        # unsloth takes the last token for an instruction marker's core, and trains it regardless,
        # unless the marker's left edge stands before it.
        start = self.instruction.start(ids, index) if self.instruction else index
        if self.instruction is None or index == len(ids) - 1:
            return len(ids) if start == index else start, len(ids)
        return start, self.instruction.end(ids, index)


def _places(ids: list[int], id_: int) -> Iterator[int]:
    index = -1
    for _ in range(ids.count(id_)):
        yield (index := ids.index(id_, index + 1))
