"""What the checks of a text share: its tokens, its matched added tokens and its round trip."""

from __future__ import annotations

from collections.abc import Container, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import compress, count
from typing import TYPE_CHECKING

from toktrace.doctor.subject import Subject
from toktrace.explain.long_round_trip import round_trip_of
from toktrace.explain.round_trip import RoundTrip
from toktrace.pipeline.encoded import EncodedText, TextTokens
from toktrace.pipeline.flags import EncodeFlags
from toktrace.pipeline.tokens import Token, Tokens
from toktrace.text.alignment import Span
from toktrace.text.spans import text_ids, text_spans

if TYPE_CHECKING:
    from toktrace.chat import Prompt

_CONTEXT_BYTES = 24


@dataclass(frozen=True)
class TextContext:
    subject: Subject
    encoded: EncodedText
    prompt: Prompt | None = None
    """The chat that the text was rendered from, if it was."""

    @property
    def text(self) -> str:
        return self.encoded.text

    @property
    def flags(self) -> EncodeFlags:
        return self.encoded.flags

    @property
    def data(self) -> bytes:
        return self.encoded.data

    @property
    def tokens(self) -> Tokens:
        return self.encoded.tokens

    @cached_property
    def text_tokens(self) -> TextTokens:
        """The ids and spans of the text's tokens, without the post-processor's."""
        ids, spans = self.tokens.ids, self.tokens.byte_spans
        return TextTokens(text_ids(ids, spans), text_spans(spans))

    def tokens_among(self, wanted: Container[int]) -> Iterator[tuple[int, Span]]:
        """Those of the text's tokens that have one of these ids."""
        ids, spans = self.text_tokens
        return ((ids[at], spans[at]) for at in compress(count(), map(wanted.__contains__, ids)))

    @cached_property
    def added_matches(self) -> list[tuple[Token, Span]]:
        """The added tokens that were found in the text."""
        pipeline = self.subject.pipeline
        added = {token.id: token.content for token in pipeline.added_tokens.tokens}
        unknown = pipeline.model.unknown_id
        return [
            (Token(id_, added[id_], span), span)
            for id_, span in self.tokens_among(added)
            if id_ != unknown or added[id_] in self.at(span)
        ]

    @property
    def round_trip(self) -> RoundTrip:
        return round_trip_of(self.encoded)

    def at(self, span: Span) -> str:
        """The text of a byte span, without any character that the span cuts."""
        return self.data[max(0, span[0]) : span[1]].decode(errors="ignore")

    def before(self, span: Span) -> str:
        """The character before a span, or nothing at the start."""
        return self.at((span[0] - 4, span[0]))[-1:]

    def after(self, span: Span) -> str:
        """The character after a span, or nothing at the end."""
        return self.at((span[1], span[1] + 4))[:1]

    def around(self, span: Span) -> str:
        """A short stretch of the text that holds this span, cut between words where it can be."""
        start, end = max(0, span[0] - _CONTEXT_BYTES), span[1] + _CONTEXT_BYTES
        if start:
            start = self.data.find(b" ", start, max(start, span[0] - 2)) + 1 or start
        if end < len(self.data):
            end = max(self.data.rfind(b" ", span[1] + 2, end), 0) or end
        return self.at((start, min(end, span[0] + 50 * _CONTEXT_BYTES)))
