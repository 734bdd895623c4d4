"""A dataset's rows, and the batches in which they travel to the process that parses them."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

from toktrace.base.reading import MAX_TEXT_BYTES

MAX_ROW_BYTES = MAX_TEXT_BYTES
BATCH_BYTES = 1 << 17
BATCH_ROWS = 512


class Row(NamedTuple):
    """One record as it is stored, or the reason why it cannot be read."""

    number: int
    """From 1, across the whole dataset."""
    value: Any = None
    problem: str | None = None
    file: str | None = None
    line: int | None = None
    """Where the record starts. In Parquet and Arrow, its number within the file."""
    ends_file: bool = False
    """True for the bad row that stands for the unreadable rest of a file."""

    @property
    def data(self) -> Mapping[str, Any]:
        """The columns. A bad row has none, and a bare list of messages has `messages`."""
        if is_message_list(self.value):
            return {"messages": self.value}
        return self.value if isinstance(self.value, Mapping) else {}

    @property
    def place(self) -> str:
        """`train.jsonl:12`, or `row 12` for a row that is from no file."""
        if self.file is None:
            return f"row {self.number:,}"
        return self.file if self.line is None else f"{self.file}:{self.line}"


def is_message_list(value: object) -> bool:
    """Whether this is a list that starts with a message, in OpenAI's or ShareGPT's spelling."""
    first = value[0] if isinstance(value, list) and value else None
    return isinstance(first, Mapping) and ("role" in first or "from" in first)


class Problem(NamedTuple):
    """Stands in for a record that cannot be read."""

    reason: str
    ends_file: bool = False


TOO_LARGE = Problem(f"is past the limit of {MAX_ROW_BYTES >> 20} MB for one row")


class Records(Protocol):
    """Consecutive records of one file, which may not be parsed yet."""

    def __len__(self) -> int: ...

    def parse(self) -> Iterable[tuple[int | None, Any]]:
        """Each record's line, and its value or a `Problem`."""


@dataclass(frozen=True)
class ParsedRecords:
    records: Sequence[tuple[int | None, Any]]

    def __len__(self) -> int:
        return len(self.records)

    def parse(self) -> Iterable[tuple[int | None, Any]]:
        return self.records


@dataclass(frozen=True)
class ReadFailure:
    """The one bad row that stands for the rest of a file."""

    reason: str

    def __len__(self) -> int:
        return 1

    def parse(self) -> Iterable[tuple[int | None, Any]]:
        return [(None, Problem(self.reason, ends_file=True))]


class Bookmark(NamedTuple):
    """A place in a file from which reading can start."""

    offset: int = 0
    """Bytes of the unpacked text in UTF-8; in Parquet and Arrow, rows."""
    line: int = 1
    indent: str | None = None
    """In a JSON array, the spaces before a value that starts its line."""


class Position(NamedTuple):
    """How far into a dataset some work has come."""

    file_index: int
    done_bytes: int
    row_count: int


@dataclass(frozen=True)
class Batch:
    """Consecutive rows of one file. Its bounds depend on the data alone."""

    records: Records
    first_number: int = 1
    file: str | None = None
    file_index: int = 0
    bookmark: Bookmark | None = None
    done_bytes: int = 0
    """How much of the stored file had been read by the batch's end."""

    def __len__(self) -> int:
        return len(self.records)

    @property
    def end(self) -> Position:
        return Position(self.file_index, self.done_bytes, self.first_number + len(self) - 1)

    def rows(self) -> list[Row]:
        return [
            Row(number, None, value.reason, self.file, line, value.ends_file)
            if isinstance(value, Problem)
            else Row(number, value, None, self.file, line)
            for number, (line, value) in enumerate(self.records.parse(), self.first_number)
        ]
