"""An audit's findings, its summary and its verdict; and one row in full."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING

from toktrace.base.wording import counted
from toktrace.report.audit_rows import excerpt, label_strip, label_table, row_title, stored_value
from toktrace.report.blocks import (
    CAUTION,
    Block,
    Entry,
    Fields,
    Histogram,
    HistogramBin,
    LabelledChip,
    LabelStrip,
    Paragraph,
    Part,
    Run,
    Section,
    Text,
    dim,
    percent,
    phrase,
)
from toktrace.report.findings import finding_head, scope_blocks, verdict

if TYPE_CHECKING:
    from toktrace.corpus.audit.findings import AuditFinding
    from toktrace.corpus.audit.results import DatasetAudit, RowAudit
    from toktrace.corpus.audit.summary import Summary
    from toktrace.pipeline.info import ModelInfo

_MAX_ROW_RUNS = 8
_MAX_STORED_CHARS = 20_000
_KEY = Paragraph(
    phrase(
        *(
            Run("⟦ ⟧", "good"),
            dim(" trained   "),
            Run("✂", "warning"),
            dim(" cut by truncation   "),
        ),
        *(Run("^", "error"), dim(" the place of the fault")),
    )
)
_PAGE_KEY = LabelStrip(
    [
        LabelledChip(Run("masked", "token")),
        LabelledChip(Run("trained", "token"), is_trained=True),
        LabelledChip(Run("at fault", "token"), is_flagged=True),
        LabelledChip(Run("cut off", "token"), is_cut=True),
    ]
)


def audit_report(audit: DatasetAudit, *, is_page: bool = False) -> Iterator[Block]:
    """In a terminal the verdict comes last, where it stays in view. On a page it comes first."""
    entries: list[Block] = [
        Section("", [finding_entry(audit.model, each, audit.rows)]) for each in audit.findings
    ]
    if any(
        each.is_fault and each.example and each.example.checked.sequences for each in audit.findings
    ):
        entries.append(Section("", [_PAGE_KEY if is_page else _KEY]))
    summary = summary_blocks(audit)
    if is_page:
        yield audit_verdict(audit)
        yield from [Part("Findings", entries)] if entries else []
        yield Part("Summary", [*summary, *scope_blocks(audit.scope)])
        return
    yield from entries
    yield Section("", summary)
    yield Section("", [audit_verdict(audit), *scope_blocks(audit.scope)])


def summary_blocks(audit: DatasetAudit) -> list[Block]:
    return [Fields(list(_figures(audit))), *_plot(audit.summary)]


def audit_verdict(audit: DatasetAudit) -> Paragraph:
    severities = [each.severity for each in audit.findings]
    if not audit.is_partial:
        return verdict(f"{audit.name}, {counted(audit.rows, 'row')}", severities)
    so_far = verdict(f"In the first {counted(audit.rows, 'row')} of {audit.name}", severities).text
    return Paragraph(
        phrase(Run("Partial: interrupted before the end. ", "warning"), so_far), CAUTION
    )


def finding_entry(model: ModelInfo, finding: AuditFinding, row_count: int | None) -> Entry:
    """With no `row_count` it is a finding of one row, which is shown elsewhere."""
    head = finding_head(finding.severity, finding.code)
    fields: list[tuple[Text, Text]] = []
    if row_count and finding.count:
        share = f"{finding.count:,} of {counted(row_count, 'row')}"
        head = phrase(head, dim(f"  {share} ({percent(finding.count / row_count)})"))
        if 1 < finding.count < row_count or (not finding.is_fault and finding.count < row_count):
            fields.append((dim("rows"), row_list(finding.rows, finding.count)))
    if line := finding.template_line:
        fields.append((dim(f"line {line.number}"), Run(line.text, "mark")))
    fields += [(Run("fix", "good"), finding.fix)] if finding.fix else []
    body: list[Block] = [Paragraph(finding.message)]
    if row_count and finding.is_fault and (shown := finding.example):
        body.append(Entry(row_title(shown.checked, shown.side), list(excerpt(model, shown))))
    return Entry(head, [*body, Fields(fields)], finding)


def row_list(numbers: Sequence[int], count: int) -> str:
    """`2, 5–9, 14 and 80 more`."""
    runs: list[list[int]] = []
    for number in numbers:
        if runs and runs[-1][1] + 1 == number:
            runs[-1][1] = number
        elif len(runs) == _MAX_ROW_RUNS:
            break
        else:
            runs.append([number, number])
    rest = count - sum(last - first + 1 for first, last in runs)
    shown = ", ".join(str(first) if first == last else f"{first}–{last}" for first, last in runs)
    return f"{shown} and {rest:,} more" if rest else shown


def _bold(number: int) -> Run:
    return Run(f"{number:,}", "bold")


def _figures(audit: DatasetAudit) -> Iterator[tuple[Text, Text]]:
    summary = audit.summary
    dropped = Run(f", {summary.dropped:,} of them dropped", "warning") if summary.dropped else None
    about = dim(f" · {audit.shape} · {audit.model.label}")
    yield dim("rows"), phrase(_bold(audit.rows), dropped, about)
    if summary.trained_share is not None:
        tokens = f" of {counted(summary.tokens, 'token')}"
        share = Run(percent(summary.trained_share), "bold")
        yield dim("trained"), phrase(share, tokens, dim(f" · {audit.trained_part}"))
    if summary.median is not None:
        extremes = f" tokens at the median, from {summary.shortest:,} to {summary.longest:,}"
        yield dim("length"), phrase(_bold(summary.median), extremes)
    if summary.max_length_99 is None:
        return
    advice = f" keeps 99% of answers whole; {summary.max_length_100} keeps all"
    if summary.max_length_99 == summary.max_length_100:
        advice = " keeps 99% of answers whole, and the rest too"
    yield dim("max_length"), phrase(Run(str(summary.max_length_99), "bold"), advice)
    if summary.max_length is not None and summary.answers_whole is not None:
        kept = Run(
            percent(summary.answers_whole), "good" if summary.answers_whole == 1 else "warning"
        )
        source = dim(f" · {audit.limit_source}") if audit.limit_source else None
        yield "", phrase(Run(str(summary.max_length), "bold"), " keeps ", kept, source)


def _plot(summary: Summary) -> Iterable[Block]:
    limit = summary.max_length
    bins = [
        HistogramBin(
            f"{each.shortest:,}–{each.longest:,}"
            if each.shortest < each.longest
            else f"{each.longest:,}",
            each.rows,
            each.answers_whole,
            limit is not None and each.shortest > limit,
        )
        for each in summary.bins
    ]
    titles = "tokens", "rows", "answers whole"
    captions = "Rows by their length in tokens", "Answers that are whole, by max_length"
    return [Section("", [Histogram(titles, captions, bins, f"max_length {limit}")])] if bins else []


def row_report(audit: RowAudit, *, is_page: bool = False) -> Iterator[Block]:
    """The long table of ids is last on a page, but first in a terminal, which scrolls."""
    model, checked = audit.model, audit.checked
    examples = [each.example for each in audit.findings if each.example and each.is_fault]
    if not checked.sequences:
        yield Entry(row_title(checked), list(stored_value(checked, _MAX_STORED_CHARS)))
    names = [" of chosen", " of rejected"] if checked.sequences[1:] else [""]
    tables = [
        Section(
            f"Ids and labels{name}", [label_table(model, seq.labelled, seq.cut)], is_detail=True
        )
        for name, seq in zip(names, checked.sequences, strict=False)
    ]
    yield from () if is_page else tables
    for side, seq in enumerate(checked.sequences):
        flagged = [each.tokens for each in examples if each.tokens and each.side == side]
        window = range(len(seq.ids))
        strip = label_strip(model, seq.labelled, window, flagged, seq.cut, breaks_lines=True)
        yield Section("", [Entry(row_title(checked, side), [strip])])
    yield from [Section("", [_PAGE_KEY if is_page else _KEY])] if checked.sequences else []
    yield from (Section("", [finding_entry(model, each, None)]) for each in audit.findings)
    severities = [each.severity for each in audit.findings]
    yield Section("", [verdict(f"row {checked.row.number}", severities)])
    yield from tables if is_page else ()
