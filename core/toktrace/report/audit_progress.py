"""An audit in a few words, for a front that steps through its rows while it runs."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Sequence
from typing import TYPE_CHECKING

from toktrace.base.wording import counted
from toktrace.report.audit import row_list
from toktrace.report.blocks import PASS, Run, Text, dim, percent, phrase
from toktrace.report.findings import SEVERITY_MARKS

if TYPE_CHECKING:
    from toktrace.corpus.audit.findings import AuditFinding
    from toktrace.corpus.audit.results import DatasetAudit


def flagged_verdict(audit: DatasetAudit, flagged_count: int) -> Text:
    """`✗ 4 of 20 rows flagged`. Only an audit of every row gets a tick."""
    worst = next((each.severity for each in audit.findings if each.is_fault), None)
    rows = counted(audit.rows, "row")
    if audit.is_partial:
        found = f"{flagged_count:,} flagged in the first {rows}"
        return phrase(SEVERITY_MARKS[worst], found) if worst else dim(found)
    if worst is None:
        return phrase(PASS, Run(f"no faults in {rows}", "good"))
    found = f"{flagged_count:,} of {rows} flagged" if flagged_count else "a fault of the whole run"
    return phrase(SEVERITY_MARKS[worst], found)


def place_among(number: int, rows: Sequence[int]) -> str | None:
    """`2 of 4`, if the row is one of them."""
    index = bisect_left(rows, number)
    return f"{index + 1:,} of {len(rows):,}" if number in rows[index : index + 1] else None


def row_verdict(findings: Sequence[AuditFinding]) -> Text:
    """`✗ unknown-role, answer-cut`. The findings come worst first."""
    faults = [each for each in findings if each.is_fault]
    if not faults:
        return phrase(PASS, Run("no faults in this row", "good"))
    mark = SEVERITY_MARKS[faults[0].severity]
    return phrase(mark, Run(", ".join(dict.fromkeys(each.code for each in faults)), mark.role))


def finding_name(finding: AuditFinding) -> Text:
    return phrase(SEVERITY_MARKS[finding.severity], Run(finding.code, "bold"))


def row_share(rows: Sequence[int], row_count: int) -> Text:
    """`  2  10.0%  rows 5, 9`, with the figures in columns."""
    count = f"{len(rows):,}".rjust(len(f"{row_count:,}"))
    share = percent(len(rows) / max(row_count, 1)).rjust(6)
    which = f"  {'row' if len(rows) == 1 else 'rows'} {row_list(rows[:1000], len(rows))}"
    return phrase(Run(count, "bold"), dim(f" {share}{which if rows else ''}"))
