"""Characters that no key types, by number or by name."""

from __future__ import annotations

import re
import sys
import unicodedata
from functools import cache

_NUMBER = re.compile(r"(?:u\+|0x|\\[ux])?\{?([0-9a-f]{1,8})\}?", re.IGNORECASE)
_CONTROL_NAMES = {
    "\x00": "NUL", "\t": "TAB", "\n": "LINE FEED (LF)", "\x0b": "VERTICAL TAB (VT)",
    "\x0c": "FORM FEED (FF)", "\r": "CARRIAGE RETURN (CR)", "\x1b": "ESCAPE (ESC)",
    "\x7f": "DELETE (DEL)", "\x85": "NEXT LINE (NEL)",
}  # fmt: skip
_SUGGESTED = "\t\x00\r\x1b\xa0\u200b\u200d\u0301\u2581\ufb03\u2028\u3000\ufeff\u202e\ufffd🤗"
_MAX_MATCHES = 100


def name(char: str) -> str:
    return _CONTROL_NAMES.get(char) or unicodedata.name(char, "")


def number(text: str) -> str:
    return " ".join(f"U+{ord(char):04X}" for char in text)


def search(query: str) -> list[str]:
    """Texts that `query` may mean: hex numbers, a name or abbreviation, or words of a name."""
    words = query.upper().split()
    if not words:
        return list(_SUGGESTED)
    found = [_from_numbers(words), _from_name(" ".join(words))]
    found += [char for char in _SUGGESTED if all(word in name(char) for word in words)]
    if not any(found) and len(query) > 2:
        found += [char for known, char in _names() if all(word in known for word in words)]
    return [text for text in dict.fromkeys(found) if text][:_MAX_MATCHES]


def _from_numbers(words: list[str]) -> str:
    codes = [int(match[1], 16) for match in map(_NUMBER.fullmatch, words) if match]
    if len(codes) < len(words) or any(c > sys.maxunicode or 0xD800 <= c < 0xE000 for c in codes):
        return ""
    return "".join(map(chr, codes))


def _from_name(full_name: str) -> str:
    try:
        return unicodedata.lookup(full_name)
    except KeyError:
        return ""


@cache
def _names() -> list[tuple[str, str]]:
    named = ((unicodedata.name(char, ""), char) for char in map(chr, range(0x20000)))
    return [pair for pair in named if pair[0] and not pair[0].startswith(("CJK UNI", "HANGUL SY"))]
