"""Find the stretches in which two lists of ids differ, in time that grows with their length.

ours     5 104 5 9 7        equal ids are skipped, and each stretch ends where two ids in a
theirs   5 10 45 9 7        row are equal again: `104 5` against `10 45`
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import NamedTuple

from toktrace.base.sequences import common_prefix_length

_MAX_RECUT_TOKENS = 200
_WINDOWS = (32, 2048)


class Stretch(NamedTuple):
    """Indexes of ids that differ, in each of two lists."""

    ours: range
    theirs: range

    def meets(self, other: Stretch) -> bool:
        """Whether the two overlap in the black box's ids or, where one has none, touch."""
        a, b = self.theirs, other.theirs
        if a and b:
            return a.start < b.stop and b.start < a.stop
        return a.start <= b.stop and b.start <= a.stop


def differing_stretches(
    ours: list[int], theirs: list[int], spell: Callable[[int], bytes] | None = None
) -> Iterator[Stretch]:
    """With `spell`, a stretch also ends where both sides have spelled the same bytes."""
    i = j = 0
    while True:
        equal = common_prefix_length(ours, theirs, i, j)
        i, j = i + equal, j + equal
        if (i, j) == (len(ours), len(theirs)):
            return
        recut = _end_of_recut(ours, theirs, i, j, spell) if spell else None
        i_end, j_end = recut or _next_equal_pair(ours, theirs, i, j)
        yield Stretch(range(i, i_end), range(j, j_end))
        i, j = i_end, j_end


def _end_of_recut(
    ours: list[int], theirs: list[int], i: int, j: int, spell: Callable[[int], bytes]
) -> tuple[int, int] | None:
    """Where both lists have spelled the same bytes, if they only cut them differently."""
    mine = other = b""
    for _ in range(_MAX_RECUT_TOKENS):
        if other.startswith(mine) and i < len(ours) and (more := spell(ours[i])):
            mine, i = mine + more, i + 1
        elif mine.startswith(other) and j < len(theirs) and (more := spell(theirs[j])):
            other, j = other + more, j + 1
        else:
            return None
        if mine == other:
            return i, j
    return None


def _next_equal_pair(ours: list[int], theirs: list[int], i: int, j: int) -> tuple[int, int]:
    """The nearest place from which two ids in a row are equal, or else the ends."""
    for size in _WINDOWS:
        starts = reversed(range(j, min(j + size, len(theirs) + 1)))
        first = {tuple(theirs[at : at + 2]): at for at in starts}
        found = [
            (at, first[pair])
            for at in range(i, min(i + size, len(ours) + 1))
            if (pair := tuple(ours[at : at + 2])) in first
        ]
        if found:
            return min(found, key=sum)
    return len(ours), len(theirs)
