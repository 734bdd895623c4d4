"""The public face of the audit."""

from __future__ import annotations

import os
import warnings
from collections.abc import Iterable
from typing import Any, Literal

from toktrace.api.arguments import errors_with_arguments, whole_number
from toktrace.api.display import Displayed
from toktrace.api.engine_objects import EngineObject
from toktrace.api.tokenizer import Tokenizer, pipeline_of
from toktrace.base.errors import TokenizerWarning
from toktrace.corpus.audit import findings
from toktrace.export.audits import audit_document, row_document
from toktrace.pipeline.flags import EncodeFlags
from toktrace.report.audit import audit_report, row_list
from toktrace.report.blocks import Block, Entry, Fields, Paragraph
from toktrace.report.findings import finding_head
from toktrace.report.limits import DisplayLimits
from toktrace.services.audit import (
    Audit,
    DatasetAudit,
    LabelOptions,
    WeightsCheck,
    check_weights,
    open_dataset,
    template_source,
)

__all__ = ["AuditFinding", "AuditResult", "audit"]


class AuditFinding(findings.AuditFinding, Displayed):
    """One cause, and the rows that it affects. docs/audit.md lists the codes."""

    def _report(self, limits: DisplayLimits) -> Iterable[Block]:
        rows = [("rows", row_list(self.rows, self.count)), ("fix", self.fix)]
        body: list[Block] = [Paragraph(self.message), Fields([row for row in rows if row[1]])]
        return [Entry(finding_head(self.severity, self.code), body)]


class AuditResult(Displayed):
    """What `audit` found. docs/audit.md describes the findings and the summary."""

    def __init__(self, audit: Audit, result: DatasetAudit) -> None:
        self._audit, self._result = audit, result
        self.rows = result.rows
        self.findings = [AuditFinding(**vars(each)) for each in result.findings]
        """Worst first."""
        self.summary = result.summary

    @property
    def ok(self) -> bool:
        """Whether there is no error and no warning."""
        return not any(finding.is_fault for finding in self.findings)

    def to_dict(self) -> dict[str, Any]:
        """What `toktrace audit --format json` prints."""
        return audit_document(self._result)

    def row(self, number: int) -> dict[str, Any]:
        """One row's text, ids, labels and findings. Rows are numbered from 1."""
        return row_document(self._audit.row(number))

    def _report(self, limits: DisplayLimits) -> Iterable[Block]:
        return audit_report(self._result, is_page=limits.is_page)


def audit(
    tok: Tokenizer | EngineObject,
    rows: str | os.PathLike[str] | Iterable[Any],
    *,
    train_on: Literal["all", "assistant", "last", "completion"] | None = None,
    trainer: Literal["trl", "unsloth"] | None = None,
    response_marker: str | None = None,
    instruction_marker: str | None = None,
    max_length: int | None = None,
    chat_template: str | os.PathLike[str] | None = None,
    weights: str | os.PathLike[str] | Literal[False] | None = None,
    jobs: int | None = 1,
    cluster: str | None = None,
    encoding: str | None = None,
    add_special: bool = True,
    parse_special: bool = True,
) -> AuditResult:
    """Check what a model would be trained on. `rows` are paths, or any iterable of dicts.

    The arguments are the flags of `toktrace audit`. `chat_template` is a file or a template's
    text. `jobs=None` uses every core, which a script must guard with `if __name__ == "__main__"`.
    `weights=False` is `--no-weights`.
    """
    jobs = None if jobs is None else whole_number("jobs", jobs, 1)
    max_length = None if max_length is None else whole_number("max_length", max_length, 1)
    is_source = isinstance(chat_template, str) and any(t in chat_template for t in ("{{", "{%"))
    if chat_template is not None and not is_source:
        chat_template = template_source(chat_template)
    with errors_with_arguments():
        options = LabelOptions(
            train_on=train_on,
            trainer=trainer,
            response_marker=response_marker,
            instruction_marker=instruction_marker,
            max_length=max_length,
            chat_template=None if chat_template is None else str(chat_template),
            flags=EncodeFlags(add_special, parse_special),
        )
        pipeline, dataset = pipeline_of(tok), open_dataset(rows, encoding)
        checked = WeightsCheck() if weights is False else check_weights(pipeline, weights)
        run = Audit(pipeline, dataset, options, weights=checked)
        for note in run.dataset.notes:
            warnings.warn(note, TokenizerWarning, stacklevel=2)
        return AuditResult(run, run.run(jobs=jobs, cluster=cluster))
