"""Make any text safe to show: nothing in it moves the cursor, hides, or shifts a column."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Callable, Iterator
from functools import lru_cache
from typing import NamedTuple

from toktrace.text.masks import Kinds

SPACE = "·"
_MARK_BASE = "◌"
# Real scripts stack up to three marks on a letter. More would spill into other rows.
_MAX_MARKS = 3
# In a mask of plain characters, marks, spaces and stand-ins: what is not drawn as it is.
_NEEDS_STAND_IN = re.compile(f"s|m(?:(?<![pm]m)|m{{{_MAX_MARKS}}})")

_SYMBOLS = {" ": SPACE, "\n": "↵", "\t": "⇥", "\x7f": "␡"}
_NAMES = {
    0x85: "NEL", 0xA0: "NBSP", 0xAD: "SHY", 0x34F: "CGJ", 0x61C: "ALM",
    0x200B: "ZWSP", 0x200C: "ZWNJ", 0x200D: "ZWJ", 0x200E: "LRM", 0x200F: "RLM",
    0x2028: "LS", 0x2029: "PS", 0x202A: "LRE", 0x202B: "RLE", 0x202C: "PDF",
    0x202D: "LRO", 0x202E: "RLO", 0x202F: "NNBSP", 0x2060: "WJ", 0x2066: "LRI",
    0x2067: "RLI", 0x2068: "FSI", 0x2069: "PDI", 0xFE0E: "VS15", 0xFE0F: "VS16", 0xFEFF: "BOM",
}  # fmt: skip
_UNSEEN_CATEGORIES = {"Cc", "Cf", "Cs", "Co", "Zs", "Zl", "Zp"}
# Letters and marks that draw nothing, and skin tones, whose width terminals disagree on.
_UNSEEN_RANGES = (
    (0x115F, 0x1160), (0x17B4, 0x17B5), (0x180B, 0x180F), (0x2800, 0x2800), (0x3164, 0x3164),
    (0xFE00, 0xFE0F), (0xFFA0, 0xFFA0), (0xFFFC, 0xFFFC), (0x1F3FB, 0x1F3FF), (0xE0000, 0xE0FFF),
)  # fmt: skip


class Glyph(NamedTuple):
    """What is drawn for `char_count` characters of a text."""

    shown: str
    char_count: int
    cell_width: int
    is_stand_in: bool


class GlyphRenderer:
    """The visible form of every character, given how many cells a display gives to each."""

    def __init__(self, char_width: Callable[[str], int]) -> None:
        self._char_width = char_width
        self._glyph = lru_cache(maxsize=16384)(self._new_glyph)
        self._plain = {" "}
        self._mask = Kinds(self._mask_letter)

    def visible(self, text: str | bytes) -> str:
        """One line in which every character can be seen. Bytes that are not UTF-8 show as hex."""
        if isinstance(text, str) and self._is_plain(text):
            return text.replace(" ", SPACE)
        return "".join(glyph.shown for glyph in self.glyphs(text))

    def visible_prose(self, text: str | bytes, *, multiline: bool = False) -> str:
        """Like `visible`, for prose: spaces stay spaces, and so do line ends if `multiline`."""
        if isinstance(text, str) and self._is_plain(text):
            return text
        plain = {SPACE: " ", _SYMBOLS["\n"]: "\n"} if multiline else {SPACE: " "}
        return "".join(
            plain.get(glyph.shown, glyph.shown) if glyph.is_stand_in else glyph.shown
            for glyph in self.glyphs(text)
        )

    def glyphs(self, text: str | bytes) -> Iterator[Glyph]:
        """Cut a text into what is drawn. Every glyph is at least one cell wide."""
        if isinstance(text, bytes):
            text = text.decode("utf-8", "surrogateescape")
        index, length = 0, len(text)
        while index < length:
            glyph, end = self._glyph(text[index]), index + 1
            if _is_stray_byte(text[index]):
                while end < min(length, index + 4) and _is_stray_byte(text[end]):
                    end += 1
                shown = "‹" + " ".join(f"{ord(char) & 0xFF:02X}" for char in text[index:end]) + "›"
                glyph = Glyph(shown, end - index, len(shown), True)
            elif not glyph.is_stand_in:
                while end < length and end - index <= _MAX_MARKS and self._is_mark(text[end]):
                    end += 1
                if end > index + 1:
                    glyph = Glyph(text[index:end], end - index, glyph.cell_width, False)
            yield glyph
            index = end

    def _is_plain(self, text: str) -> bool:
        """Whether nothing in it but a space has a stand-in."""
        if text.isascii():
            return text.isprintable()
        if self._plain.issuperset(text):
            return True
        mask = text.translate(self._mask)
        return not (("s" in mask or "m" in mask) and _NEEDS_STAND_IN.search(mask))

    def _mask_letter(self, char: str) -> str:
        if char == " ":
            return char
        if self._glyph(char).is_stand_in:
            return "m" if self._is_mark(char) else "s"
        self._plain.add(char)
        return "p"

    def _is_mark(self, char: str) -> bool:
        return char >= "\u0300" and self._glyph(char).shown == _MARK_BASE + char

    def _new_glyph(self, char: str) -> Glyph:
        code, category = ord(char), unicodedata.category(char)
        width = self._char_width(char)
        if char in _SYMBOLS:
            shown = _SYMBOLS[char]
        elif code < 0x20:
            shown = chr(0x2400 + code)
        elif code in _NAMES:
            shown = f"‹{_NAMES[code]}›"
        elif (
            category in _UNSEEN_CATEGORIES
            # A display's tables are newer than Python's: a wide unassigned character is an emoji.
            or (category == "Cn" and width != 2)
            or any(first <= code <= last for first, last in _UNSEEN_RANGES)
        ):
            shown = f"‹U+{code:04X}›"
        elif width == 0:
            shown = _MARK_BASE + char
        else:
            return Glyph(char, 1, width, False)
        return Glyph(shown, 1, sum(map(self._char_width, shown)), True)


def _is_stray_byte(char: str) -> bool:
    return "\udc80" <= char <= "\udcff"


def _page_width(char: str) -> int:
    """A page has no cells: it only matters what joins the letter before it, and what is emoji."""
    if unicodedata.category(char).startswith("M"):
        return 0
    return 2 if "\U0001f300" <= char <= "\U0001faff" else 1


_PAGE = GlyphRenderer(_page_width)
visible, visible_prose, glyphs = _PAGE.visible, _PAGE.visible_prose, _PAGE.glyphs
