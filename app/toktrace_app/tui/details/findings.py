"""Findings: what is wrong with a model, or with what it does to this text, and the cure."""

from __future__ import annotations

from dataclasses import replace
from functools import partial

from toktrace.doctor.finding import Finding
from toktrace.stages.values import format_value_short
from toktrace_app.terminal.findings import finding_lines
from toktrace_app.terminal.lines import Line, paragraph
from toktrace_app.tui import models, modes, notes, selection
from toktrace_app.tui.details.tabs import Listing, Row, rows_of
from toktrace_app.tui.faults import describe
from toktrace_app.tui.state import Slot, State


def work(state: State, slot: Slot) -> None:
    """Models are always examined, for the count beside the tab's name."""


def listing(state: State, slot: Slot, answer: None, width: int) -> Listing:
    found = notes.findings(state, slot)
    rows = [row for finding in found for row in _rows(finding, slot, width)]
    results = [state.results.get((f"{kind} findings", slot.key)) for kind in ("file", "text")]
    for error in (result.error for result in results if result and result.error):
        rows += rows_of(paragraph(describe(error), width, "error"))
    if results[0] is None or results[0].key is not slot.pipeline:
        rows.append(Row(Line("Examining the model…", "dim")))
    elif not rows:
        rows.append(Row(Line("✓ Nothing is wrong with this model, or with this text.", "good")))
    if len(slot.data) > notes.MAX_EXAMINED_BYTES:
        rows.append(Row(Line("The text is long, so it is examined around the selection.", "dim")))
    return Listing(rows)


def _rows(finding: Finding, slot: Slot, width: int) -> list[Row]:
    title, *rest = finding_lines(finding, width)
    fix = None
    if finding.options or finding.arguments:
        fix = partial(apply_fix, slot_key=slot.key, finding=finding)
        title.add("  ").add("Enter", "key", fix).add(" fixes it", "good", fix)
    elif finding.example is not None and not finding.byte_spans:
        fix = partial(modes.try_text, text=finding.example)
        title.add("  ").add("Enter", "key", fix).add(" opens an example", "dim", fix)
    lines = [title, *rest]
    place = partial(selection.go_to, span=finding.byte_spans[0]) if finding.byte_spans else None
    return rows_of(lines, fix, place)


def apply_fix(state: State, slot_key: int, finding: Finding) -> State:
    state = models.set_options(state, slot_key, finding.options)
    state = replace(state, flags=state.flags._replace(**finding.arguments))
    changes = {**finding.options, **finding.arguments}
    listed = ", ".join(f"{name} to {format_value_short(value)}" for name, value in changes.items())
    return state.saying(f"Set {listed}." + " r resets it." * bool(finding.options))
