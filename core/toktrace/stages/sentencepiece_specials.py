"""SentencePiece's decoder, for a model that has been given special tokens of its own."""

from __future__ import annotations

from itertools import groupby

from toktrace.stages.sentencepiece import SentencePieceDecoder


class SentencePieceSpecialsDecoder(SentencePieceDecoder):
    """Decodes each run between special tokens on its own, since each got its own dummy prefix."""

    verbatim: frozenset[str] = frozenset()

    def decode(self, pieces: list[str]) -> list[str]:
        decoded: list[str] = []
        for are_special, group in groupby(pieces, key=self.verbatim.__contains__):
            run = list(group)
            decoded += run if are_special else super().decode(run)
        return decoded
