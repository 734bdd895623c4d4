"""Auditing a dataset for a model: all of it, or one row.

    audit = Audit(pipeline, open_dataset("train.jsonl"), LabelOptions(max_length=1024))
    result = audit.run(progress=...)
    row = audit.row(result.findings[0].rows[0])

A run is cancelled through `checkpoint`, or by Ctrl+C; `result()` then has the rows done so far.
"""

from __future__ import annotations

import json
import os
from collections.abc import Generator
from functools import partial

from toktrace.base.errors import TokenizerError
from toktrace.base.reading import read_text
from toktrace.corpus.audit.checker import Checker
from toktrace.corpus.audit.embeddings import WeightsCheck, check_weights
from toktrace.corpus.audit.findings import AuditFinding, dataset_findings, row_findings
from toktrace.corpus.audit.results import DatasetAudit, RowAudit
from toktrace.corpus.audit.scope import audit_scope, trained_part
from toktrace.corpus.audit.summary import summarize
from toktrace.corpus.audit.tally import MAX_ROW_NUMBERS, BatchAuditor, Tally
from toktrace.corpus.dataset import Dataset, open_dataset
from toktrace.corpus.labels import LabelOptions
from toktrace.corpus.parallel import Progress, map_batches
from toktrace.pipeline.info import model_info
from toktrace.pipeline.pipeline import Pipeline

__all__ = [
    "Audit",
    "AuditFinding",
    "DatasetAudit",
    "LabelOptions",
    "RowAudit",
    "WeightsCheck",
    "check_weights",
    "open_dataset",
    "template_source",
]


def template_source(path: str | os.PathLike[str]) -> str:
    """A Jinja file's text, or the `chat_template` of a JSON file such as tokenizer_config.json."""
    text = read_text(path).text.removeprefix("\ufeff")
    if not text.strip():
        raise TokenizerError(f"{os.fspath(path)}: is empty, so it is no chat template")
    if not os.fspath(path).lower().endswith(".json"):
        return text
    try:
        source = json.loads(text)["chat_template"]
    except (ValueError, KeyError, TypeError, RecursionError):
        source = None
    if not isinstance(source, str):
        raise TokenizerError(f"{os.fspath(path)}: is not JSON with a chat_template that is text")
    return source


class Audit:
    def __init__(
        self,
        pipeline: Pipeline,
        dataset: Dataset,
        options: LabelOptions,
        *,
        weights: WeightsCheck | None = None,
        max_row_numbers: int = MAX_ROW_NUMBERS,
    ) -> None:
        """Raises TokenizerError for rows of no known shape, or options that do not fit them.

        By default `weights` are the model's own, if they are on this machine.
        """
        self.dataset, self._shape = dataset, dataset.shape
        weights = weights or check_weights(pipeline)
        self._checker = Checker(pipeline, options, dataset.first_row, weights)
        self._tally, self._is_done = Tally(max_row_numbers), False

    def run(
        self,
        *,
        jobs: int | None = None,
        cluster: str | None = None,
        progress: Progress | None = None,
    ) -> DatasetAudit:
        for _ in self.label_lines(jobs=jobs, cluster=cluster, progress=progress, is_wanted=False):
            pass
        return self.result()

    def label_lines(
        self,
        *,
        jobs: int | None = None,
        cluster: str | None = None,
        progress: Progress | None = None,
        is_wanted: bool = True,
    ) -> Generator[str, None, None]:
        """Run the audit, and meanwhile give the rows' ids and labels as JSON Lines, by batches."""
        checker = self._checker
        self._tally, self._is_done = Tally(self._tally.max_numbers), False
        worker = partial(
            BatchAuditor,
            checker.model,
            checker.options,
            checker.first_row,
            checker.weights,
            wants_lines=is_wanted,
        )
        with map_batches(
            worker, self.dataset, jobs=jobs, cluster=cluster, progress=progress
        ) as done:
            for tally, lines in done:
                self._tally.add(tally)
                yield lines
        self._is_done = True

    def result(self) -> DatasetAudit:
        """What the last run found, or has found so far."""
        checker, tally = self._checker, self._tally
        return DatasetAudit(
            model_info(checker.pipeline),
            self.dataset.name,
            self._shape.value,
            tally.rows,
            not self._is_done,
            dataset_findings(checker, tally),
            summarize(tally, checker.limit),
            trained_part(checker, tally),
            checker.stored_limit.source if checker.stored_limit else None,
            audit_scope(checker, tally),
        )

    def row(self, number: int) -> RowAudit:
        """It needs no run. Raises TokenizerError if there is no such row."""
        checker = self._checker
        (checked,) = checker.check([self.dataset.row(number)])
        findings = row_findings(checker, checked)
        return RowAudit(model_info(checker.pipeline), checker.pipeline, checked, findings)
