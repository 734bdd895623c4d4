"""Draw a table of very many rows a column at a time, which is ten times as quick as by cells.

No cell is cut. A column is as wide as nearly all of its cells, and a longer one pushes its row.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import repeat

from rich.cells import get_character_cell_size

from toktrace.report.blocks import Cell, Column, Run, Table
from toktrace_app.terminal.lines import Line
from toktrace_app.terminal.palette import Role
from toktrace_app.terminal.terminal_text import visible, visible_prose

_BATCH_ROWS = 4096
_SAMPLE_ROWS = 2000
_PEEKED_ROWS = 64
_MAX_PADDED_CELLS = 24
_GAP = "  "


def long_table_lines(table: Table) -> Iterator[Line]:
    """Every cell must be a string or one `Run`, and every number a string."""
    columns = table.filled_columns
    widths = [_width(column) for column in columns]
    if not columns:
        return
    header = [column._replace(cells=[column.title], role="dim") for column in columns]
    yield from _lines(header, widths, slice(None))
    for start in range(0, table.row_count, _BATCH_ROWS):
        yield from _lines(columns, widths, slice(start, start + _BATCH_ROWS))


def _lines(columns: Sequence[Column], widths: Sequence[int], rows: slice) -> Iterator[Line]:
    widths = [*widths[:-1], widths[-1] if columns[-1].is_numeric else 0]
    drawn = [_runs(column, width, rows) for column, width in zip(columns, widths, strict=True)]
    for runs in zip(*drawn, strict=True):
        line = Line()
        line.runs += runs
        yield line


def _runs(column: Column, width: int, rows: slice) -> list[tuple[str, Role]]:
    cells, gap = column.cells[rows], _GAP if width else ""
    if column.is_numeric:
        return list(zip(map(f"%{width}s{gap}".__mod__, cells), repeat(column.role)))
    is_varied = len(set(cells[:_PEEKED_ROWS])) > _PEEKED_ROWS // 2
    distinct = cells if is_varied else list(set(cells))
    shown = _shown(distinct)
    used = zip(shown, _cell_widths(shown), strict=True)
    padded = [f"{text}{' ' * (width - cell_count)}{gap}" for text, cell_count in used]
    roles = [cell.role or column.role if type(cell) is Run else column.role for cell in distinct]
    runs: list[tuple[str, Role]] = list(zip(padded, roles, strict=True))
    if is_varied:
        return runs
    return list(map(dict(zip(distinct, runs, strict=True)).__getitem__, cells))


def _shown(cells: Sequence[Cell]) -> list[str]:
    return [
        (visible if cell.is_literal else visible_prose)(cell.content)
        if type(cell) is Run
        else visible_prose(str(cell))
        for cell in cells
    ]


def _cell_widths(shown: Sequence[str]) -> Iterator[int]:
    joined = "\n".join(shown)
    uneven = {
        ord(char): " " * size
        for char in set(joined)
        if char > "~" and (size := get_character_cell_size(char)) != 1
    }
    return map(len, joined.translate(uneven).split("\n") if uneven else shown)


def _width(column: Column) -> int:
    if column.is_numeric:
        return max(map(len, map(str, (column.title, *column.cells))))
    sample = column.cells[:: max(1, len(column.cells) // _SAMPLE_ROWS)]
    widths = sorted(_cell_widths(_shown(sample)))
    most = widths[-1] if widths[-1] <= _MAX_PADDED_CELLS else widths[len(widths) * 99 // 100]
    return max(len(column.title), min(most, _MAX_PADDED_CELLS))
