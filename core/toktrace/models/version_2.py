"""The models of tokenizer.json 2.0 that differ from those of 1.0."""

from __future__ import annotations

import math
import re
from collections.abc import Mapping
from functools import cached_property

from toktrace.base.component import option
from toktrace.models.bpe import Bpe
from toktrace.models.wordpiece import WordPiece
from toktrace.text.byte_alphabet import ALPHABET, spell, unspell_each


class BpeV2(Bpe):
    byte_level: bool = option("Read pieces in the byte alphabet, and decode them as bytes.", False)

    @cached_property
    def whole_words(self) -> Mapping[str, int]:
        """`transform_vocab` keys a byte-level piece by its bytes, so `a b` is found as `aĠb`."""
        ids = self.vocabulary.ids if self._takes_whole else {}
        outside = re.compile(f"[^{re.escape(ALPHABET)}]").search
        if not self.byte_level or not outside("".join(ids)):
            return ids
        return {spell(unspell_each(piece)): ids[piece] for piece in filter(outside, ids)} | ids

    @cached_property
    def _falls_back(self) -> bool:
        return self.byte_fallback and not self.byte_level


class WordPieceV2(WordPiece):
    max_input_chars_per_word: int | None = option(  # type: ignore[assignment]
        "A longer word is unknown. When unset, no word is too long.", 100
    )

    @property
    def max_chars(self) -> float:
        return math.inf if self.max_input_chars_per_word is None else self.max_input_chars_per_word
