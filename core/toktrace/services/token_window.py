"""The tokens of one stretch of a text: all that the app ever looks at of a long one."""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from typing import NamedTuple

from toktrace.report.blocks import Role, Run
from toktrace.text.alignment import Span, whole_characters

TokenKey = tuple[Span | None, int]
"""A token's span and id, by which it is known in another window of the same text."""

OMITTED_ID = -(1 << 62)
"""Stands for the `...` in a printout of ids. No vocabulary has it."""

_MARGIN_TOKENS = 32
_FEW_TOKENS = 1024


class TokenPlace(NamedTuple):
    """Where a token starts, and its rank among the tokens that start there."""

    byte: int
    rank: int


class Annotation(NamedTuple):
    """What is said beside a token: where it came from in a chat, or what a pasted id is."""

    label: Run
    token_role: Role = "token"


def char_start(data: bytes, offset: int) -> int:
    """The start of the character that holds `offset`, which is first brought within the text."""
    return whole_characters(data, max(0, min(offset, len(data))), len(data))[0]


class TokenWindow:
    """The tokens of `byte_span`. Spans count bytes of `data`, which is the whole text.

    `passage` is the window's text and a little on each side, starting at `passage_start`.
    """

    def __init__(
        self,
        data: bytes,
        byte_span: Span,
        ids: list[int],
        spans: Sequence[Span | None],
        passage: str = "",
        passage_start: int = 0,
        *,
        is_provisional: bool = False,
    ) -> None:
        self.data, self.byte_span, self.ids, self.spans = data, byte_span, ids, spans
        self.passage, self.passage_start = passage, passage_start
        self.is_provisional = is_provisional
        """Whether the passage was encoded alone, so that the whole text may give other tokens."""
        lead = next((index for index, span in enumerate(spans) if span), len(spans))
        start, end = byte_span
        self.starts = [start] * lead + [span[0] if span else end for span in spans[lead:]]
        """Each token's first byte. One that the post-processor added is at the start or the end."""

    @property
    def is_whole(self) -> bool:
        return self.byte_span == (0, len(self.data)) and not self.is_provisional

    @property
    def is_large(self) -> bool:
        return len(self.ids) > _FEW_TOKENS

    def covers(self, span: Span) -> bool:
        return self.byte_span[0] <= span[0] and span[1] <= self.byte_span[1]

    def around(self, span: Span) -> TokenWindow:
        """A smaller window that covers `span`, with whole characters, if this one is large."""
        if not self.is_large:
            return self
        first = max(0, bisect_left(self.starts, span[0]) - _MARGIN_TOKENS)
        stop = bisect_right(self.starts, span[1]) + 1
        while first and not self._starts_character(first):
            first -= 1
        while stop < len(self.ids) and not self._starts_character(stop):
            stop += 1
        start = char_start(self.data, self._start(first - _MARGIN_TOKENS))
        end = char_start(self.data, self._start(stop + _MARGIN_TOKENS))
        return TokenWindow(
            self.data,
            (self._start(first), self._start(stop)),
            self.ids[first:stop],
            self.spans[first:stop],
            self.data[start:end].decode(),
            start,
            is_provisional=self.is_provisional,
        )

    def _starts_character(self, index: int) -> bool:
        """Whether a token starts a character that no token before it has a part in."""
        start = self.starts[index]
        return self.starts[index - 1] < start == char_start(self.data, start)

    def _start(self, index: int) -> int:
        if 0 < index < len(self.ids):
            return self.starts[index]
        return self.byte_span[1 if index > 0 else 0]

    def key(self, index: int) -> TokenKey:
        return self.spans[index], self.ids[index]

    def place(self, index: int) -> TokenPlace:
        start = self.starts[index]
        return TokenPlace(start, index - bisect_left(self.starts, start))

    def index_of(self, place: TokenPlace) -> int:
        return min(bisect_left(self.starts, place.byte) + place.rank, len(self.ids) - 1)

    def index_at(self, byte: int) -> int:
        """The first token that holds a byte, or else the nearest that comes from the text."""
        if holding := self.overlapping((byte, byte + 1)):
            return holding[0]
        index = max(0, bisect_right(self.starts, byte) - 1)
        nearby = (*range(index, -1, -1), *range(index, len(self.ids)))
        return next((near for near in nearby if self.spans[near]), index)

    def overlapping(self, span: Span) -> list[int]:
        first = max(0, bisect_right(self.starts, span[0]) - 1)
        first = bisect_left(self.starts, self.starts[first]) if self.ids else 0
        return [
            index
            for index in range(first, bisect_left(self.starts, span[1]))
            if (own := self.spans[index]) and own[1] > span[0]
        ]


def differing_spans(windows: Sequence[TokenWindow]) -> list[Span]:
    """Where several models' windows split one text differently, in the part that they all hold."""
    from toktrace.explain.regions import differing_regions

    start, end = max(w.byte_span[0] for w in windows), min(w.byte_span[1] for w in windows)
    data = windows[0].data
    # A token across either end would look like a difference, so the ends move to shared edges.
    edges = ({edge for span in window.spans if span for edge in span} for window in windows)
    shared = set.intersection(*edges) | {0, len(data)}
    inner = sorted(edge for edge in shared if start <= edge == char_start(data, edge) <= end)
    if len(inner) > 1:
        start, end = inner[0], inner[-1]
    return differing_regions(data[start:end], [window.spans for window in windows], start)
