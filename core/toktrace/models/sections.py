"""Cutting words into sections, between neighbouring characters that no piece holds.

If the pieces are `猫`, `で`, `ある` and `である`, then `猫である猫` has the sections `猫`, `である`
and `猫`. No token can reach across a cut. In a script without spaces few words come twice, but
their sections do, so the work on each can be kept.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from operator import add

from toktrace.base.cancellation import checkpoint
from toktrace.models.vocabulary import APART
from toktrace.text.byte_alphabet import unspell_all

_MAX_PAIRS = 1 << 16
_CHUNK_CHARS = 8192
_ASCII_TO_SPACES = b" " * 128 + bytes(range(128, 256))


class Cutter(dict[str, str]):
    """Maps two characters to the first, with `APART` after it if `is_cut` says so of the two."""

    def __init__(self, is_cut: Callable[[str], bool]) -> None:
        self._is_cut = is_cut

    def __missing__(self, pair: str) -> str:
        if len(self) >= _MAX_PAIRS:
            self.clear()
        marked = self[pair] = pair[0] + APART if self._is_cut(pair) else pair[0]
        return marked

    def sections(self, word: str) -> Iterable[str]:
        return self._cut(word) if len(word) <= _CHUNK_CHARS else self._cut_in_chunks(word)

    def _cut(self, word: str) -> list[str]:
        return ("".join(map(self.__getitem__, map(add, word, word[1:]))) + word[-1]).split(APART)

    def _cut_in_chunks(self, word: str) -> Iterator[str]:
        rest, position = "", 0
        while position < len(word):
            checkpoint()
            start, position = position, position + _CHUNK_CHARS + len(rest)
            *sections, rest = self._cut(rest + word[start:position])
            yield from sections
        yield rest


def pairs_in(text: str) -> set[str]:
    return set(map(add, text, text[1:]))


def byte_level_cutter(pieces: Iterable[str]) -> Cutter:
    """Cuts the text itself, between characters outside ASCII, for pieces in the byte alphabet.

    Such a piece may start or end inside a character. One that is `ー` and the bytes E3 83 is taken
    to hold `ー` before any character whose first byte is E3.
    """
    runs = unspell_all("!".join(pieces)).translate(_ASCII_TO_SPACES).split()
    held = pairs_in(b" ".join(runs).decode(errors="surrogateescape"))

    def is_cut(pair: str) -> bool:
        before, after = pair[0], pair[1]
        if pair in held or before.isascii() or after.isascii():
            return False
        last, first = chr(0xDC00 + before.encode()[-1]), chr(0xDC00 + after.encode()[0])
        return not (before + first in held or last + after in held or last + first in held)

    return Cutter(is_cut)
