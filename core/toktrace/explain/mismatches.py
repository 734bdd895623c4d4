"""A linear-time diff of two nearly equal strings.

`mismatches("the  cat", "the cot")` gives (4, 5, 4, 4) and (6, 7, 5, 6). Equal stretches are skipped
in bulk, and after each difference the strings are lined up again within a small window.
"""

from __future__ import annotations

from collections.abc import Iterator
from difflib import SequenceMatcher
from typing import AnyStr

from toktrace.base.cancellation import checkpoint
from toktrace.base.sequences import common_prefix_length

Mismatch = tuple[int, int, int, int]
"""A start and an end in the first string, then in the second."""

_WINDOW = 64
_MAX_KNOWN = 50_000
_RESYNC_LENGTH = 12
_COMMON_SKIPS = ((1, 0), (0, 1), (1, 1), (1, 3), (2, 0), (0, 2))


def mismatches(a: AnyStr, b: AnyStr) -> Iterator[Mismatch]:
    """The differing stretches, in order. Everything between them is equal."""
    i = j = 0
    known: dict[tuple[AnyStr, AnyStr], tuple[int, int]] = {}  # Repetitive text is the slow case.
    while True:
        equal = common_prefix_length(a, b, i, j)
        i, j = i + equal, j + equal
        if i == len(a) or j == len(b):
            if i < len(a) or j < len(b):
                yield i, len(a), j, len(b)
            return
        if len(known) > _MAX_KNOWN:
            known.clear()
        windows = a[i : i + _WINDOW], b[j : j + _WINDOW]
        skip_a, skip_b = known.get(windows) or known.setdefault(windows, _resync(*windows))
        yield i, i + skip_a, j, j + skip_b
        i, j = i + skip_a, j + skip_b


def _resync(a: AnyStr, b: AnyStr) -> tuple[int, int]:
    """How much to skip at the start of each string for them to agree again."""
    space = " " if isinstance(a, str) else b" "
    dense_a, dense_b = (side.replace(space, space[:0])[:_RESYNC_LENGTH] for side in (a, b))
    if dense_a == dense_b and space in (a[:1], b[:1]):  # Decoders mostly add and drop spaces.
        return len(a) - len(a.lstrip(space)), len(b) - len(b.lstrip(space))
    for i, j in _COMMON_SKIPS:
        ahead = a[i : i + _RESYNC_LENGTH]
        if i <= len(a) and j <= len(b) and ahead == b[j : j + _RESYNC_LENGTH]:
            return i, j
    checkpoint()
    blocks = SequenceMatcher(None, a, b, autojunk=False).get_matching_blocks()
    return blocks[0].a, blocks[0].b
