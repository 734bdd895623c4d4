"""The doctor's findings for each model and the current input, and the action that applies a fix."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

from toktrace.services.open_models import combined_findings
from toktrace_app.session import models
from toktrace_app.session.jobs import Lane, job
from toktrace_app.session.notices import Notice, Remedy
from toktrace_app.session.state import Question, Slot, State

if TYPE_CHECKING:
    from toktrace.services.findings import Finding

# A longer text is examined only around the selection.
MAX_EXAMINED_BYTES = 100_000


class Examination(NamedTuple):
    findings: list[Finding]
    """Worst first."""
    gaps: list[Notice]
    """What has not been examined, and why."""
    is_complete: bool
    """Whether both the model and the current input have been examined."""


def questions(state: State) -> Iterator[Question[object]]:
    yield from map(_of_text, state.slots)
    yield from map(_of_file, state.slots)


def _of_file(slot: Slot) -> Question[list[Finding]]:
    return job(slot.model.file_findings, lane=Lane.SLOW) if slot.model else None


def _of_text(slot: Slot) -> Question[list[Finding]]:
    if slot.problem:
        return Notice(f"The input was not examined: {slot.problem.text}", "warning")
    if slot.encoding is None or slot.window is None:
        return None
    near = slot.window if len(slot.data) > MAX_EXAMINED_BYTES else None
    return job(slot.encoding.findings, near, lane=Lane.SLOW)


def of_input(state: State, slot: Slot) -> list[Finding]:
    """Those of the current input alone. There are none until it has been examined."""
    found = state.outcome(_of_text(slot))
    return found if isinstance(found, list) else []


def examination(state: State, slot: Slot) -> Examination:
    parts = {"model": state.outcome(_of_file(slot))}
    # Pasted ids are no text to examine. A saved model has findings only for its own input.
    if state.mode != "ids" or slot.saved:
        parts["text"] = state.outcome(_of_text(slot))
    gaps = [
        part or Notice(f"Examining the {name}…")
        for name, part in parts.items()
        if not isinstance(part, list)
    ]
    findings = combined_findings(*(part for part in parts.values() if isinstance(part, list)))
    is_complete = not gaps
    if "text" in parts and slot.live and len(slot.data) > MAX_EXAMINED_BYTES:
        gaps.append(Notice("The text is long, so it is examined only near the selection."))
    return Examination(findings, gaps, is_complete)


def fault_count(state: State) -> int:
    found = (finding for slot in state.slots for finding in examination(state, slot).findings)
    return sum(finding.is_fault for finding in found)


def apply_fix(state: State, slot_key: int, finding: Finding) -> State:
    from toktrace.services.options import format_value_short

    fixed = models.set_options(state, slot_key, finding.options) if finding.options else state
    if finding.options and fixed.slots == state.slots:
        return fixed
    if slot := fixed.find_slot(slot_key):
        fixed = fixed.with_slot(slot_key, flags=slot.flags._replace(**finding.arguments))
    changes = {**finding.options, **finding.arguments}
    told = ", ".join(f"{name} to {format_value_short(value)}" for name, value in changes.items())
    return fixed.with_notice(f"Set {told}.", remedy=Remedy.RESET_OPTIONS)
