"""Texts around a token that starts or ends inside a character.

BPE gives a row of tokens exactly if each two neighbours, merged alone, stay apart. So the piece
for `E2 80` is completed with tokens: `99` will not do if `E2 80 99` merges further, but `A6` may.
Trying every token that fits, on both sides, tries every way in which the piece can come out.
"""

from __future__ import annotations

import codecs
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import cache, cached_property
from itertools import chain, islice, zip_longest
from typing import NamedTuple

from toktrace.explain.reach.whole_pieces import stay_apart
from toktrace.explain.spelling import Spelling
from toktrace.text.byte_alphabet import spell

_CONTINUATIONS = bytes(range(0x80, 0xC0))
_MAX_STARTS = 6000
_MAX_ALIKE = 3
_Likeness = tuple[str, int, bool]


class _Part(NamedTuple):
    piece: str
    data: bytes


class Completions:
    """For one byte-level model. Unless `in_one_word`, any token will do as a neighbour."""

    def __init__(self, spelling: Spelling, *, in_one_word: bool) -> None:
        self._spelling, self._model = spelling, spelling.pipeline.model
        self._in_one_word = in_one_word

    def _can_follow(self, left: str, right: str) -> bool:
        if not self._in_one_word:
            return True
        spelling = self._spelling
        if spelling.ends_word(left) or (spelling.prefix and not spelling.continues_word(right)):
            return False
        return stay_apart(self._model, left, right)

    def texts(self, piece: str, data: bytes) -> Iterator[str]:
        """Starts and ends in pairs, the first of each first. Few are given that are alike."""
        leading = _leading(data)
        starts = _varied(islice(self._starts(piece, data, b""), _MAX_STARTS), data[:leading])
        if leading == len(data):  # What can end its character depends on how that starts.
            for start in starts:
                ends = self._ends(piece, _unfinished(start + data) or b"", Counter())
                yield from ((start + data + end).decode() for end in islice(ends, _MAX_ALIKE))
            return
        ends = self._ends(piece, _unfinished(data[leading:]) or b"", Counter())
        known_starts: list[bytes] = []
        known_ends: list[bytes] = []
        for new_start, new_end in zip_longest(starts, ends):
            pairs = [] if new_start is None else [(new_start, end) for end in known_ends]
            known_starts += [] if new_start is None else [new_start]
            pairs += [] if new_end is None else [(start, new_end) for start in known_starts]
            known_ends += [] if new_end is None else [new_end]
            if not pairs:
                return
            yield from ((start + data + end).decode() for start, end in pairs)

    def _starts(self, first: str, data: bytes, start: bytes) -> Iterator[bytes]:
        """Tokens that can stand before `first`, and begin the first character of `start + data`."""
        leading = _leading(start + data)
        if not leading:
            yield start
        elif leading < 4:
            for piece, more in self._open_ended:
                if fits_utf8(more + start + data) and self._can_follow(piece, first):
                    yield from self._starts(piece, data, more + start)

    def _ends(self, last: str, unfinished: bytes, seen: Counter[_Likeness]) -> Iterator[bytes]:
        """Tokens that can stand after `last`, and end the character that is `unfinished`."""
        if not unfinished:
            yield b""
            return
        for piece, more in self._continuing:
            rest = _unfinished(unfinished + more)
            if rest is None:
                continue
            text = (unfinished + more).decode(errors="ignore")
            kinds = [_likeness(text[0], len(text) > 1 or bool(rest))] if text else _kinds(rest)
            if any(seen[k] < _MAX_ALIKE for k in kinds) and self._can_follow(last, piece):
                ends = self._ends(piece, rest, Counter() if text else seen)
                for end in islice(ends, _MAX_ALIKE if text else None):
                    seen.update(kinds if text else ())
                    yield more + end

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
        parts = self._parts
        starting = [p for p in parts if _unfinished(p.data[_leading(p.data) :])]
        starting.sort(key=lambda part: (len(part.data), part.data < b"\xc3"))
        return [*starting, *(part for part in parts if _leading(part.data) == len(part.data))]


def _likeness(char: str, has_more: bool) -> _Likeness:
    """The stages are taken to treat neighbouring characters of one category alike."""
    code = ord(char)
    block = code if code < 0x800 else code >> 7 << 7 if code < 0x10000 else code >> 16 << 16
    return _category(char), block, has_more


def _category(char: str) -> str:
    """Most of U+FA00 to U+FA3F is normalized to other characters, but not all."""
    is_kept = unicodedata.is_normalized("NFKD", char)
    return unicodedata.category(char) + ("" if is_kept else " decomposed")


@cache
def _kinds(start: bytes) -> list[_Likeness]:
    """Of the characters that start with these two or three bytes."""
    missing = (4 if start[0] >= 0xF0 else 3) - len(start)
    first = ord((start + b"\x80" * missing).decode())
    chars = map(chr, range(first, first + 64**missing))
    examples = {_category(char): char for char in chars}
    return [_likeness(char, False) for char in examples.values()]


def _varied(starts: Iterable[bytes], leading: bytes) -> Iterator[bytes]:
    seen: Counter[_Likeness] = Counter()
    for start in starts:
        text = (start + leading).decode(errors="ignore")
        kind = _likeness(text[-1], len(text) > 1) if text else ("", start[0] if start else 0, False)
        seen[kind] += 1
        if seen[kind] <= _MAX_ALIKE:
            yield start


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
