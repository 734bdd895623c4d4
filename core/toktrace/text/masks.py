"""Masks: a text with each character swapped for a letter that names its kind.

A small pattern can then search the mask at C speed for characters that only Python can judge.
"""

from __future__ import annotations

from collections.abc import Callable

_MAX_CACHED_CHARS = 1 << 16


class Kinds(dict[int, str]):
    """A table for `str.translate` that judges each character when it first appears."""

    def __init__(self, judge: Callable[[str], str]) -> None:
        self._judge = judge

    def __missing__(self, code: int) -> str:
        if len(self) >= _MAX_CACHED_CHARS:
            self.clear()
        kind = self[code] = self._judge(chr(code))
        return kind
