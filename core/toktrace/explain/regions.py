"""Find where two tokenizations of one text differ, by input bytes and never by token index.

    text   at 1045 now
    A      at│ 10│45│ now      0..2  2..5        5..7        7..11
    B      at│ │10│4│5│ now    0..2  2..3 3..5   5..6 6..7   7..11

`differing_regions` looks only at the spans, and gives 2..5 and 5..7. `unmatched_tokens` also asks
whether the tokens are the same, and gives each stretch with its tokens: for 2..5, token 1 of A and
tokens 1 and 2 of B. Both lists are in step again at byte 7, though their indexes differ.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from toktrace.base.cancellation import checkpoint
from toktrace.text.alignment import Span, whole_characters

_SPACES = frozenset(b" \t\n\r\v\f")


def differing_regions(
    data: bytes, span_lists: Sequence[Iterable[Span | None]], offset: int = 0
) -> list[Span]:
    """The stretches that are not cut alike in every list, in order and in whole characters.

    `data` is the UTF-8 text from byte `offset` on, and spans beyond it are ignored. Whitespace
    that one list drops is trimmed from the spans of every list, so ` cd` and `cd` are cut alike.
    """
    stop = offset + len(data)
    lists = [
        [span for span in spans if span and offset <= span[0] < span[1] <= stop]
        for spans in span_lists
    ]
    if all(spans == lists[0] for spans in lists):
        return []
    dropped = {
        at
        for spans in lists
        for (_, end), (start, _) in pairwise([(offset, offset), *spans, (stop, stop)])
        if end < start
        for at in range(end, start)
        if data[at - offset] in _SPACES
    }
    cuts = [{_trimmed(s, dropped) for s in spans} if dropped else set(spans) for spans in lists]
    regions: list[Span] = []
    for start, end in sorted(set.union(*cuts) - set.intersection(*cuts)):
        low, high = whole_characters(data, start - offset, end - offset)
        start, end = low + offset, high + offset
        if regions and start < regions[-1][1]:
            start, end = regions[-1][0], max(end, regions.pop()[1])
        regions.append((start, end))
    return regions


def _trimmed(span: Span, dropped: set[int]) -> Span:
    start, end = span
    while start < end and start in dropped:
        start += 1
    while start < end and end - 1 in dropped:
        end -= 1
    return (start, end) if start < end else span


class Unmatched(NamedTuple):
    """A stretch of the input, and the tokens that two lists have for it."""

    byte_span: Span
    a: range
    b: range


def unmatched_tokens(
    a: Sequence[Span], b: Sequence[Span], is_same: Callable[[int, int], bool]
) -> Iterator[Unmatched]:
    """Pair two lists of tokens off, and give the smallest stretches in which that fails.

    `is_same` judges two tokens by their indexes. A pair's spans may disagree about text that no
    other token owns, since formats differ on who owns dropped whitespace. The tokens between
    the stretches are the same, one for one.
    """
    i = j = 0
    count_a, count_b = len(a), len(b)
    while i < count_a or j < count_b:
        if (
            i < count_a
            and j < count_b
            and is_same(i, j)
            and (a[i] == b[j] or _can_pair(a, i, b, j))
        ):
            i, j = i + 1, j + 1
            continue
        checkpoint()
        first_a, first_b = i, j
        start = end = min([*a[i : i + 1], *b[j : j + 1]])[0]
        while True:
            if i < count_a and (a[i][0] < end or a[i][0] == start):
                end, i = max(end, a[i][1]), i + 1
            elif j < count_b and (b[j][0] < end or b[j][0] == start):
                end, j = max(end, b[j][1]), j + 1
            else:
                break
        found = Unmatched((start, end), range(first_a, i), range(first_b, j))
        yield from _without_same_ends(found, a, b, is_same)


def _can_pair(a: Sequence[Span], i: int, b: Sequence[Span], j: int) -> bool:
    """Whether two tokens can be paired: neither overlaps the other's successor."""
    overlaps_next_a = i + 1 < len(a) and a[i + 1][0] < b[j][1]
    return not overlaps_next_a and not (j + 1 < len(b) and b[j + 1][0] < a[i][1])


def _without_same_ends(
    found: Unmatched, a: Sequence[Span], b: Sequence[Span], is_same: Callable[[int, int], bool]
) -> Iterator[Unmatched]:
    """Drop equal tokens from the end of a stretch, where a zero-width token pulled them in."""
    left, right = found.a, found.b
    if len(left) == len(right) and all(map(is_same, left, right)):
        return
    while left and right and a[left[-1]] == b[right[-1]] and is_same(left[-1], right[-1]):
        left, right = left[:-1], right[:-1]
    spans = [*(a[i] for i in left), *(b[j] for j in right)]
    yield Unmatched((found.byte_span[0], max(end for _, end in spans)), left, right)
