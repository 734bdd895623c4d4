"""From a stream of text to the units that are encoded: lines, and parts of very long ones."""

from __future__ import annotations

import re
from collections.abc import Generator, Iterable, Iterator
from typing import NamedTuple

PART_CHARS = 1 << 16
MARGIN_CHARS = 512
"""How much of its neighbours a part brings, so that each model can find its own safe cuts."""
_LINE_START = re.compile(r"(?<=\n)(?=[^\r\n])")


class Unit(NamedTuple):
    """`text[start:end]` is to be counted. Only a part of a long line has more text than that."""

    line_number: int
    text: str
    start: int
    end: int


def line_units(blocks: Iterable[str], first_line: int = 1) -> Iterator[Unit]:
    """Each line with its end, and with the empty lines after it, which models often merge."""
    number, next_number, held, start = first_line, first_line, "", 0
    for block in blocks:
        context = held[-1:]
        first, *later = _LINE_START.split(context + block)
        first = first[len(context) :]
        held, next_number = held + first, next_number + first.count("\n")
        for line in later:
            yield from _parts(number, held, start)
            number, held, start = next_number, line, 0
            next_number += line.count("\n")
        held, start = yield from _leading_parts(number, held, start)
    yield from _parts(number, held, start)


def record_parts(number: int, text: str) -> Iterator[Unit]:
    """One text, line ends and all."""
    return _parts(number, text, 0)


def _parts(number: int, text: str, start: int) -> Iterator[Unit]:
    text, start = yield from _leading_parts(number, text, start)
    if start < len(text):
        yield Unit(number, text, start, len(text))


def _leading_parts(number: int, text: str, start: int) -> Generator[Unit, None, tuple[str, int]]:
    """Returns what is left, and where in that the counting goes on."""
    low = 0
    while len(text) - start > PART_CHARS + 2 * MARGIN_CHARS:
        end = start + PART_CHARS
        yield Unit(number, text[low : end + MARGIN_CHARS], start - low, end - low)
        low, start = end - MARGIN_CHARS, end
    return text[low:], start - low
