"""The public Tokens: what `tokenize` returns."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cached_property
from typing import TYPE_CHECKING, TypeVar, overload

from toktrace.api.display import Displayed
from toktrace.pipeline import tokens as core

if TYPE_CHECKING:
    from toktrace.pipeline.flags import EncodeFlags
    from toktrace.pipeline.pipeline import Pipeline
    from toktrace.pipeline.window_options import WindowOptions
    from toktrace.pipeline.windows import Window
    from toktrace.report.blocks import Block
    from toktrace.report.limits import DisplayLimits
    from toktrace.text.alignment import Span

    _Source = Window | tuple[Pipeline, str, EncodeFlags]

_Item = TypeVar("_Item")


class Tokens(core.Tokens, Displayed):
    """A sequence of `Token`, which also has each of their properties as a list.

    `ids` and `byte_spans` are there at once. The others are worked out when first read.
    """

    byte_spans: list[Span | None]

    def __init__(self, tokens: core.Tokens, source: _Source, indexes: range | None = None) -> None:
        """`indexes` are the places in the source's window of the tokens of a slice."""
        spans = tokens.byte_spans
        self.ids, self.byte_spans = tokens.ids, spans if isinstance(spans, list) else list(spans)
        self._piece_of, self._source, self._indexes = tokens._piece_of, source, indexes

    @overload
    def __getitem__(self, index: int) -> core.Token: ...
    @overload
    def __getitem__(self, index: slice) -> Tokens: ...
    def __getitem__(self, index: int | slice) -> core.Token | Tokens:
        if not isinstance(index, slice):
            return super().__getitem__(index)
        indexes = range(len(self)) if self._indexes is None else self._indexes
        return Tokens(super().__getitem__(index), self._source, indexes[index])

    @cached_property
    def _window(self) -> Window:
        if isinstance(self._source, tuple):
            from toktrace.pipeline.windows import Windows

            return Windows(*self._source)[0]
        return self._source

    def _sliced(self, column: list[_Item]) -> list[_Item]:
        return column if self._indexes is None else [column[index] for index in self._indexes]

    @cached_property
    def char_spans(self) -> list[Span | None]:
        """`text[start:end]` is the token's, in its own text. Part of a character counts as all."""
        return self._sliced(self._window.char_spans)

    @cached_property
    def word_ids(self) -> list[int | None]:
        """Each token's word, from 0 in each text. None if the post-processor added the token."""
        return self._sliced(self._window.word_ids)

    @cached_property
    def type_ids(self) -> list[int]:
        """What transformers calls `token_type_ids`."""
        return self._sliced(self._window.type_ids)

    @cached_property
    def sequence_ids(self) -> list[int | None]:
        """0 for the first text, 1 for the second, and None for what the post-processor adds."""
        return self._sliced(self._window.sequence_ids)

    @cached_property
    def overflowing(self) -> list[Tokens]:
        """The later windows, which hold what truncation cut from this one."""
        if self._indexes is not None or self._window.index:
            return []
        return [Tokens(window.tokens, window) for window in self._window.windows.all()[1:]]

    def _report(self, limits: DisplayLimits) -> Iterable[Block]:
        from toktrace.pipeline.info import model_info
        from toktrace.report.windows import tokens_report

        window = self._window
        model = model_info(window.windows.pipeline)
        return tokens_report(model, window.windows, window.index, self._indexes, limits)


def text_tokens(
    pipeline: Pipeline, text: str, flags: EncodeFlags, known: core.Tokens | None = None
) -> Tokens:
    """The tokens of one text. Give them as `known` if `pipeline.tokenize` has already run."""
    tokens = pipeline.tokenize(text, flags) if known is None else known
    return Tokens(tokens, (pipeline, text, flags))


def window_tokens(
    pipeline: Pipeline, text: str, flags: EncodeFlags, options: WindowOptions
) -> Tokens:
    from toktrace.pipeline.windows import Windows

    window = Windows(pipeline, text, flags, options)[0]
    return Tokens(window.tokens, window)
