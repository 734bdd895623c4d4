"""Learn BPE merges from word counts: merge the commonest adjacent pair, and repeat.

With the words {"low": 5, "lot": 2}:

    l o w, l o t     (l, o) occurs 7 times, (o, w) 5, (o, t) 2     merge (l, o)
    lo w, lo t       (lo, w) 5, (lo, t) 2                          merge (lo, w)
    low, lo t        (lo, t) 2                                     merge (lo, t)

Nothing is recounted: each pair's positions are indexed, and a merge updates only its neighbours.
"""

from __future__ import annotations

import heapq
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping
from typing import NamedTuple

from toktrace.base.cancellation import checkpoint

Pair = tuple[str, str]
_NOWHERE = -1


class Markers(NamedTuple):
    """The continuing-subword prefix and the end-of-word suffix. Either may be empty."""

    prefix: str
    suffix: str

    def symbols(self, word: str) -> list[str]:
        """A word before any merge: `low` gives `l`, `##o`, `##w</w>`."""
        symbols = [word[0], *map(self.prefix.__add__, word[1:])]
        symbols[-1] += self.suffix
        return symbols

    def forms(self, char: str) -> list[str]:
        """The symbols that a character needs to stand at any place in a word."""
        leads, ends = dict.fromkeys(("", self.prefix)), dict.fromkeys(("", self.suffix))
        return [lead + char + end for lead in leads for end in ends]

    def joined(self, pair: Pair) -> str:
        """The piece that a merge makes: (`l`, `##o`) gives `lo`."""
        return pair[0] + pair[1][len(self.prefix) :]

    def would_forge(self, pair: Pair) -> bool:
        """Whether a merge would make typed text look like a marker, which decoding would remove."""
        (left, right), (prefix, suffix), piece = pair, self, self.joined(pair)
        if prefix and piece.startswith(prefix):
            if len(left) <= len(prefix):
                return True
            piece = piece[len(prefix) :]
        ends_word = right.endswith(suffix) and len(right) > len(prefix) + len(suffix)
        return bool(suffix) and piece.find(suffix) != (
            len(piece) - len(suffix) if ends_word else -1
        )


class _Corpus:
    """All the words as one linked list of symbols, with an index of where each pair stands."""

    def __init__(self, words: Mapping[str, int], markers: Markers) -> None:
        self.counts: Counter[Pair] = Counter()
        self._symbols: list[str] = []
        self._weights: list[int] = []
        self._before: list[int] = []
        self._after: list[int] = []
        self._places: defaultdict[Pair, list[int]] = defaultdict(list)
        for word, count in words.items():
            first, last = len(self._symbols), len(self._symbols) + len(word) - 1
            self._symbols += markers.symbols(word)
            self._weights += [count] * len(word)
            self._before += [_NOWHERE, *range(first, last)]
            self._after += [*range(first + 1, last + 1), _NOWHERE]
            for at in range(first, last):
                self._add(at)

    def _add(self, at: int) -> Pair:
        pair = self._symbols[at], self._symbols[self._after[at]]
        self.counts[pair] += self._weights[at]
        self._places[pair].append(at)
        return pair

    def _remove(self, at: int) -> None:
        """Uncount the pair at `at`. Its position stays indexed, and `merge` skips it."""
        self.counts[self._symbols[at], self._symbols[self._after[at]]] -= self._weights[at]

    def merge(self, pair: Pair, piece: str) -> set[Pair]:
        """Merge from left to right, as encoding does. Gives the pairs that have become commoner."""
        symbols, grown = self._symbols, set()
        for at in sorted(self._places.pop(pair)):
            second = self._after[at]
            if second == _NOWHERE or (symbols[at], symbols[second]) != pair:
                continue
            before, after = self._before[at], self._after[second]
            if before != _NOWHERE:
                self._remove(before)
            if after != _NOWHERE:
                self._remove(second)
            symbols[at], symbols[second], self._after[at] = piece, "", after
            if before != _NOWHERE:
                grown.add(self._add(before))
            if after != _NOWHERE:
                self._before[after] = at
                grown.add(self._add(at))
        del self.counts[pair]
        return grown


def learn_merges(
    words: Mapping[str, int], markers: Markers, reserved: Collection[str] = ()
) -> Iterator[Pair]:
    """Yield the merges in order. Ties go to the first pair in code point order.

    No merge makes a `reserved` piece.
    """
    corpus = _Corpus(words, markers)
    queue = [(-count, pair) for pair, count in corpus.counts.items()]
    heapq.heapify(queue)
    while queue:
        negated_count, pair = heapq.heappop(queue)
        count = corpus.counts[pair]
        if count != -negated_count:
            # A count that fell is corrected only when it reaches the top.
            if 0 < count < -negated_count:
                heapq.heappush(queue, (-count, pair))
            continue
        piece = markers.joined(pair)
        if count <= 0 or piece in reserved or markers.would_forge(pair):
            continue
        checkpoint()
        yield pair
        for grown in corpus.merge(pair, piece):
            heapq.heappush(queue, (-corpus.counts[grown], grown))
