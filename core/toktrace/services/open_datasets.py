"""A dataset that a session holds open, and one model's audit of it."""

from __future__ import annotations

import heapq
import os
import sys
import time
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Sequence
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

from toktrace.base.errors import TokenizerError
from toktrace.corpus.labels.encoded import TrainingEncoder
from toktrace.pipeline.flags import EncodeFlags
from toktrace.services.audit import Audit, AuditFinding, DatasetAudit, LabelOptions, open_dataset
from toktrace.services.dataset_rows import OpenRow, open_row
from toktrace.services.open_models import LiveModel
from toktrace.services.training import Training

_PROGRESS_SECONDS = 0.25
# Explaining the findings so far takes at most about one part in this many of a run.
_WORK_PER_INTERIM_RESULT = 10

FindingKey = tuple[str, int]
"""A finding's code and its first row, by which it is known as more rows are counted."""


class OpenDataset:
    """The files as they were when it was opened. It equals only itself."""

    def __init__(
        self, path: Path, encoding: str | None, check: Callable[[str], object] = str
    ) -> None:
        """`check` is given each file's path before its rows are read, and raises to refuse it."""
        self._top, self._top_stamp = path, _stamp(path)
        self.rows = open_dataset(path, encoding)
        self.files = tuple(file.path for file in self.rows.files)
        if not self.rows.can_reread:
            raise TokenizerError(f"{self.rows.name}: is not an ordinary file; save it to one")
        for file in self.files:
            check(file)
        self._stamps = list(map(_stamp, self.files))
        self.shape, self.notes = self.rows.shape.value, tuple(self.rows.notes)

    def has_changed(self) -> bool:
        return _stamp(self._top) != self._top_stamp or list(map(_stamp, self.files)) != self._stamps

    def check_unchanged(self) -> None:
        if self.has_changed():
            raise TokenizerError(f"{self.rows.name} has changed since it was opened")


def _stamp(path: str | Path) -> object:
    try:
        found = Path(path).stat()
    except (OSError, ValueError):
        return None
    # A folder's own time also changes with hidden files, such as an editor's.
    if Path(path).is_dir():
        return sorted(name for name in os.listdir(path) if not name.startswith("."))  # noqa: PTH208
    return found.st_ino, found.st_size, found.st_mtime_ns


class Findings(NamedTuple):
    """What an audit has found, in all the rows or in those that it has read so far."""

    audit: DatasetAudit
    flagged: Sequence[int]
    """The rows with an error or a warning, in order."""

    def find(self, key: FindingKey | None) -> AuditFinding | None:
        """That finding or, as under other options, the first with its code."""
        if key is None:
            return None
        alike = [each for each in self.audit.findings if each.rows and each.code == key[0]]
        return min(alike, key=lambda each: each.rows[0] != key[1], default=None)

    def rows_of(self, key: FindingKey | None) -> Sequence[int]:
        return finding.rows if (finding := self.find(key)) else self.flagged

    def row_from(self, number: int, key: FindingKey | None, *, is_forwards: bool) -> int | None:
        rows = self.rows_of(key)
        index = bisect_right(rows, number) if is_forwards else bisect_left(rows, number) - 1
        return rows[index] if 0 <= index < len(rows) else None


class AuditProgress(NamedTuple):
    share: float
    row_count: int
    so_far: Findings | None


class Auditor:
    """One model, dataset and set of options. A row can be read while another thread runs it."""

    def __init__(
        self, model: LiveModel, dataset: OpenDataset, training: Training, flags: EncodeFlags
    ) -> None:
        options = LabelOptions(**training._asdict(), flags=flags)
        self._audit = Audit(model.pipeline, dataset.rows, options, max_row_numbers=sys.maxsize)
        self._dataset, self._flags = dataset, flags

    def row(self, number: int) -> OpenRow:
        audit = self._audit.row(number)
        self._dataset.check_unchanged()
        encoder = TrainingEncoder(audit.pipeline, self._flags.parse_special)
        return open_row(audit, EncodeFlags(False, encoder.parse_special))

    def run(self, report: Callable[[AuditProgress], None]) -> Findings:
        progress_due = findings_due = time.monotonic() + _PROGRESS_SECONDS
        so_far = None

        def progress(share: float | None, row_count: int) -> None:
            nonlocal progress_due, findings_due, so_far
            if (now := time.monotonic()) < progress_due:
                return
            if now >= findings_due:
                so_far = _findings(self._audit.result())
                findings_due = now + (time.monotonic() - now) * _WORK_PER_INTERIM_RESULT
            progress_due = time.monotonic() + _PROGRESS_SECONDS
            report(AuditProgress(share or 0, row_count, so_far))

        # A process with threads cannot safely fork, so the rows are checked in this one.
        result = self._audit.run(jobs=1, progress=progress)
        self._dataset.check_unchanged()
        return _findings(result)


def _findings(audit: DatasetAudit) -> Findings:
    merged = heapq.merge(*(each.rows for each in audit.findings if each.is_fault))
    return Findings(audit, [number for number, _ in groupby(merged)])
