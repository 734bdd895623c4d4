"""The tokens near the caret: all that the panes ever see of a long text."""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from dataclasses import dataclass
from functools import cached_property

from toktrace.pipeline.incremental import Excerpt
from toktrace.pipeline.pipeline import Pipeline
from toktrace.pipeline.tokens import Tokens
from toktrace.text.alignment import Span
from toktrace_app.tui.buffer import char_start

TokenKey = tuple[Span | None, int]
Pick = tuple[int, int]
"""A token that can be found again: its place, and its rank among the tokens at that place."""

_MARGIN_TOKENS = 32


@dataclass(frozen=True, eq=False)
class Sight:
    """Spans count bytes of `data`. `passage` holds `byte_span` and a little on each side."""

    data: bytes
    byte_span: Span
    ids: list[int]
    spans: list[Span | None]
    passage: str = ""
    passage_start: int = 0

    @classmethod
    def of(cls, data: bytes, excerpt: Excerpt) -> Sight:
        tokens = excerpt.tokens
        return cls(
            data,
            excerpt.byte_span,
            tokens.ids,
            tokens.byte_spans,
            excerpt.context,
            excerpt.context_start,
        )

    def excerpt(self, pipeline: Pipeline) -> Excerpt:
        tokens = Tokens(self.ids, self.spans, pipeline.piece)
        return Excerpt(self.byte_span, tokens, None, self.passage, self.passage_start)

    @cached_property
    def places(self) -> list[int]:
        """Where each token starts. One that was added sits at the start or the end."""
        lead = next((index for index, span in enumerate(self.spans) if span), len(self.spans))
        start, end = self.byte_span
        return [start] * lead + [span[0] if span else end for span in self.spans[lead:]]

    def indexed(self) -> Sight:
        """Work `places` out now, in the background, rather than at the next key."""
        _ = self.places
        return self

    @property
    def is_whole(self) -> bool:
        return self.byte_span == (0, len(self.data))

    def covers(self, span: Span) -> bool:
        return self.byte_span[0] <= span[0] and span[1] <= self.byte_span[1]

    def narrowed(self, span: Span) -> Sight:
        """The part around `span`, for a text that had to be encoded in one piece."""
        first = max(0, bisect_left(self.places, span[0]) - _MARGIN_TOKENS)
        stop = bisect_right(self.places, span[1]) + 1
        while first and not self._is_edge(first):
            first -= 1
        while stop < len(self.ids) and not self._is_edge(stop):
            stop += 1
        start = char_start(self.data, self._place(first - _MARGIN_TOKENS))
        end = char_start(self.data, self._place(stop + _MARGIN_TOKENS))
        return Sight(
            self.data,
            (self._place(first), self._place(stop)),
            self.ids[first:stop],
            self.spans[first:stop],
            self.data[start:end].decode(),
            start,
        )

    def _is_edge(self, index: int) -> bool:
        """Whether a token starts a character that no token before it has a part in."""
        place = self.places[index]
        return self.places[index - 1] < place == char_start(self.data, place)

    def _place(self, index: int) -> int:
        if 0 < index < len(self.ids):
            return self.places[index]
        return self.byte_span[index > 0]

    def key(self, index: int) -> TokenKey:
        return self.spans[index], self.ids[index]

    def pick(self, index: int) -> Pick:
        return self.places[index], index - bisect_left(self.places, self.places[index])

    def picked(self, pick: Pick) -> int:
        return min(bisect_left(self.places, pick[0]) + pick[1], len(self.ids) - 1)

    def index_at(self, byte: int) -> int:
        """The first token that holds a byte, or else the nearest that comes from the text."""
        if holding := self.overlapping((byte, byte + 1)):
            return holding[0]
        index = max(0, bisect_right(self.places, byte) - 1)
        nearby = (*range(index, -1, -1), *range(index, len(self.ids)))
        return next((near for near in nearby if self.spans[near]), index)

    def overlapping(self, span: Span) -> list[int]:
        first = max(0, bisect_right(self.places, span[0]) - 1)
        first = bisect_left(self.places, self.places[first]) if self.ids else 0
        return [
            index
            for index in range(first, bisect_left(self.places, span[1]))
            if (own := self.spans[index]) and own[1] > span[0]
        ]
