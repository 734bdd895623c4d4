"""Findings as rows: the verdict, the message, the fix and the evidence."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from toktrace.base.wording import counted
from toktrace_app.terminal.lines import Line, paragraph

if TYPE_CHECKING:
    from toktrace.doctor.finding import Finding

SYMBOLS = {"error": "✗", "warning": "!", "note": "·"}
ROLES = {"error": "error", "warning": "warning", "note": "dim"}
_MAX_PLACES = 6
_LABEL_WIDTH = 11


def heading(finding: Finding) -> Line:
    role = ROLES[finding.severity]
    line = Line(f"{SYMBOLS[finding.severity]} {finding.severity}", role)
    return line.add("  ").add(finding.code, "" if finding.severity == "note" else "bold")


def finding_lines(finding: Finding, width: int) -> Iterator[Line]:
    yield heading(finding)
    yield from paragraph(finding.message, width, lead=Line("  "))
    yield from paragraph(finding.fix, width, lead=_label("fix", "good"))
    if finding.byte_spans:
        places = [f"{start}..{end}" for start, end in finding.byte_spans[:_MAX_PLACES]]
        more = len(finding.byte_spans) - len(places)
        where = ", ".join(places) + (f" and {more:,} more" if more else "")
        yield from paragraph(where, width, lead=_label("bytes"))
    if finding.example is not None and finding.severity != "note":
        yield _label("example").add_text(finding.example[: 4 * width]).clipped(width)


def _label(name: str, role: str = "dim") -> Line:
    return Line("  ").add(name, role).pad(_LABEL_WIDTH)


def tally(findings: Sequence[Finding]) -> str:
    """Such as `1 error, 2 notes`."""
    counts = Counter(finding.severity for finding in findings)
    return ", ".join(counted(number, severity) for severity, number in counts.items())


def report_lines(label: str, findings: Sequence[Finding], width: int) -> Iterator[Line]:
    """Every finding, then the verdict, which is what stays in view at the end."""
    for finding in findings:
        yield from finding_lines(finding, width)
        yield Line()
    worst = findings[0].severity if findings else "note"
    if worst == "note":
        notes = f"; {tally(findings)}" if findings else ""
        yield from paragraph(f"{label}: no faults found{notes}.", width, lead=Line("✓ ", "good"))
    else:
        lead = Line(f"{SYMBOLS[worst]} ", ROLES[worst])
        yield from paragraph(f"{label}: {tally(findings)}.", width, lead=lead)
