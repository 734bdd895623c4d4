"""Findings: what is wrong with a model, or with what it does to this text, and the fix."""

from __future__ import annotations

from functools import partial

from toktrace.report.findings import finding_entry, scope_blocks, verdict
from toktrace.services.findings import Finding
from toktrace_app.session import findings, modes, selection
from toktrace_app.tui.intents import Intent
from toktrace_app.tui.keys import Command
from toktrace_app.tui.tabs.listing import (
    Listing,
    Row,
    TabColumn,
    entry_rows,
    notice_rows,
    report_lines,
    with_key,
)


def listing(column: TabColumn) -> Listing:
    state, slot, width, _ = column
    found, gaps, is_complete = findings.examination(state, slot)
    rows = [row for gap in gaps for row in notice_rows(gap, width)]
    rows += [row for finding in found for row in _rows(finding, slot.key, width)]
    if is_complete and not any(finding.is_fault for finding in found):
        assert slot.model is not None
        clear = verdict(slot.model.info.label, [finding.severity for finding in found])
        rows[:0] = entry_rows(report_lines([clear], width))
    if is_complete and slot.live:
        scope = slot.live.examined_scope(has_text=bool(slot.encoding and slot.data))
        rows += entry_rows(report_lines(scope_blocks(scope), width))
    return Listing(rows)


def _rows(finding: Finding, slot_key: int, width: int) -> list[Row]:
    lines = report_lines([finding_entry(finding)], width)
    action: Intent | None = None
    if finding.options or finding.arguments:
        action = partial(findings.apply_fix, slot_key=slot_key, finding=finding)
        effect = "applies this guess" if finding.fix_kind == "guess" else "fixes it"
        with_key(lines[0], Command.USE_ROW, effect, action)
    elif finding.example is not None and not finding.byte_spans:
        action = partial(modes.try_text, text=finding.example)
        with_key(lines[0], Command.USE_ROW, "opens an example", action)
    place = partial(selection.go_to, span=finding.byte_spans[0]) if finding.byte_spans else None
    return entry_rows(lines, action, place)
