"""What Why, Pipeline and Round trip show for pasted ids: their text, and what is odd in them."""

from __future__ import annotations

from functools import lru_cache, partial
from typing import TYPE_CHECKING

from toktrace_app.terminal import terminal_text
from toktrace_app.terminal.lines import Line, paragraph
from toktrace_app.tui import modes, selection
from toktrace_app.tui.details.tabs import Listing, Row, rows_of
from toktrace_app.tui.state import Slot, State

if TYPE_CHECKING:
    from toktrace_app.tui.pasted import IdsReading

_MAX_ROWS = 64
_MAX_CHARS = 8000


def work(state: State, slot: Slot) -> None:
    """The ids are always read, for the model panes."""


def listing(state: State, slot: Slot, answer: None, width: int) -> Listing:
    reading: IdsReading | None = state.answer("ids", slot)
    return _listing(reading, width) if reading else Listing()


@lru_cache(maxsize=4)
def _listing(read: IdsReading, width: int) -> Listing:
    rows: list[Row] = []
    pairs = list(zip(read.pasted.rows, read.readings, strict=True))
    for number, (row, reading) in enumerate(pairs[:_MAX_ROWS], 1):
        name = row.name or (f"row {number}" if len(pairs) > 1 else "text")
        lead = Line(f"{terminal_text.clip(terminal_text.message(name), 16)}  ", "accent")
        text = reading.text[:_MAX_CHARS] + "…" * (len(reading.text) > _MAX_CHARS)
        lines = paragraph(text.replace("\n", "↵\n"), width, "bold", lead=lead)
        first = partial(selection.go_to, span=row.ids[0].byte_span) if row.ids else None
        rows += rows_of(lines, partial(modes.try_text, text=reading.text), first)
        oddities = len(reading.remarks) - min(len(reading.detours), 6)
        for index, remark in enumerate(reading.remarks):
            place = None
            if 0 <= index - oddities < len(reading.detours):
                at = reading.detours[index - oddities].indexes
                span = row.ids[at[0]].byte_span[0], row.ids[at[-1]].byte_span[1]
                place = partial(selection.go_to, span=span)
            rows += rows_of(paragraph(remark, width, lead=Line("! ", "warning")), None, place)
    if len(pairs) > _MAX_ROWS:
        rows.append(Row(Line(f"and {len(pairs) - _MAX_ROWS:,} more rows, shown above", "dim")))
    for note in read.pasted.notes:
        rows += rows_of(paragraph(note, width, "dim", lead=Line("· ", "dim")))
    return Listing(rows)
