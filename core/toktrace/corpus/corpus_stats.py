"""A whole corpus: every file read, counted and added up."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import groupby
from operator import attrgetter

from toktrace.base.wording import counted
from toktrace.corpus.batch_counter import BatchCounter
from toktrace.corpus.batch_stats import CountingJob, Counts
from toktrace.corpus.dataset import Dataset
from toktrace.corpus.parallel import Progress, map_batches
from toktrace.corpus.readers.any_file import DataFile
from toktrace.corpus.stats import Stats


@dataclass
class CorpusReport:
    job: CountingJob
    files: Sequence[DataFile]
    total: Counts
    by_file: dict[int, list[Stats]]
    """Each model's stats, for the index of every file that could be read."""
    plain_text_files: list[str] = field(default_factory=list)


class EngineDisagreesError(Exception):
    """What tokenizers 1.0 has counted so far is in doubt, and the corpus can be read again."""

    def __init__(self, reasons: list[str | None]) -> None:
        self.reasons = reasons


def count_corpus(
    job: CountingJob,
    dataset: Dataset,
    skip: Callable[[str], None],
    *,
    jobs: int | None = None,
    cluster: str | None = None,
    progress: Progress | None = None,
) -> CorpusReport:
    """`skip` is told what is left out. A file that fails part of the way counts for nothing."""
    by_file = {index: [Stats() for _ in job.pipelines] for index in range(len(dataset.files))}
    report = CorpusReport(job, dataset.files, Counts.empty(job), by_file)
    counter = partial(BatchCounter, job)
    with map_batches(counter, dataset, jobs=jobs, cluster=cluster, progress=progress) as batches:
        for index, parts in groupby(batches, attrgetter("file_index")):
            counts = Counts.empty(job, index)
            for part in parts:
                counts.add(part, job.max_divergent_lines)
                if dataset.can_reread and any(m.engine.has_disagreed for m in part.models):
                    raise EngineDisagreesError([model.engine.reason for model in part.models])
            _add_file(report, counts, skip)
    return report


def _add_file(report: CorpusReport, counts: Counts, skip: Callable[[str], None]) -> None:
    job, name = report.job, report.files[counts.file_index].name
    for problem in counts.problems:
        skip(problem)
    unnamed_count = counts.left_out["invalid"] - len(counts.problems)
    if counts.failure is not None:
        skip(counts.failure)
        del report.by_file[counts.file_index]
    elif counts.problems and not counts.counted:
        text = "a chat" if job.as_chat else f"text in the field {job.field_name or 'text'!r}"
        skip(f"{name}: no record has {text}")
        del report.by_file[counts.file_index]
        report.total.left_out += counts.left_out
    else:
        if unnamed_count:
            skip(f"{name}: {counted(unnamed_count, 'more record')}")
        report.total.add(counts, job.max_divergent_lines)
        report.by_file[counts.file_index] = [model.total for model in counts.models]
        report.plain_text_files += [name] if "lines" in counts.counted else []
