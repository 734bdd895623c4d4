"""What an audit gives: of a dataset, and of one row."""

from __future__ import annotations

from typing import NamedTuple

from toktrace.corpus.audit.checker import CheckedRow
from toktrace.corpus.audit.findings import AuditFinding
from toktrace.corpus.audit.summary import Summary
from toktrace.doctor.scope import Scope
from toktrace.pipeline.info import ModelInfo
from toktrace.pipeline.pipeline import Pipeline


class DatasetAudit(NamedTuple):
    model: ModelInfo
    name: str
    shape: str
    rows: int
    is_partial: bool
    """Whether the run was stopped before the last row."""
    findings: list[AuditFinding]
    summary: Summary
    trained_part: str
    """Which tokens are trained, in words."""
    limit_source: str | None
    """Where the model's files state the length, if that stands in for `max_length`."""
    scope: Scope


class RowAudit(NamedTuple):
    model: ModelInfo
    pipeline: Pipeline
    """With the chat template that is really used."""
    checked: CheckedRow
    """`checked.labelled.sequences` has each sequence's text, ids and labels."""
    findings: list[AuditFinding]
