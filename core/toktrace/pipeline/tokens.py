"""Tokens, kept in columns until one is asked for."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple, overload

from toktrace.text.alignment import Span


class Token(NamedTuple):
    id: int
    piece: str
    byte_span: Span | None
    """The UTF-8 bytes of the input that it came from, or None if the post-processor added it."""


class Tokens(Sequence[Token]):
    """A sequence of `Token`. For a long text, read the `ids` and `byte_spans` lists instead."""

    def __init__(
        self,
        ids: list[int],
        byte_spans: Sequence[Span | None],
        piece_of: Callable[[int], str | None],
    ) -> None:
        self.ids = ids
        self.byte_spans = byte_spans
        self._piece_of = piece_of

    def __len__(self) -> int:
        return len(self.ids)

    @overload
    def __getitem__(self, index: int) -> Token: ...
    @overload
    def __getitem__(self, index: slice) -> Tokens: ...
    def __getitem__(self, index: int | slice) -> Token | Tokens:
        if isinstance(index, slice):
            return Tokens(self.ids[index], self.byte_spans[index], self._piece_of)
        return self._token(self.ids[index], self.byte_spans[index])

    def __iter__(self) -> Iterator[Token]:
        return map(self._token, self.ids, self.byte_spans)

    def _token(self, id_: int, span: Span | None) -> Token:
        return Token(id_, self._piece_of(id_) or "", span)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Sequence) and list(self) == list(other)

    def __repr__(self) -> str:
        more = f", and {len(self) - 20:,} more" if len(self) > 20 else ""
        return f"Tokens({', '.join(map(repr, self[:20]))}{more})"
