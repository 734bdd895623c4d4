"""Find any of a set of fixed strings, such as added tokens: the leftmost match, then the longest.

`Literals(["ab", "abc", "cd"]).find("abcd")` gives the one span (0, 3).
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import pairwise

from toktrace.text.alignment import Span

_MAX_OPENINGS = 64
_MAX_PATTERN_CHARS = 1000


class Literals:
    """A set of strings to search for.

    One pattern of thousands of strings is slow to compile, so a small pattern finds their first two
    characters, and set lookups do the rest.
    """

    def __init__(self, strings: Iterable[str]) -> None:
        self.strings = frozenset(strings) - {""}
        self._firsts = {string[0] for string in self.strings}
        self._patterns: dict[str, re.Pattern[str]] = {}

    def __bool__(self) -> bool:
        return bool(self.strings)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Literals) and self.strings == other.strings

    def __hash__(self) -> int:
        return hash(self.strings)

    def find(self, text: str, position: int = 0) -> Iterator[Span]:
        """The matches, in characters. They do not overlap."""
        is_quick_to_rule_out = not position and len(self._firsts) < _MAX_OPENINGS
        if not self or (is_quick_to_rule_out and not any(map(text.__contains__, self._firsts))):
            return
        while opening := self._openings.search(text, position):
            start = opening.start()
            end = self.match_end(text, start)
            if end > start:
                yield start, end
            position = max(end, start + 1)

    def match_end(self, text: str, start: int) -> int:
        """The end of the longest string that stands at `start`, or `start` if none does."""
        first = text[start]
        if first in self._few_by_first:
            match = self._pattern_for(first).match(text, start)
            return match.end() if match else start
        strings, room = self.strings, len(text) - start
        for length in self._lengths.get(first, ()):
            if length <= room and text[start : start + length] in strings:
                return start + length
        return start

    def _pattern_for(self, first: str) -> re.Pattern[str]:
        """Far quicker than a lookup for each length, as for Gemma's 30 runs of spaces."""
        if first not in self._patterns:
            longest_first = sorted(self._few_by_first[first], key=len, reverse=True)
            self._patterns[first] = re.compile("|".join(map(re.escape, longest_first)))
        return self._patterns[first]

    def untouched(self, left: str, right: str) -> tuple[str, str]:
        """The end of `left` and the start of `right` that no match can overlap, in any context."""
        window, middle = left + right, len(left)
        if window[middle - 1 : middle + 1] in self._pairs:
            return "", ""
        start = end = middle
        for at in range(middle - 1, 0, -1):
            if self.match_end(window, at) > at:
                break
            if window[at - 1 : at + 1] not in self._pairs:
                start = at
        for at in range(middle, len(window) - 1):
            if self.match_end(window, at) > at:
                break
            if window[at : at + 2] not in self._pairs:
                end = at + 1
        return window[start:middle], window[middle:end]

    @cached_property
    def _openings(self) -> re.Pattern[str]:
        openings = {string[:2] for string in self.strings}
        if len(openings) <= _MAX_OPENINGS:
            return re.compile("|".join(map(re.escape, sorted(openings))))
        return re.compile(f"[{''.join(map(re.escape, sorted(self._firsts)))}]")

    @cached_property
    def _lengths(self) -> dict[str, list[int]]:
        lengths: dict[str, set[int]] = {}
        for string in self.strings:
            lengths.setdefault(string[0], set()).add(len(string))
        return {first: sorted(found, reverse=True) for first, found in lengths.items()}

    @cached_property
    def _few_by_first(self) -> dict[str, list[str]]:
        """The strings by their first character, where they have many lengths and little text."""
        groups: dict[str, list[str]] = {}
        for string in self.strings:
            groups.setdefault(string[0], []).append(string)
        return {
            first: group
            for first, group in groups.items()
            if len(self._lengths[first]) > 2 and sum(map(len, group)) <= _MAX_PATTERN_CHARS
        }

    @cached_property
    def _pairs(self) -> set[str]:
        return {a + b for string in self.strings for a, b in pairwise(string)}
