"""What the checks of a text share: its tokens, its matched added tokens and its round trip."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

from toktrace.doctor.subject import Subject
from toktrace.explain.round_trip import RoundTrip, round_trip
from toktrace.pipeline.flags import DEFAULT_FLAGS, EncodeFlags
from toktrace.pipeline.tokens import Token, Tokens
from toktrace.text.alignment import Span

if TYPE_CHECKING:
    from toktrace.chat import Prompt

_CONTEXT_BYTES = 24


@dataclass(frozen=True)
class TextContext:
    subject: Subject
    text: str
    flags: EncodeFlags = DEFAULT_FLAGS
    prompt: Prompt | None = None
    """The chat that the text was rendered from, if it was."""

    @cached_property
    def data(self) -> bytes:
        return self.text.encode()

    @cached_property
    def tokens(self) -> Tokens:
        return self.subject.pipeline.tokenize(self.text, self.flags)

    @cached_property
    def text_tokens(self) -> list[tuple[int, Span]]:
        """The ids and spans of the text's tokens, without the post-processor's."""
        pairs = zip(self.tokens.ids, self.tokens.byte_spans, strict=True)
        return [(id_, span) for id_, span in pairs if span is not None]

    @cached_property
    def added_matches(self) -> list[tuple[Token, Span]]:
        """The added tokens that were found in the text."""
        pipeline = self.subject.pipeline
        added = {token.id: token.content for token in pipeline.added_tokens.tokens}
        unknown = pipeline.model.unknown_id
        return [
            (Token(id_, added[id_], span), span)
            for id_, span in self.text_tokens
            if id_ in added and (id_ != unknown or added[id_] in self.at(span))
        ]

    @cached_property
    def round_trip(self) -> RoundTrip:
        return round_trip(self.subject.pipeline, self.text, self.flags)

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
