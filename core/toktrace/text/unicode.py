"""Unicode character sets as each engine defines them, whatever this Python's Unicode version.

`data/TABLE.txt` holds one set a line: its name, a tab, and hexadecimal ranges such as
`41-5a aa`. The scripts in `scripts/unicode/` write those files by probing the engines.
"""

from __future__ import annotations

import os
from bisect import bisect_right
from functools import cache
from typing import Literal

Tables = Literal["tokenizers", "tokenizers_1"]
"""The data files of `tokenizers` 0.23, or those of 1.0, which knows later characters."""

Ranges = tuple[tuple[int, int], ...]
"""Sorted ranges of code points, both ends included."""


@cache
def table(name: str) -> dict[str, str]:
    """The lines of one data file, by their first field."""
    path = os.path.join(os.path.dirname(__file__), "data", f"{name}.txt")  # noqa: PTH118, PTH120
    with open(path, encoding="ascii") as file:  # noqa: PTH123
        return dict(line.rstrip("\n").split("\t") for line in file if not line.startswith("#"))


@cache
def ranges(name: str) -> Ranges:
    """The set called `TABLE.SET`, such as `tokenizers.whitespace`."""
    file, _, key = name.partition(".")
    ends = (item.partition("-") for item in table(file)[key].split())
    return tuple((int(low, 16), int(high or low, 16)) for low, _, high in ends)


def contains(name: str, char: str) -> bool:
    found, code = ranges(name), ord(char)
    index = bisect_right(found, (code, 0x110000))
    return index > 0 and code <= found[index - 1][1]


WHITESPACE = (
    "\t\n\v\f\r \x85\xa0\u1680\u2000\u2001\u2002\u2003\u2004\u2005\u2006\u2007\u2008\u2009\u200a"
    "\u2028\u2029\u202f\u205f\u3000"
)
"""Unicode's White_Space. `str.isspace` and a bare `str.strip` also take U+001C to U+001F."""
