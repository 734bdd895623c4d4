"""A model's one-line verdict: whether the text comes back, or whether pasted ids are sound."""

from __future__ import annotations

from toktrace_app.terminal import terminal_text
from toktrace_app.terminal.lines import Line
from toktrace_app.tui.notes import Trip
from toktrace_app.tui.state import Slot, State


def verdict(state: State, slot: Slot, is_brief: bool) -> Line:
    if slot.sight is None or not slot.data:
        return Line()
    reading = state.answer(state.mode, slot) if state.mode != "text" else None
    if reading and (remark := reading.verdict(state, slot)):
        tab = "tab-trip" if state.mode == "ids" else "tab-findings"
        return Line().add(terminal_text.message(remark.text), remark.role, tab)
    trip: Trip | None = state.answer("round trip", slot)
    if trip is None:
        return Line()
    here = "" if trip.sight.is_whole else " here"
    if trip.result.is_exact:
        return Line().add(f"✓ {'round trip ' * (not is_brief)}exact{here}", "good", "tab-trip")
    line = Line().add("✗ " if is_brief else f"✗ round trip{here}: ", "error", "tab-trip")
    return line.add(terminal_text.message(trip.summary), "", "tab-trip")
