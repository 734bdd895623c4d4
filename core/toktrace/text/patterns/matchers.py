"""Run a parsed pattern: on `re` where that is provably quick, else on `regex` with a timeout."""

from __future__ import annotations

import re
import time
from bisect import bisect_right
from collections.abc import Callable
from functools import cached_property
from typing import Any

from toktrace.text.alignment import Span
from toktrace.text.patterns.charsets import LAST_ASCII, LAST_CODE, CharSet, merge, resolve
from toktrace.text.patterns.emit import emit, speller
from toktrace.text.patterns.tree import Backreference, Node, SearchStart, can_be_empty, walk
from toktrace.text.unicode import Ranges

BASE_TIMEOUT_SECONDS = 1.0
TIMEOUT_SECONDS_PER_CHAR = 1e-5

_ASCII: Ranges = ((0, LAST_ASCII),)
_COMMON: Ranges = ((0, 0xFFFF), (0x1F000, 0x1FFFF))
"""The Basic Multilingual Plane and the emoji, which add almost no ranges to the usual classes."""

_RARE_ZONES: Ranges = (
    (0x10000, 0x10FFF),
    (0x11000, 0x1CFFF),
    (0x1D000, 0x1EFFF),
    (0x20000, 0xDFFFF),
    (0xE0000, LAST_CODE),
)
_RARE_CHAR = "[\U00010000-\U0001efff\U00020000-\U0010ffff]"
_FEW_RARE_CHARS = 32
_LONG_TEXT_CHARS = 200_000
"""From here on, compiling for one text's own rare characters costs less than it saves."""

_MAX_COMPILED = 64


def _alphabet(text: str) -> Ranges:
    """A coarse superset of the text's characters.

    `re` looks a character up in a bitmap below U+10000, but then tries each higher range in
    turn, so every zone that is left out makes the whole text quicker.
    """
    if text.isascii():
        return _ASCII
    if len(text.encode("utf-16", "surrogatepass")) == 2 * len(text) + 2:
        return _COMMON
    rare = set(re.findall(_RARE_CHAR, text))
    if len(text) >= _LONG_TEXT_CHARS and len(rare) <= _FEW_RARE_CHARS:
        return merge([*_COMMON, *((code, code) for code in map(ord, rare))])
    zones = {_RARE_ZONES[bisect_right(_RARE_ZONES, (ord(char), LAST_CODE)) - 1] for char in rare}
    return merge([*_COMMON, *zones])


def _step_through(search: Callable[[int], Any], length: int) -> list[Span]:
    """Find all matches as Oniguruma's and Rust's `find_iter` do.

    Unlike Python, they take no empty match where the last match ended, and do not look for a longer
    match where they found an empty one.
    """
    spans: list[Span] = []
    position, last_end = 0, -1
    while position <= length and (match := search(position)):
        start, end = match.span()
        if end != last_end:
            spans.append((start, end))
        position, last_end = end + (start == end), end
    return spans


def cut(text: str, spans: list[Span]) -> list[str]:
    """`[gap, match, gap, ..., gap]` for these matches."""
    parts: list[str] = []
    position = 0
    for start, end in spans:
        parts += (text[position:start], text[start:end])
        position = end
    parts.append(text[position:])
    return parts


class PlainMatcher:
    """Runs `re`, compiled apart for each alphabet. The tree has no captures."""

    def __init__(self, tree: Node) -> None:
        self._tree = tree
        self._can_be_empty = can_be_empty(tree)
        self._compiled: dict[tuple[Ranges, bool], re.Pattern[str]] = {}

    def _compile(self, text: str, *, captured: bool = False) -> re.Pattern[str]:
        key = (_alphabet(text), captured)
        compiled = self._compiled.get(key)
        if compiled is None:
            if len(self._compiled) >= _MAX_COMPILED:
                self._compiled.clear()
            source = emit(self._tree, speller(key[0], may_negate=True))
            compiled = self._compiled[key] = re.compile(f"({source})" if captured else source)
        return compiled

    def spans(self, text: str) -> list[Span]:
        compiled = self._compile(text)
        if self._can_be_empty:
            return _step_through(lambda position: compiled.search(text, position), len(text))
        return list(map(re.Match.span, compiled.finditer(text)))

    def split(self, text: str) -> list[str]:
        if self._can_be_empty:
            return cut(text, self.spans(text))
        return self._compile(text, captured=True).split(text)

    def matches(self, text: str) -> list[str]:
        return self.split(text)[1::2] if self._can_be_empty else self._compile(text).findall(text)

    def match_end(self, text: str) -> int | None:
        match = self._compile(text).match(text)
        return match.end() if match else None


class _StandIns(dict[int, int]):
    r"""For `str.translate`: maps each character to the first that is in all the same sets.

    For the pattern `[a-z]+\d`, the text `hi7` becomes `aa0`, and the classes shrink to `a` and `0`.
    """

    def __init__(self, sets: set[CharSet]) -> None:
        flips = {0: 0}
        for bit, chars in enumerate(sets):
            for low, high in resolve(chars):
                for edge in (low, high + 1):
                    flips[edge] = flips.get(edge, 0) ^ (1 << bit)
        flips.pop(LAST_CODE + 1, None)
        self._edges = sorted(flips)
        self._stand_ins = []
        first_with: dict[int, int] = {}
        membership = 0
        for edge in self._edges:
            membership ^= flips[edge]
            self._stand_ins.append(first_with.setdefault(membership, edge))
        self.alphabet = merge((code, code) for code in first_with.values())

    def __missing__(self, code: int) -> int:
        stand_in = self._stand_ins[bisect_right(self._edges, code) - 1]
        if code <= 0xFFFF:
            self[code] = stand_in
        return stand_in


class GuardedMatcher:
    """Runs `regex`, and raises TimeoutError when a search takes too long for its text.

    `regex` tries a class's ranges one by one, so it gets a text of stand-ins and tiny classes.
    """

    def __init__(self, tree: Node) -> None:
        self._tree = tree
        kinds = set(map(type, walk(tree)))
        self._compares_text = Backreference in kinds
        self._must_step = SearchStart in kinds or can_be_empty(tree)

    @cached_property
    def _stand_ins(self) -> _StandIns:
        return _StandIns({node for node in walk(self._tree) if isinstance(node, CharSet)})

    @cached_property
    def _compiled(self) -> Any:
        import regex

        alphabet = ((0, LAST_CODE),) if self._compares_text else self._stand_ins.alphabet
        # `regex` merges the branches of `[^a]|[^b]` wrongly, so no class is negated.
        source = emit(self._tree, speller(alphabet, may_negate=False))
        return regex.compile(source, regex.VERSION0, cache_pattern=False)

    def _prepare(self, text: str) -> tuple[str, float]:
        seconds = BASE_TIMEOUT_SECONDS + TIMEOUT_SECONDS_PER_CHAR * len(text)
        return text if self._compares_text else text.translate(self._stand_ins), seconds

    def spans(self, text: str) -> list[Span]:
        compiled, (subject, seconds) = self._compiled, self._prepare(text)
        if not self._must_step:
            return [match.span() for match in compiled.finditer(subject, timeout=seconds)]
        deadline = time.process_time() + seconds

        def search(position: int) -> Any:
            seconds_left = deadline - time.process_time()
            if seconds_left <= 0:
                raise TimeoutError
            return compiled.search(subject, position, timeout=seconds_left)

        return _step_through(search, len(text))

    def split(self, text: str) -> list[str]:
        return cut(text, self.spans(text))

    def matches(self, text: str) -> list[str]:
        return [text[start:end] for start, end in self.spans(text)]

    def match_end(self, text: str) -> int | None:
        subject, seconds = self._prepare(text)
        match = self._compiled.match(subject, timeout=seconds)
        return match.end() if match else None
