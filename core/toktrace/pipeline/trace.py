"""The trace of one text through a pipeline: stage outputs, words and decoding, each on demand."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from toktrace.base.cancellation import checkpoint
from toktrace.models.base import GAP, Segments
from toktrace.models.word_steps import WordSteps
from toktrace.pipeline.flags import DEFAULT_FLAGS, EncodeFlags
from toktrace.pipeline.pipeline import Pipeline
from toktrace.pipeline.record import Piece, StageOutput, record
from toktrace.pipeline.tokens import Token, Tokens
from toktrace.stages.decoders import decoder_outputs
from toktrace.text.alignment import Span, utf8_len


class Word(NamedTuple):
    """One input of the model, with its tokens and the steps that led to them."""

    text: str
    byte_span: Span
    tokens: list[Token]
    account: WordSteps | None
    """None for an added token, which never reaches the model."""


class DecoderOutput(NamedTuple):
    name: str
    kind: str
    pieces: list[str]


@dataclass(frozen=True, eq=False)
class PipelineTrace:
    pipeline: Pipeline
    text: str
    flags: EncodeFlags = DEFAULT_FLAGS

    @cached_property
    def tokens(self) -> Tokens:
        return self.pipeline.tokenize(self.text, self.flags)

    @cached_property
    def stages(self) -> list[StageOutput]:
        """The output of each stage before the model."""
        return record(self.pipeline, self.text, self.flags.parse_special)

    @cached_property
    def model_input(self) -> list[Piece]:
        if self.stages:
            return self.stages[-1].pieces
        return [Piece(self.text)] if self.text else []

    @cached_property
    def words(self) -> list[Word]:
        """Every word. Their tokens together are the model's output."""
        return [word for piece in self.model_input for word in self._words(piece, None)]

    @cached_property
    def first_words(self) -> list[Word]:
        """Without the words of a piece that has come before, since they would be the same."""
        firsts: dict[tuple[str, int | None], Piece] = {}
        for piece in self.model_input:
            firsts.setdefault((piece.text, piece.added_id), piece)
        return [word for piece in firsts.values() for word in self._words(piece, None)]

    def words_in(self, start: int, end: int) -> list[Word]:
        """The words that overlap a byte span or, if it is empty, that touch it."""
        touching = [
            word
            for piece in self.model_input
            if (span := piece.byte_span)[0] <= end and start <= span[1]
            for word in self._words(piece, (start, end))
            if word.byte_span[0] <= end and start <= word.byte_span[1]
        ]
        overlapping = [w for w in touching if w.byte_span[0] < end and start < w.byte_span[1]]
        return overlapping if overlapping and start < end else touching

    def _words(self, piece: Piece, near: Span | None) -> Iterator[Word]:
        if piece.added_id is not None:
            token = Token(
                piece.added_id, self.pipeline.piece(piece.added_id) or "", piece.byte_span
            )
            yield Word(piece.text, piece.byte_span, [token], None)
            return
        focus = near and (_first_byte_after(piece, near[0] - 1), _first_byte_after(piece, near[1]))
        end = 0
        for text in self.pipeline.model.words(piece.text):
            start, end = end, end + utf8_len(text)
            if focus is None or (start <= focus[1] and focus[0] <= end):
                checkpoint()
                inner = focus and (focus[0] - start, focus[1] - start)
                yield from self._explain(piece.part(text, start), inner)

    @cached_property
    def _explained(self) -> dict[tuple[str, Span | None], tuple[Segments, list[WordSteps]]]:
        """The model's steps by word, since most words of a long text are repeats."""
        return {}

    def _explain(self, piece: Piece, focus: Span | None) -> Iterator[Word]:
        model, size = self.pipeline.model, utf8_len(piece.text)
        key = piece.text, focus
        if key not in self._explained:
            self._explained[key] = model.encode(piece.text), model.explain(piece.text, focus)
        segments, stretches = self._explained[key]
        spans, end = [], 0
        for id_, width in zip(*segments, strict=True):
            start, end = end, end + width
            if id_ != GAP:
                spans.append((id_, start, end))
        index = 0
        for steps in stretches:
            first, last = steps.span
            tokens = []
            while index < len(spans) and (spans[index][1] < last or last == size):
                id_, start, end = spans[index]
                if end > first or start >= first:
                    name = self.pipeline.piece(id_) or ""
                    tokens.append(Token(id_, name, piece.source_span(start, end)))
                index += 1
            yield Word(steps.text, piece.source_span(first, last), tokens, steps)

    def decoding(self, skip_special: bool = False) -> list[DecoderOutput]:
        """The pieces after each decoder. The last one's, joined, are the decoded text."""
        pieces = self.pipeline.decoder_input(self.tokens.ids, skip_special)
        stages = self.pipeline.members("decoder")
        outputs = decoder_outputs(self.pipeline.decoder, pieces)
        return [
            DecoderOutput(named.name, named.stage.kind, output)
            for named, output in zip(stages, outputs, strict=True)
        ]


def _first_byte_after(piece: Piece, source_byte: int) -> int:
    """The first byte of a piece that comes from beyond this byte of the user's text."""
    offsets = range(utf8_len(piece.text))
    return bisect_right(offsets, source_byte, key=lambda at: piece.source_span(at, at)[0])
