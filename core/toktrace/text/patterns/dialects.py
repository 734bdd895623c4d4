"""The regular expression dialects: each engine's syntax family and Unicode tables."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple


class Dialect(NamedTuple):
    table: str
    """The stem of the files in `text/data` that define its classes and case folding."""

    ruby_syntax: bool
    """Oniguruma's grammar rather than fancy-regex's: `{1,3}+` repeats a repeat, `^` and `$`
    always see lines, `(?m)` lets `.` take a newline, and `(?i)` folds `ss` with `ß`."""

    trusted: bool = False
    """Written in our own source: it runs without a timeout, and may say `\\p{TABLE.SET}`."""

    own_sets: Mapping[str, str] = {}
    """Sets that replace the table's, by escape or by property name in lower case."""

    oniguruma_mode: bool = False
    """fancy-regex's grammar with Oniguruma's repeats, `^`, `$`, `\\<` and `\\w`. `tokenizers` 1.0
    uses it where `syntax` is `oniguruma`."""


_LLAMA_CPP_SETS = {
    "\\d": "rust_regex_properties.[:digit:]",
    "\\s": "llama_cpp.whitespace",
    "han": "llama_cpp.han",
    "l": "llama_cpp.letter",
    "m": "llama_cpp.mark",
    "n": "llama_cpp.number",
    "p": "llama_cpp.punctuation",
    "s": "llama_cpp.symbol",
}

DIALECTS = {
    "oniguruma": Dialect("oniguruma", ruby_syntax=True),
    "rust": Dialect("rust_regex", ruby_syntax=False),
    "fancy_regex": Dialect("rust_regex", ruby_syntax=False),
    "fancy_oniguruma": Dialect(
        "rust_regex", ruby_syntax=False, own_sets={"\\w": "oniguruma.\\w"}, oniguruma_mode=True
    ),
    "pinned": Dialect("oniguruma", ruby_syntax=True, trusted=True),
    "llama_cpp": Dialect("rust_regex", ruby_syntax=False, trusted=True, own_sets=_LLAMA_CPP_SETS),
}
