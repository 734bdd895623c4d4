"""SentencePiece's normalizing as `llm_tokenizer_ugm_session::normalize` does it."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import cached_property

from toktrace.base.component import option
from toktrace.stages.base import Boundary, Rewriter, Sides, SplitVerdict, Step, TextStage
from toktrace.stages.sentencepiece import SentencePieceNormalizer
from toktrace.stages.steps import Substitute, rewritten_sides
from toktrace.text.alignment import NO_EDITS, Rewritten, prepend, splice, utf8_len
from toktrace.text.charsmap import Charsmap, Match
from toktrace.text.patterns import Pattern

_BROKEN_CHARACTER = "\U0010ffff"
"""Stands for bytes that are no longer UTF-8, which no piece can match."""


class WordMarks(TextStage, Rewriter):
    """Applies the charsmap, then the rules for spaces: `ﬁ  x` becomes `▁fi▁x`.

    SentencePiece does both in one pass, and so treats a space that the charsmap writes otherwise.
    """

    kind = "WordMarks"

    precompiled_charsmap: Charsmap | None = option("The table of replacements.", None)
    add_space_prefix: bool = option("Start the text with a space.", False, marker=True)
    remove_extra_whitespaces: bool = option("Put exactly one space before every word.", False)
    protected: frozenset[str] = frozenset()
    """User-defined pieces. Any start of one bypasses the table (`get_longest_prefix`)."""

    @property
    def steps(self) -> tuple[Step, ...]:
        steps: list[Step] = [self]
        if self.remove_extra_whitespaces:
            steps += SentencePieceNormalizer(escape_whitespaces=False).steps
        elif self.add_space_prefix:
            steps.append(_SpaceUnlessBlank())
        return (*steps, Substitute(Pattern.literal(" "), "▁"))

    def rewrite(self, text: str) -> Rewritten:
        return splice(text, self._replacements(text))

    def _replacements(self, text: str) -> Iterator[Match]:
        position = 0
        while position < len(text):
            opening = self._openings.search(text, position) if self.protected else None
            start = opening.start() if opening else len(text)
            if self.precompiled_charsmap is not None:
                for change in self.precompiled_charsmap.longest_matches(text, position, start):
                    yield change
                    position = change[1]
            if position <= start < len(text):
                position, broken = self._pass_protected(text, start)
                if broken:
                    yield position - 1, position, broken
            position = max(position, start)

    def _pass_protected(self, text: str, position: int) -> tuple[int, str]:
        """Where the start of a protected piece ends, and what is left of a character it split."""
        passed = b""
        while position < len(text):
            char = text[position].encode()
            count = sum(passed + char[: at + 1] in self._starts for at in range(len(char)))
            if not count:
                break
            position, passed = position + 1, passed + char
            if count < len(char):
                # Each byte left over becomes U+FFFD, and the broken character swallows a third.
                return position, _BROKEN_CHARACTER + "\ufffd" * (len(char) - count - 1)
        return position, ""

    def can_split_between(self, left: str, right: str) -> SplitVerdict:
        window, middle, table = left + right, len(left), self.precompiled_charsmap
        stops = [
            at
            for at, char in enumerate(window)
            if char.encode()[0] not in self._later_bytes and not (table and table.continues(char))
        ]
        if middle not in stops:
            return Boundary.UNKNOWN
        return rewritten_sides(self, window[stops[0] : middle], window[middle : stops[-1]])

    @cached_property
    def _starts(self) -> frozenset[bytes]:
        pieces = (piece.encode() for piece in self.protected)
        return frozenset(piece[: end + 1] for piece in pieces for end in range(len(piece)))

    @cached_property
    def _later_bytes(self) -> frozenset[int]:
        return frozenset(b"".join(piece[1:].encode() for piece in self.protected))

    @cached_property
    def _openings(self) -> re.Pattern[str]:
        """Finds a character whose first byte is the first byte of a protected piece."""
        ranges = set()
        for char in {piece[0] for piece in self.protected}:
            length = utf8_len(char)
            free_bits = (1 << 6 * (length - 1)) - 1
            low = max(ord(char) & ~free_bits, (0, 0x80, 0x800, 0x10000)[length - 1])
            ranges.add(f"\\U{low:08x}-\\U{min(ord(char) | free_bits, 0x10FFFF):08x}")
        return re.compile(f"[{''.join(sorted(ranges))}]")


class _SpaceUnlessBlank(Rewriter):
    def rewrite(self, text: str) -> Rewritten:
        return prepend(text, " ") if text.strip(" ") else (text, NO_EDITS)

    def can_split_between(self, left: str, right: str) -> SplitVerdict:
        return Sides(left, right) if left.strip(" ") else Boundary.UNKNOWN
