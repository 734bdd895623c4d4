"""Cutting words into sections, between neighbouring characters that no piece holds.

If the pieces are `猫`, `で`, `ある` and `である`, then `猫である猫` has the sections `猫`, `である`
and `猫`. No token can reach across a cut. In a script without spaces few words come twice, but
their sections do, so the work on each can be kept.
"""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator
from functools import cached_property
from itertools import compress, count, pairwise
from typing import TypeVar

from toktrace.base.cancellation import checkpoint
from toktrace.models.vocabulary import APART
from toktrace.text.byte_alphabet import unspell, unspell_each

_Ties = TypeVar("_Ties")
_CHUNK_CHARS = 8192
_MAX_KEPT_CHARS = 1 << 15
_PIECES_PER_MERGED_BYTE = 16
_LETTERS = "A-Za-z\xc0-\u1fff"
"""Roughly, the scripts that have spaces between words, where a cut within a word gains little."""
_FIRST_MARK = "\ud801"
"""Stands for the `▁` that starts a piece, during the scan."""
_FIRST_WIDE = "\u3000"
_WIDE_START = "[ã-ô]"
"""In the byte alphabet, the first byte of a character from U+3000 on: Chinese, kana, emoji."""


class _ByCharacter(dict[str, _Ties]):
    """A cache that is twice as quick to ask as `functools.cache`."""

    def __init__(self, find: Callable[[str], _Ties]) -> None:
        self._find = find

    def __missing__(self, char: str) -> _Ties:
        if len(self) >= _MAX_KEPT_CHARS:
            self.clear()
        ties = self[char] = self._find(char)
        return ties


class Cutter:
    """Cuts between two characters unless something that ties the first to what follows it also
    ties the second to what precedes it. A tie is a character that a piece holds, or a name.
    """

    def __init__(
        self, ties_after: Callable[[str], set[str]], ties_before: Callable[[str], tuple[str, ...]]
    ) -> None:
        self._ties_after = _ByCharacter(ties_after).__getitem__
        self._ties_before = _ByCharacter(ties_before).__getitem__

    def is_cut(self, before: str, after: str) -> bool:
        return self._ties_after(before).isdisjoint(self._ties_before(after))

    def sections(self, word: str) -> Iterable[str]:
        return self._cut(word) if len(word) <= _CHUNK_CHARS else self._cut_in_chunks(word)

    def _cut(self, word: str) -> list[str]:
        chars = [*word]
        ties = map(self._ties_after, chars), map(self._ties_before, chars[1:])
        sections, start = [], 0
        for end in compress(count(1), map(set.isdisjoint, *ties)):
            sections.append(word[start:end])
            start = end
        sections.append(word[start:])
        return sections

    def _cut_in_chunks(self, word: str) -> Iterator[str]:
        rest, position = "", 0
        while position < len(word):
            checkpoint()
            start, position = position, position + _CHUNK_CHARS + len(rest)
            *sections, rest = self._cut(rest + word[start:position])
            yield from sections
        yield rest


def _followers(stretches: Iterable[str]) -> defaultdict[str, set[str]]:
    """For each character, those that come directly after it."""
    followers = defaultdict(set)
    for before, after in set(pairwise(APART.join(stretches))):
        followers[before].add(after)
    return followers


def unigram_cutter(pieces: Collection[str], unknown_piece: str) -> Cutter:
    """Also keeps a run of unknown text whole, with any `unknown_piece` beside it.

    A letter after another or after `▁` is taken to be held, which spares most of the scan.
    """
    joined = APART.join(("", *pieces, "")).replace(APART + "▁", APART + _FIRST_MARK)
    others = re.finditer(f"[^{_LETTERS}{APART}{_FIRST_MARK}]+", joined)
    stretches = {joined[it.start() - 1 : it.end() + 1] for it in others}
    followers = _followers(it.replace(_FIRST_MARK, "▁") for it in stretches)
    is_letter = re.compile(f"[{_LETTERS}]").match

    def ties_after(char: str) -> set[str]:
        ties = set(followers.get(char, ()))
        if char == "▁" or is_letter(char):
            ties.add("letter")
        if char not in pieces or unknown_piece.endswith(char):
            ties.add("unknown")
        return ties

    def ties_before(char: str) -> tuple[str, ...]:
        ties = ("letter", char) if is_letter(char) else (char,)
        return ("unknown", *ties) if char not in pieces or unknown_piece.startswith(char) else ties

    return Cutter(ties_after, ties_before)


def byte_level_cutter(pieces: Iterable[str]) -> Cutter:
    """For pieces in the byte alphabet: cuts the text itself, between characters from U+3000 on.

    Such a piece may start or end inside a character. One that is `ー` and the bytes E3 83 is taken
    to hold `ー` before any character whose first byte is E3. Such loose bytes are kept as
    surrogates, as Python's decoder escapes them.
    """
    joined = "!".join(("", *pieces))
    found = re.finditer(f"{_WIDE_START}[^!]*", joined)
    stretches = (unspell_each(joined[it.start() - 1 : it.end()]) for it in found)
    followers = _followers(it.decode(errors="surrogateescape") for it in stretches)

    def ties_after(char: str) -> set[str]:
        if char < _FIRST_WIDE:
            return {"narrow first", "narrow second"}
        last_byte = chr(0xDC00 + char.encode()[-1])
        return {"narrow second", *followers.get(char, ()), *followers.get(last_byte, ())}

    def ties_before(char: str) -> tuple[str, ...]:
        if char < _FIRST_WIDE:
            return ("narrow second",)
        return char, chr(0xDC00 + char.encode()[0]), "narrow first"

    return Cutter(ties_after, ties_before)


class WideWords:
    """Cuts byte-level words in Chinese, Japanese or Korean, once that repays a scan of the pieces.

    `吾輩は猫である` is one word of 21 bytes. If no piece holds `吾輩`, `輩は`, `は猫` or `猫で`, no
    merge can join them, so the word's parts are those of its five sections merged alone. A novel's
    27,000 different words have 5,000 different sections.
    """

    def __init__(self, pieces: Collection[str]) -> None:
        self._pieces = pieces
        self._bytes_until_scan = len(pieces) // _PIECES_PER_MERGED_BYTE
        self._has_wide = re.compile(_WIDE_START).search

    def sections(self, word: str) -> Iterable[str] | None:
        """The sections of the text that a word spells, or None if it is to be merged whole."""
        if not self._has_wide(word):
            return None
        self._bytes_until_scan -= len(word)
        if self._bytes_until_scan > 0 or not (data := unspell(word)):
            return None
        try:
            text = data.decode()
        except UnicodeDecodeError:
            return None
        return self._cutter.sections(text)

    @cached_property
    def _cutter(self) -> Cutter:
        return byte_level_cutter(self._pieces)
