"""Sort by length exactly as GCC's `std::sort` does, including its order for equal lengths.

llama.cpp sorts its special tokens with that unstable sort, and the order decides which of two
overlapping tokens of one length is matched.
"""

from __future__ import annotations

from collections.abc import Sequence

_INSERTION_SORT_ITEMS = 16


def longest_first(lengths: Sequence[int]) -> list[int]:
    """The indexes of the lengths, in the order that an introsort leaves them."""
    order = list(range(len(lengths)))
    stretches = [(0, len(order), 2 * (len(order).bit_length() - 1))]
    while stretches:
        start, end, depth_left = stretches.pop()
        # Out of depth it turns to heapsort, which only an order made to defeat it brings about.
        if end - start > _INSERTION_SORT_ITEMS and depth_left:
            cut = _partition(order, start, end, lengths)
            stretches += [(start, cut, depth_left - 1), (cut, end, depth_left - 1)]
    # It ends with an insertion sort, which is stable, as this is.
    return sorted(order, key=lambda index: -lengths[index])


def _partition(order: list[int], start: int, end: int, length: Sequence[int]) -> int:
    """libstdc++'s quicksort step, around the median of three. Returns where it split."""
    first, middle, last = start + 1, (start + end) // 2, end - 1
    a, b, c = length[order[first]], length[order[middle]], length[order[last]]
    if a > b:
        median = middle if b > c else last if a > c else first
    else:
        median = first if a > c else last if b > c else middle
    order[start], order[median] = order[median], order[start]
    pivot, low, high = length[order[start]], first, last
    while True:
        while length[order[low]] > pivot:
            low += 1
        while pivot > length[order[high]]:
            high -= 1
        if low >= high:
            return low
        order[low], order[high] = order[high], order[low]
        low, high = low + 1, high - 1
