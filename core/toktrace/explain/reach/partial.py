"""Texts around a token that starts or ends inside a character.

BPE gives a row of tokens exactly if each two neighbours, merged alone, stay apart. So the piece
for `E2 80` is completed with tokens: `99` will not do if `E2 80 99` merges further, but `A6` may.
Trying every token that fits, on both sides, tries every way in which the piece can come out.
"""

from __future__ import annotations

import codecs
from collections.abc import Iterator
from functools import cached_property
from itertools import chain, islice
from typing import NamedTuple

from toktrace.explain.reach.whole_pieces import stay_apart
from toktrace.explain.spelling import Spelling
from toktrace.text.byte_alphabet import spell

_CONTINUATIONS = bytes(range(0x80, 0xC0))
_MAX_ENDS = 64


class _Part(NamedTuple):
    piece: str
    data: bytes


class Completions:
    """For one byte-level model."""

    def __init__(self, spelling: Spelling) -> None:
        self._spelling, self._model = spelling, spelling.pipeline.model

    def texts(self, piece: str, data: bytes) -> Iterator[str]:
        """Each end is varied in turn, since what stands at the other one rarely matters."""
        seen: list[tuple[bytes, Iterator[bytes]]] = []
        for started in self._started(piece, data):
            ends = self._finished(piece, started)
            first = next(ends, None)
            if first is None and data.lstrip(_CONTINUATIONS):
                return  # Its last character is the same after any start.
            if first is not None:
                yield first.decode()
                seen += [(started, ends)] if len(seen) < _MAX_ENDS else []
        for _, ends in seen:
            yield from map(bytes.decode, ends if len(seen) == 1 else islice(ends, _MAX_ENDS))

    def _started(self, first: str, data: bytes) -> Iterator[bytes]:
        """`data`, after tokens that begin its first character."""
        leading = _leading(data)
        if not leading:
            yield from [data] if _unfinished(data) is not None else []
        elif leading < 4 and _unfinished(data[leading:]) is not None:
            for piece, more in self._open_ended:
                whole = more + data
                is_valid = _unfinished(whole[_leading(whole) :]) is not None
                if is_valid and stay_apart(self._model, piece, first):
                    yield from self._started(piece, whole)

    def _finished(self, last: str, data: bytes) -> Iterator[bytes]:
        """`data`, before tokens that end its last character."""
        unfinished = _unfinished(data)
        if not unfinished:
            yield data
        elif not self._spelling.ends_word(last):
            for piece, more in self._continuing:
                if _unfinished(unfinished + more) is not None and stay_apart(
                    self._model, last, piece
                ):
                    yield from self._finished(piece, data + more)

    @cached_property
    def _parts(self) -> list[_Part]:
        """The pieces that are no text by themselves, shortest first."""
        spelling, high = self._spelling, set(spell(bytes(range(0x80, 0x100))))
        pieces = (piece for piece in self._model.vocabulary.ids if not high.isdisjoint(piece))
        parts = (_Part(piece, spelling.plain(spelling.unmarked(piece))) for piece in pieces)
        broken = [part for part in parts if part.data.decode(errors="ignore").encode() != part.data]
        return sorted(broken, key=lambda part: (len(part.data), part.data))

    @cached_property
    def _continuing(self) -> list[_Part]:
        return [part for part in self._parts if _leading(part.data)]

    @cached_property
    def _open_ended(self) -> list[_Part]:
        """Those that start a character come first. Letters make the best examples."""
        parts = [p for p in self._parts if not self._spelling.ends_word(p.piece)]
        starting = [p for p in parts if _unfinished(p.data[_leading(p.data) :])]
        starting.sort(key=lambda part: (len(part.data), part.data < b"\xc3"))
        return [*starting, *(part for part in parts if _leading(part.data) == len(part.data))]


def characters_with(byte: int) -> Iterator[str]:
    """Characters whose UTF-8 holds this byte, from 80 up: all of them, or all that end in it."""
    for first, lead, last, bits in (
        (0xC2, 0xC0, 0xDF, 6),
        (0xE0, 0xE0, 0xEF, 12),
        (0xF0, 0xF0, 0xF4, 18),
    ):
        if first <= byte <= last:
            codes: Iterator[int] = iter(range((byte - lead) << bits, (byte - lead + 1) << bits))
            break
    else:
        codes = chain(range(byte, 0x110000, 64) if byte < 0xC0 else ())
    chars = (chr(code) for code in codes if code < 0x110000 and not 0xD800 <= code < 0xE000)
    return (char for char in chars if byte in char.encode())


def fits_utf8(data: bytes) -> bool:
    """Whether some valid UTF-8 holds these bytes."""
    leading = _leading(data)
    return leading < 4 and _unfinished(data[leading:]) is not None


def _leading(data: bytes) -> int:
    return len(data) - len(data.lstrip(_CONTINUATIONS))


def _unfinished(data: bytes) -> bytes | None:
    """The bytes of a last character that is cut short, or None if `data` cannot start a text."""
    try:
        rest = data[codecs.utf_8_decode(data, "strict", False)[1] :]
    except UnicodeDecodeError:
        return None
    return None if rest[:1] == b"\xed" and rest[1:] >= b"\xa0" else rest  # A surrogate.
