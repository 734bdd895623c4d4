"""Merging a byte-level word section by section, so that each section is merged only once.

`吾輩は猫である` is one word of 21 bytes that seldom comes again. But if no piece holds any of
`吾輩`, `輩は`, `は猫` and `猫で`, no merge can join them, and the word's parts are those of `吾`,
`輩`, `は`, `猫` and `である`. A novel's 27,000 different words have 5,000 different sections.
"""

from __future__ import annotations

from collections.abc import Collection
from functools import cached_property
from itertools import chain

from toktrace.base.cancellation import checkpoint
from toktrace.models.merging import Merges, merge
from toktrace.models.sections import Cutter, byte_level_cutter
from toktrace.text.byte_alphabet import spell, unspell

_MAX_KEPT_CHARS = 200_000
_MAX_SECTION_CHARS = 64
_PIECES_PER_MERGED_BYTE = 16


class SectionMerger(dict[str, tuple[str, ...]]):
    """Maps a section, as text, to its merged parts in the byte alphabet."""

    def __init__(self, merges: Merges, pieces: Collection[str]) -> None:
        self._merges, self._pieces = merges, pieces
        self._kept_chars = self._met_bytes = 0

    def parts(self, word: str) -> list[str]:
        """What `merge` gives, but for its empty parts."""
        if text := _text_to_cut(word):
            # Cutting needs a scan of the vocabulary, which a short text would not repay.
            self._met_bytes += len(word)
            if self._met_bytes * _PIECES_PER_MERGED_BYTE > len(self._pieces):
                return [*chain.from_iterable(map(self.__getitem__, self._cutter.sections(text)))]
        return [*filter(None, merge(word, self._merges))]

    def __missing__(self, section: str) -> tuple[str, ...]:
        checkpoint()
        parts = tuple(filter(None, merge(spell(section.encode()), self._merges)))
        if len(section) <= _MAX_SECTION_CHARS:
            self._kept_chars += len(section)
            if self._kept_chars > _MAX_KEPT_CHARS:
                self.clear()
                self._kept_chars = 0
            self[section] = parts
        return parts

    @cached_property
    def _cutter(self) -> Cutter:
        return byte_level_cutter(self._pieces)


def _text_to_cut(word: str) -> str | None:
    """The text that a word spells in the byte alphabet, if it does and is mostly outside ASCII."""
    if word[-1].isascii() and word[len(word) // 2].isascii():
        return None
    try:
        text = (unspell(word) or b"").decode()
    except UnicodeDecodeError:
        return None
    return text if 2 * len(text) <= len(word) + 1 else None
