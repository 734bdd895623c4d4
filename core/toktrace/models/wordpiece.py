"""WordPiece: the longest piece that fits, again and again, or one unknown token for the word."""

from __future__ import annotations

from typing import TYPE_CHECKING

from toktrace.base.component import option
from toktrace.models.base import Measure, Model, Segments
from toktrace.text.alignment import Span, utf8_len

if TYPE_CHECKING:
    from toktrace.models.word_steps import WordSteps

_Tried = list[tuple[int, str]]


class WordPiece(Model):
    kind = "WordPiece"

    unk_token: str = option("Stands for a word that cannot be spelled.", "[UNK]")
    continuing_subword_prefix: str = option(
        "Marks every piece but a word's first.", "##", affix="prefix"
    )
    max_input_chars_per_word: int = option("A longer word is unknown.", 100)

    def encode(self, word: str, measure: Measure = utf8_len) -> Segments:
        return self._match(word, measure) or ([self.required_id(self.unk_token)], [measure(word)])

    def _match(self, word: str, measure: Measure, log: _Tried | None = None) -> Segments | None:
        if len(word) > self.max_chars:
            return None
        known, longest = self.vocabulary.ids, self.vocabulary.longest
        ids, widths, start, prefix = [], [], 0, ""
        while start < len(word):
            for end in range(min(len(word), start + longest), start, -1):
                piece = prefix + word[start:end]
                if log is not None:
                    log.append((start, piece))
                if piece in known:
                    break
            else:
                return None
            ids.append(known[piece])
            widths.append(measure(word[start:end]))
            start, prefix = end, self.continuing_subword_prefix
        return ids, widths

    @property
    def max_chars(self) -> float:
        """`max_input_chars_per_word`, which version 2.0 may leave null for no limit."""
        return self.max_input_chars_per_word

    def explain(self, word: str, focus: Span | None = None) -> list[WordSteps]:
        from toktrace.models.word_steps import Try, WordPieceSteps

        tried: _Tried = []
        note = ""
        if self._match(word, utf8_len, tried) is None:
            limit = self.max_input_chars_per_word
            cause = (
                f"No piece fits at {word[tried[-1][0]]!r}"
                if tried
                else f"{len(word)} characters are more than max_input_chars_per_word ({limit})"
            )
            note = f"{cause}, so the whole word is {self.unk_token}."
        tries = [Try(start, piece, self.vocabulary.ids.get(piece)) for start, piece in tried]
        return [WordPieceSteps(word, (0, utf8_len(word)), note, tries)]

    @property
    def unknown_id(self) -> int | None:
        return self.vocabulary.ids.get(self.unk_token)
