"""Which writing system each stretch of a text is in."""

from __future__ import annotations

import re
from functools import cache
from typing import TYPE_CHECKING

from toktrace.text.masks import Kinds

if TYPE_CHECKING:
    import regex

COMMON = "Common"
"""For a text with no letter at all."""

_SCRIPTS = (
    "Latin", "Han", "Cyrillic", "Arabic", "Devanagari", "Hiragana", "Katakana", "Hangul", "Greek",
    "Hebrew", "Thai", "Bengali", "Tamil", "Telugu", "Kannada", "Malayalam", "Gujarati", "Gurmukhi",
    "Oriya", "Sinhala", "Myanmar", "Khmer", "Lao", "Tibetan", "Georgian", "Armenian", "Ethiopic",
    "Mongolian", "Thaana", "Syriac", "Cherokee", "Canadian_Aboriginal", "Tifinagh", "Nko", "Adlam",
    "Ol_Chiki", "Meetei_Mayek", "Yi", "Bopomofo", "Javanese", "Balinese", "Vai", "Coptic",
)  # fmt: skip
NAMES = (*_SCRIPTS, "Emoji", "Other")
# In a mask, a letter stands for its script by that script's place among the names.
_SPACE, _NEUTRAL, _FIRST = " ", ".", ord("0")
_RUN = re.compile(r"([^ .])(?>[ .]*+\1)*+")
_ASCII_LETTER = re.compile("[A-Za-z]")


def script_runs(text: str) -> list[tuple[int, str]]:
    """The character at which each script starts, and its name.

    Digits and punctuation stay with the script before them. The spaces before a word go with
    that word, as they do in most tokens.
    """
    if text.isascii():
        return [(0, "Latin" if _ASCII_LETTER.search(text) else COMMON)]
    mask, found, done = text.translate(_MASK), [], 0
    for run in _RUN.finditer(mask):
        gap = mask[done : run.start()]
        start = (
            done + len(gap[: gap.rfind(_SPACE)].rstrip(_SPACE)) if _SPACE in gap else run.start()
        )
        found.append((start if done else 0, NAMES[ord(run[1]) - _FIRST]))
        done = run.end()
    return found or [(0, COMMON)]


def script_index(char: str) -> int | None:
    """The place of a character's script among `NAMES`, if it has one."""
    found = _classes().match(char)
    return found.lastindex - 1 if found and found.lastindex else None


def _kind(char: str) -> str:
    if char.isspace():
        return _SPACE
    return _NEUTRAL if (index := script_index(char)) is None else chr(_FIRST + index)


@cache
def _classes() -> regex.Pattern[str]:
    import regex

    groups = [rf"\p{{Script={name}}}" for name in _SCRIPTS]
    groups += [r"\p{Emoji_Presentation}", r"[^\p{Script=Common}\p{Script=Inherited}]"]
    return regex.compile("|".join(f"({group})" for group in groups))


_MASK = Kinds(_kind)
