"""Where two sequences stop being equal."""

from __future__ import annotations

from collections.abc import Sequence


def first_difference(a: Sequence[object], b: Sequence[object]) -> int | None:
    """The first index at which they differ or one has ended, or None if they are equal.

    Both must be of one type, since slices are compared and a list never equals a tuple.
    """
    length = common_prefix_length(a, b)
    return None if length == len(a) == len(b) else length


def common_prefix_length(
    a: Sequence[object], b: Sequence[object], a_start: int = 0, b_start: int = 0
) -> int:
    """How many items are equal from the two starts on: 2 for `tide` and `time`.

    It compares slices that double in size and then halve, which is far quicker than a loop.
    """
    limit, length, step = min(len(a) - a_start, len(b) - b_start), 0, 1
    while step:
        end = length + step
        if (
            end <= limit
            and a[a_start + length : a_start + end] == b[b_start + length : b_start + end]
        ):
            length, step = end, step * 2
        else:
            step //= 2
    return length
