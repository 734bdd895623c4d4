"""One file, in any format, as batches."""

from __future__ import annotations

import io
import shutil
import sys
import tarfile
import zipfile
from collections.abc import Generator, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple, cast

from toktrace.base.errors import TokenizerError
from toktrace.base.reading import read_problem
from toktrace.corpus.readers.delimited import find_header, read_delimited
from toktrace.corpus.readers.detection import (
    Format,
    PlainText,
    ReadOptions,
    binary_format,
    format_by_name,
    is_description,
    is_hidden,
    starts_as_json,
)
from toktrace.corpus.readers.json_rows import read_json
from toktrace.corpus.readers.plain_text import read_text
from toktrace.corpus.readers.raw import Chunk
from toktrace.corpus.readers.streams import READ_ERRORS, Stream, blocks_of, in_utf8, unpacked
from toktrace.corpus.rows import Batch, Bookmark, ReadFailure

STANDARD_INPUT = "-"
FILE_START = Bookmark()
_LFS_POINTER = b"version https://git-lfs"


class DataFile(NamedTuple):
    name: str
    """As the user wrote it."""
    path: str
    """From the root, for a process in another folder."""
    size_bytes: int | None
    """None for a pipe, which can be read only once."""


class _NotDataError(TokenizerError):
    """The file holds no rows in any format."""


def read_file(
    file: DataFile,
    options: ReadOptions,
    *,
    file_index: int = 0,
    first_number: int = 1,
    start: Bookmark = FILE_START,
) -> Generator[Batch, None, None]:
    """If the file cannot be read to its end, the last row is a bad one that says why."""
    try:
        with _opened(file) as stored:
            stream = Stream(blocks_of(stored), None if file.size_bytes is None else stored)
            for chunk in _read(stream, file.name, options, start):
                if chunk.share is not None and chunk.member is None:
                    done_bytes = int(chunk.share * (file.size_bytes or 0))
                else:
                    done_bytes = stream.offset
                name = file.name if chunk.member is None else f"{file.name}/{chunk.member}"
                yield Batch(
                    chunk.records, first_number, name, file_index, chunk.bookmark, done_bytes
                )
                first_number += len(chunk.records)
        return
    except TokenizerError as error:
        reason = str(error).removeprefix(f"{file.name}: ")
    except READ_ERRORS as error:
        reason = read_problem(error)
    yield Batch(
        ReadFailure(reason), first_number, file.name, file_index, None, file.size_bytes or 0
    )


@contextmanager
def _opened(file: DataFile) -> Iterator[io.BufferedReader]:
    if file.path != STANDARD_INPUT:
        with Path(file.path).open("rb") as stored:
            yield stored
    elif sys.stdin is None:
        raise OSError("standard input is closed")
    else:
        yield cast(io.BufferedReader, sys.stdin.buffer)


def _read(
    stream: Stream, name: str, options: ReadOptions, start: Bookmark, *, in_archive: bool = False
) -> Iterator[Chunk]:
    stream = unpacked(stream)
    named, marked = format_by_name(name), binary_format(stream.head)
    if named is not None and stream.head.startswith(_LFS_POINTER):
        raise TokenizerError("is a Git LFS pointer, not the data; fetch it with `git lfs pull`")
    if marked in (Format.TAR, Format.ZIP):
        if in_archive:
            raise TokenizerError("is an archive within an archive; unpack the outer one")
        yield from _read_archive(stream, marked, options)
    elif marked is not None or named in (Format.PARQUET, Format.ARROW):
        from toktrace.corpus.readers.columnar import read_arrow, read_parquet

        with _on_disk(stream) as path:
            yield from (read_arrow if (marked or named) is Format.ARROW else read_parquet)(
                path, start
            )
    else:
        yield from _read_text_format(in_utf8(stream, name, options.encoding), name, options, start)


def _read_text_format(
    stream: Stream, name: str, options: ReadOptions, start: Bookmark
) -> Iterator[Chunk]:
    named = format_by_name(name)
    is_table = named in (Format.CSV, Format.TSV)
    if options.plain_text is PlainText.ALL:
        return read_text(stream, start, name)
    if named is Format.JSON or (not is_table and starts_as_json(stream.head)):
        return read_json(stream, start)
    header = find_header(stream, options.columns, prefer_tabs=named is Format.TSV)
    if header is not None and (is_table or (header.has_wanted_column and header.fits_next_row)):
        return read_delimited(stream, start, header)
    if options.plain_text is PlainText.UNSTRUCTURED and not is_table:
        return read_text(stream, start, name)
    if header is None and not any(text.strip() for text in stream.text_blocks(name)):
        return iter(())
    raise _NotDataError("is not JSON, Parquet or Arrow, nor a table with a known column")


def _read_archive(stream: Stream, format_: Format, options: ReadOptions) -> Iterator[Chunk]:
    if options.plain_text is PlainText.UNSTRUCTURED:
        options = replace(options, plain_text=PlainText.NONE)
    has_data = False
    for name, member in _tar_members(stream) if format_ is Format.TAR else _zip_members(stream):
        if is_hidden(name) or (is_description(name) and options.plain_text is not PlainText.ALL):
            continue
        try:
            for chunk in _read(member, name, options, FILE_START, in_archive=True):
                yield chunk._replace(bookmark=None, member=name)
        except _NotDataError:
            continue
        except TokenizerError as error:
            raise TokenizerError(f"{name}: {str(error).removeprefix(f'{name}: ')}") from None
        has_data = True
    if not has_data:
        raise TokenizerError("is an archive with no data file in it; save a workbook as CSV")


def _tar_members(stream: Stream) -> Iterator[tuple[str, Stream]]:
    with tarfile.open(fileobj=io.BufferedReader(stream), mode="r|") as archive:
        for member in archive:
            if member.isfile():
                yield member.name, Stream(blocks_of(archive.extractfile(member)))


def _zip_members(stream: Stream) -> Iterator[tuple[str, Stream]]:
    with _on_disk(stream) as path:
        try:
            with zipfile.ZipFile(path) as archive:
                for member in archive.infolist():
                    if not member.is_dir():
                        with archive.open(member) as source:
                            yield member.filename, Stream(blocks_of(source))
        except (RuntimeError, ValueError) as error:  # A password, or an unknown compression.
            raise zipfile.BadZipFile(error) from None


@contextmanager
def _on_disk(stream: Stream) -> Iterator[str]:
    """A path with the stream's bytes, for the formats that are read from their end."""
    if stream.file is not None:
        yield stream.file.name
        return
    with TemporaryDirectory(prefix="toktrace-") as folder:
        with (path := Path(folder, "data")).open("wb") as copy:
            shutil.copyfileobj(stream, copy)
        yield str(path)
