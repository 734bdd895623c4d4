"""Decoders that join bytes first and read them as UTF-8 last, as llama.cpp and tekken do."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import field
from itertools import groupby

from toktrace.base.component import option
from toktrace.base.sequences import joined_bytes
from toktrace.stages.base import Decoder
from toktrace.stages.decoders import ByteLevelDecoder
from toktrace.text.byte_alphabet import unspell

_BEFORE_PUNCTUATION = re.compile(" (?=[?!.,])")
_BEFORE_CONTRACTION = re.compile(" (?='(?:[sm]|[rv]e))")


class Detokenizer(Decoder):
    """`llama_vocab::impl::detokenize`. A first token that is skipped still counts as the first."""

    kind = "Detokenizer"
    keeps_pieces = False
    sees_skipped = True

    add_space_prefix: bool = option("Drop the space that starts the first token.", marker=True)
    clean_spaces: bool = option("Drop the space before punctuation and contractions.")
    byte_level: bool = option("Read pieces in the byte alphabet. Otherwise ▁ is a space.")
    fixed: Mapping[str, bytes] = field(default_factory=dict, hash=False, repr=False)
    """The pieces that are not read by their spelling: special, byte and unused ones."""
    keeps_marks: bool = False
    """Leave ▁ as it is, for a vocabulary whose pieces hold real spaces."""
    drops_first_shown_space: bool = False
    """Drop the space that starts the first token that is not skipped (prepend scheme `first`)."""

    def decode(self, pieces: list[str]) -> list[str]:
        known = {piece: self.piece_bytes(piece) for piece in set(pieces)}
        data = joined_bytes(map(known.__getitem__, pieces))
        first = pieces[0] if self.add_space_prefix and pieces else ""
        if self.drops_first_shown_space:
            first = next(filter(None, pieces), "")
        if first and known[first].startswith(b" "):
            data = data[1:]
        text = data.decode(errors="replace")
        if self.clean_spaces:
            text = _BEFORE_PUNCTUATION.sub("", text).replace(" ' ", "'")
            text = _BEFORE_CONTRACTION.sub("", text)
        return [text]

    def piece_bytes(self, piece: str) -> bytes:
        if piece in self.fixed:
            return self.fixed[piece]
        if not self.byte_level:
            return (piece if self.keeps_marks else piece.replace("▁", " ")).encode()
        # llama_decode_text puts its complaint about any other character into the text.
        return unspell(piece) or b"".join(
            unspell(char) or f"[UNK_BYTE_0x{char.encode().hex()}{piece}]".encode() for char in piece
        )


class ByteRunsDecoder(ByteLevelDecoder):
    """`Tekkenizer._decode_all`: a special token ends a character even when it is skipped."""

    sees_skipped = True

    def decode(self, pieces: list[str]) -> list[str]:
        decode = super().decode
        return [decode(list(run))[0] for _, run in groupby(pieces, key=bool)]


class Aliases(Decoder):
    """Decodes some pieces as others: where a special token has a rank's id, tiktoken gives that."""

    kind = "Aliases"

    pieces: Mapping[str, str] = field(hash=False)

    def decode(self, pieces: list[str]) -> list[str]:
        return [self.pieces.get(piece, piece) for piece in pieces]
