"""An audit as JSON and as HTML."""

from __future__ import annotations

from dataclasses import asdict
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from toktrace.corpus.audit.results import DatasetAudit, RowAudit
    from toktrace.corpus.labels import LabelledSequence
    from toktrace.pipeline.info import ModelInfo


def audit_document(audit: DatasetAudit) -> dict[str, Any]:
    summary = asdict(audit.summary) | {"bins": [each._asdict() for each in audit.summary.bins]}
    return {
        "rows": audit.rows,
        "findings": [finding.to_dict() for finding in audit.findings],
        "partial": audit.is_partial,
        "model": audit.model.label,
        "data": audit.name,
        "shape": audit.shape,
        "trained": audit.trained_part,
        "summary": summary,
        **audit.scope._asdict(),
    }


def row_document(audit: RowAudit) -> dict[str, Any]:
    row, labelled = audit.checked.row, audit.checked.labelled
    first, *rest = labelled.sequences or [None]
    return {
        "row": row.number,
        "place": row.place,
        **_sequence_document(audit.model, first),
        "dropped": labelled.dropped,
        "rejected": _sequence_document(audit.model, rest[0]) if rest else None,
        "findings": [finding.to_dict() for finding in audit.findings],
    }


def _sequence_document(model: ModelInfo, sequence: LabelledSequence | None) -> dict[str, Any]:
    """The text is whole, and the lists are after truncation."""
    ids = sequence.input_ids if sequence else []
    return {
        "text": sequence.encoded.text if sequence and sequence.encoded else None,
        "length": len(sequence.full_ids) if sequence else 0,
        "input_ids": ids,
        "labels": sequence.labels if sequence else [],
        "tokens": list(map(model.piece, ids)),
    }


def audit_html(audit: DatasetAudit) -> str:
    from toktrace.export.html import html_page
    from toktrace.report.audit import audit_report

    title, blocks = f"Audit for {audit.model.label}", audit_report(audit, is_page=True)
    return html_page(title, blocks, tab_title=f"audit of {audit.name}")


def row_html(audit: RowAudit) -> str:
    from toktrace.export.html import html_page
    from toktrace.report.audit import row_report

    return html_page(f"Row {audit.checked.row.number}", row_report(audit, is_page=True))
