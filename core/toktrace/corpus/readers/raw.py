"""What the readers of text formats share: finding records without parsing them, and grouping them.

They hold bytes as Latin-1 strings, which are here called raw. A raw string's length is its size in
the file, `csv` and `json` can find their delimiters in it, and a byte that is not valid UTF-8
spoils only the record that holds it.
"""

from __future__ import annotations

import io
from collections.abc import Callable, Iterator
from typing import NamedTuple, TypeVar

from toktrace.corpus import rows
from toktrace.corpus.readers.streams import BLOCK_BYTES, Stream
from toktrace.corpus.rows import Bookmark, Problem, Records

Record = TypeVar("Record")
RAW = "latin-1"
WHITESPACE = " \t\r\n"


class Chunk(NamedTuple):
    """The records of one batch."""

    records: Records
    bookmark: Bookmark | None = None
    share: float | None = None
    """How much of the file has been read, where its reader knows best."""
    member: str | None = None
    """The name of the file within an archive."""


def grouped(
    found: Iterator[tuple[Bookmark | None, int, Record]],
    make: Callable[[list[Record]], Records],
    *,
    by_size_alone: bool = False,
) -> Iterator[Chunk]:
    """`found` gives each record's bookmark and size. An error waits for the records before it."""
    records: list[Record] = []
    start, size = None, 0
    try:
        for bookmark, record_bytes, record in found:
            start = start if records else bookmark
            records.append(record)
            size += record_bytes
            if size >= rows.BATCH_BYTES or (len(records) >= rows.BATCH_ROWS and not by_size_alone):
                yield Chunk(make(records), start)
                records, size = [], 0
    except Exception:
        if records:
            yield Chunk(make(records), start)
        raise
    if records:
        yield Chunk(make(records), start)


class RawLines:
    """Lines with their ends, which are LF, CRLF or CR. One that is past the limit is None."""

    def __init__(self, stream: Stream, start: Bookmark) -> None:
        stream.skip_to(start.offset or stream.bom_bytes)
        self._text = io.TextIOWrapper(io.BufferedReader(stream, BLOCK_BYTES), RAW, newline="")
        self.next_start = Bookmark(stream.offset, start.line)

    def __iter__(self) -> RawLines:
        return self

    def __next__(self) -> str | None:
        line = rest = self._text.readline(rows.MAX_ROW_BYTES + 2)
        if not line:
            raise StopIteration
        size = len(line)
        while size > rows.MAX_ROW_BYTES and rest and not rest.endswith(("\n", "\r")):
            rest = self._text.readline(BLOCK_BYTES)
            size += len(rest)
        self.next_start = Bookmark(self.next_start.offset + size, self.next_start.line + 1)
        return line if size <= rows.MAX_ROW_BYTES else None


def decoded(raw: str) -> str:
    return raw if raw.isascii() else raw.encode(RAW).decode()


def not_utf8(error: UnicodeDecodeError) -> Problem:
    found = error.object[error.start : error.end][:4].hex(" ").upper()
    return Problem(f"not valid UTF-8 ({found}); save it as UTF-8, or name its --encoding")
