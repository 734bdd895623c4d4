"""A dataset: numbered rows from files or from any iterable, read a batch at a time."""

from __future__ import annotations

import os
from abc import ABC, abstractmethod
from bisect import bisect_right
from collections.abc import Generator, Iterable, Iterator, Mapping, Sequence, Sized
from contextlib import closing
from functools import cached_property
from itertools import accumulate, chain, islice
from typing import Any

from toktrace.base.cancellation import checkpoint
from toktrace.base.errors import TokenizerError
from toktrace.base.reading import check_encoding
from toktrace.base.wording import counted, listed
from toktrace.corpus.files import find_files
from toktrace.corpus.readers.any_file import FILE_START, DataFile, read_file
from toktrace.corpus.readers.detection import ReadOptions
from toktrace.corpus.rows import Batch, Bookmark, ParsedRecords, Position, Row
from toktrace.corpus.shapes import Shape, shape_of

Source = str | os.PathLike[str] | Iterable[Any]
"""A path, several paths, or the rows themselves."""

_MAX_ROWS_BEFORE_FIRST = 1000
_ITERABLE_BATCH_ROWS = 64
_BATCHES_PER_BOOKMARK = 32


def open_dataset(source: Source | Dataset, encoding: str | None = None) -> Dataset:
    """Find the files, and read none yet. A path that cannot be read is an error."""
    if isinstance(source, Dataset):
        return source
    if isinstance(source, str | os.PathLike):
        source = [source]
    if isinstance(source, Mapping | bytes) or not hasattr(source, "__iter__"):
        splits = f", such as one of {listed(source)}" if isinstance(source, Mapping) else ""
        raise TokenizerError(
            f"the rows must be paths or an iterable of dicts{splits}, not {type(source).__name__}"
        )
    if hasattr(source, "itertuples"):
        raise TokenizerError('a DataFrame iterates over its columns; give its to_dict("records")')
    rest = iter(source)
    first = list(islice(rest, 1))
    if not first or not isinstance(first[0], str | os.PathLike):
        can_reread = isinstance(source, Sized) and not isinstance(source, Iterator)
        return IterableDataset(source if can_reread else chain(first, rest))
    paths = [*first, *rest]
    if not all(isinstance(path, str | os.PathLike) for path in paths):
        raise TokenizerError("the rows must be all paths or all dicts")
    if encoding is not None:
        check_encoding(encoding)
    options, names = ReadOptions(encoding), list(map(os.fspath, paths))
    found = find_files(names, options)
    if found.problems:
        raise TokenizerError(found.problems[0])
    if not found.files:
        lacking = f"{listed(names)}: has no JSON, CSV, Parquet or Arrow file"
        raise TokenizerError("; ".join([lacking, *found.notes]))
    return FileDataset(found.files, options, name=listed(names), notes=found.notes)


class Dataset(ABC):
    name = "the dataset"
    files: Sequence[DataFile] = ()
    notes: Sequence[str] = ()
    """What the user should know about which files are read."""

    def __init__(self, *, can_reread: bool) -> None:
        self.can_reread = can_reread
        """If not, `first_row` and `shape` may be asked for before the one pass over the rows."""
        self._peeked: list[Batch] = []
        self._unread: Iterator[Batch] | None = None
        self._is_spent = False

    @abstractmethod
    def _read_from(self, number: int) -> Generator[Batch, None, None]:
        """The batches from one that starts at or before this row."""

    @abstractmethod
    def share_before(self, position: Position) -> float | None:
        """How much of the dataset that is, if its size is known."""

    def batches(self, from_number: int = 1) -> Generator[Batch, None, None]:
        """All batches or, if that is quicker, only those from a little before a row."""
        if self.can_reread:
            yield from self._read_from(from_number)
            return
        if self._is_spent:
            raise TokenizerError(f"{self.name} can be read only once; save it to a file")
        self._is_spent = True
        yield from self._peeked
        yield from self._unread or self._read_from(1)

    def rows(self) -> Iterator[Row]:
        return chain.from_iterable(batch.rows() for batch in self.batches())

    def row(self, number: int) -> Row:
        if number < 1:
            raise TokenizerError(f"there is no row {number}: rows are numbered from 1")
        row_count = 0
        with closing(self.batches(number)) as batches:
            for batch in batches:
                checkpoint()
                if number <= (row_count := batch.end.row_count):
                    return batch.rows()[number - batch.first_number]
        has = counted(row_count, "row")
        raise TokenizerError(f"there is no row {number:,}: {self.name} has {has}")

    @cached_property
    def first_row(self) -> Row:
        """The first row of a known shape, else the first that is not bad."""
        readable = bad = None
        with closing(self._peek()) as batches:
            rows = chain.from_iterable(batch.rows() for batch in batches)
            for row in islice(rows, _MAX_ROWS_BEFORE_FIRST):
                if _has_shape(row):
                    return row
                if row.problem is None:
                    readable = readable or row
                bad = bad or row
        if readable is None:
            raise TokenizerError(
                f"{bad.place}: {bad.problem}" if bad else f"{self.name} has no rows"
            )
        return readable

    @property
    def columns(self) -> list[str]:
        return list(map(str, self.first_row.data))

    @property
    def shape(self) -> Shape:
        row = self.first_row
        try:
            return shape_of(row)
        except TokenizerError as error:
            raise TokenizerError(f"{row.place}: {error}") from None

    def _peek(self) -> Generator[Batch, None, None]:
        if self.can_reread or self._is_spent:
            yield from self.batches()
            return
        self._unread = self._unread or self._read_from(1)
        yield from list(self._peeked)
        for batch in self._unread:
            self._peeked.append(batch)
            yield batch


def _has_shape(row: Row) -> bool:
    try:
        shape_of(row)
    except TokenizerError:
        return False
    return True


class FileDataset(Dataset):
    def __init__(
        self,
        files: Sequence[DataFile],
        options: ReadOptions,
        *,
        name: str = Dataset.name,
        notes: Sequence[str] = (),
    ) -> None:
        super().__init__(can_reread=all(file.size_bytes is not None for file in files))
        self.files, self.options, self.notes = files, options, notes
        self.name = "standard input" if name == "-" else name
        self._bytes_before = list(accumulate((file.size_bytes or 0 for file in files), initial=0))
        self._bookmarks: list[tuple[int, int, Bookmark]] = [(1, 0, FILE_START)]
        """A row's number and file, and the place to read it from, so that `row` can start near."""

    def _read_from(self, number: int) -> Generator[Batch, None, None]:
        at = bisect_right(self._bookmarks, number, key=lambda each: each[0]) - 1
        number, first_file, start = self._bookmarks[at]
        batch_count = 0
        for index in range(first_file, len(self.files)):
            file = self.files[index]
            for batch in read_file(
                file, self.options, file_index=index, first_number=number, start=start
            ):
                batch_count += 1
                is_due = (
                    batch_count % _BATCHES_PER_BOOKMARK == 0 and number > self._bookmarks[-1][0]
                )
                if is_due and batch.bookmark is not None:
                    self._bookmarks.append((number, index, batch.bookmark))
                number += len(batch)
                yield batch
            start = FILE_START

    def share_before(self, position: Position) -> float | None:
        if not self.can_reread or not self._bytes_before[-1]:
            return None
        done_bytes = self._bytes_before[position.file_index] + position.done_bytes
        return min(1.0, done_bytes / self._bytes_before[-1])


class IterableDataset(Dataset):
    def __init__(self, rows: Iterable[Any]) -> None:
        super().__init__(can_reread=isinstance(rows, Sized))
        self._rows = rows

    def _read_from(self, number: int) -> Generator[Batch, None, None]:
        # A generator may fill one dict again and again.
        records = ((None, dict(row) if isinstance(row, Mapping) else row) for row in self._rows)
        number = 1
        while part := list(islice(records, _ITERABLE_BATCH_ROWS)):
            yield Batch(ParsedRecords(part), number)
            number += len(part)

    def share_before(self, position: Position) -> float | None:
        row_count = len(self._rows) if isinstance(self._rows, Sized) else 0
        return position.row_count / row_count if row_count else None
