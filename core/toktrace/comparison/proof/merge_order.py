"""Whether the order of merges can make two tables differ that merge the same pairs.

It cannot if it is the same. It may not if only the last few merges are in another order, as with
Llama 2's runs of `▁`, which tie in SentencePiece and are listed one by one in tokenizer.json. A row
of pieces is what merging gives exactly if each two neighbours are what merging gives for their
text alone. So it is enough to merge every two of the few pieces that those last merges touch.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from itertools import pairwise, product

from toktrace.models.merging import Merges, merge

_MAX_LAST_PIECES = 64
_MAX_MOVED = 4

Ranked = tuple[int, int, str]
"""A merge's rank in each table, and its result."""


def deciding_swaps(
    ranks: list[Ranked], a: Merges, b: Merges, every_result: Iterable[str]
) -> list[tuple[str, str]]:
    """The results of neighbouring merges in another order, unless that is proved not to matter."""
    ranks = sorted(ranks)
    # Equal ranks go to the leftmost pair, so a tie in one must be a tie in the other.
    places = [
        at
        for at, (x, y) in enumerate(pairwise(ranks))
        if x[1] > y[1] or (x[0] == y[0]) != (x[1] == y[1])
    ]
    if not places or _last_merges_agree(_last_merges(ranks, places[0]), a, b, every_result):
        return []
    return [(ranks[at][2], ranks[at + 1][2]) for at in places]


def lists_every_split(a: Merges, b: Merges) -> bool:
    """Whether one ranks results, and the other lists all the pairs that give them, in that order.

    That is how transformers converts a rank file, and it is quicker to see than each piece's pair.
    """
    listed, ranked = (a, b) if a.joint else (b, a)
    order, joint = ranked.order, listed.joint
    if ranked.joint or not joint or len(set(order.values())) < len(order):
        return False
    if any(joint in text for text in order):
        return False
    parts = {*order, *"".join(order)}
    splits = {
        text[:at] + joint + text[at:]: rank
        for text, rank in order.items()
        for at in range(1, len(text))
        if text[:at] in parts and text[at:] in parts
    }
    if splits.keys() != listed.order.keys() or len(set(listed.order.values())) < len(splits):
        return False
    ranks = list(map(splits.__getitem__, sorted(splits, key=listed.order.__getitem__)))
    return ranks == sorted(ranks)


def contests(swapped: list[tuple[str, str]]) -> Iterator[str]:
    """Two merges in another order show only where they compete for a character."""
    for pair in swapped:
        for first, second in (pair, pair[::-1]):
            ends = range(1, len(second) + 1)
            yield from (first + second[at:] for at in ends if first.endswith(second[:at]))
            yield first + second
            if len(set(first + second)) == 1:
                yield from (first[0] * count for count in range(2, 3 * len(first + second)))


def overtaken(
    swapped: list[tuple[str, str]], ranks: dict[tuple[str, str], tuple[int, int]]
) -> Iterator[str]:
    """A merge that has moved far competes with those it passed: `a b` and `b c` for `abc`."""
    suspects = {result for both in swapped[:_MAX_MOVED] for result in both}
    for left, right in (pair for pair in ranks if "".join(pair) in suspects):
        in_a, in_b = ranks[left, right]
        for (before, after), (x, y) in ranks.items():
            if before == right and (x < in_a) != (y < in_b):
                yield left + right + after
            if after == left and (x < in_a) != (y < in_b):
                yield before + left + right


def _last_merges(ranks: list[Ranked], start: int) -> set[str]:
    """Those from `start` on, and as many more as leave all the others earlier in both tables."""
    earliest = min(second for _, second, _ in ranks[start:])
    while start and ranks[start - 1][1] >= earliest:
        start -= 1
    return {result for _, _, result in ranks[start:]}


def _last_merges_agree(last: set[str], a: Merges, b: Merges, every_result: Iterable[str]) -> bool:
    if len(last) > _MAX_LAST_PIECES:
        return False
    ends = {part for text in last for at in range(len(text)) for part in (text[:at], text[at:])}
    made = tuple(last)
    feeds_others = (
        it not in last and (it.startswith(made) or it.endswith(made)) for it in every_result
    )
    if len(ends) > _MAX_LAST_PIECES or any(feeds_others):
        return False
    return all(merge(text, a) == merge(text, b) for text in set(map("".join, product(ends, ends))))
