"""The order in which llama.cpp looks for special tokens.

It sorts them longest first with `std::sort`, which shuffles equal lengths. Where two such tokens
overlap in a text the order decides the ids, so this makes the same moves as the introsort of
GCC's library, which Linux builds use.
"""

from __future__ import annotations

from collections.abc import Mapping

_INSERTION_SORT_ITEMS = 16


def longest_first(byte_lengths: Mapping[int, int]) -> list[int]:
    """Sort token ids, given in rising order with their lengths."""
    ids = list(byte_lengths)
    stretches = [(0, len(ids), 2 * (len(ids).bit_length() - 1))]
    while stretches:
        start, end, depth_left = stretches.pop()
        # Out of depth it turns to heapsort, which only an order made to defeat it brings about.
        if end - start > _INSERTION_SORT_ITEMS and depth_left:
            cut = _partition(ids, start, end, byte_lengths)
            stretches += [(start, cut, depth_left - 1), (cut, end, depth_left - 1)]
    # It ends with an insertion sort, which is stable, as this is.
    return sorted(ids, key=lambda token_id: -byte_lengths[token_id])


def _partition(ids: list[int], start: int, end: int, length: Mapping[int, int]) -> int:
    first, middle, last = start + 1, (start + end) // 2, end - 1
    a, b, c = length[ids[first]], length[ids[middle]], length[ids[last]]
    if a > b:
        median = middle if b > c else last if a > c else first
    else:
        median = first if a > c else last if b > c else middle
    ids[start], ids[median] = ids[median], ids[start]
    pivot, low, high = length[ids[start]], first, last
    while True:
        while length[ids[low]] > pivot:
            low += 1
        while pivot > length[ids[high]]:
            high -= 1
        if low >= high:
            return low
        ids[low], ids[high] = ids[high], ids[low]
        low, high = low + 1, high - 1
