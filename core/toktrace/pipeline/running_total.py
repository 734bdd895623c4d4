"""Encoding one block of a text whose Unigram model carries a running total through all of it.

SentencePiece gives its model the whole text as one word, and rounds the total of the scores as it
goes. A block's tokens therefore depend on the text before it, but only through that one number:

    total     0 ──► -1,204.5 ──► -2,391.1 ──► -3,560.9
    block       one          two          three

An edit in `one` changes the total before `two`. `Carry.total_after` then adds up the scores of
`two` again, and searches its near ties again. Only if one of those falls the other way is the
block encoded anew.
"""

from __future__ import annotations

from bisect import bisect_left
from itertools import accumulate, pairwise
from typing import NamedTuple

from toktrace.models.unigram import Unigram
from toktrace.models.unigram_paths import Section, UnigramPaths
from toktrace.pipeline.pipeline import Pipeline
from toktrace.pipeline.record import Piece, record
from toktrace.text.alignment import Span, utf8_len


class Carry(NamedTuple):
    """How a block takes the running total over from the block before, and hands it on."""

    paths: UnigramPaths
    sections: list[Section]
    """Those that continue the last block's word."""
    parts: list[str]
    """Their parts, as they were encoded."""
    own_total: float | None
    """The total at the block's end, if an added token has set it back to zero on the way."""

    def total_after(self, total: float) -> float | None:
        """None if the block's tokens are no longer right when this total comes before it."""
        parts, total = self.paths.follow(self.sections, total)
        if parts != self.parts:
            return None
        return total if self.own_total is None else self.own_total


class CarriedBlock(NamedTuple):
    ids: list[int]
    spans: list[Span]
    """Counted from the start of the context."""
    total: float
    carry: Carry


def encode_block(
    pipeline: Pipeline, context: str, byte_span: Span, total: float, *, parse_special: bool
) -> CarriedBlock:
    """The tokens that start in `byte_span` of `context`, which is a block and the text near it."""
    model = pipeline.model
    assert isinstance(model, Unigram)
    paths, (low, high) = model.paths, byte_span
    outputs = record(pipeline, context, parse_special)
    ids: list[int] = []
    spans: list[Span] = []
    carry = Carry(paths, [], [], None)
    for piece in outputs[-1].pieces if outputs else [Piece(context)]:
        if piece.added_id is not None:
            if low <= piece.byte_span[0] < high:
                ids.append(piece.added_id)
                spans.append(piece.byte_span)
            continue
        sections, offset = _sections_in(piece, byte_span, paths)
        if not sections:
            continue
        parts, total = paths.follow(sections, total if offset else 0.0)
        if offset:
            carry = Carry(paths, paths.joined(sections), parts, None)
        else:
            carry = carry._replace(own_total=total)
        widths: list[int] = []
        for part in parts:
            part_ids, part_widths = model.look_up(part, utf8_len)
            ids += part_ids
            widths += part_widths
        spans += (piece.source_span(*it) for it in pairwise(accumulate(widths, initial=offset)))
    return CarriedBlock(ids, spans, total, carry)


def _sections_in(piece: Piece, byte_span: Span, paths: UnigramPaths) -> tuple[list[Section], int]:
    """The sections that start in a span of the source, and the first one's byte in the piece."""
    sections = list(paths.sections(piece.text))
    offsets = list(accumulate((utf8_len(it.text) for it in sections), initial=0))
    first, stop = (
        bisect_left(
            offsets, edge, hi=len(sections), key=lambda at: piece.source_span(at, at + 1)[0]
        )
        for edge in byte_span
    )
    return sections[first:stop], offsets[first]
