"""Millions of spans in two arrays: 8 bytes each, where a list of tuples takes 120."""

from __future__ import annotations

from array import array
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, compress, islice, repeat
from operator import eq
from typing import overload

from toktrace.text.alignment import Span

_MAX_IN_TUPLE = 200_000


class PackedSpans(Sequence[Span]):
    """Equal to any sequence of the same spans."""

    def __init__(self, starts: Iterable[int] = (), ends: Iterable[int] = ()) -> None:
        self.starts, self.ends = array("i", starts), array("i", ends)

    def __len__(self) -> int:
        return len(self.starts)

    @overload
    def __getitem__(self, index: int) -> Span: ...
    @overload
    def __getitem__(self, index: slice) -> PackedSpans: ...
    def __getitem__(self, index: int | slice) -> Span | PackedSpans:
        if isinstance(index, slice):
            return PackedSpans(self.starts[index], self.ends[index])
        return self.starts[index], self.ends[index]

    def __iter__(self) -> Iterator[Span]:
        return zip(self.starts, self.ends, strict=True)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Sequence) and len(self) == len(other) and all(map(eq, self, other))

    def __hash__(self) -> int:
        return hash((len(self), *self[:8]))


class FramedSpans(Sequence[Span | None]):
    """The spans of a text's tokens, with None for each token that is added before and after."""

    def __init__(self, before: int, inner: Sequence[Span], after: int) -> None:
        self.before, self.inner, self.after = before, inner, after

    def __len__(self) -> int:
        return self.before + len(self.inner) + self.after

    @overload
    def __getitem__(self, index: int) -> Span | None: ...
    @overload
    def __getitem__(self, index: slice) -> list[Span | None]: ...
    def __getitem__(self, index: int | slice) -> Span | list[Span | None] | None:
        if isinstance(index, int):
            at = range(len(self))[index] - self.before
            return self.inner[at] if 0 <= at < len(self.inner) else None
        wanted = range(len(self))[index]
        start, stop = wanted.start - self.before, wanted.stop - self.before
        if wanted.step == 1 and 0 <= start <= stop <= len(self.inner):
            return list(self.inner[start:stop])
        return [self[at] for at in wanted]

    def __iter__(self) -> Iterator[Span | None]:
        return chain(repeat(None, self.before), self.inner, repeat(None, self.after))


def text_spans(spans: Sequence[Span | None]) -> Sequence[Span]:
    """Without the Nones."""
    return spans.inner if isinstance(spans, FramedSpans) else list(filter(None, spans))


def text_ids(ids: list[int], spans: Sequence[Span | None]) -> list[int]:
    """The ids that have a span."""
    if isinstance(spans, FramedSpans):
        is_all = len(spans.inner) == len(ids)
        return ids if is_all else ids[spans.before : len(ids) - spans.after]
    return list(compress(ids, spans))


def compact(spans: Iterable[Span]) -> Sequence[Span]:
    """A tuple, unless they are very many."""
    if isinstance(spans, PackedSpans) and len(spans) > _MAX_IN_TUPLE:
        return spans
    rest = iter(spans)
    batch = tuple(islice(rest, _MAX_IN_TUPLE + 1))
    if len(batch) <= _MAX_IN_TUPLE:
        return batch
    packed = PackedSpans()
    while batch:
        flat = array("i", chain.from_iterable(batch))
        packed.starts += flat[0::2]
        packed.ends += flat[1::2]
        batch = tuple(islice(rest, _MAX_IN_TUPLE))
    return packed
