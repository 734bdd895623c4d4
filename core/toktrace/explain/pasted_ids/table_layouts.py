"""Cutting a line of a table into cells: at a separator, or by the spaces between its columns.

The `csv` module is not used, since each cell must keep its place in the paste.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from functools import cache, partial
from typing import NamedTuple

from toktrace.explain.pasted_ids.names import column_role
from toktrace.text.alignment import Span

LINE = re.compile(r"([^\r\n]*)(?:\r\n?|\n|\Z)")
_NUMBER_LIST = r"\[[ ]*-?\d[-\d,. ]*"
_PIECE_LIST = r"\[['\"].{0,200}?['\"]\](?=\s|$)"
_WORD = re.compile(rf"{_NUMBER_LIST}(?:\]|(?<=\.\.\.)(?=\s|$))|{_PIECE_LIST}|\S+")
_HEADER_WORD = re.compile(r"(?i:(?:token|input|label) ids?\b|unnamed: 0|changed by)|\S+")
_SEPARATORS = ("\t", "│┆┃║", "|", ";", ",")


class TableCell(NamedTuple):
    text: str
    """Without the spaces and quotes around it."""
    start: int


EMPTY = TableCell("", 0)


class PastedTable(NamedTuple):
    names: list[str]
    rows: list[list[TableCell]]
    """Each has a cell for every name."""
    span: Span


class TableLayout(NamedTuple):
    """One way to read a line as a header, and the lines below it as rows."""

    names: list[str]
    split: Callable[[int], tuple[list[TableCell], int]]
    """From where a row starts to its cells, and where the next row starts."""
    is_evident: bool
    """False where single spaces part the columns, as they would the words of a sentence."""


def layouts(text: str, start: int) -> Iterator[TableLayout]:
    """For the header line that starts here, the likeliest first."""
    header = _line(text, start)[1]
    for separators in _SEPARATORS:
        if any(char in header for char in separators):
            split = partial(_separated, text, separators)
            names = [cell.text for cell in split(start)[0]]
            if len(names) > 1:
                yield TableLayout(names, split, is_evident=True)
                # R leaves out the header's cell above the row names.
                yield TableLayout(["", *names], split, is_evident=False)
    words = list(_HEADER_WORD.finditer(header))
    names = [word[0].strip('"') for word in words]
    is_aligned = "  " in header.rstrip()
    if is_aligned and words:
        yield TableLayout(["", *names], partial(_aligned, text, words, 1), is_evident=True)
    yield TableLayout(["", *names], partial(_words, text), is_evident=False)
    yield TableLayout(names, partial(_words, text), is_evident=False)
    if is_aligned and words:
        yield TableLayout(["", *names], partial(_aligned, text, words, 0), is_evident=True)


def _line(text: str, start: int) -> re.Match[str]:
    found = LINE.match(text, start)
    assert found  # It matches the empty text.
    return found


def next_line(text: str, start: int) -> tuple[str, int]:
    """The line that starts here, and where the next one does."""
    found = _line(text, start)
    return found[1], found.end()


@cache
def _cell_pattern(separators: str) -> re.Pattern[str]:
    """A quoted cell may hold separators and line ends, and a list of numbers may hold commas."""
    end = rf"[ ]*(?P<end>[{separators}]|\r\n?|\n|\Z)"
    quoted = r'"(?P<quoted>(?>[^"]|"")*+)"' if separators in "\t;,|" else r"(?P<quoted>(?!))"
    plain = rf"{_NUMBER_LIST}\]|(?>\\\||[^{separators}\r\n])*+"
    return re.compile(rf"[ ]*+(?:{quoted}|(?P<plain>{plain})){end}")


def _separated(text: str, separators: str, start: int) -> tuple[list[TableCell], int]:
    cells = []
    while found := _cell_pattern(separators).match(text, start):
        group = "plain" if found["quoted"] is None else "quoted"
        content = found[group].lstrip()
        cells.append(TableCell(content.rstrip(), found.end(group) - len(content)))
        start = found.end()
        if not found["end"] or found["end"] not in separators:
            break
    return cells, start


def _words(text: str, start: int) -> tuple[list[TableCell], int]:
    line = _line(text, start)
    return [
        TableCell(word[0], word.start()) for word in _WORD.finditer(text, *line.span(1))
    ], line.end()


def _aligned(
    text: str, header: list[re.Match[str]], edge: int, start: int
) -> tuple[list[TableCell], int]:
    """Each cell starts (`edge` 0) or ends (1) where its name does. The first is the row's index.

    pandas aligns on the right, so here `86` ends under the `s` and `a b` gives the cell `b`:

           input_ids token
        0         86   a b
    """
    words, end = _words(text, start)
    by_edge = {word.start - start + (len(word.text) if edge else 0): word for word in words}
    cells = [by_edge.get(name.span()[edge], EMPTY) for name in header]
    roles = [column_role(name[0]) for name in (header[0], header[-1])]
    before = [word for word in words if word.start < cells[0].start]
    has_more_before = len(before) > edge and (roles[0] == "ids" or not edge)
    if has_more_before or (roles[1] == "ids" and words[-1:] != cells[-1:]):
        return [], end  # A row of many numbers, one of which happens to lie under the name.
    return [before[0] if before else EMPTY, *cells], end


def html_as_text(text: str) -> str:
    """HTML tables with tabs between their cells. Every character keeps its place."""

    def blank(tag: re.Match[str]) -> str:
        name = (tag[1] or "").lower()
        first = "\n" if name in ("tr", "/table") else "\t" if name in ("/td", "/th") else " "
        return first.ljust(len(tag[0]))

    return re.sub(r"<(/?\w+)[^<>]*>|[\r\n\t]", blank, text)
