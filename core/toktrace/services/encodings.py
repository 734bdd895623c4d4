"""One text under one model, looked at a window at a time: computed now, or read from a trace."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from toktrace.pipeline.incremental import Excerpt, IncrementalEncoding
from toktrace.pipeline.tokens import Tokens
from toktrace.services.token_window import TokenKey, TokenWindow, char_start
from toktrace.text.alignment import Span

if TYPE_CHECKING:
    from toktrace.chat import Prompt, TokenOrigin
    from toktrace.doctor.finding import Finding
    from toktrace.explain.round_trip import RoundTrip
    from toktrace.explain.setting_effects import SettingEffect
    from toktrace.pipeline.trace import Word
    from toktrace.tracefile.saved_trace import SavedTrace
    from toktrace.tracefile.trace import ModelTrace

SPARE_BYTES = 4096
"""Besides what is on show, a key may encode this much: a few milliseconds' worth."""
_CONTEXT_BYTES = 384


class RoundTripResult(NamedTuple):
    window: TokenWindow
    """What was decoded."""
    round_trip: RoundTrip


class EffectsResult(NamedTuple):
    window: TokenWindow
    """The tokens that the effects' indexes count."""
    effects: Sequence[SettingEffect]


class Encoding(ABC):
    """Only `quick_window` and `edited` are fast enough to call between two keys."""

    data: bytes
    """The text as UTF-8. In a chat it is the prompt."""
    caveat: str | None = None
    """Why a chat's token origins are only approximate, if they are."""

    @abstractmethod
    def window(self, span: Span) -> TokenWindow:
        """The exact tokens around a span."""

    def quick_window(self, span: Span, max_bytes: int) -> TokenWindow:
        """The same, or provisional tokens if that would encode more than `max_bytes`."""
        return self.window(span)

    def edited(self, span: Span, inserted: str, data: bytes) -> Encoding | None:
        """The encoding of `data`, which this edit made, if it can reuse this one's work."""
        return None

    @abstractmethod
    def tokens(self) -> Tokens: ...

    def count(self) -> int:
        return len(self.tokens())

    @abstractmethod
    def trace(self, window: TokenWindow | None) -> tuple[ModelTrace, int]:
        """A trace that holds the window, or else all the text, and the byte where it starts."""

    @abstractmethod
    def round_trip(self, window: TokenWindow) -> RoundTripResult: ...

    @abstractmethod
    def effects(self, window: TokenWindow) -> EffectsResult: ...

    @abstractmethod
    def findings(self, window: TokenWindow | None) -> list[Finding]:
        """What the doctor finds in the window, or else in all the text."""

    @abstractmethod
    def origins(self, window: TokenWindow) -> dict[TokenKey, TokenOrigin]:
        """In a chat, where each token came from."""

    def word(self, window: TokenWindow, token: TokenKey) -> Word | None:
        """The word that a token of the text is part of."""
        span, id_ = token
        assert span is not None
        # A passage that was cut where no cut is proved safe may not give the same tokens.
        for part in (window,) if window.is_provisional else (window, None):
            trace, start = self.trace(part)
            own = (span[0] - start, span[1] - start)
            for word in trace.words_in(*own):
                if any((each.id, each.byte_span) == (id_, own) for each in word.tokens):
                    return word._replace(byte_span=_shifted(word.byte_span, start))
        return None


class LiveEncoding(Encoding):
    def __init__(
        self, incremental: IncrementalEncoding, data: bytes, prompt: Prompt | None = None
    ) -> None:
        self._incremental, self.data, self._prompt = incremental, data, prompt
        self._pipeline, self._flags = incremental.pipeline, incremental.flags
        self.caveat = prompt.caveat if prompt else None
        self._large: TokenWindow | None = None
        """The last stretch that had no safe cut, kept since it is slow to put together."""

    def window(self, span: Span) -> TokenWindow:
        window = self._exact_window(span, None)
        assert window is not None
        return window

    def quick_window(self, span: Span, max_bytes: int) -> TokenWindow:
        if window := self._exact_window(span, max_bytes):
            return window
        start = char_start(self.data, span[0] - _CONTEXT_BYTES)
        end = char_start(self.data, span[1] + _CONTEXT_BYTES)
        text = self.data[start:end].decode()
        tokens = self._pipeline.tokenize(text, self._flags)
        spans = [each and _shifted(each, start) for each in tokens.byte_spans]
        return TokenWindow(
            self.data, (start, end), tokens.ids, spans, text, start, is_provisional=True
        ).around(span)

    def _exact_window(self, span: Span, max_bytes: int | None) -> TokenWindow | None:
        if (large := self._large) and large.covers(span):
            return large.around(span)
        if (excerpt := self._incremental.excerpt(*span, max_bytes)) is None:
            return None
        byte_span, tokens, _, passage, start = excerpt
        window = TokenWindow(self.data, byte_span, tokens.ids, tokens.byte_spans, passage, start)
        if not window.is_large or byte_span[1] - byte_span[0] <= span[1] - span[0] + SPARE_BYTES:
            return window
        self._large = window
        return window.around(span)

    def edited(self, span: Span, inserted: str, data: bytes) -> LiveEncoding:
        return LiveEncoding(self._incremental.edited(*span, inserted), data)

    def tokens(self) -> Tokens:
        return self._incremental.tokens()

    def count(self) -> int:
        if (large := self._large) and large.is_whole:
            return len(large.ids)
        while (count := self._incremental.token_count) is None:
            self._incremental.complete()
        return count

    def trace(self, window: TokenWindow | None) -> tuple[ModelTrace, int]:
        from toktrace.tracefile.live_trace import LiveTrace

        text, start = self._passage(window)
        return LiveTrace(self._pipeline, text, self._flags.text_only), start

    def round_trip(self, window: TokenWindow) -> RoundTripResult:
        from toktrace.explain.excerpts import excerpt_round_trip

        trip = excerpt_round_trip(self._incremental, self._excerpt(window))
        return RoundTripResult(window, trip)

    def effects(self, window: TokenWindow) -> EffectsResult:
        from toktrace.explain.excerpts import excerpt_marks

        return EffectsResult(window, excerpt_marks(self._incremental, self._excerpt(window)))

    def findings(self, window: TokenWindow | None) -> list[Finding]:
        from toktrace.doctor.examine import text_findings

        text, start = self._passage(window)
        if window is None:
            return text_findings(self._pipeline, text, self._flags, self._prompt)
        flags = self._flags.text_only if self._prompt else self._flags  # No second BOS in a chat.
        return self._length_findings + [
            replace(each, byte_spans=tuple(_shifted(span, start) for span in each.byte_spans))
            for each in text_findings(self._pipeline, text, flags)
            if each.code != "text-too-long"
        ]

    @cached_property
    def _length_findings(self) -> list[Finding]:
        """The length is that of the whole text, even where only a window is examined."""
        from toktrace.doctor.length_limits import declared_limits, too_long_finding

        origin = self._pipeline.origin
        return list(too_long_finding(origin, self.tokens())) if declared_limits(origin) else []

    def origins(self, window: TokenWindow) -> dict[TokenKey, TokenOrigin]:
        keys = zip(window.spans, window.ids, strict=True)
        return {key: self._prompt.origin(key[0]) for key in keys} if self._prompt else {}

    def _passage(self, window: TokenWindow | None) -> tuple[str, int]:
        return (window.passage, window.passage_start) if window else (self._incremental.text, 0)

    def _excerpt(self, window: TokenWindow) -> Excerpt:
        tokens = Tokens(window.ids, window.spans, self._pipeline.piece)
        return Excerpt(window.byte_span, tokens, None, window.passage, window.passage_start)


class SavedEncoding(Encoding):
    """Every answer is the recorded one, and so is about the whole text."""

    def __init__(self, trace: SavedTrace) -> None:
        self._trace, self.data = trace, trace.text.encode()

    @cached_property
    def _whole(self) -> TokenWindow:
        tokens, span = self._trace.tokens, (0, len(self.data))
        return TokenWindow(self.data, span, tokens.ids, tokens.byte_spans, self._trace.text)

    def window(self, span: Span) -> TokenWindow:
        return self._whole.around(span)

    def tokens(self) -> Tokens:
        return self._trace.tokens

    def trace(self, window: TokenWindow | None) -> tuple[ModelTrace, int]:
        return self._trace, 0

    def round_trip(self, window: TokenWindow) -> RoundTripResult:
        return RoundTripResult(self._whole, self._trace.round_trip)

    def effects(self, window: TokenWindow) -> EffectsResult:
        return EffectsResult(self._whole, self._trace.effects)

    def findings(self, window: TokenWindow | None) -> list[Finding]:
        """A trace records the findings of the file and of the text as one list."""
        return self._trace.findings

    def origins(self, window: TokenWindow) -> dict[TokenKey, TokenOrigin]:
        origins = self._trace.origins or ()
        return {self._whole.key(index): origin for index, origin in enumerate(origins)}


def _shifted(span: Span, byte_count: int) -> Span:
    return span[0] + byte_count, span[1] + byte_count
