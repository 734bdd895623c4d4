"""In the editor's place while a dataset is on show: the audit's progress, and this row's faults."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from itertools import islice
from pathlib import PurePath
from typing import TYPE_CHECKING

from toktrace.report.blocks import Block, Paragraph, Run, phrase
from toktrace_app.session import audits, datasets
from toktrace_app.session.state import DatasetView, Slot, State
from toktrace_app.terminal import terminal_text
from toktrace_app.terminal.blocks import block_lines, text_line
from toktrace_app.terminal.lines import Line, rule
from toktrace_app.tui.intents import Host, Intent
from toktrace_app.tui.keys import Command
from toktrace_app.tui.tabs.listing import with_key
from toktrace_app.tui.widgets.canvas import Canvas
from toktrace_app.tui.widgets.editor import flag_warnings, mode_tabs
from toktrace_app.tui.widgets.holdover import Holdover

if TYPE_CHECKING:
    from toktrace.services.dataset_rows import OpenRow

_BAR_CELLS = 10


class DatasetPane(Canvas):
    def __init__(self, host: Host) -> None:
        super().__init__(host)
        self._held = Holdover[list[Line]](self.redraw)
        self._drawn: tuple[object, object, list[Line]] = None, None, []

    def draw(self, width: int, height: int) -> list[Line]:
        state, view, slot = self.state, self.state.dataset, self.state.slot
        assert view is not None
        title = _title(state, view, width)
        if slot is None or not state.is_painted:
            return [title]
        lines = None
        if row := audits.shown_row(state, slot):
            if self._drawn[0] is not row or self._drawn[1] != (self.area, view.chosen):
                lines = _row_lines(row, view, width, max(height - 2, 1))
                self._drawn = row, (self.area, view.chosen), lines
            lines = self._drawn[2]
        lines = self._held.latest([] if slot.problem and not row else lines, state, self.area)
        return [title, _status(state, view, slot, width), *(lines or [])]

    def wheel(self, rows: int) -> Intent:
        return partial(datasets.step_row, steps=1 if rows > 0 else -1)


def _title(state: State, view: DatasetView, width: int) -> Line:
    left, count = mode_tabs(state), audits.row_count(state)
    place = Line().add(f"row {view.row_number:,}", "bold accent", Command.GO_TO_ROW)
    place.add("" if count is None else f" of {count:,}", "dim", Command.GO_TO_ROW)
    right, name = flag_warnings(state), PurePath(view.spec.source).name or view.spec.source
    if (room := width - left.width - right.width - place.width - 10) > 4:
        shown = terminal_text.clip(terminal_text.visible_prose(name), room)
        right.add(shown, "", Command.OPEN_DATASET).add(" · ", "dim")
    return rule(left, right.extend(place), width)


def _status(state: State, view: DatasetView, slot: Slot, width: int) -> Line:
    from toktrace.report.audit_progress import flagged_verdict, place_among

    line = Line(" ").add(f"{state.letter(slot)} " if state.slots[1:] else "", "key")
    if audits.failure(state, slot):
        line.add("✗ not audited", "error", Command.SHOW_FINDINGS).add("  ")
    elif audits.unfinished_job(state, slot):
        line.extend(_progress(state, slot)).add("  ")
    if found := audits.findings(state, slot):
        start = line.width
        line.extend(text_line(flagged_verdict(found.audit, len(found.flagged))))
        line.targets.append((start, line.width, Command.SHOW_FINDINGS))
        chosen = found.find(view.chosen)
        if place := place_among(view.row_number, found.rows_of(view.chosen)):
            line.add(" · this is ", "dim").add(place)
        if chosen:
            line.add(" with " if place else " · stepping through ", "dim").add(chosen.code, "bold")
    told = terminal_text.visible_prose(" · ".join(view.spec.training.changes))
    options = with_key(Line(), Command.AUDIT_OPTION, told or "audit options")
    if line.width + options.width + 3 <= width:
        line.pad(width - options.width - 1).extend(options)
    return line


def _progress(state: State, slot: Slot) -> Line:
    latest = audits.progress(state, slot)
    share = latest.share if latest else 0
    if audits.is_stopped(state, slot):
        return Line().add(f"stopped at {int(share * 100)}%", "warning", Command.TOGGLE_AUDIT)
    done = int(share * _BAR_CELLS)
    line = Line("█" * done, "accent").add("░" * (_BAR_CELLS - done), "rule")
    return line.add(f" {int(share * 100)}%", "warning", Command.TOGGLE_AUDIT)


def _row_lines(row: OpenRow, view: DatasetView, width: int, height: int) -> list[Line]:
    """The faults, then their fixes, then the row as it is stored, for as long as there is room."""
    lines = list(
        islice(block_lines(_row_blocks(row, view, width * height), width - 1, 1), height + 1)
    )
    if len(lines) > height:
        lines[height - 1 :] = [lines[height - 1].add(" …", "dim")]
    return lines


def _row_blocks(row: OpenRow, view: DatasetView, max_chars: int) -> Iterator[Block]:
    from toktrace.report.audit_rows import stored_value
    from toktrace.report.findings import SEVERITY_MARKS

    main = row.main_finding(view.chosen[0] if view.chosen else None)
    others = (each for each in row.findings if each.is_fault and each is not main)
    for finding in (main, *others) if main else ():
        name = Run(finding.code, "bold")
        yield Paragraph(phrase(name, "  ", finding.message), SEVERITY_MARKS[finding.severity])
        if finding.fix:
            yield Paragraph(phrase(Run("fix", "good"), "  ", finding.fix), "  ")
    yield from stored_value(row.audit.checked, max_chars)
