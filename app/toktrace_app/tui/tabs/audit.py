"""Findings and Figures for a dataset: the audit's findings with their counts, and its summary."""

from __future__ import annotations

from functools import partial
from typing import NamedTuple

from toktrace.report.audit import audit_verdict, finding_entry, summary_blocks
from toktrace.report.audit_progress import finding_name, row_share
from toktrace.report.findings import scope_blocks
from toktrace.services.audit import AuditFinding
from toktrace.services.models import ModelInfo
from toktrace.services.open_datasets import Findings
from toktrace.services.training import Training
from toktrace_app.session import audits, datasets
from toktrace_app.terminal import terminal_text
from toktrace_app.terminal.blocks import text_line
from toktrace_app.terminal.lines import Line
from toktrace_app.tui.intents import focusing
from toktrace_app.tui.keys import Command
from toktrace_app.tui.tabs.listing import (
    Listing,
    Row,
    TabColumn,
    entry_rows,
    report_lines,
    with_key,
)

_ALL = "all flagged rows"


class _Drawn(NamedTuple):
    counts: list[tuple[AuditFinding | None, Row]]
    """A line for all flagged rows, and one for each finding that has rows."""
    details: list[tuple[AuditFinding, list[Row]]]
    ending: list[Row]


def findings_listing(column: TabColumn) -> Listing:
    state, slot = column.state, column.slot
    if (found := audits.findings(state, slot)) is None or state.dataset is None:
        return _without_findings(column)
    drawn, chosen = column.drawn(_draw_findings, found), found.find(state.dataset.chosen)
    rows = [
        row._replace(line=Line("● " if each is chosen else "  ", "accent").extend(row.line))
        for each, row in drawn.counts
    ]
    for finding, details in drawn.details:
        if chosen is None or finding is chosen or not finding.rows:
            rows += details
    first = next((index for index, (each, _) in enumerate(drawn.counts) if each is chosen), 0)
    return Listing([*rows, *drawn.ending], _partial_head(found), first=first)


def figures_listing(column: TabColumn) -> Listing:
    found = audits.findings(column.state, column.slot)
    return column.drawn(_draw_figures, found) if found else _without_findings(column)


def _without_findings(column: TabColumn) -> Listing:
    state, slot = column.state, column.slot
    return column.without_answer(audits.why_no_findings(state, slot), "Auditing…")


def _partial_head(found: Findings) -> list[Line]:
    told = f"So far, in the first {found.audit.rows:,} rows:"
    return [Line(told, "warning")] if found.audit.is_partial else []


def _draw_figures(found: Findings, width: int) -> Listing:
    lines = report_lines(summary_blocks(found.audit), width)
    return Listing(list(map(Row, lines)), _partial_head(found))


def _draw_findings(found: Findings, width: int) -> _Drawn:
    audit = found.audit
    counted = [each for each in audit.findings if each.rows]
    name_width = max([len(_ALL), *(len(each.code) + 2 for each in counted)]) + 2
    counts: list[tuple[AuditFinding | None, Row]] = []
    for finding in (None, *counted) if counted else ():
        key = (finding.code, finding.rows[0]) if finding else None
        line = text_line(finding_name(finding) if finding else _ALL).pad(name_width)
        line.extend(text_line(row_share(finding.rows if finding else found.flagged, audit.rows)))
        choose = partial(datasets.choose_finding, key=key)
        counts.append((finding, Row(line, focusing("models"), choose)))
    details = [(each, _details(audit.model, each, width)) for each in audit.findings]
    ending = [] if audit.is_partial else [audit_verdict(audit), *scope_blocks(audit.scope)]
    return _Drawn(counts, details, entry_rows(report_lines(ending, width)))


def _details(model: ModelInfo, finding: AuditFinding, width: int) -> list[Row]:
    lines = report_lines([finding_entry(model, finding, None)], width)
    if not finding.options:
        return entry_rows(lines)
    action = partial(datasets.set_training, **finding.options)
    told = terminal_text.visible_prose(", ".join(Training(**finding.options).changes))
    with_key(lines[0], Command.USE_ROW, f"tries {told}", action)
    return entry_rows(lines, action)
