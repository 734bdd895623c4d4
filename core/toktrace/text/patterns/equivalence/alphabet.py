"""Reduce all characters to the classes that some sets tell apart."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Iterable, Sequence
from itertools import pairwise

from toktrace.text.patterns.charsets import LAST_CODE, includes
from toktrace.text.unicode import Ranges

_SURROGATES: Ranges = ((0xD800, 0xDFFF),)
_READABLE = "atsenoi0123 .-,!\nATSENOI\té中。"


def partition(sets: Sequence[Ranges]) -> dict[int, Ranges]:
    """The classes, each under a number whose bit `i` says that it lies in `sets[i]`.

    `[a-z]` and `[a-c]` give `d-z` under 1, `a-c` under 3, and the rest under 0. Surrogates are in
    no text, and so in no class.
    """
    flips = {0: 0, LAST_CODE + 1: 0}
    for bit, ranges in enumerate((*sets, _SURROGATES)):
        for low, high in ranges:
            for edge in (low, high + 1):
                flips[edge] = flips.get(edge, 0) ^ (1 << bit)
    classes: dict[int, list[tuple[int, int]]] = {}
    membership = 0
    for low, end in pairwise(sorted(flips)):
        membership ^= flips[low]
        if not membership >> len(sets):
            classes.setdefault(membership, []).append((low, end - 1))
    return {membership: tuple(ranges) for membership, ranges in classes.items()}


def overlay(first: Sequence[Ranges], second: Sequence[Ranges]) -> dict[tuple[int, int], Ranges]:
    """The classes of two partitions at once, each under its index in both."""
    count = len(first)
    return {
        ((bits & ((1 << count) - 1)).bit_length() - 1, bits.bit_length() - 1 - count): ranges
        for bits, ranges in partition([*first, *second]).items()
    }


def size(ranges: Iterable[tuple[int, int]]) -> int:
    return sum(high - low + 1 for low, high in ranges)


def samples(ranges: Ranges) -> str:
    """Some members of a class: those that are easiest to read, then one of each range."""
    readable = [char for char in _READABLE if includes(ranges, ord(char))]
    return "".join(dict.fromkeys([*readable, *(chr(low) for low, _ in ranges)]))


class ClassNumbers(dict[int, int]):
    """Maps a code point to the index of its class, also for `str.translate`."""

    def __init__(self, classes: Sequence[Ranges]) -> None:
        self._starts = sorted((low, at) for at, ranges in enumerate(classes) for low, _ in ranges)

    def __missing__(self, code: int) -> int:
        index = self[code] = self._starts[bisect_right(self._starts, (code, LAST_CODE)) - 1][1]
        return index
