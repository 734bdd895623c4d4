"""Tables and wrapped runs of pieces, made a line at a time so that a long one starts at once."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache, partial
from typing import NamedTuple

from toktrace_app.terminal import terminal_text
from toktrace_app.terminal.lines import Line, paragraph

Cell = tuple[str, str]
"""Text that is already safe, and its role."""

_GAP = "  "


class Column(NamedTuple):
    title: str
    cells: Sequence[str]
    """Already safe."""
    role: str | Callable[[int], str] = ""
    """For every cell, or by the row's index."""
    right: bool = False
    most_width: int = 32


def table(columns: Iterable[Column], indent: int = 0) -> Iterator[Line]:
    """A column with nothing in it is left out. The last one is never cut."""
    shown = [column for column in columns if any(column.cells)]
    fits: list[Callable[[str], str]] = []
    for index, column in enumerate(shown):
        width = min(
            max(map(terminal_text.cell_width, {column.title, *column.cells})), column.most_width
        )
        lead = _GAP if index else " " * indent
        is_free = index == len(shown) - 1 and not column.right
        fits.append(lead.__add__ if is_free else cache(partial(_fitted, lead, width, column.right)))
    if shown:
        yield Line("".join(fit(c.title) for fit, c in zip(fits, shown, strict=True)), "dim")
    for index, cells in enumerate(zip(*(column.cells for column in shown), strict=True)):
        line = Line()
        for fit, cell, column in zip(fits, cells, shown, strict=True):
            line.add(fit(cell), column.role if isinstance(column.role, str) else column.role(index))
        yield line


def _fitted(lead: str, width: int, right: bool, cell: str) -> str:
    return lead + terminal_text.fit(cell, width, right=right)


def flow(cells: Iterable[Cell], width: int, lead: Line, joint: str = "│") -> Iterator[Line]:
    """Cells side by side, wrapped under the end of `lead`."""
    line, room = Line().extend(lead), max(width - lead.width - 1, 8)
    for index, (shown, role) in enumerate(cells):
        line.add(joint * (index > 0), "dim")
        for part in _within(shown, room):
            if (
                line.width > lead.width
                and line.width - lead.width + terminal_text.cell_width(part) > room
            ):
                yield line
                line = Line().pad(lead.width)
            line.add(part, role)
    yield line


def _within(shown: str, room: int) -> Iterator[str]:
    if terminal_text.cell_width(shown) <= room:
        yield shown
        return
    start = used = 0
    for index, char in enumerate(shown):
        if (used := used + terminal_text.cell_width(char)) > room:
            yield shown[start:index]
            start, used = index, terminal_text.cell_width(char)
    yield shown[start:]


def sentence(text: str, width: int, role: str = "", lead: Line | None = None) -> list[Line]:
    """Wrap prose that is not yet safe, and whose line ends are a quoted text's."""
    return paragraph(terminal_text.message(text), width, role, lead=lead)


def span_label(byte_span: tuple[int, int] | None) -> str:
    return f"{byte_span[0]}..{byte_span[1]}" if byte_span else "–"
