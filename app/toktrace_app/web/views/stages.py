"""Pipeline and Round trip, and what they show instead for pasted ids."""

from __future__ import annotations

from bisect import bisect_left

from toktrace.report.decoded_text import aligned_texts, unmarked_changes
from toktrace.report.pasted_ids import text_with_gaps
from toktrace.report.round_trip import loss_table
from toktrace.report.wording import clipped
from toktrace.services.id_tokens import IdsReading
from toktrace.services.tab_answers import SHOWN_BYTES
from toktrace_app.session import ids_mode, modes, tabs, token_annotations
from toktrace_app.session.state import Slot
from toktrace_app.session.token_annotations import CheckedRoundTrip, Dependencies
from toktrace_app.web.actions import action
from toktrace_app.web.drawing import render
from toktrace_app.web.page import Page
from toktrace_app.web.views.parts import paging, without_answer

_COMPARED_BYTES = 400
_MAX_CHARS = 8000


def draw_pipeline(page: Page, slot: Slot) -> str | None:
    answer = page.state.outcome(tabs.pipeline(page.state, slot))
    if not isinstance(answer, list):
        return without_answer(answer)
    return render("pipeline.html", stages=answer, is_whole=len(slot.data) <= SHOWN_BYTES)


def draw_round_trip(page: Page, slot: Slot) -> str | None:
    state = page.state
    checked = tabs.NO_TOKENS if slot.problem else state.outcome(token_annotations.round_trip(slot))
    if not isinstance(checked, CheckedRoundTrip):
        return without_answer(checked)
    marks = state.outcome(token_annotations.effects(state, slot))
    if state.shows_marks and marks is None:
        return None
    effects = marks.result.effects if isinstance(marks, Dependencies) else ()
    window, trip, byte = checked.result.window, checked.result.round_trip, state.cursor_byte
    first, last = window.byte_span
    after = bisect_left(trip.losses, byte, key=lambda loss: loss.byte_span[1])
    here = max(0, min(after, len(trip.losses) - 1))
    centre = trip.losses[here].byte_span[0] if trip.losses else byte
    start = max(first, min(centre - _COMPARED_BYTES // 2, last - _COMPARED_BYTES))
    rows = paging(page, f"losses {state.letter(slot)}", len(trip.losses), near=here)
    losses = trip.losses[rows.rows.start : rows.rows.stop]
    shown = start, start + _COMPARED_BYTES
    return render(
        "round_trip.html",
        slot=slot,
        verdict=checked.verdict.text,
        texts=aligned_texts(window.data, window.byte_span, trip, effects, shown),
        is_cut=(start > 0, min(shown[1], last) < len(window.data)),
        losses=losses,
        table=loss_table(losses),
        current=here - rows.rows.start,
        paging=rows,
        changes=[entry for each in effects for entry in unmarked_changes(each, byte)],
    )


@action
def open_decoded(page: Page, slot: Slot, index: int) -> None:
    reading = page.state.outcome(ids_mode.reading(page.state, slot))
    if isinstance(reading, IdsReading) and 0 <= index < len(reading.decoded):
        page.change(lambda state: modes.try_text(state, reading.decoded[index].text))


def draw_pasted_ids(page: Page, slot: Slot) -> str | None:
    state = page.state
    reading = tabs.NO_TOKENS if slot.problem else state.outcome(ids_mode.reading(state, slot))
    if not isinstance(reading, IdsReading):
        return without_answer(reading)
    rows = paging(page, f"ids {state.letter(slot)}", len(reading.decoded))
    texts = {
        index: clipped(text_with_gaps(reading.decoded[index]), _MAX_CHARS) for index in rows.rows
    }
    return render("pasted_ids.html", slot=slot, reading=reading, texts=texts, paging=rows)
