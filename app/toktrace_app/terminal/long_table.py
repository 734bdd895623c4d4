"""Draw a table of very many different cells as plain strings, with no `Line` for each.

No cell is cut. A column is as wide as nearly all of its cells, and a longer one pushes its row.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from itertools import repeat
from operator import add

from rich.cells import get_character_cell_size

from toktrace.report.blocks import Cell, Column, Run, Table
from toktrace.services.basics import batches
from toktrace_app.terminal.lines import Line, Paint
from toktrace_app.terminal.terminal_text import visible, visible_prose

_SAMPLE_ROWS = 2000
_PEEKED_ROWS = 64
_MAX_PADDED_CELLS = 24
_GAP = "  "


def long_table_text(table: Table, paint: Paint) -> Iterator[str]:
    """Many lines at a time. Every cell must be a string or one `Run`, and every number a string."""
    columns = table.filled_columns
    widths = [_width(column) for column in columns]
    if columns and not columns[-1].is_numeric:
        widths[-1] = 0

    def text(columns: Sequence[Column], rows: slice) -> str:
        painted = (_painted(it, w, rows, paint) for it, w in zip(columns, widths, strict=True))
        return "\n".join(map(paint.trim, map("".join, zip(*painted, strict=True)))) + "\n"

    if columns:
        yield text([it._replace(cells=[it.title], role="dim") for it in columns], slice(None))
        yield from (text(columns, rows) for rows in batches(table.row_count, "writing the table"))


def _painted(column: Column, width: int, rows: slice, paint: Paint) -> Iterable[str]:
    cells, gap = column.cells[rows], _GAP if width else ""
    if column.is_numeric:
        return map(paint.runs(Line(f"%{width}s{gap}", column.role)).__mod__, cells)
    is_varied = len(set(cells[:_PEEKED_ROWS])) > _PEEKED_ROWS // 2
    distinct = cells if is_varied else list(set(cells))
    shown = _shown(distinct)
    roles = [cell.role if type(cell) is Run else "" for cell in distinct]
    templates = {role: paint.runs(Line("%s", role or column.role)) for role in set(roles)}
    if set(templates.values()) != {"%s"}:
        painted = [templates[role] % text for role, text in zip(roles, shown, strict=True)]
    else:
        painted = shown
    ends = [" " * (width - used) + gap for used in range(width + 1)]
    used_cells = map(min, _cell_widths(shown), repeat(width))
    padded = map(add, painted, map(ends.__getitem__, used_cells))
    return padded if is_varied else map(dict(zip(distinct, padded, strict=True)).__getitem__, cells)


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
