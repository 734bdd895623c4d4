"""The Viterbi search of Unigram, shared by the ids and by the traces.

With the scores `a` -2, `b` -2, `c` -2, `ab` -3 and `bc` -2.5, the best totals for the prefixes of
`abc` are -2 (`a`), -3 (`ab`, which beats `a|b`) and -4.5 (`a|bc`, which beats `ab|c`). Following
each prefix's last piece back from the end gives `a|bc`.

An engine does not start each word from zero, but from the total of the words before, and rounds
every sum. At a total of 90,000, float32 has steps of 1/128, so the lesser of two paths that are
0.005 apart may win. But `a|bc` leads by 0.5, and three roundings in each path cannot make that up.
The search therefore also says below which total its path is certain:

- Rounding keeps order, so the best total after `n` characters is off by at most `n` roundings.
- One rounding is at most `epsilon` times the size of the sum.
- A path stands if each of its pieces beat the next best that ends there by more than both errors.
"""

from __future__ import annotations

import math
from array import array
from collections.abc import Callable, Iterator, Mapping, MutableSequence, Sequence
from functools import cache, cached_property
from itertools import combinations, starmap
from operator import itemgetter
from typing import NamedTuple

from toktrace.base.cancellation import checkpoint
from toktrace.base.errors import TokenizerError

Edges = list[tuple[int, int, float, bool]]
"""For each piece that was weighed: its start, its end, its score, and whether it is known."""

_SHORT_WORD = 24
MAX_CERTAIN_CHARS = 256
"""Up to here, one rounding more in the bound outweighs the error of the errors."""
_FAR_FROM_OVERFLOW = 1e30


class Path(NamedTuple):
    pieces: list[str]
    scores: Sequence[float]
    total: float
    """At the end of the word."""
    certain_below: float
    """If it was searched from zero: it is the path from any total that is nearer zero than this."""


class Viterbi:
    def __init__(
        self,
        scores: Mapping[str, float],
        unknown_score: float,
        *,
        has_unknown: bool = True,
        float32_sums: bool = False,
        rebase_beyond: float = math.inf,
    ) -> None:
        self.scores, self.unknown_score, self.has_unknown = scores, unknown_score, has_unknown
        self.typecode = "f" if float32_sums else "d"
        """That of an `array` that rounds totals as the engine does."""
        self.limit = min(rebase_beyond, _FAR_FROM_OVERFLOW)
        """No path is certain beyond this total."""
        self._float32_sums, self._rebase_beyond = float32_sums, rebase_beyond
        self._epsilon = 2.0**-24 if float32_sums else 2.0**-53

    def has_no_piece_in(self, word: str) -> bool:
        """Whether no piece holds any character of a word."""
        return word[-1] not in self.scores and self._characters.isdisjoint(word)

    def search(self, word: str, total: float, log: Edges | None = None) -> Path:
        """The best path. Of equal paths, the one found first stays."""
        checkpoint()
        if log is None and self.has_unknown and self.has_no_piece_in(word):
            return self._all_unknown(word, total)
        size, limit = len(word), self._rebase_beyond
        next_best = [-math.inf] * (size + 1)
        best: MutableSequence[float] = array("f", next_best) if self._float32_sums else next_best[:]
        best[0] = here = total
        back = [*range(-1, size)]
        margin = math.inf if size <= MAX_CERTAIN_CHARS else 0.0
        reached, farthest = -1, 0.0
        for start, end, score in self._substrings(word):
            if start != reached:  # This is the one character at a new start.
                reached, here = start, best[start]
                if (distance := abs(here)) > farthest:
                    farthest = distance
                    if distance > limit:
                        for index in range(start, min(size, start + self._longest) + 1):
                            best[index] -= here
                        here = margin = farthest = 0.0
                if score is None:
                    score = self.unknown_score
                    if not self.has_unknown and here + score > best[end]:
                        raise TokenizerError(
                            f"no piece covers {word[start]!r}, and model.unk_id is not set"
                        )
            elif score is None:
                continue
            if log is not None:
                log.append((start, end, score, word[start:end] in self.scores))
            score += here
            if score > (before := best[end]):
                best[end], next_best[end] = score, before
                if best[end] > before:  # In float32, the gain may have been rounded away.
                    back[end] = start
            elif score > next_best[end]:
                next_best[end] = score
        pieces, scores, end = [], [], size
        while end:
            if (lead := best[end] - next_best[end]) < margin:
                margin = lead
            piece, end = word[back[end] : end], back[end]
            pieces.append(piece)
            scores.append(self.scores.get(piece, self.unknown_score))
        # Two paths are compared, both in this search and in the one from the other total.
        error = (2 * size + 1) * self._epsilon
        farthest = max(farthest, abs(best[size]))
        certain_below = min(margin / error, self.limit * (1 - error)) - 2 * farthest
        return Path(pieces[::-1], scores[::-1], best[size], certain_below)

    def _substrings(self, word: str) -> Iterator[tuple[int, int, float | None]]:
        """The start, end and score of all that could be a piece, by start and then by end."""
        if len(word) > _SHORT_WORD:
            return self._substrings_in_reach(word)
        starts, ends, cut = _every_substring(len(word))
        return zip(starts, ends, map(self.scores.get, cut(word)))  # noqa: B905 (a keyword is slow)

    def _substrings_in_reach(self, word: str) -> Iterator[tuple[int, int, float | None]]:
        size, score_of, reach = len(word), self.scores.get, self._reach.get
        for start in range(size):
            if not start & 1023:
                checkpoint()
            yield start, start + 1, score_of(word[start])
            for end in range(start + 2, min(size, start + reach(word[start : start + 2], 1)) + 1):
                if (score := score_of(word[start:end])) is not None:
                    yield start, end, score

    def _all_unknown(self, word: str, total: float) -> Path:
        """The only path through a word that has no piece, with its characters as one."""
        scores, limit = [self.unknown_score] * len(word), self._rebase_beyond
        rounded = array(self.typecode, (total,))
        for score in scores:
            total = rounded[0]
            rounded[0] = total + score if -limit <= total <= limit else score
        # Even when rounded, a score moves the total by at most twice its size.
        return Path([word], scores, rounded[0], self.limit - 2 * len(word) * abs(scores[0]))

    @cached_property
    def _reach(self) -> dict[str, int]:
        """The length of the longest piece that opens with each two characters."""
        return {piece[:2]: len(piece) for piece in sorted(self.scores, key=len)}

    @cached_property
    def _characters(self) -> set[str]:
        return set("".join(self.scores))

    @cached_property
    def _longest(self) -> int:
        return max(map(len, self.scores), default=1)


@cache
def _every_substring(size: int) -> tuple[list[int], list[int], Callable[[str], tuple[str, ...]]]:
    """Their starts and ends, and a function that cuts them all out of a word in one call."""
    spans = list(combinations(range(size + 1), 2))
    # With the one more, `itemgetter` gives a tuple even for a word of one character.
    cut = itemgetter(*starmap(slice, spans), slice(0))
    return [start for start, _ in spans], [end for _, end in spans], cut


class BackwardViterbi(Viterbi):
    """Searches from the end of the word, as PLaMo does, so ties go to the longest first piece.

    If `ab|c` and `a|bc` score the same, `Viterbi` takes `a|bc` and this takes `ab|c`.
    """

    def __init__(self, scores: Mapping[str, float], unknown_score: float) -> None:
        super().__init__(scores, unknown_score)
        self._forward = Viterbi({it[::-1]: score for it, score in scores.items()}, unknown_score)

    def search(self, word: str, total: float, log: Edges | None = None) -> Path:
        edges: Edges | None = None if log is None else []
        path = self._forward.search(word[::-1], total, edges)
        if log is not None and edges:
            size = len(word)
            log += sorted((size - b, size - a, score, known) for a, b, score, known in edges)
        return path._replace(pieces=[piece[::-1] for piece in reversed(path.pieces)])
