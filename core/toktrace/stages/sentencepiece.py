"""The normalizer and the decoder of SentencePiece."""

from __future__ import annotations

import codecs
import re
from collections.abc import Iterator
from dataclasses import field
from itertools import groupby

from toktrace.base.component import option
from toktrace.base.memo import Computed
from toktrace.stages.base import Boundary, Decoder, Rewriter, Sides, SplitVerdict, Step, TextStage
from toktrace.stages.steps import Substitute
from toktrace.text.alignment import Rewritten, splice
from toktrace.text.charsmap import Charsmap
from toktrace.text.literals import Literals
from toktrace.text.patterns import Pattern

_Change = tuple[int, int, str]
_EXTRA_SPACES = re.compile("  +")
_SPACES = re.compile(" *")

codecs.register_error("toktrace.each_byte", lambda error: ("\ufffd", error.start + 1))


class SentencePieceNormalizer(TextStage, Rewriter):
    """Apply the table, collapse spaces and add the dummy prefix, as `Normalizer::Normalize` does.

    With the usual settings, `" ﬁne  day "` becomes `▁fine▁day`.
    """

    kind = "SentencePiece"

    precompiled_charsmap: Charsmap | None = option("The table of replacements.", None)
    add_dummy_prefix: bool = option("Start the text with a space.", True, marker=True)
    remove_extra_whitespaces: bool = option("Trim spaces, and collapse runs of them.", True)
    escape_whitespaces: bool = option("Write a space as ▁.", True)
    treat_whitespace_as_suffix: bool = option("Put the dummy space last, not first.", False)
    protected: Literals = field(default_factory=lambda: Literals(()))
    """User-defined pieces, which bypass the table."""

    @property
    def steps(self) -> tuple[Step, ...]:
        steps: list[Step] = [self]
        if self.remove_extra_whitespaces:
            spaces = " ▁" if self.escape_whitespaces else " "
            steps.append(
                _TrimEnd(spaces, self.add_dummy_prefix and self.treat_whitespace_as_suffix)
            )
        if self.escape_whitespaces:
            steps.append(Substitute(Pattern.literal(" "), "▁"))
        return tuple(steps)

    def rewrite(self, text: str) -> Rewritten:
        changes = list(self._replacements(text))
        if self.remove_extra_whitespaces:
            only_spaces = all(new == " " for _, _, new in changes)
            if only_spaces and not splice(text, changes)[0].strip(" "):
                return splice(text, [(0, len(text), "")])
            changes = list(_collapsing(text, changes, after_space=True))
        if self.add_dummy_prefix and self.treat_whitespace_as_suffix:
            changes.append((len(text), len(text), " "))
        elif self.add_dummy_prefix:
            at = index = 0  # After the deleted text at the start, which belongs to no token.
            while index < len(changes) and changes[index][0] == at and not changes[index][2]:
                at, index = changes[index][1], index + 1
            changes.insert(index, (at, at, " "))
        return splice(text, changes)

    def _replacements(self, text: str) -> Iterator[_Change]:
        """The table's longest matches, outside the user-defined pieces (`NormalizePrefix`)."""
        position = 0
        while position < len(text):
            protected = next(self.protected.find(text, position), None)
            start, end = protected or (len(text), len(text))
            if self.precompiled_charsmap is not None:
                for change in self.precompiled_charsmap.longest_matches(text, position, start):
                    yield change
                    position = change[1]
            if position <= start:  # Otherwise a key ran over the start of the piece.
                if protected:
                    yield start, end, text[start:end]
                position = end

    def can_split_between(self, left: str, right: str) -> SplitVerdict:
        left, right = self.protected.untouched(left, right)
        if (table := self.precompiled_charsmap) is not None:
            window, middle = left + right, len(left)
            safe_places = [at for at, char in enumerate(window) if not table.continues(char)]
            if middle not in safe_places:
                return Boundary.UNKNOWN
            left, right = window[safe_places[0] : middle], window[middle : safe_places[-1]]
        left, right = self._side(left, after_space=True), self._side(right, after_space=False)
        # After a space, whether the next one stays would depend on the other side.
        if self.remove_extra_whitespaces and left.endswith(" "):
            return Boundary.UNKNOWN
        return Sides(left, right)

    def _side(self, text: str, after_space: bool) -> str:
        changes = list(self._replacements(text))
        if self.remove_extra_whitespaces:
            changes = list(_collapsing(text, changes, after_space))
        return splice(text, changes)[0]


def _collapsing(text: str, changes: list[_Change], after_space: bool) -> Iterator[_Change]:
    """The changes, and a deletion for each space that follows a space, unless in a replacement."""
    position = 0
    for start, end, new in (*changes, (len(text), len(text), "")):
        if position < start:
            spaces = _SPACES.match(text, position, start) if after_space else None
            if spaces and spaces.end() > position:
                yield position, spaces.end(), ""
                position = spaces.end()
            for run in _EXTRA_SPACES.finditer(text, position, start):
                yield run.start() + 1, run.end(), ""
            after_space = text[start - 1] == " "
        if after_space:
            new = new.lstrip(" ")
        if new:
            after_space = new.endswith(" ")
        if start < end:
            yield start, end, new
        position = end


class _TrimEnd(Rewriter):
    """Drops trailing spaces. It `keeps_last` where that is the dummy suffix."""

    def __init__(self, spaces: str, keeps_last: bool) -> None:
        self._spaces = spaces
        self._kept_chars = int(keeps_last)

    def rewrite(self, text: str) -> Rewritten:
        end = len(text) - self._kept_chars
        return splice(text, [(len(text[:end].rstrip(self._spaces)), end, "")])

    def can_split_between(self, left: str, right: str) -> SplitVerdict:
        return Sides(left, right.rstrip(self._spaces))


class SentencePieceDecoder(Decoder):
    """`SentencePieceProcessor::Decode`. Control pieces give no text, even without skip_special."""

    kind = "SentencePiece"
    keeps_pieces = False

    add_dummy_prefix: bool = option("Drop the space that starts the text.", True, marker=True)
    remove_extra_whitespaces: bool = option("Drop all the spaces that start the text.", True)
    unk_surface: str = option("What the unknown token decodes to.", " ⁇ ")
    unknown: str = ""
    controls: frozenset[str] = frozenset()
    byte_pieces: frozenset[str] = frozenset()

    def decode(self, pieces: list[str]) -> list[str]:
        decoded, later = [], Computed[str, str](self._text).__getitem__
        at_start = self.add_dummy_prefix or self.remove_extra_whitespaces
        for are_bytes, run in groupby(pieces, key=self.byte_pieces.__contains__):
            if are_bytes:
                data = bytes(int(piece[3:5], 16) for piece in run)
                decoded.append(data.decode(errors="toktrace.each_byte"))
                at_start = False
                continue
            while at_start and (piece := next(run, None)) is not None:
                is_plain = piece not in self.controls and piece != self.unknown
                decoded.append(self._text(piece, at_start=True))
                at_start = not decoded[-1] and (self.remove_extra_whitespaces or not is_plain)
            decoded += map(later, run)
        return decoded

    def _text(self, piece: str, at_start: bool = False) -> str:
        if piece in self.controls:
            return ""
        if piece == self.unknown:
            return self.unk_surface
        return (piece.removeprefix("▁") if at_start else piece).replace("▁", " ")


class Denormalizer(Decoder):
    kind = "Denormalizer"
    keeps_pieces = False

    normalizer: SentencePieceNormalizer

    def decode(self, pieces: list[str]) -> list[str]:
        text = "".join(pieces)
        for step in self.normalizer.steps:
            assert isinstance(step, Rewriter)
            text = text and step.rewrite(text)[0]
        return [text]
