"""The doctor's findings: each with its severity, message, fix and evidence."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING

from toktrace.base.wording import clipped, counted, listed, span_label
from toktrace.report.blocks import Entry, Fields, Paragraph, Run, Text, dim, literal, phrase

if TYPE_CHECKING:
    from toktrace.doctor.finding import Finding, Severity

SEVERITY_MARKS: dict[Severity, Run] = {
    "error": Run("✗ ", "error"),
    "warning": Run("! ", "warning"),
    "note": Run("· ", "dim"),
}
_MAX_PLACES = 6
_MAX_EXAMPLE_CHARS = 200


def finding_entry(finding: Finding) -> Entry:
    mark, is_fault = SEVERITY_MARKS[finding.severity], finding.severity != "note"
    code = Run(finding.code, "bold" if is_fault else "")
    rows: list[tuple[Text, Text]] = [(Run("fix", "good"), finding.fix)]
    if finding.byte_spans:
        rows.append((dim("bytes"), listed(map(span_label, finding.byte_spans), _MAX_PLACES)))
    if finding.example is not None and is_fault:
        rows.append((dim("example"), literal(clipped(finding.example, _MAX_EXAMPLE_CHARS))))
    head = phrase(mark, Run(finding.severity, mark.role), "  ", code)
    return Entry(head, [Paragraph(finding.message), Fields(rows)], finding)


def tally(findings: Sequence[Finding]) -> str:
    """`1 error, 2 notes`."""
    counts = Counter(finding.severity for finding in findings)
    return ", ".join(counted(number, severity) for severity, number in counts.items())
