"""Parquet, and Arrow's file and stream formats. Importing this module imports pyarrow."""

from __future__ import annotations

import json
import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import pyarrow

from toktrace.base.errors import TokenizerError
from toktrace.corpus import rows
from toktrace.corpus.readers.raw import Chunk
from toktrace.corpus.rows import TOO_LARGE, Bookmark, ParsedRecords, Problem

_PARQUET_BUFFER_BYTES = 1 << 20
_Tables = Iterator[tuple[int, pyarrow.RecordBatch, float]]
"""The index of each table's first row, the table, and the share of the file read so far."""


@dataclass(frozen=True)
class ArrowRecords:
    """Rows in Arrow's stream format, since a pickled slice would bring its whole table along."""

    data: bytes
    first_index: int
    row_count: int

    def __len__(self) -> int:
        return self.row_count

    def parse(self) -> Iterator[tuple[int, Any]]:
        table = pyarrow.ipc.open_stream(self.data).read_next_batch()
        columns = list(map(_values, table.columns))
        names = table.schema.names
        for index in range(self.row_count):
            row = {name: column[index] for name, column in zip(names, columns, strict=True)}
            bad = next((name for name in row if isinstance(row[name], Problem)), None)
            value = row if bad is None else Problem(f"{bad!r} cannot be read: {row[bad].reason}")
            yield self.first_index + index + 1, value


def _values(column: pyarrow.Array) -> list[Any]:
    if pyarrow.types.is_temporal(column.type):  # Python has no nanoseconds.
        column = column.cast(pyarrow.string())
    try:
        values: list[Any] = column.to_pylist()
        decode = _json_decoder(column.type)
        return values if decode is None else list(map(decode, values))
    except (ValueError, OverflowError, RecursionError, pyarrow.ArrowException) as error:
        if len(column) == 1:
            return [Problem(str(error))]
        return [_values(column.slice(index, 1))[0] for index in range(len(column))]


def _json_decoder(type_: pyarrow.DataType) -> Callable[[Any], Any] | None:
    """`datasets` stores values of mixed types as JSON, and parses them before a trainer looks."""
    if isinstance(type_, pyarrow.JsonType):
        return lambda text: None if text is None else json.loads(text)
    if pyarrow.types.is_struct(type_):
        fields = {each.name: found for each in type_ if (found := _json_decoder(each.type))}
        if fields:
            return lambda row: row and row | {name: f(row[name]) for name, f in fields.items()}
    elif hasattr(type_, "value_field") and (decode := _json_decoder(type_.value_type)):
        return lambda items: items and list(map(decode, items))
    return None


def read_parquet(path: str, start: Bookmark) -> Iterator[Chunk]:
    return _chunks(_parquet_tables(path, start.offset), start.offset, "Parquet")


def read_arrow(path: str, start: Bookmark) -> Iterator[Chunk]:
    return _chunks(_arrow_tables(path, start.offset), start.offset, "Arrow")


def _parquet_tables(path: str, start_index: int) -> _Tables:
    from pyarrow.parquet import ParquetFile

    with pyarrow.OSFile(os.fsencode(path)) as source:
        file = ParquetFile(
            source,
            buffer_size=_PARQUET_BUFFER_BYTES,
            pre_buffer=False,
            arrow_extensions_enabled=True,
        )
        index, row_count = 0, file.metadata.num_rows
        for number in range(file.num_row_groups):
            group = file.metadata.row_group(number)
            if index + group.num_rows <= start_index or not group.num_rows:
                index += group.num_rows
                continue
            fitting = rows.BATCH_BYTES * group.num_rows // max(1, group.total_byte_size)
            size = max(1, min(rows.BATCH_ROWS, fitting))
            for table in file.iter_batches(size, [number], use_threads=False):
                yield index, table, (index + len(table)) / max(1, row_count)
                index += len(table)
        if index != row_count:
            raise pyarrow.ArrowInvalid(f"it has {index:,} of its {row_count:,} rows")


def _arrow_tables(path: str, start_index: int) -> _Tables:
    # A mapped file is skipped through without being read, but what is read stays in memory.
    with (pyarrow.memory_map if start_index else pyarrow.OSFile)(os.fsencode(path)) as source:
        is_file_format = source.read(6) == b"ARROW1"
        source.seek(0)
        if is_file_format:
            file = pyarrow.ipc.open_file(source)
            count = file.num_record_batches
            tables = ((file.get_batch(at), (at + 1) / count) for at in range(count))
        else:
            tables = ((t, source.tell() / source.size()) for t in pyarrow.ipc.open_stream(source))
        index = 0
        for table, share in tables:
            yield index, table, share
            index += len(table)


def _chunks(tables: _Tables, start_index: int, format_name: str) -> Iterator[Chunk]:
    try:
        for first_index, table, share in tables:
            if first_index + len(table) <= start_index:
                continue
            table.validate(full=True)
            for index, part in _parts(table, first_index):
                if index >= start_index:
                    yield Chunk(_records(part, index), Bookmark(index), share)
    except (pyarrow.ArrowException, OSError, UnicodeError) as error:
        cause = " ".join(str(error).split())
        raise TokenizerError(f"cannot be read as {format_name}: {cause}") from None


def _parts(table: pyarrow.RecordBatch, index: int) -> Iterator[tuple[int, pyarrow.RecordBatch]]:
    """Halve the table until each part is small enough for a batch."""
    # A column of categories has its whole dictionary in every part.
    size = sum(getattr(column, "indices", column).nbytes for column in table.columns)
    if len(table) > rows.BATCH_ROWS or (len(table) > 1 and size > 2 * rows.BATCH_BYTES):
        half = len(table) // 2
        yield from _parts(table.slice(0, half), index)
        yield from _parts(table.slice(half), index + half)
    elif len(table):
        yield index, table


def _records(table: pyarrow.RecordBatch, index: int) -> rows.Records:
    if len(table) == 1 and table.nbytes > rows.MAX_ROW_BYTES:
        return ParsedRecords([(index + 1, TOO_LARGE)])
    sink = pyarrow.BufferOutputStream()
    with pyarrow.ipc.new_stream(sink, table.schema) as writer:
        writer.write_batch(table)
    return ArrowRecords(sink.getvalue().to_pybytes(), index, len(table))
