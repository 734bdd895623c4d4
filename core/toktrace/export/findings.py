"""A finding as JSON. One of a long text may have millions of spans."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from toktrace.doctor.finding import Finding
from toktrace.export.json_text import JsonRows


def finding_document(finding: Finding) -> dict[str, Any]:
    """As `to_dict`, for `json_parts`: the spans are made as they are written."""
    spans = finding.byte_spans
    rows = JsonRows(len(spans), lambda at: [f"[{start}, {end}]" for start, end in spans[at]])
    return replace(finding, byte_spans=()).to_dict() | ({"byte_spans": rows} if spans else {})
