"""Round trip: the decoded text against the input, and the stage behind each loss."""

from __future__ import annotations

from bisect import bisect_left
from functools import partial

from toktrace.report.blocks import Entry
from toktrace.report.decoded_text import aligned_texts, unmarked_changes
from toktrace.report.round_trip import loss_table
from toktrace.services.encodings import RoundTripResult
from toktrace_app.session import selection, tabs, token_annotations
from toktrace_app.session.token_annotations import CheckedRoundTrip, Dependencies
from toktrace_app.terminal.blocks import TableLayout, text_line
from toktrace_app.terminal.lines import Line
from toktrace_app.tui.tabs.listing import (
    LazyRows,
    Listing,
    Row,
    TabColumn,
    table_layout,
    uncut_layout,
)

_LABEL_WIDTH = 9


def listing(column: TabColumn) -> Listing:
    state, slot, width, _ = column
    checked = tabs.NO_TOKENS if slot.problem else state.outcome(token_annotations.round_trip(slot))
    if not isinstance(checked, CheckedRoundTrip):
        return column.without_answer(checked)
    result = checked.result
    marks = state.outcome(token_annotations.effects(state, slot))
    effects = marks.result.effects if isinstance(marks, Dependencies) else ()
    window, trip, byte = result.window, result.round_trip, state.cursor_byte
    first, last = window.byte_span
    losses = trip.losses
    here = min(
        bisect_left(losses, byte, key=lambda loss: loss.byte_span[1]), max(len(losses) - 1, 0)
    )
    centre = losses[here].byte_span[0] if losses else min(byte, last)
    fits = last - first <= width - _LABEL_WIDTH
    start = first if fits or centre - first < width // 2 else centre - width // 4
    texts = aligned_texts(window.data, window.byte_span, trip, effects, (start, start + 2 * width))
    head = [
        Line(label, "dim")
        .pad(_LABEL_WIDTH)
        .add("…" if start else "", "dim")
        .extend(text_line(text))
        for label, text in zip(("input", "decoded"), texts, strict=True)
    ]
    if slot.row and not slot.row.has_own_text:
        head.insert(0, Line("This row has only ids, so the input is their decoding.", "warning"))
    others = [_change_row(entry) for each in effects for entry in unmarked_changes(each, byte)]
    table, uncut = column.drawn(_loss_layouts, result)
    if losses:
        head.append(table.header)
    else:
        where = "" if window.is_whole else " near the selection"
        exact = Line(f"✓ The decoded text equals the input{where}, byte for byte.", "good")
        others.insert(0, Row(exact))

    def make(index: int) -> Row:
        if index >= len(losses):
            return others[index - len(losses)]
        place, whole = partial(selection.go_to, span=losses[index].byte_span), uncut.row(index)
        return Row(
            table.row(index),
            place=place,
            uncut=whole if whole.plain.split() != table.row(index).plain.split() else None,
        )

    return Listing(
        LazyRows(len(losses) + len(others), make),
        head,
        first=here,
        is_awaited=state.shows_marks and marks is None,
    )


def _loss_layouts(result: RoundTripResult, width: int) -> tuple[TableLayout, TableLayout]:
    table = loss_table(result.round_trip.losses)
    return table_layout(table, width), uncut_layout(table)


def _change_row(entry: Entry) -> Row:
    span = entry.subject
    place = partial(selection.go_to, span=span) if isinstance(span, tuple) else None
    return Row(text_line(entry.head), place=place)
