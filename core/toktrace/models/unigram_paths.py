"""Unigram's best paths, searched once for each section and used again wherever they are certain.

Say `▁a▁sea▁a` has the sections `▁a`, `▁sea` and `▁a`, and `▁sea` is nearly a tie, so that its path
is certain only below a total of 300 (see `viterbi`). At the start of a text, the three kept paths
are joined, and their scores added to the total. At a total of -9,000, `▁sea` is searched again
from there. Either way the pieces and the total are those of one search through the whole text.
"""

from __future__ import annotations

import math
from array import array
from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import groupby
from typing import NamedTuple

from toktrace.models.sections import Cutter, unigram_cutter
from toktrace.models.viterbi import MAX_CERTAIN_CHARS, Viterbi
from toktrace.models.vocabulary import APART

_MAX_KEPT_CHARS = 300_000
_PIECES_PER_SEARCHED_CHAR = 8
_BEYOND_ANY_TEXT = 1e9


class Section(NamedTuple):
    text: str
    parts: Sequence[str]
    """The pieces of its best path from a total of zero, or `APART` and a run of unknown text."""
    scores: Sequence[float]
    certain_below: float
    members: Sequence[Section] = ()
    """The sections that it was joined from, if it was."""


class UnigramPaths:
    """`unknown_piece` is the unknown token's own text, if that can match like a piece."""

    def __init__(self, viterbi: Viterbi, unknown_piece: str | None) -> None:
        self._viterbi, self._scores = viterbi, viterbi.scores
        self._unknown_piece = unknown_piece
        self._kept: dict[str, Section] = {}
        self._kept_chars = 0
        self._chars_until_scan = len(self._scores) // _PIECES_PER_SEARCHED_CHAR
        """Cutting needs a scan of the vocabulary, which a short text would not repay."""

    def parts(self, word: str) -> Sequence[str]:
        """The parts of a word's best path."""
        if self._chars_until_scan > 0:
            self._chars_until_scan -= len(word)
            if self._chars_until_scan > 0:
                return self._fused(self._viterbi.search(word, 0.0).pieces)
        letters = word[1:]  # Most words are one run of letters, which would not be cut.
        texts = [word] if letters.isalpha() and letters.isascii() else self.cutter.sections(word)
        if texts == [word] and (only := self._section(word)).certain_below > 0:
            return only.parts
        return self.follow(map(self._section, texts), 0.0)[0]

    def sections(self, word: str) -> Iterable[Section]:
        return map(self._section, self.cutter.sections(word))

    def follow(self, sections: Iterable[Section], total: float) -> tuple[list[str], float]:
        """The parts of these sections when `total` comes before them, and the total after."""
        parts: list[str] = []
        rounded = array(self._viterbi.typecode, (total,))
        for text, own, scores, certain_below, members in sections:
            if abs(rounded[0]) < certain_below:
                for score in scores:
                    rounded[0] += score
            elif members:
                own, rounded[0] = self.follow(members, rounded[0])
            else:
                pieces, _, rounded[0], _ = self._viterbi.search(text, rounded[0])
                own = self._fused(pieces)
            parts += own
        return parts, rounded[0]

    def joined(self, sections: Iterable[Section]) -> list[Section]:
        """Fewer sections to `follow`: neighbours that are certain at nearly any total are one."""
        found: list[Section] = []
        far = min(0.99 * self._viterbi.limit, _BEYOND_ANY_TEXT)
        for are_certain, group in groupby(sections, lambda it: it.certain_below > far):
            members = list(group)
            if are_certain:
                scores = [score for it in members for score in it.scores]
                # Even when rounded, a score moves the total by at most twice its size.
                bound = min(it.certain_below for it in members) - 2 * sum(map(abs, scores))
                parts = [part for it in members for part in it.parts]
                found.append(Section("", parts, scores, bound, members))
            else:
                found += members
        return found

    @cached_property
    def cutter(self) -> Cutter:
        return unigram_cutter(self._scores, self._unknown_piece or "")

    def _section(self, text: str) -> Section:
        if section := self._kept.get(text):
            return section
        viterbi = self._viterbi
        if not viterbi.has_unknown and not all(map(self._scores.__contains__, text)):
            return Section(text, (), (), -math.inf)  # Even the error may depend on the total.
        if len(text) > MAX_CERTAIN_CHARS and not viterbi.has_no_piece_in(text):
            return Section(text, (), (), -math.inf)
        pieces, scores, _, certain_below = viterbi.search(text, 0.0)
        # Unlike lists, tuples of strings and numbers are no work for the garbage collector.
        section = Section(text, tuple(self._fused(pieces)), tuple(scores), certain_below)
        if len(text) <= MAX_CERTAIN_CHARS:
            self._kept_chars += len(text)
            if self._kept_chars > _MAX_KEPT_CHARS:
                self._kept.clear()
                self._kept_chars = 0
            self._kept[text] = section
        return section

    def _fused(self, pieces: list[str]) -> list[str]:
        """`["a", "?", "?"]` gives `["a", APART + "??"]`, if no piece is `?`."""
        scores, unknown_piece = self._scores, self._unknown_piece
        if all(map(scores.__contains__, pieces)) and unknown_piece not in pieces:
            return pieces
        parts: list[str] = []
        for is_known, run in groupby(pieces, lambda it: it in scores and it != unknown_piece):
            found = list(run)
            parts += found if is_known else [APART + "".join(found)]
        return parts
