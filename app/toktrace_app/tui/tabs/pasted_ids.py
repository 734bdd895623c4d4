"""What Why, Pipeline and Round trip show for pasted ids: their text, and what is odd in them."""

from __future__ import annotations

from functools import partial

from toktrace.report.pasted_ids import text_with_gaps
from toktrace.report.wording import clipped
from toktrace.services.id_tokens import IdsReading
from toktrace_app.session import ids_mode, modes, selection, tabs
from toktrace_app.terminal import terminal_text
from toktrace_app.terminal.lines import Line, paragraph
from toktrace_app.tui.tabs.listing import Listing, Row, TabColumn, entry_rows

_MAX_ROWS = 64
_MAX_CHARS = 8000


def listing(column: TabColumn) -> Listing:
    state, slot = column.state, column.slot
    reading = tabs.NO_TOKENS if slot.problem else state.outcome(ids_mode.reading(state, slot))
    if not isinstance(reading, IdsReading):
        return column.without_answer(reading)
    return column.drawn(_draw, reading)


def _draw(reading: IdsReading, width: int) -> Listing:
    rows: list[Row] = []
    pairs = list(zip(reading.pasted.rows, reading.decoded, strict=True))
    for number, (row, decoded) in enumerate(pairs[:_MAX_ROWS], 1):
        name = row.name or (f"row {number}" if len(pairs) > 1 else "text")
        lead = Line(f"{terminal_text.clip(terminal_text.visible_prose(name), 16)}  ", "accent")
        text = clipped(text_with_gaps(decoded), _MAX_CHARS).replace("\n", "↵\n")
        first = partial(selection.go_to, span=row.ids[0].byte_span) if row.ids else None
        action = partial(modes.try_text, text=decoded.text)
        rows += entry_rows(paragraph(text, width, "bold", lead=lead), action, first)
        for remark, indexes in decoded.remarks:
            place = None
            if indexes:
                start, end = row.ids[indexes[0]], row.ids[indexes[-1]]
                place = partial(selection.go_to, span=(start.byte_span[0], end.byte_span[1]))
            rows += entry_rows(paragraph(remark, width, lead=Line("! ", "warning")), None, place)
    if len(pairs) > _MAX_ROWS:
        rows.append(Row(Line(f"and {len(pairs) - _MAX_ROWS:,} more rows, shown above", "dim")))
    for note in reading.pasted.notes:
        rows += entry_rows(paragraph(note, width, "dim", lead=Line("· ", "dim")))
    return Listing(rows)
