"""CSV and TSV, as pandas and spreadsheets write them."""

from __future__ import annotations

import csv
import io
from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import islice
from typing import Any, NamedTuple

from toktrace.base.errors import TokenizerError
from toktrace.base.wording import counted
from toktrace.corpus import rows
from toktrace.corpus.cells import parse_cell
from toktrace.corpus.readers.raw import RAW, WHITESPACE, Chunk, RawLines, decoded, grouped, not_utf8
from toktrace.corpus.readers.streams import Stream
from toktrace.corpus.rows import TOO_LARGE, Bookmark, Problem, is_message_list
from toktrace.corpus.shapes import NESTED_COLUMNS, column_key

_SEPARATORS = ",\t;|"
_MAX_ROWS_ABOVE_HEADER = 20
_MAY_HOLD_MESSAGES = ("prompt", "completion", "chosen", "rejected")
_Record = tuple[int, list[str] | Problem]


class Header(NamedTuple):
    separator: str
    raw_names: list[str]
    end: Bookmark
    has_wanted_column: bool
    fits_next_row: bool
    """False is a sign of prose that has a column's name between two commas."""

    @property
    def has_spaces(self) -> bool:
        """Whether a space follows each separator, and so is no part of a cell."""
        return {raw[:1] for raw in self.raw_names[1:]} == {" "}

    @property
    def names(self) -> list[str]:
        """A blank or repeated name is told apart as pandas does: `Unnamed: 0`, `text.1`."""
        names, seen = [], Counter[str]()
        for index, raw in enumerate(self.raw_names):
            name = _name(raw) or f"Unnamed: {index}"
            names.append(f"{name}.{seen[name]}" if seen[name] else name)
            seen[name] += 1
        return names


def _name(raw: str) -> str:
    return raw.encode(RAW).decode(errors="replace").removeprefix("\ufeff").strip().strip('"')


def find_header(stream: Stream, wanted: Collection[str], *, prefer_tabs: bool) -> Header | None:
    """The first row that names a wanted column, below any title; else the widest first row."""
    csv.field_size_limit(max(csv.field_size_limit(), rows.MAX_ROW_BYTES))
    usual = "\t" if prefer_tabs else ","
    candidates = [
        header
        for separator in dict.fromkeys(usual + _SEPARATORS)
        for header in _possible_headers(stream, separator, wanted)
        if separator == usual or len(header.raw_names) > 1
    ]
    return min(
        candidates,
        key=lambda each: (not each.has_wanted_column, each.end.line, -len(each.raw_names)),
        default=None,
    )


def _possible_headers(stream: Stream, separator: str, wanted: Collection[str]) -> Iterator[Header]:
    text = io.StringIO(stream.head[stream.bom_bytes :].decode(RAW), newline="")
    reader = csv.reader(text, delimiter=separator)
    found = [
        (cells, Bookmark(stream.bom_bytes + text.tell(), reader.line_num + 1))
        for cells in islice(filter(_filled, reader), _MAX_ROWS_ABOVE_HEADER)
    ]
    widest_above = 0
    for (cells, end), (below, _) in zip(found, found[1:] + found[-1:], strict=True):
        # Below a row that is as wide, it is data that happens to spell a column's name.
        if _filled(cells) > widest_above or widest_above == 1:
            is_wanted = any(column_key(_name(cell)) in wanted for cell in cells)
            fits = len(cells) == len(below) and (len(cells) > 1 or not widest_above)
            yield Header(separator, cells, end, is_wanted, fits)
        widest_above = max(widest_above, _filled(cells))


def _filled(cells: list[str]) -> int:
    return sum(bool(cell.strip(WHITESPACE)) for cell in cells)


@dataclass(frozen=True)
class DelimitedRecords:
    header: Header
    records: list[_Record]

    def __len__(self) -> int:
        return len(self.records)

    def parse(self) -> Iterator[tuple[int, Any]]:
        names = self.header.names
        for line, cells in self.records:
            yield line, cells if isinstance(cells, Problem) else _parse(names, cells)


def _parse(names: list[str], cells: list[str]) -> dict[str, Any] | Problem:
    if len(cells) < len(names) or _filled(cells[len(names) :]):
        return Problem(f"has {counted(len(cells), 'cell')}, but the header has {len(names)}")
    if len(names) > 1 and all(
        _name(cell) == name for name, cell in zip(names, cells, strict=False)
    ):
        return Problem("repeats the header")
    try:
        return {name: _value(name, decoded(cell)) for name, cell in zip(names, cells, strict=False)}
    except UnicodeDecodeError as error:
        return not_utf8(error)


def _value(name: str, text: str) -> Any:
    """A cell stays text, even if it looks like JSON, unless its column calls for a list."""
    if (key := column_key(name)) in NESTED_COLUMNS:
        return parse_cell(text) if text else None
    if key in _MAY_HOLD_MESSAGES and is_message_list(value := parse_cell(text)):
        return value
    return text


def read_delimited(stream: Stream, start: Bookmark, header: Header) -> Iterator[Chunk]:
    lines = RawLines(stream, start if start.offset else header.end)
    return grouped(_records(lines, header), partial(DelimitedRecords, header))


def _records(lines: RawLines, header: Header) -> Iterator[tuple[Bookmark, int, _Record]]:
    def bounded_lines() -> Iterator[str]:
        for line in lines:
            if line is None or lines.next_start.offset - place.offset > rows.MAX_ROW_BYTES:
                cause = f"{TOO_LARGE.reason}, or has a quote that is never closed"
                raise TokenizerError(f"the row at line {place.line} {cause}")
            yield line

    reader = csv.reader(
        bounded_lines(), delimiter=header.separator, skipinitialspace=header.has_spaces, strict=True
    )
    while True:
        place = lines.next_start
        record: list[str] | Problem | None
        try:
            record = next(reader, None)
        except csv.Error:
            last = lines.next_start.line - 1
            span = f", so lines {place.line} to {last} are one row" if last > place.line else ""
            record = Problem(
                f'a quoted cell is not closed where it ends{span}; write " in it as ""'
            )
        if record is None:
            return
        # In a table of one column, `""` is an empty text rather than an empty row.
        if (
            isinstance(record, Problem)
            or _filled(record)
            or len(record) == len(header.raw_names) == 1
        ):
            yield place, lines.next_start.offset - place.offset, (place.line, record)
