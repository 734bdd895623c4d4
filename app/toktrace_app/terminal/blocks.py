"""Draw a report as lines. They are made one at a time, so a long report starts at once."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache

from toktrace.report import blocks
from toktrace.report.blocks import Bar, Block, Cell, Joined, Run, Table, Text
from toktrace_app.terminal import terminal_text
from toktrace_app.terminal.lines import Line, paragraph, rule, stand_in_runs

_Fragment = tuple[str, str]
"""Text that is safe to show, and its role."""

_BREAK = ("", "")
"""Stands between fragments where a line may end."""
_WORD = re.compile(r" *[^ ]+ *| +")
_INDENT = 2
_COLUMN_GAP = 2
_MIN_LABEL_CELLS = 9
_MIN_COLUMN_CELLS = 12
_MIN_BAR_CELLS, _MAX_BAR_CELLS = 6, 30
_EIGHTHS = " ▏▎▍▌▋▊▉"


def block_lines(report: Iterable[Block], width: int, indent: int = 0) -> Iterator[Line]:
    """Sections are set apart by an empty line. A line of an `Entry` has its subject as target."""
    is_first = True
    for block in report:
        if isinstance(block, blocks.Section | blocks.Part) and not is_first:
            yield Line()
        is_first = False
        yield from _lines(block, width, indent)


def _lines(block: Block, width: int, indent: int) -> Iterator[Line]:
    margin = Line().pad(indent)
    match block:
        case blocks.Paragraph():
            yield from wrapped(block.text, width, margin.extend(text_line(block.lead)))
        case blocks.Fields():
            labels = [text_line(label) for label, _ in block.rows]
            cells = max([_MIN_LABEL_CELLS, *(label.width + _COLUMN_GAP for label in labels)])
            for label, (_, value) in zip(labels, block.rows, strict=True):
                yield from wrapped(
                    value, width, Line().pad(indent).extend(label).pad(indent + cells)
                )
        case blocks.Passage():
            yield from paragraph(block.content, width, lead=margin)
        case blocks.Command():
            yield margin.add(terminal_text.message(block.content))
        case blocks.Table():
            yield from TableLayout(block, width, indent)
        case blocks.TokenStrip():
            yield from wrapped(blocks.pieces(chip.label for chip in block.chips), width, margin)
        case blocks.Entry():
            head = wrapped(block.head, width, margin)
            for line in (*head, *block_lines(block.body, width, indent + _INDENT)):
                if block.subject is not None:
                    line.targets = [(0, width, block.subject)]
                yield line
        case blocks.Section(title=""):
            yield from block_lines(block.body, width, indent)
        case blocks.Section():
            yield margin.extend(text_line(block.title).under("bold underline"))
            body = block_lines(block.body, width, indent + _INDENT)
            yield next(body, Line().pad(indent + _INDENT).add("none", "dim"))
            yield from body
        case blocks.Part():
            yield rule(text_line(block.title), Line(), width, focused=True)
            yield Line()
            yield from block_lines(block.body, width, indent)


def text_line(text: Text, role: str = "") -> Line:
    """On one line. `role` is for the parts that have none."""
    line = Line()
    for shown, own in _fragments(text):
        line.add(shown, own or role)
    return line


def _fragments(text: Text, room: int = 0) -> Iterator[_Fragment]:
    """An item of a list is kept in one piece if it fits the `room` of a line."""
    if isinstance(text, Joined):
        for index, part in enumerate(text.parts):
            if index and text.separator:
                yield text.separator, "rule" if text.separator == "│" else ""
                yield _BREAK
            is_whole = text.separator and isinstance(part, Joined) and text_line(part).width < room
            fragments = _fragments(part, room)
            yield from (f for f in fragments if f is not _BREAK) if is_whole else fragments
    else:
        yield from _run_fragments(Run(text) if isinstance(text, str) else text)


def _run_fragments(run: Run) -> Iterable[_Fragment]:
    """Prose may break after any space, and a literal only if it fills a line."""
    if run.is_literal:
        is_short = len(run.content) < 64
        return _cached_literal(run) if is_short else _literal(run)
    words = _WORD.findall(terminal_text.message(run.content))
    return [
        fragment
        for word in words
        for fragment in (((word, run.role), _BREAK) if word.endswith(" ") else ((word, run.role),))
    ]


def _literal(run: Run) -> list[_Fragment]:
    parts = stand_in_runs(run.content)
    return [(shown, f"dim {run.role}" if is_stand_in else run.role) for shown, is_stand_in in parts]


_cached_literal = lru_cache(maxsize=1 << 14)(_literal)  # Most of a long text's tokens are repeats.


def wrapped(text: Text, width: int, lead: Line) -> Iterator[Line]:
    """Later lines start under the end of `lead`."""
    line, limit = Line().extend(lead), max(width, lead.width + 8)
    for word in _words(text, limit - lead.width):
        needed = word.width - (len(word.plain) - len(word.plain.rstrip(" ")))
        if line.width > lead.width and line.width + needed > limit:
            yield line
            line = Line().pad(lead.width)
        if line.width + needed <= limit:
            line.extend(word)
            continue
        for shown, role in word.runs:
            for char in shown:
                if line.width + terminal_text.cell_width(char) > limit:
                    yield line
                    line = Line().pad(lead.width)
                line.add(char, role)
    yield line


def _words(text: Text, room: int) -> Iterator[Line]:
    word = Line()
    for fragment in _fragments(text, room):
        if fragment is _BREAK:
            yield word
            word = Line()
        else:
            word.add(*fragment)
    yield word


class TableLayout:
    """A table's columns fitted to a width. Any row can be drawn alone.

    Where they do not fit, the widest columns are narrowed first. Numbers are never cut, and nor
    is the last column, which may run past the width.
    """

    def __init__(self, table: Table, width: int, indent: int = 0) -> None:
        self._table, self._indent = table, indent
        self._columns = table.filled_columns
        self._widths = self._fitted_widths(width - indent)
        self._drawn: list[dict[Cell, Line]] = [{} for _ in self._columns]

    def __iter__(self) -> Iterator[Line]:
        if self._columns:
            yield self.header
        for index in range(self._table.row_count):
            if index in self._table.headings:
                yield Line().pad(self._indent).extend(text_line(self._table.headings[index]))
            yield self.row(index)

    @property
    def header(self) -> Line:
        line = Line().pad(self._indent)
        for place, column in enumerate(self._columns):
            line.extend(self._cell(place, Run(column.title, "dim")))
        return line

    def row(self, index: int) -> Line:
        line = Line().pad(self._indent)
        for place, (column, drawn) in enumerate(zip(self._columns, self._drawn, strict=True)):
            cell = column.cells[index]
            if column.is_numeric and isinstance(cell, str):  # These seldom repeat.
                line.add(
                    cell.rjust(self._widths[place] + (_COLUMN_GAP if place else 0)), column.role
                )
            else:
                line.extend(drawn.get(cell) or drawn.setdefault(cell, self._cell(place, cell)))
        return line

    def _cell(self, place: int, cell: Cell) -> Line:
        column, cells = self._columns[place], self._widths[place]
        line = Line(" " * _COLUMN_GAP if place else "")
        end = line.width + cells
        content = _bar(cell, cells) if isinstance(cell, Bar) else text_line(cell, column.role)
        if column.is_numeric:
            return line.pad(end - content.width).extend(content)
        if place == len(self._columns) - 1:
            return line.extend(content)
        return line.extend(content.clipped(cells)).pad(end)

    def _fitted_widths(self, room: int) -> list[int]:
        widths, floors = [], []
        for column in self._columns:
            natural = max(map(_natural_width, {column.title, *column.cells}))
            floor = _MIN_BAR_CELLS if isinstance(column.cells[0], Bar) else _MIN_COLUMN_CELLS
            widths.append(min(natural, max(room, floor)) if not column.is_numeric else natural)
            floors.append(natural if column.is_numeric else min(natural, floor))
        excess = sum(widths) + _COLUMN_GAP * (len(widths) - 1) - room
        for _ in range(excess):
            widest = max(range(len(widths)), key=lambda place: widths[place] - floors[place])
            widths[widest] = max(floors[widest], widths[widest] - 1)
        return widths


def _natural_width(cell: Cell) -> int:
    if isinstance(cell, Bar):
        return _MAX_BAR_CELLS
    return len(cell) if isinstance(cell, str) and cell.isascii() else text_line(cell).width


def _bar(bar: Bar, cells: int) -> Line:
    if bar.is_hatched:
        return Line("░" * min(cells, max(1, round(bar.share * cells))), "warning")
    whole, eighths = divmod(round(bar.share * cells * 8), 8)
    return Line(("█" * whole + _EIGHTHS[eighths]).rstrip(), "accent")
