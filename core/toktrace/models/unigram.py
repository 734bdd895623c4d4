"""Unigram: a Viterbi search for the pieces whose scores add up highest.

With the scores `a` -2, `b` -2, `c` -2, `ab` -3 and `bc` -2.5, the best totals for the prefixes of
`abc` are -2 (`a`), -3 (`ab`, which beats `a|b`) and -4.5 (`a|bc`, which beats `ab|c`). Following
each prefix's last piece back from the end gives `a|bc`.
"""

from __future__ import annotations

import math
from array import array
from collections.abc import Mapping, MutableSequence
from functools import cached_property
from typing import TYPE_CHECKING

from toktrace.base.cancellation import checkpoint
from toktrace.base.component import option
from toktrace.base.errors import TokenizerError
from toktrace.models.base import Measure, Model, Segments, spell_unknown
from toktrace.text.alignment import Span, utf8_len

if TYPE_CHECKING:
    from toktrace.models.word_steps import WordSteps

UNKNOWN_PENALTY = 10.0
_SHORT_WORD = 24
_Edges = list[tuple[int, int, float, bool]]


class Unigram(Model):
    kind = "Unigram"

    scores: Mapping[str, float]
    """The pieces that can match text."""
    unknown_score: float
    unk_id: int | None = option("The id that stands for unknown text.", None)
    byte_fallback: bool = option("Spell text that has no piece as <0x..> bytes.", False)
    float32_sums: bool = False
    rebase_beyond: float = math.inf
    """SentencePiece moves its running total back to zero once it is this far from it."""
    looks_up_unknown_runs: bool = True
    exact_sums: bool = False
    """Whether totals are never rounded, so that no word's tokens depend on the words before."""

    def __post_init__(self) -> None:
        if self.unk_id is not None and self.unk_id >= len(self.vocabulary):
            raise TokenizerError(f"model.unk_id {self.unk_id} is not in the vocabulary")

    def encode(self, word: str, measure: Measure = utf8_len) -> Segments:
        # Rounding makes ties depend on the running total, so the words of one text can be
        # solved in turn, but not cached.
        pieces: list[str] = []
        total = 0.0
        for part in self._parts(word) if len(word) > _SHORT_WORD else (word,):
            path, total = self._viterbi(part, total)
            pieces += path
        ids, scores = self.vocabulary.ids, self.scores
        found: Segments = [], []
        unknown: list[str] = []
        for piece in pieces:
            if piece in scores and ids[piece] != self.unk_id:
                if unknown:
                    self._add_unknown(unknown, measure, found)
                found[0].append(ids[piece])
                found[1].append(measure(piece))
            else:
                unknown.append(piece)
        if unknown:
            self._add_unknown(unknown, measure, found)
        return found

    def words(self, text: str) -> list[str]:
        return self._parts(text) if self._can_cut else [text]

    def separates(self, before: str, after: str) -> bool:
        return self._can_cut and after in self.scores and not self.vocabulary.holds(before + after)

    @cached_property
    def _can_cut(self) -> bool:
        """An unknown token that also matches text would fuse with a run across the cut."""
        unknown = None if self.unk_id is None else self.vocabulary.pieces.get(self.unk_id)
        return self.exact_sums and unknown not in self.scores

    def _parts(self, word: str) -> list[str]:
        return self.vocabulary.words(word, self.scores.__contains__)

    def _add_unknown(self, run: list[str], measure: Measure, into: Segments) -> None:
        """Unknown pieces fuse first, and only then are looked up or spelled as bytes."""
        text = "".join(run)
        run.clear()
        if self.looks_up_unknown_runs and text in self.scores:
            into[0].append(self.vocabulary.ids[text])
            into[1].append(measure(text))
        else:
            spell_unknown(self, text, self.byte_fallback, measure, into)

    def _viterbi(
        self, word: str, total: float, log: _Edges | None = None
    ) -> tuple[list[str], float]:
        """The best pieces and the new total. Of equal paths, the one found first stays."""
        checkpoint()
        size, score_of, limit = len(word), self.scores.get, self.rebase_beyond
        reach = self._reach.get if size > _SHORT_WORD else None
        best: MutableSequence[float] = [total] + [-math.inf] * size
        if self.float32_sums:
            best = array("f", best)
        back = list(range(-1, size))
        for start in range(size):
            here = best[start]
            if not -limit <= here <= limit:
                for index in range(start, min(size, start + self.vocabulary.longest) + 1):
                    best[index] -= here
                here = 0.0
            last = min(size, start + reach(word[start : start + 2], 1)) if reach else size
            for end in range(start + 1, last + 1):
                score = score_of(word[start:end])
                if score is None:
                    if end > start + 1:
                        continue
                    score = self.unknown_score
                    if self.unk_id is None and here + score > best[end]:
                        raise TokenizerError(
                            f"no piece covers {word[start]!r}, and model.unk_id is not set"
                        )
                if log is not None:
                    log.append((start, end, score, word[start:end] in self.scores))
                if here + score > (before := best[end]):
                    best[end] = here + score
                    if best[end] > before:  # In float32, the gain may have been rounded away.
                        back[end] = start
            if reach and not start & 1023:
                checkpoint()
        pieces, end = [], size
        while end:
            pieces.append(word[back[end] : end])
            end = back[end]
        return pieces[::-1], best[size]

    def explain(self, word: str, focus: Span | None = None) -> list[WordSteps]:
        from toktrace.models.word_steps import Edge, UnigramSteps

        explained: list[WordSteps] = []
        total, end = 0.0, 0
        for part in self._parts(word):
            start, end = end, end + utf8_len(part)
            if focus and start > focus[1]:
                break
            log: _Edges | None = [] if focus is None or end >= focus[0] else None
            pieces, total = self._viterbi(part, total, log)
            if log is not None:
                edges = {edge[:2]: Edge(*edge) for edge in log}
                word_steps = UnigramSteps(part, (start, end), edges=list(edges.values()))
                at = 0
                for piece in pieces:
                    word_steps.chosen.append(edges[at, at + len(piece)])
                    at += len(piece)
                explained.append(word_steps)
        return explained

    @property
    def unknown_id(self) -> int | None:
        return self.unk_id

    @cached_property
    def _reach(self) -> dict[str, int]:
        """The length of the longest piece that opens with each two characters."""
        return {piece[:2]: len(piece) for piece in sorted(self.scores, key=len)}


class BackwardUnigram(Unigram):
    """Searches from the end of the word, as PLaMo does, so ties go to the longest first piece.

    If `ab|c` and `a|bc` score the same, `Unigram` takes `a|bc` and this takes `ab|c`.
    """

    def _viterbi(
        self, word: str, total: float, log: _Edges | None = None
    ) -> tuple[list[str], float]:
        edges: _Edges | None = None if log is None else []
        pieces, total = self._reversed._viterbi(word[::-1], total, edges)
        if log is not None and edges:
            size = len(word)
            log += sorted((size - b, size - a, score, known) for a, b, score, known in edges)
        return [piece[::-1] for piece in reversed(pieces)], total

    @cached_property
    def _reversed(self) -> Unigram:
        """The same search forwards, over reversed pieces. Its ids are never used."""
        scores = {piece[::-1]: score for piece, score in self.scores.items()}
        return Unigram(self.vocabulary, scores, self.unknown_score, unk_id=0)
