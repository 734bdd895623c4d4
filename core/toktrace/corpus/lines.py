"""From a stream of text to the units that are encoded: lines, and parts of very long ones."""

from __future__ import annotations

import re
from collections.abc import Generator, Iterable, Iterator
from itertools import accumulate, chain, repeat
from typing import NamedTuple

PART_CHARS = 1 << 16
MARGIN_CHARS = 512
"""How much of its neighbours a part brings, so that each model can find its own safe cuts."""
_LINE_END = re.compile(r"\n(?=[^\r\n])")
_LAST_LINE_END = re.compile(f"(?s:.*){_LINE_END.pattern}")
_LINE = re.compile(r"(?!\Z)[^\n]*+(?>\n(?=[\r\n])[^\n]*+)*+\n?")


class Unit(NamedTuple):
    """`text[start:end]` is to be counted. Only a part of a long line has more text than that."""

    line_number: int
    text: str
    start: int
    end: int

    @property
    def is_whole(self) -> bool:
        return self.end - self.start == len(self.text)


class Lines(NamedTuple):
    """Whole lines, which the process that counts them takes apart."""

    line_number: int
    text: str

    def split(self) -> tuple[list[int], list[str]]:
        """The number and the text of each."""
        texts = _LINE.findall(self.text)
        steps = map(str.count, texts[:-1], repeat("\n"))
        return list(accumulate(steps, initial=self.line_number)), texts

    def cut(self, least_chars: int) -> tuple[Lines, Lines | None]:
        """The fewest lines that have so many characters, and any others."""
        if (found := _LINE_END.search(self.text, least_chars - 1)) is None:
            return self, None
        first, rest = self.text[: found.end()], self.text[found.end() :]
        return Lines(self.line_number, first), Lines(self.line_number + first.count("\n"), rest)

    @property
    def unit_count(self) -> int:
        return len(_LINE_END.findall(self.text)) + 1


def line_units(blocks: Iterable[str], first_line: int = 1) -> Iterator[Unit]:
    """Each line with its end, and with the empty lines after it, which models often merge."""
    return units_of(stretches(blocks, first_line))


def units_of(found: Iterable[Lines | Unit]) -> Iterator[Unit]:
    for stretch in found:
        if isinstance(stretch, Unit):
            yield stretch
        else:
            yield from chain.from_iterable(map(record_parts, *stretch.split()))


def stretches(blocks: Iterable[str], first_line: int = 1) -> Iterator[Lines | Unit]:
    """As `line_units`, but the lines that lie wholly inside one block stay together."""
    number, next_number, held, start = first_line, first_line, "", 0
    for block in blocks:
        searched, held = max(0, len(held) - 1), held + block
        next_number += block.count("\n")
        if first := _LINE_END.search(held, searched):
            yield from _parts(number, held[: first.end()], start)
            held, start = held[first.end() :], 0
            if last := _LAST_LINE_END.match(held):
                yield Lines(next_number - held.count("\n"), last[0])
                held = held[last.end() :]
            number = next_number - held.count("\n")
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
