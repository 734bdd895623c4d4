"""Normal forms of the characters that Unicode added after 14.0, which Python 3.11 does not know.

`tokenizers` 1.0 knows them. NFC turns U+105D2 U+0307 into U+105C9 in three steps: decompose each
character, sort each run of marks by combining class, and join each starter with what follows it.
"""

from __future__ import annotations

import re
import unicodedata
from functools import cache
from itertools import groupby
from typing import NamedTuple

from toktrace.text.unicode import table


class _Entry(NamedTuple):
    combining: int
    nfd: str
    nfkd: str
    pair: str = ""
    """The two characters that compose to this one."""


@cache
def _entries() -> dict[str, _Entry]:
    def text(codes: str) -> str:
        return "".join(chr(int(code, 16)) for code in codes.split(","))

    rows = ((code, *row.split()) for code, row in table("tokenizers_1_recent").items())
    return {text(code): _Entry(int(rank), *map(text, texts)) for code, rank, *texts in rows}


@cache
def _composed() -> dict[str, str]:
    return {entry.pair: char for char, entry in _entries().items() if entry.pair}


@cache
def _any_recent() -> re.Pattern[str]:
    basic = "".join(char for char in _entries() if char <= "\uffff")
    return re.compile(f"[{basic}\U00010000-\U0001efff](?<=[{''.join(_entries())}])")


def has_recent(text: str) -> bool:
    return _any_recent().search(text) is not None


def normalize_recent(form: str, text: str) -> str:
    """As `unicodedata.normalize`, but slow."""
    decomposed = "".join(_decomposed(char, is_compatible="K" in form) for char in text)
    runs = groupby(decomposed, lambda char: _combining(char) > 0)
    ordered = "".join("".join(sorted(run, key=_combining)) for _, run in runs)
    return _recomposed(ordered) if form.endswith("C") else ordered


def _decomposed(char: str, *, is_compatible: bool) -> str:
    if entry := _entries().get(char):
        return entry.nfkd if is_compatible else entry.nfd
    return unicodedata.normalize("NFKD" if is_compatible else "NFD", char)


def _combining(char: str) -> int:
    entry = _entries().get(char)
    return entry.combining if entry else unicodedata.combining(char)


def _recomposed(text: str) -> str:
    chars: list[str] = []
    starter = None
    for char in text:
        rank = _combining(char)
        # A mark of the same class or a higher one, left in between, blocks the way to the starter.
        if starter is not None and (starter == len(chars) - 1 or _combining(chars[-1]) < rank):
            pair = chars[starter] + char
            if len(joined := _composed().get(pair) or unicodedata.normalize("NFC", pair)) == 1:
                chars[starter] = joined
                continue
        if not rank:
            starter = len(chars)
        chars.append(char)
    return "".join(chars)
