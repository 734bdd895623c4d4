"""The round trip and the settings' effects for the visible part of a long text.

A tokenizer treats the start and end of a text specially, so an excerpt cannot be analysed alone.
Its context, a little more text on each side, is analysed instead, and the result is clipped.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

from toktrace.base.memo import cached_on_owner
from toktrace.explain.decoded import TextChange
from toktrace.explain.round_trip import RoundTrip, round_trip
from toktrace.explain.setting_effects import SettingEffect, TokenChange, marks
from toktrace.pipeline.incremental import Excerpt, IncrementalEncoding
from toktrace.text.alignment import Span, utf8_len


def excerpt_round_trip(document: IncrementalEncoding, excerpt: Excerpt) -> RoundTrip:
    """The round trip of an excerpt alone. Input spans are the document's."""
    return _clipped(_context_round_trip(document, excerpt), excerpt)[0]


@cached_on_owner
def _last_context(document: IncrementalEncoding) -> list[tuple[str, RoundTrip] | None]:
    return [None]


def _context_round_trip(document: IncrementalEncoding, excerpt: Excerpt) -> RoundTrip:
    """The round trip of the text around an excerpt. Setting effects need it too, so it is kept."""
    slot, context = _last_context(document), excerpt.context
    last = slot[0]
    if last is None or last[0] != context:
        last = slot[0] = context, round_trip(document.pipeline, context, document.flags)
    return last[1]


def _clipped(whole: RoundTrip, excerpt: Excerpt) -> tuple[RoundTrip, Span]:
    """Clip the context's round trip to the excerpt, and say which decoded bytes that keeps."""
    shift = excerpt.context_start
    start, end = (edge - shift for edge in excerpt.byte_span)
    is_last = end == utf8_len(excerpt.context)
    growth_before, inside = 0, []
    for loss in whole.losses:
        first, last = loss.byte_span
        if first < start and last <= start:
            growth_before = loss.decoded_span[1] - last
        elif first < end or is_last:
            inside.append(loss)
    # A loss that reaches across a cut is shown whole.
    low = min([start + growth_before, *(loss.decoded_span[0] for loss in inside[:1])])
    high = end + growth_before
    if inside:
        high = inside[-1].decoded_span[1] + max(0, end - inside[-1].byte_span[1])
        low = low if inside[0].byte_span[0] >= start else inside[0].decoded_span[0]
    losses = tuple(
        loss._replace(
            byte_span=(loss.byte_span[0] + shift, loss.byte_span[1] + shift),
            decoded_span=(loss.decoded_span[0] - low, loss.decoded_span[1] - low),
        )
        for loss in inside
    )
    text = whole.decoded.encode()[low:high].decode()
    return replace(whole, decoded=text, losses=losses), (low, high)


def excerpt_marks(document: IncrementalEncoding, excerpt: Excerpt) -> list[SettingEffect]:
    """The effects within an excerpt.

    Byte spans are the document's, indexes count `excerpt.tokens`, and decoded spans count the
    decoded text of `excerpt_round_trip`.
    """
    flags = document.flags
    found = marks(document.pipeline, excerpt.context, flags)
    if excerpt.byte_span == (0, document.size_bytes):
        return found
    clipper = _Clipper(document, excerpt)
    clipped = (
        replace(
            effect, tokens=tuple(clipper.tokens(effect)), decoded=tuple(clipper.decoded(effect))
        )
        for effect in found
    )
    return [effect for effect in clipped if effect.tokens or effect.decoded or effect.error]


@dataclass
class _Clipper:
    """Clips the effects found in an excerpt's context to the excerpt, and shifts their spans."""

    document: IncrementalEncoding
    excerpt: Excerpt

    def _moved(self, span: Span) -> Span:
        return span[0] + self.excerpt.context_start, span[1] + self.excerpt.context_start

    def _overlaps(self, span: Span) -> bool:
        (start, end), (first, last) = span, self.excerpt.byte_span
        if start < end:
            return start < last and first < end
        return first <= start < last or start == last == self.document.size_bytes

    @cached_property
    def _skipped(self) -> int:
        """How many of the context's tokens come before the excerpt's."""
        if self.excerpt.byte_span[0] == 0:
            return 0
        document, first = self.document, self.excerpt.byte_span[0] - self.excerpt.context_start
        spans = document.pipeline.tokenize(self.excerpt.context, document.flags).byte_spans
        return next((i for i, span in enumerate(spans) if span and span[0] >= first), len(spans))

    def tokens(self, effect: SettingEffect) -> Iterator[TokenChange]:
        count = len(self.excerpt.tokens)
        for span, indexes, instead in effect.tokens:
            start, stop = indexes.start - self._skipped, indexes.stop - self._skipped
            if span is None:
                at = (
                    0 if indexes.start < self._leading + (not indexes) else self.document.size_bytes
                )
                if at not in self.excerpt.byte_span:
                    continue
            elif not self._overlaps(span := self._moved(span)):
                continue
            moved = (
                t._replace(byte_span=t.byte_span and self._moved(t.byte_span)) for t in instead
            )
            yield TokenChange(span, range(max(0, start), min(stop, count)), tuple(moved))

    @cached_property
    def _leading(self) -> int:
        return len(self.document.pipeline.added_around(self.document.flags.add_special)[0])

    @cached_property
    def _decoded_span(self) -> Span:
        return _clipped(_context_round_trip(self.document, self.excerpt), self.excerpt)[1]

    def decoded(self, effect: SettingEffect) -> Iterator[TextChange]:
        for span, (start, end), before, after in effect.decoded:
            if self._overlaps(span := self._moved(span)):
                low, high = self._decoded_span
                start, end = (min(max(edge, low), high) - low for edge in (start, end))
                yield TextChange(span, (start, end), before, after)
