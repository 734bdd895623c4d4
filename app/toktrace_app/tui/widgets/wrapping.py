"""Wrap only the rows on show, so that a megabyte costs no more than a sentence."""

from __future__ import annotations

import re
from bisect import bisect_left, bisect_right
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import groupby
from operator import attrgetter
from typing import NamedTuple

from toktrace_app.session.buffer import Edit, char_start, next_char
from toktrace_app.terminal import terminal_text

# A cell holds at most a letter and three marks, each of up to four bytes.
_MAX_BYTES_PER_CELL = 16
# Inside a longer line, wrapping starts this many rows back instead of at the line's start.
_LOOK_BACK_ROWS = 24
# Characters that are drawn as they are, in one cell. Most rows hold no others.
_PLAIN = re.compile("[ -~\xa1-\xac\xae-\u02ff\u0410-\u044f\u2010-\u2027]*")


class Cell(NamedTuple):
    """One glyph, `byte_offset` bytes into its row."""

    byte_offset: int
    column: int
    shown: str
    is_stand_in: bool


class TextRow(NamedTuple):
    start: int
    end: int
    content: bytes
    is_last: bool

    def holds(self, offset: int) -> bool:
        return self.start <= offset < self.end + self.is_last

    def column_of(self, offset: int) -> int:
        return next(
            cell.column
            for cell in reversed(cells(self.content))
            if cell.byte_offset <= offset - self.start
        )

    def offset_at(self, column: int) -> int:
        stops = cells(self.content) if self.is_last else cells(self.content)[:-1]
        before = (cell.byte_offset for cell in reversed(stops) if cell.column <= column)
        return self.start + next(before, 0)


@lru_cache(maxsize=256)
def cells(content: bytes) -> tuple[Cell, ...]:
    """The glyphs of a row, and one more for the place after them."""
    text, found = content.decode(), []
    index = offset = column = 0
    for glyph in terminal_text.glyphs(text):
        source = text[index : index + glyph.char_count]
        shown = " " if source == " " else glyph.shown
        found.append(Cell(offset, column, shown, glyph.is_stand_in and source != " "))
        index += glyph.char_count
        offset += len(source.encode())
        column += glyph.cell_width
    return (*found, Cell(offset, column, " ", False))


def runs(content: bytes) -> tuple[tuple[str, bool], ...]:
    """What to draw for part of a row, and which of it stands in for what cannot be seen."""
    text = content.decode()
    if _PLAIN.fullmatch(text):
        return ((text, False),)
    return _glyph_runs(content)


@lru_cache(maxsize=256)
def _glyph_runs(content: bytes) -> tuple[tuple[str, bool], ...]:
    alike = groupby(cells(content)[:-1], key=attrgetter("is_stand_in"))
    return tuple(("".join(cell.shown for cell in run), is_stand_in) for is_stand_in, run in alike)


def glyph_span(content: bytes, start: int, end: int) -> tuple[int, int]:
    """Bytes of a row, widened to whole glyphs."""
    if _PLAIN.fullmatch(content.decode().removesuffix("\n")):
        return char_start(content, start), next_char(content, end - 1)
    offsets = [cell.byte_offset for cell in cells(content)]
    return offsets[bisect_right(offsets, start) - 1], offsets[bisect_left(offsets, end)]


def row_at(data: bytes, start: int, width: int) -> TextRow:
    head = data[start : char_start(data, start + (width + 1) * _MAX_BYTES_PER_CELL)]
    line, newline, _ = head.decode()[: width + 1].partition("\n")
    if not _PLAIN.fullmatch(line):
        size = _wrapped_size(head[: head.find(b"\n") + 1 or None], width)
    elif len(line) <= width:
        size = len(line.encode()) + len(newline)
    else:
        size = len(line[: line.rfind(" ", 0, width) + 1 or width].encode())
    content, end = head[:size], start + size
    return TextRow(start, end, content, end == len(data) and not content.endswith(b"\n"))


@lru_cache(maxsize=512)
def _wrapped_size(head: bytes, width: int) -> int:
    text = head.decode()
    index = column = after_space = 0
    for glyph in terminal_text.glyphs(text):
        column += glyph.cell_width
        if column > width and index and text[index] != "\n":
            # Wide scripts break anywhere; going back to a space would leave half a row empty.
            index = after_space if after_space and glyph.cell_width != 2 else index
            break
        index += glyph.char_count
        if text[index - 1] == " ":
            after_space = index
    return len(text[:index].encode())


@dataclass(frozen=True)
class Viewport:
    """The rows from byte `top` on. A row may take one cell past `width`, for its line end."""

    top: int = 0
    width: int = 80
    height: int = 1

    def rows(self, data: bytes) -> list[TextRow]:
        rows = [row_at(data, self.top, self.width)]
        while len(rows) < self.height and not rows[-1].is_last:
            rows.append(row_at(data, rows[-1].end, self.width))
        return rows

    def after(self, edit: Edit) -> Viewport:
        if edit.byte_start >= self.top:
            return self
        return replace(self, top=max(edit.byte_start, self.top + edit.new_end - edit.old_end))

    def showing(self, data: bytes, offset: int) -> Viewport:
        """Scroll as little as will bring `offset` into view."""
        view = replace(self, top=char_start(data, self.top))
        if offset < view.top:
            return replace(self, top=self._row_start(data, offset))._filled(data)
        last = view.rows(data)[-1]
        if offset < last.end + last.is_last:
            return view._filled(data)
        if row_at(data, last.end, self.width).holds(offset):
            return view.scrolled(data, 1)
        view = replace(self, top=self._row_start(data, offset)).scrolled(data, 1 - self.height)
        while not any(row.holds(offset) for row in view.rows(data)):
            view = view.scrolled(data, 1)
        return view

    def rewrapped(self, data: bytes, width: int, height: int) -> Viewport:
        view = Viewport(0, width, height)
        return replace(view, top=view._row_start(data, char_start(data, self.top)))

    def scrolled(self, data: bytes, row_count: int) -> Viewport:
        top = self.top
        for _ in range(row_count):
            row = row_at(data, top, self.width)
            top = top if row.is_last else row.end
        while row_count < 0 and top:
            above = self._starts_through(data, top - 1)[row_count:]
            top, row_count = above[0], row_count + len(above)
        return replace(self, top=top)

    def locate(self, data: bytes, offset: int) -> TextRow:
        shown = (row for row in self.rows(data) if row.holds(offset))
        return next(shown, None) or row_at(data, self._row_start(data, offset), self.width)

    def row_from(self, data: bytes, row: TextRow, row_count: int) -> TextRow:
        rows = self.rows(data)
        if row in rows and 0 <= rows.index(row) + row_count < len(rows):
            return rows[rows.index(row) + row_count]
        return row_at(data, replace(self, top=row.start).scrolled(data, row_count).top, self.width)

    def _filled(self, data: bytes) -> Viewport:
        """Scroll back rather than leave rows empty below the text."""
        view = self.scrolled(data, len(self.rows(data)) - self.height)
        return view if view.rows(data)[-1].is_last else self

    def _row_start(self, data: bytes, offset: int) -> int:
        return self._starts_through(data, offset)[-1]

    def _starts_through(self, data: bytes, offset: int) -> list[int]:
        """Row starts, ending with that of the row that holds `offset`."""
        earliest = char_start(data, offset + 1 - self.width * _LOOK_BACK_ROWS)
        row = row_at(data, data.rfind(b"\n", earliest, offset) + 1 or earliest, self.width)
        starts = [row.start]
        while not row.holds(offset):
            row = row_at(data, row.end, self.width)
            starts.append(row.start)
        return starts
