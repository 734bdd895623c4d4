"""Split text where its script changes, as UnicodeScripts does: `ab мир!` at 0, 3 and 6."""

from __future__ import annotations

import re
from bisect import bisect_right
from functools import cache

from toktrace.text.masks import Kinds
from toktrace.text.unicode import ranges, table

# A script is named by its first character. The space and unassigned characters fit any.
_ANY, _COMMON, _LATIN = " ", "\0", "A"
_RUN = r"(?s)([^ ]).*?(?=(?!\1)[^ ]|\Z)"


def script_starts(text: str) -> list[int]:
    """The character offset of each piece. The engine drops whatever precedes the first."""
    return [run.start() for run in re.finditer(_RUN, text.translate(_SCRIPTS))]


def _script(char: str) -> str:
    if char.isascii():
        return _ANY if char == " " else _LATIN if char.isalpha() else _COMMON
    rows = _script_ranges()
    _, high, script = rows[bisect_right(rows, (ord(char) + 1,)) - 1]
    return script if ord(char) <= high else _ANY


@cache
def _script_ranges() -> list[tuple[int, int, str]]:
    return sorted(
        (low, high, chr(int(name, 16)))
        for name in table("tokenizers_scripts")
        for low, high in ranges(f"tokenizers_scripts.{name}")
    )


_SCRIPTS = Kinds(_script)
