"""A whole corpus: every file read, counted and added up."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain, groupby
from operator import attrgetter

from toktrace.base.errors import TokenizerError
from toktrace.corpus.batches import CountingJob, DivergentLine, tallies, widest
from toktrace.corpus.figures import ByScript, Stats
from toktrace.corpus.lines import Unit, line_units
from toktrace.corpus.old_files import CorpusFile, text_blocks
from toktrace.corpus.records import record_units

_REJECTS_NAMED = 3


@dataclass
class CorpusReport:
    job: CountingJob
    files: Sequence[CorpusFile]
    models: list[ByScript]
    by_file: dict[int, list[Stats]] = field(default_factory=dict)
    """Each model's figures, for the index of every file that could be read."""
    spreads: list[DivergentLine] = field(default_factory=list)
    left_out: Counter[str] = field(default_factory=Counter)
    """How many records were `empty` or `invalid`, and so are in no figure."""


@dataclass
class Reader:
    """How to read the files, and whom to tell how it goes."""

    skip: Callable[[str], None]
    progress: Callable[[int], None] = lambda done_bytes: None
    field_name: str | None = None
    encoding: str | None = None
    failed: set[int] = field(default_factory=set, init=False)
    left_out: Counter[str] = field(default_factory=Counter, init=False)

    def units(self, files: Sequence[CorpusFile]) -> Iterator[tuple[int, Unit]]:
        done_bytes = 0
        for index, file in enumerate(files):
            try:
                for unit in self._file_units(file, done_bytes):
                    yield index, unit
            except TokenizerError as error:
                self.failed.add(index)
                self.skip(str(error))
            done_bytes += file.size_bytes or 0

    def _file_units(self, file: CorpusFile, done_bytes: int) -> Iterator[Unit]:
        stream = text_blocks(file, self.encoding, lambda more: self.progress(done_bytes + more))
        first = next(stream)
        blocks = chain([first], stream)
        is_json = file.is_named_as_json_lines or first.lstrip().startswith(("{", "[{"))
        if self.field_name is None or not is_json:
            yield from line_units(blocks)
            return
        reject_count, empty_count, has_text = 0, 0, False

        def reject(line_number: int, reason: str) -> None:
            nonlocal reject_count
            reject_count += 1
            if reject_count <= _REJECTS_NAMED:
                self.skip(f"{file.name}:{line_number}: {reason}")

        def empty() -> None:
            nonlocal empty_count
            empty_count += 1

        for unit in record_units(blocks, self.field_name, reject, empty):
            has_text = True
            yield unit
        self.left_out += Counter(empty=empty_count, invalid=reject_count)
        if reject_count and not has_text:
            raise TokenizerError(f"{file.name}: no line has text in the field {self.field_name!r}")
        if reject_count > _REJECTS_NAMED:
            self.skip(f"{file.name}: {reject_count - _REJECTS_NAMED:,} more lines")


def survey(
    job: CountingJob, files: Sequence[CorpusFile], reader: Reader, process_count: int
) -> CorpusReport:
    """A file that fails part of the way through counts for nothing."""
    found = CorpusReport(job, files, [ByScript() for _ in job.pipelines])
    counted = tallies(job, reader.units(files), process_count)
    for index, parts in groupby(counted, attrgetter("file_index")):
        models: list[ByScript] = [ByScript() for _ in job.pipelines]
        spreads: list[DivergentLine] = []
        for part in parts:
            _add(models, part.models)
            spreads = widest(spreads + part.spreads, job.most_spreads)
        if index not in reader.failed:
            _add(found.models, models)
            found.by_file[index] = [model.total for model in models]
            found.spreads = widest(found.spreads + spreads, job.most_spreads)
    found.by_file = {
        index: found.by_file.get(index) or [Stats() for _ in job.pipelines]
        for index in range(len(files))
        if index not in reader.failed
    }
    found.left_out = reader.left_out
    return found


def _add(totals: list[ByScript], more: list[ByScript]) -> None:
    for total, each in zip(totals, more, strict=True):
        total.add(each)
