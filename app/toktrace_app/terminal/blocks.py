"""Draw a report as lines. They are made one at a time, so a long report starts at once."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache, partial
from itertools import repeat
from typing import Any

from toktrace.report import blocks
from toktrace.report.blocks import Bar, Block, Cell, Joined, Role, Run, Table, Text
from toktrace.services.basics import Computed, batches
from toktrace_app.terminal import terminal_text
from toktrace_app.terminal.lines import Line, Paint, paragraph_lines, rule

_WORD = re.compile(r" *[^ ]+ *| +")
_INDENT = 2
_COLUMN_GAP = 2
_MIN_LABEL_CELLS = 9
_MIN_COLUMN_CELLS = 12
_MIN_BAR_CELLS, _MAX_BAR_CELLS = 6, 30
_MIN_BULK_ROWS = 100
_EIGHTHS = " ▏▎▍▌▋▊▉"


def block_lines(report: Iterable[Block], width: int, indent: int = 0) -> Iterator[Line]:
    for part in _parts(report, width, indent):
        yield from (part,) if isinstance(part, Line) else part


def block_text(report: Iterable[Block], width: int, paint: Paint) -> Iterator[str]:
    """The same lines, painted and with their ends. A table gives many at a time."""
    for part in _parts(report, width, 0):
        yield from [paint.line(part)] if isinstance(part, Line) else part.painted(paint)


def _parts(report: Iterable[Block], width: int, indent: int) -> Iterator[Line | TableLayout]:
    """Sections are set apart by an empty line."""
    is_first = True
    for block in report:
        if isinstance(block, blocks.Section | blocks.Part) and not is_first:
            yield Line()
        is_first = False
        yield from _lines(block, width, indent)


def _lines(block: Block, width: int, indent: int) -> Iterator[Line | TableLayout]:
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
            yield from paragraph_lines(block.content, width, lead=margin)
        case blocks.Command():
            yield margin.add(terminal_text.visible_prose(block.content))
        case blocks.Table():
            yield from [TableLayout(block, width, indent)] if block.filled_columns else []
        case blocks.TokenStrip():
            yield from wrapped(blocks.pieces(chip.label for chip in block.chips), width, margin)
        case blocks.LabelStrip():
            yield from _label_lines(block, width, indent)
        case blocks.Histogram():
            yield from TableLayout(block.table, width, indent)
        case blocks.Entry():
            yield from wrapped(block.head, width, margin)
            yield from _parts(block.body, width, indent + _INDENT)
        case blocks.Section(title=""):
            yield from _parts(block.body, width, indent)
        case blocks.Section():
            yield margin.extend(text_line(block.title).under("bold underline"))
            body = _parts(block.body, width, indent + _INDENT)
            yield next(body, Line().pad(indent + _INDENT).add("none", "dim"))
            yield from body
        case blocks.Part():
            yield rule(text_line(block.title), Line(), width, focused=True)
            yield Line()
            yield from _parts(block.body, width, indent)


def _label_lines(strip: blocks.LabelStrip, width: int, indent: int) -> Iterator[Line]:
    """Trained tokens are in brackets, and flagged ones have carets on a line below."""
    line, carets = Line().pad(indent).add("… " if strip.hidden_before else "", "dim"), Line()
    room = max(width - indent - 8, 8)
    for lead, chip, trail in strip.marked():
        role = "good" if chip.is_trained else "dim" if chip.label.role == "token" else ""
        label = text_line(chip.label._replace(role="") if role else chip.label).clipped(room)
        label = label.under(f"{role} {'strike' if chip.is_cut else ''}")
        if line.width > indent and line.width + len(lead) + label.width + 3 > width:
            yield from [line, carets] if carets.width else [line]
            line, carets = Line().pad(indent), Line()
        for mark in lead:
            line.add(mark, "bold good" if mark == "⟦" else "bold warning")
        if chip.is_flagged:
            carets.pad(line.width).add("^" * label.width, "bold error")
        line.extend(label).add(trail, "dim" if trail == "│" else "bold good")
        if chip.ends_line:
            yield from [line, carets] if carets.width else [line]
            line, carets = Line().pad(indent), Line()
    if line.add(" …" if strip.hidden_after else "", "dim").width > indent:
        yield from [line, carets] if carets.width else [line]


def text_line(text: Text, role: Role = "") -> Line:
    """On one line. `role` is for the parts that have none."""
    return _append(Line(), text, role)


def _append(line: Line, text: Text, role: Role) -> Line:
    if not isinstance(text, Joined):
        return line.extend(_leaf_line(text, role))
    runs, between = line.runs, _separator(text.separator)
    for index, part in enumerate(text.parts):
        if index:
            runs += between.runs
            line.width += between.width
        if isinstance(part, Joined):
            _append(line, part, role)
        else:
            drawn = _leaf_line(part, role)
            runs += drawn.runs
            line.width += drawn.width
    return line


def _leaf_line(text: str | Run, role: Role) -> Line:
    """It may be shared, and must not be changed."""
    is_short = len(text if isinstance(text, str) else text.content) < 64
    return _short_run_line(text, role) if is_short else _run_line(text, role)


def _run_line(text: str | Run, role: Role) -> Line:
    run = Run(text) if isinstance(text, str) else text
    if run.is_literal:
        return Line().add_text(run.content, run.role or role)
    return Line(terminal_text.visible_prose(run.content), run.role or role)


_short_run_line = lru_cache(maxsize=1 << 15)(_run_line)  # Most of a long text's tokens are repeats.


def _separator(separator: str) -> Line:
    return _short_run_line(separator, "dim" if separator == "│" else "")


def wrapped(text: Text, width: int, lead: Line) -> Iterator[Line]:
    """Later lines start under the end of `lead`."""
    line, limit = Line().extend(lead), max(width, lead.width + 8)
    if len(blocks.plain(text)) <= limit and lead.width + (whole := text_line(text)).width <= limit:
        yield line.extend(whole)
        return
    for word in _words(text, limit - lead.width):
        last = word.runs[-1][0] if word.runs else ""
        needed = word.width - (len(last) - len(last.rstrip(" ")))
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
    """The stretches between the places where a line may end."""
    word = Line()
    for part, may_break_after in _breakable_parts(text, room):
        word.extend(part)
        if may_break_after:
            yield word
            word = Line()
    yield word


def _breakable_parts(text: Text, room: int) -> Iterator[tuple[Line, bool]]:
    """Prose may break after a space and a list after a separator. An item that fits stays whole."""
    if isinstance(text, Joined):
        for index, part in enumerate(text.parts):
            if index and text.separator:
                yield _separator(text.separator), True
            if isinstance(part, Run) and part.is_literal:
                yield _leaf_line(part, ""), False
                continue
            is_item = text.separator and len(blocks.plain(part)) < room
            if is_item and (item := text_line(part)).width < room:
                yield item, False
            else:
                yield from _breakable_parts(part, room)
    elif isinstance(text, Run) and text.is_literal:
        yield text_line(text), False
    else:
        content, role, _ = Run(text) if isinstance(text, str) else text
        for word in _WORD.findall(terminal_text.visible_prose(content)):
            yield Line(word, role), word.endswith(" ")


class TableLayout:
    """A table's columns fitted to a width. Any row can be drawn alone.

    Where they do not fit, the widest columns are narrowed first. Numbers are never cut, and nor
    is the last column, which may run past the width. With `sample_rows`, only about that many
    rows are measured, so that a long table can be laid out between two keys.
    """

    def __init__(
        self, table: Table, width: int, indent: int = 0, *, sample_rows: int | None = None
    ) -> None:
        self._table, self._indent = table, indent
        self._columns = table.filled_columns
        self._contents = [_Contents(column.role) for column in self._columns]
        self._widths = self._fitted_widths(width - indent, sample_rows)

    def __iter__(self) -> Iterator[Line]:
        if self._columns:
            yield self.header
        for index in range(self._table.row_count):
            if index in self._table.headings:
                yield Line().pad(self._indent).extend(text_line(self._table.headings[index]))
            yield self.row(index)

    def painted(self, paint: Paint) -> Iterator[str]:
        """What painting each line would give. Columns are done in bulk, and a cell only once."""
        if self._table.headings or self._table.row_count < _MIN_BULK_ROWS:
            yield from map(paint.line, self)
            return
        yield paint.line(self.header)
        painters = [self._column_painter(place, paint) for place in range(len(self._columns))]
        margin = repeat(paint.runs(Line().pad(self._indent)))
        for rows in batches(self._table.row_count, "writing the table"):
            columns = [
                it(column.cells[rows]) for it, column in zip(painters, self._columns, strict=True)
            ]
            lines = map("".join, zip(margin, *columns, strict=False))
            yield "\n".join(map(paint.trim, lines)) + "\n"

    def _column_painter(self, place: int, paint: Paint) -> Callable[[Sequence[Any]], Iterable[str]]:
        def one(cell: Cell) -> str:
            line = Line()
            self._add_cell(line, place, cell)
            return paint.runs(line)

        def numbers(cells: Sequence[Any]) -> Iterable[str]:
            are_strings = set(map(type, cells)) == {str}
            return map(template.__mod__, cells) if are_strings else map(one, cells)

        column = self._columns[place]
        if column.is_numeric:
            width = self._widths[place] + (_COLUMN_GAP if place else 0)
            template = paint.runs(Line(f"%{width}s", column.role))
            return numbers
        return partial(map, Computed(one).__getitem__)

    @property
    def header(self) -> Line:
        line = Line().pad(self._indent)
        for place, column in enumerate(self._columns):
            self._add_cell(line, place, Run(column.title, "dim"))
        return line

    def row(self, index: int) -> Line:
        line = Line().pad(self._indent)
        for place, column in enumerate(self._columns):
            self._add_cell(line, place, column.cells[index])
        return line

    def _add_cell(self, line: Line, place: int, cell: Cell) -> None:
        column, cells = self._columns[place], self._widths[place]
        start = line.width + (_COLUMN_GAP if place else 0)
        if column.is_numeric and isinstance(cell, str):
            line.add(cell.rjust(start + cells - line.width), column.role)
            return
        content = _bar(cell, cells) if isinstance(cell, Bar) else self._contents[place][cell]
        if column.is_numeric:
            line.pad(start + cells - content.width).extend(content)
        elif place == len(self._columns) - 1:
            line.pad(start).extend(content)
        else:
            fitted = content if content.width <= cells else content.clipped_to_show("linked", cells)
            line.pad(start).extend(fitted).pad(start + cells)

    def _fitted_widths(self, room: int, sample_rows: int | None) -> list[int]:
        widths, floors = [], []
        for column, contents in zip(self._columns, self._contents, strict=True):
            step = max(1, len(column.cells) // sample_rows) if sample_rows else 1
            measured = column.widest or (column.cells[::-step] if step > 1 else column.cells)
            natural = max(map(contents.width, {column.title, *measured}))
            floor = _MIN_BAR_CELLS if isinstance(column.cells[0], Bar) else _MIN_COLUMN_CELLS
            widths.append(natural if column.is_numeric else min(natural, max(room, floor)))
            floors.append(natural if column.is_numeric else min(natural, floor))
        excess = sum(widths) + _COLUMN_GAP * (len(widths) - 1) - room
        for _ in range(excess):
            widest = max(range(len(widths)), key=lambda place: widths[place] - floors[place])
            widths[widest] = max(floors[widest], widths[widest] - 1)
        return widths


class _Contents(dict[Text, Line]):
    """One column's cells, each drawn once."""

    def __init__(self, role: Role) -> None:
        self._role = role

    def __missing__(self, text: Text) -> Line:
        return self.setdefault(text, text_line(text, self._role))

    def width(self, cell: Cell) -> int:
        if isinstance(cell, Bar):
            return _MAX_BAR_CELLS
        return len(cell) if isinstance(cell, str) and cell.isascii() else self[cell].width


def _bar(bar: Bar, cells: int) -> Line:
    if bar.is_hatched:
        return Line("░" * min(cells, max(1, round(bar.share * cells))), "warning")
    whole, eighths = divmod(round(bar.share * cells * 8), 8)
    return Line(("█" * whole + _EIGHTHS[eighths]).rstrip(), "accent")
