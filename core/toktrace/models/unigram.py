"""Unigram: the pieces whose scores add up highest. `viterbi` finds them."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from toktrace.base.component import option
from toktrace.base.errors import TokenizerError
from toktrace.models.base import Measure, Model, Segments, spell_unknown
from toktrace.models.vocabulary import APART
from toktrace.text.alignment import Span, utf8_len

if TYPE_CHECKING:
    from toktrace.models.unigram_paths import UnigramPaths
    from toktrace.models.viterbi import Edges, Viterbi
    from toktrace.models.word_steps import WordSteps

UNKNOWN_PENALTY = 10.0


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
        found: Segments = [], []
        for part in self.paths.parts(word):
            ids, widths = self.look_up(part, measure)
            found[0].extend(ids)
            found[1].extend(widths)
        return found

    def parts(self, word: str) -> Sequence[str] | None:
        return self.paths.parts(word)

    def look_up(self, part: str, measure: Measure) -> Segments:
        """Unknown pieces fuse first, and only then are looked up or spelled as bytes."""
        text = part.removeprefix(APART)
        if text == part or (self.looks_up_unknown_runs and text in self.scores):
            return [self.vocabulary.ids[text]], [measure(text)]
        found: Segments = [], []
        spell_unknown(self, text, self.byte_fallback, measure, found)
        return found

    def words(self, text: str) -> list[str]:
        # An unknown token that also matches text would fuse with a run across the cut.
        return self._words(text) if self.exact_sums and self._unknown_piece is None else [text]

    def keeps_whole(self, char: str) -> bool:
        return char in self.scores and char not in (self._unknown_piece or "")

    def separates(self, before: str, after: str) -> bool:
        return self.exact_sums and self.passes_only_total(before, after)

    def passes_only_total(self, before: str, after: str) -> bool:
        """Whether the tokens on each side depend on the other only through the running total."""
        return self.paths.cutter.is_cut(before, after)

    @cached_property
    def paths(self) -> UnigramPaths:
        from toktrace.models.unigram_paths import UnigramPaths

        return UnigramPaths(self._viterbi, self._unknown_piece)

    @cached_property
    def _viterbi(self) -> Viterbi:
        from toktrace.models.viterbi import Viterbi

        return Viterbi(
            self.scores,
            self.unknown_score,
            has_unknown=self.unk_id is not None,
            float32_sums=self.float32_sums,
            rebase_beyond=self.rebase_beyond,
        )

    @cached_property
    def _unknown_piece(self) -> str | None:
        """The unknown token's own text, if that can match like a piece."""
        ids = self.vocabulary.ids
        piece = next((piece for piece, id_ in ids.items() if id_ == self.unk_id), None)
        return piece if piece in self.scores else None

    def _words(self, text: str) -> list[str]:
        return self.vocabulary.words(text, self.scores.__contains__)

    def explain(self, word: str, focus: Span | None = None) -> list[WordSteps]:
        from toktrace.models.word_steps import Edge, UnigramSteps

        explained: list[WordSteps] = []
        total, end = 0.0, 0
        for part in self._words(word):
            start, end = end, end + utf8_len(part)
            if focus and start > focus[1]:
                break
            log: Edges | None = [] if focus is None or end >= focus[0] else None
            pieces, _, total, _ = self._viterbi.search(part, total, log)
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


class BackwardUnigram(Unigram):
    """PLaMo's, which searches from the end of the word."""

    @cached_property
    def _viterbi(self) -> Viterbi:
        from toktrace.models.viterbi import BackwardViterbi

        return BackwardViterbi(self.scores, self.unknown_score)
