"""Long sequences: where two stop being equal, and one that is made as it is read."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from io import BytesIO
from itertools import chain
from typing import TypeVar, overload

from toktrace.base.cancellation import batches

_Item = TypeVar("_Item")
_MAX_STEP = 1 << 18


def first_difference(a: Sequence[object], b: Sequence[object]) -> int | None:
    """The first index at which they differ or one has ended, or None if they are equal.

    Both must be of one type, since slices are compared and a list never equals a tuple.
    """
    length = common_prefix_length(a, b)
    return None if length == len(a) == len(b) else length


def common_prefix_length(
    a: Sequence[object], b: Sequence[object], a_start: int = 0, b_start: int = 0
) -> int:
    """How many items are equal from the two starts on: 2 for `tide` and `time`.

    It compares slices that double in size and then halve, which is far quicker than a loop.
    """
    limit, length, step = min(len(a) - a_start, len(b) - b_start), 0, 1
    while step:
        end = length + step
        if (
            end <= limit
            and a[a_start + length : a_start + end] == b[b_start + length : b_start + end]
        ):
            length, step = end, min(2 * step, _MAX_STEP)
        else:
            step //= 2
    return length


def joined_bytes(parts: Iterable[bytes]) -> bytes:
    """As `b"".join`, which takes 80 bytes of memory for each part."""
    buffer = BytesIO()
    buffer.writelines(parts)
    return buffer.getvalue()


class LazySequence(Sequence[_Item]):
    """Its items are not kept: `make` gives those of a slice whenever they are asked for."""

    def __init__(self, length: int, make: Callable[[slice], Iterable[_Item]]) -> None:
        self._length, self._make = length, make

    def __len__(self) -> int:
        return self._length

    @overload
    def __getitem__(self, index: int) -> _Item: ...
    @overload
    def __getitem__(self, index: slice) -> list[_Item]: ...
    def __getitem__(self, index: int | slice) -> _Item | list[_Item]:
        wanted = range(self._length)[index]
        if isinstance(wanted, int):
            return next(iter(self._make(slice(wanted, wanted + 1))))
        if wanted.step != 1:
            return [self[at] for at in wanted]
        return list(self._make(slice(wanted.start, wanted.stop)))

    def __iter__(self) -> Iterator[_Item]:
        return chain.from_iterable(map(self._make, batches(self._length)))
