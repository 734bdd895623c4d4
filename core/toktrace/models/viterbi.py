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
from collections.abc import Mapping, MutableSequence, Sequence
from functools import cached_property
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
        return word[0] not in self.scores and self._characters.isdisjoint(word)

    def search(self, word: str, total: float, log: Edges | None = None) -> Path:
        """The best path. Of equal paths, the one found first stays."""
        checkpoint()
        size, score_of, limit = len(word), self.scores.get, self._rebase_beyond
        reach = self._reach.get if size > _SHORT_WORD else None
        next_best = [-math.inf] * (size + 1)
        best: MutableSequence[float] = array("f", next_best) if self._float32_sums else next_best[:]
        best[0] = total
        back = list(range(-1, size))
        margin = math.inf if size <= MAX_CERTAIN_CHARS else 0.0
        for start in range(size):
            here = best[start]
            if not -limit <= here <= limit:
                for index in range(start, min(size, start + self._longest) + 1):
                    best[index] -= here
                here = margin = 0.0
            last = min(size, start + reach(word[start : start + 2], 1)) if reach else size
            for end in range(start + 1, last + 1):
                score = score_of(word[start:end])
                if score is None:
                    if end > start + 1:
                        continue
                    score = self.unknown_score
                    if not self.has_unknown and here + score > best[end]:
                        raise TokenizerError(
                            f"no piece covers {word[start]!r}, and model.unk_id is not set"
                        )
                if log is not None:
                    log.append((start, end, score, word[start:end] in self.scores))
                score += here
                if score > (before := best[end]):
                    best[end], next_best[end] = score, before
                    if best[end] > before:  # In float32, the gain may have been rounded away.
                        back[end] = start
                elif score > next_best[end]:
                    next_best[end] = score
            if reach and not start & 1023:
                checkpoint()
        pieces, scores, end = [], [], size
        while end:
            if not best[end] - next_best[end] >= margin:
                margin = best[end] - next_best[end]
            piece, end = word[back[end] : end], back[end]
            pieces.append(piece)
            scores.append(score_of(piece, self.unknown_score))
        # Two paths are compared, both in this search and in the one from the other total.
        error = (2 * size + 1) * self._epsilon
        farthest = max(max(best), -min(best))
        certain_below = min(margin / error, self.limit * (1 - error)) - 2 * farthest
        return Path(pieces[::-1], scores[::-1], best[size], certain_below)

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
