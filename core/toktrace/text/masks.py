"""Masks: a text with each character replaced by a letter that names its class.

With `Kinds(lambda c: "d" if c.isdigit() else "x")`, `"a12".translate(kinds)` is `xdd`. A small
regular expression can then search the mask at C speed for classes that only Python can compute.
"""

from __future__ import annotations

from collections.abc import Callable

_MAX_CACHED_CHARS = 1 << 16


class Kinds(dict[int, str]):
    """A table for `str.translate` that classifies each character when it first appears."""

    def __init__(self, classify: Callable[[str], str]) -> None:
        self._classify = classify

    def __missing__(self, code: int) -> str:
        if len(self) >= _MAX_CACHED_CHARS:
            self.clear()
        kind = self[code] = self._classify(chr(code))
        return kind
