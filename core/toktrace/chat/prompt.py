"""A rendered chat: its text, which message each token came from, and the assistant's spans."""

from __future__ import annotations

import re
from bisect import bisect_right
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Literal, NamedTuple

from toktrace.chat.messages import Chat

if TYPE_CHECKING:
    from collections.abc import Iterable

    from toktrace.text.alignment import Span

_NOT_SPACE = re.compile(rb"\S(?:.*\S)?", re.DOTALL)


class MessagePart(NamedTuple):
    """Bytes of the prompt that come from `chat.messages[message_index]`."""

    byte_span: Span
    message_index: int
    role: str


class TokenOrigin(NamedTuple):
    kind: Literal["template", "message", "post-processor"]
    message_index: int | None = None
    role: str | None = None

    @property
    def label(self) -> str:
        """For people, who count messages from 1."""
        if self.message_index is None:
            return self.kind
        return f"message {self.message_index + 1} ({self.role})"


class AssistantSpan(NamedTuple):
    byte_span: Span
    message_index: int | None
    """None if the template rebuilds the messages, so that they cannot be told apart."""


class Mask(NamedTuple):
    """The parts of a prompt that the assistant writes."""

    source: Literal["tags", "derived", "unknown"]
    spans: tuple[AssistantSpan, ...] = ()
    reason: str | None = None
    """Why the mask is unknown, or a caveat of a derived one."""

    def covers(self, token_spans: Iterable[Span | None]) -> list[bool]:
        """Whether each token overlaps a span, found in one pass as `apply_chat_template` does."""
        found, spans = [], (span.byte_span for span in self.spans)
        current = next(spans, None)
        for token in token_spans:
            while token and current and token[0] >= current[1]:
                current = next(spans, None)
            found.append(bool(token and current and token[1] > current[0]))
        return found


@dataclass(frozen=True)
class Prompt:
    chat: Chat
    template: str
    text: str
    parts: tuple[MessagePart, ...]
    """In order. Everything between them is the template's. Empty unless origins were asked for."""
    is_exact: bool = True
    """False if the template defeated tracking, so that `parts` is a guess. The text is exact."""
    mask: Mask | None = None
    """None unless it was asked for."""
    notes: tuple[str, ...] = ()
    """Arguments that are not applied, and where another program would read the chat otherwise."""

    @property
    def caveat(self) -> str | None:
        """The warning to show beside the tokens' origins, if they need one."""
        if self.is_exact:
            return None
        return "token origins are approximate: the template rewrites messages in an untraceable way"

    def origin(self, byte_span: Span | None) -> TokenOrigin:
        """Where a token came from. If any of its text is a message's, it is that message's.

        Whitespace at its ends does not count, since a template's token may have absorbed that.
        """
        if byte_span is None:
            return TokenOrigin("post-processor")
        core = _NOT_SPACE.search(self.data, *byte_span)
        start, end = core.span() if core else byte_span
        at = bisect_right(self.parts, start, key=lambda part: part.byte_span[1])
        if at < len(self.parts) and self.parts[at].byte_span[0] < max(end, start + 1):
            return TokenOrigin("message", self.parts[at].message_index, self.parts[at].role)
        return TokenOrigin("template")

    @cached_property
    def data(self) -> bytes:
        return self.text.encode()
