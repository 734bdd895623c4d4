"""Where two nearly equal strings differ, in time that grows only with their length."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from functools import lru_cache
from typing import AnyStr

from toktrace.base.cancellation import checkpoint

Mismatch = tuple[int, int, int, int]
"""A start and an end in the first string, then in the second."""

_WINDOW = 64
_ENOUGH_IN_COMMON = 12
_SMALL_STEPS = ((1, 0), (0, 1), (1, 1), (1, 3), (2, 0), (0, 2))


def mismatches(a: AnyStr, b: AnyStr) -> Iterator[Mismatch]:
    """In order. Everything between them is equal."""
    i = j = 0
    while True:
        equal = equal_run(a, i, b, j)
        i, j = i + equal, j + equal
        if i == len(a) or j == len(b):
            if i < len(a) or j < len(b):
                yield i, len(a), j, len(b)
            return
        skip_a, skip_b = _next_agreement(a[i : i + _WINDOW], b[j : j + _WINDOW])
        yield i, i + skip_a, j, j + skip_b
        i, j = i + skip_a, j + skip_b


def equal_run(a: Sequence[object], i: int, b: Sequence[object], j: int) -> int:
    """The length of the common prefix, found by comparing slices that double and then halve."""
    most, length, step = min(len(a) - i, len(b) - j), 0, 1
    while step:
        end = length + step
        if end <= most and a[i + length : i + end] == b[j + length : j + end]:
            length, step = end, step * 2
        else:
            step //= 2
    return length


def _next_agreement(a: AnyStr, b: AnyStr) -> tuple[int, int]:
    space = " " if isinstance(a, str) else b" "
    dense_a, dense_b = (side.replace(space, space[:0])[:_ENOUGH_IN_COMMON] for side in (a, b))
    if dense_a == dense_b and space in (a[:1], b[:1]):  # Decoders mostly add and drop spaces.
        return len(a) - len(a.lstrip(space)), len(b) - len(b.lstrip(space))
    for i, j in _SMALL_STEPS:
        ahead = a[i : i + _ENOUGH_IN_COMMON]
        if i <= len(a) and j <= len(b) and ahead == b[j : j + _ENOUGH_IN_COMMON]:
            return i, j
    return _first_match(a, b)


@lru_cache(maxsize=1024)
def _first_match(a: Sequence[object], b: Sequence[object]) -> tuple[int, int]:
    """Remembered, because repetitive text is what makes this slow."""
    checkpoint()
    blocks = SequenceMatcher(None, a, b, autojunk=False).get_matching_blocks()
    return blocks[0].a, blocks[0].b
