"""Finding the texts of a batch that decode to themselves, from their ids alone.

Under most decoders a token's text depends only on the token, and on whether it is the first. With
Llama's, `▁low` is "low" at the start and " low" elsewhere. So `▁low`, `er`, `▁low` has widths of 3,
2 and 4 bytes; if those bytes are the text's, nothing is lost, and the tokens start at 0, 3 and 5.
"""

from __future__ import annotations

from collections.abc import Sequence
from itertools import takewhile

import numpy as np

from toktrace.base.errors import TokenizerError
from toktrace.corpus.text_batch import TextBatch, offsets
from toktrace.engines.bulk import BatchIds, Integers, Mask
from toktrace.pipeline.pipeline import Pipeline
from toktrace.stages import decoders as de
from toktrace.stages.base import Decoder
from toktrace.stages.byte_decoders import ByteRunsDecoder, Detokenizer
from toktrace.stages.sentencepiece import SentencePieceDecoder

_NO_TEXT = b"\xff"
"""For a token whose text is not certain. No UTF-8 has this byte."""
_ANCHOR = "Q"
_MAX_ID = 1 << 22
_TOKENWISE_ALONE = (
    *(de.ByteLevelDecoder, de.ModelBytesDecoder, ByteRunsDecoder, de.MetaspaceDecoder),
    *(de.WordPieceDecoder, de.NoDecoder, de.ByteFallback, de.Fuse, SentencePieceDecoder),
)


def _is_tokenwise(decoders: Sequence[Decoder]) -> bool:
    match decoders:
        case [de.ByteFallback(), de.Fuse()] | [de.Fuse(), de.StripDecoder(stop=0)] | []:
            return True
        case [de.ByteFallback(), de.Fuse(), de.StripDecoder(stop=0)]:
            return True
        case [Detokenizer() as only]:
            return not only.clean_spaces
        case [only]:
            return type(only) in _TOKENWISE_ALONE
    return False


class TokenTexts:
    """Each token is decoded when it first appears. Entry `2 * id + 1` is its text at the start."""

    def __init__(self, pipeline: Pipeline) -> None:
        self._pipeline, chain = pipeline, pipeline.decoder
        self._replaces = tuple(takewhile(lambda stage: type(stage) is de.ReplaceDecoder, chain))
        self._rest = chain[len(self._replaces) :]
        added = (token.id for token in pipeline.added_tokens.tokens)
        last_id = max(max(pipeline.model.vocabulary.pieces, default=0), max(added, default=0))
        self.is_usable = last_id < _MAX_ID and _is_tokenwise(self._rest)
        size = 2 * (last_id + 1) if self.is_usable else 0
        self._widths, self._places = np.full(size, -1, np.intp), np.zeros(size, np.intp)
        self._bytes = np.zeros(1, np.uint8)

    def locate(self, batch: TextBatch, found: BatchIds) -> tuple[Mask, Integers]:
        """Which texts come back whole; and, for the tokens of those, the byte where each starts."""
        counts, starts, ends = found.counts, batch.byte_starts[:-1], batch.byte_starts[1:]
        firsts, entries = offsets(counts), found.ids * 2
        entries[firsts[:-1][counts > 0]] += 1
        widths = self._widths_of(entries)
        decoded_starts = offsets(widths)
        sizes = np.diff(decoded_starts[firsts])
        is_exact = ~found.is_doubtful & (counts > 0) & (sizes <= ends - starts)
        # After a first token without text, a decoder may take the second for the first.
        texts = np.flatnonzero(counts > 1)
        texts = texts[widths[firsts[texts]] == 0]
        seconds = entries[firsts[texts] + 1]
        is_exact[texts] &= self._widths[seconds] == self._widths[seconds + 1]

        shifts = starts - decoded_starts[firsts[:-1]]
        steps = np.arange(decoded_starts[-1])
        decoded = self._bytes.take(
            steps + (self._places.take(entries) - decoded_starts[:-1]).repeat(widths)
        )
        has_moved = shifts.any() or len(decoded) != len(batch.data)
        source = batch.data.take(steps + shifts.repeat(sizes), mode="clip") if has_moved else None
        unequal = np.flatnonzero(decoded != (batch.data if source is None else source))
        owners = decoded_starts[firsts].searchsorted(unequal, "right") - 1
        is_last_space = (unequal + 1 == decoded_starts[firsts[owners + 1]]) & (
            decoded[unequal] == ord(" ")
        )
        is_exact[owners[~is_last_space]] = False

        # A model for single lines drops the line's end, or makes a space of it.
        has_space = np.zeros(len(counts), np.bool_)
        has_space[owners[is_last_space]] = True
        short = np.flatnonzero(is_exact & (has_space | (sizes < ends - starts)))
        lines = map(batch.texts.__getitem__, short.tolist())
        end_sizes = np.array([len(line) - len(line.rstrip("\r\n")) for line in lines], np.intp)
        is_exact[short] = sizes[short] - has_space[short] == (ends - starts)[short] - end_sizes
        return is_exact, decoded_starts[:-1] + shifts.repeat(counts)

    def _widths_of(self, entries: Integers) -> Integers:
        widths = self._widths.take(entries)
        new_ids = set((entries[widths < 0] // 2).tolist())
        if not new_ids:
            return widths
        texts = [text for id_ in new_ids for text in self._texts_of(id_)]
        new_entries = [entry for id_ in new_ids for entry in (2 * id_, 2 * id_ + 1)]
        self._widths[new_entries] = list(map(len, texts))
        self._places[new_entries] = len(self._bytes) + offsets(self._widths[new_entries])[:-1]
        self._bytes = np.append(self._bytes, np.frombuffer(b"".join(texts), np.uint8))
        return self._widths.take(entries)

    def _texts_of(self, id_: int) -> tuple[bytes, bytes]:
        """In mid-text, and at the start."""
        try:
            pieces = self._pipeline.decoder_input([id_])
            (piece,) = [pieces, *de.decoder_outputs(self._replaces, pieces)][-1]
        except TokenizerError:
            return _NO_TEXT, _NO_TEXT
        first = de.decoded_text(self._rest, [piece])
        anchor, later = (both := de.decoded_text(self._rest, [_ANCHOR, piece]))[:1], both[1:]
        if anchor != _ANCHOR or not later:
            return _NO_TEXT, _NO_TEXT
        if "\ufffd" not in later:
            return later.encode(), first.encode()
        data = self._partial_character(piece)
        return data, data if first == later else _NO_TEXT

    def _partial_character(self, piece: str) -> bytes:
        if self._rest and isinstance(self._rest[0], de.ByteLevelDecoder | Detokenizer):
            return self._rest[0].piece_bytes(piece)
        return _NO_TEXT if (byte := de.fallback_byte(piece)) is None else bytes([byte])
