"""Character sets as lazy unions and complements, so an ASCII text reads no Unicode table whole."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Iterable
from functools import cache, lru_cache
from itertools import chain
from typing import NamedTuple

from toktrace.text import unicode
from toktrace.text.unicode import Ranges

LAST_ASCII = 0x7F
LAST_CODE = 0x10FFFF


class CharSet(NamedTuple):
    """The union of `ranges`, the pinned set `name` and `parts`; then case-folded; then negated."""

    ranges: Ranges = ()
    name: str = ""
    parts: tuple[CharSet, ...] = ()
    fold_table: str = ""
    negated: bool = False

    def __invert__(self) -> CharSet:
        return CharSet(self.ranges, self.name, self.parts, self.fold_table, not self.negated)

    def __and__(self, other: CharSet) -> CharSet:
        return CharSet(parts=(~self, ~other), negated=True)

    def has(self, char: str) -> bool:
        code = ord(char)
        return includes(resolve(self, LAST_ASCII if code <= LAST_ASCII else LAST_CODE), code)

    def overlaps(self, other: CharSet) -> bool:
        return bool(resolve(self & other))


ANY = CharSet(negated=True)


def listed(chars: str) -> CharSet:
    """The set of exactly these characters."""
    return CharSet(merge((ord(char), ord(char)) for char in chars))


def union(sets: Iterable[CharSet]) -> CharSet:
    ranges: list[tuple[int, int]] = []
    parts: dict[CharSet, None] = {}
    for member in sets:
        if member == CharSet(member.ranges):
            ranges += member.ranges
        else:
            parts[member] = None
    if len(parts) == 1 and not ranges:
        return next(iter(parts))
    return CharSet(merge(ranges), parts=tuple(parts))


def folded(chars: CharSet, table: str) -> CharSet:
    """The set together with every other case of its members."""
    return CharSet(parts=(chars,), fold_table=table)


@lru_cache(maxsize=1024)
def resolve(chars: CharSet, last: int = LAST_CODE) -> Ranges:
    """The members of a set, up to the code point `last`."""
    # An ASCII letter can fold with a character far above it, as `k` does with the Kelvin sign.
    reach = LAST_CODE if chars.fold_table else last
    pinned = _read(chars.name, reach) if chars.name else ()
    found = merge(chain(chars.ranges, pinned, *(resolve(part, reach) for part in chars.parts)))
    if chars.fold_table:
        found = _close_over_case(found, chars.fold_table, last)
    if chars.negated:
        found = complement(found)
    return intersect(found, ((0, last),))


def includes(ranges: Ranges, code: int) -> bool:
    index = bisect_right(ranges, (code, LAST_CODE))
    return index > 0 and code <= ranges[index - 1][1]


def merge(ranges: Iterable[tuple[int, int]]) -> Ranges:
    merged: list[tuple[int, int]] = []
    for low, high in sorted(ranges):
        if not merged or low > merged[-1][1] + 1:
            merged.append((low, high))
        elif high > merged[-1][1]:
            merged[-1] = (merged[-1][0], high)
    return tuple(merged)


def complement(ranges: Ranges) -> Ranges:
    lows = [0, *(high + 1 for _, high in ranges)]
    highs = [*(low - 1 for low, _ in ranges), LAST_CODE]
    return tuple((low, high) for low, high in zip(lows, highs, strict=True) if low <= high)


def intersect(ranges: Ranges, windows: Ranges) -> Ranges:
    if len(windows) > len(ranges):
        ranges, windows = windows, ranges
    found = []
    for first, last in windows:
        start = max(bisect_right(ranges, (first, LAST_CODE)) - 1, 0)
        for low, high in ranges[start : bisect_right(ranges, (last, LAST_CODE))]:
            if high >= first:
                found.append((low if low > first else first, high if high < last else last))
    return tuple(found)


def _read(name: str, last: int) -> Ranges:
    if last > LAST_ASCII:
        return unicode.ranges(name)
    file, _, key = name.partition(".")
    found = []
    for item in unicode.table(file)[key].split(maxsplit=LAST_ASCII):
        low, _, high = item.partition("-")
        if int(low, 16) > last:
            break
        found.append((int(low, 16), int(high or low, 16)))
    return tuple(found)


@cache
def _orbits(table: str, last: int) -> tuple[list[int], dict[int, list[int]]]:
    """The cased characters in order, and all the cases of each; complete up to `last`."""
    cases = {}
    for item in unicode.table(f"{table}_folds")["orbits"].split():
        orbit = [int(code, 16) for code in item.split(",")]
        if orbit[0] > last:
            break
        cases.update(dict.fromkeys(orbit, orbit))
    return sorted(cases), cases


def _close_over_case(ranges: Ranges, table: str, last: int) -> Ranges:
    codes, cases = _orbits(table, last)
    others = {
        (other, other)
        for low, high in ranges
        for code in codes[bisect_right(codes, low - 1) : bisect_right(codes, high)]
        for other in cases[code]
    }
    return merge(others.union(ranges))
