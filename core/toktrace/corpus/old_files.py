"""Finding a corpus's files, and reading each as a stream of text however it was saved."""

from __future__ import annotations

import bz2
import gzip
import lzma
import os
import re
import sys
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from io import BufferedReader
from pathlib import Path
from typing import IO, Any, NamedTuple, cast

from toktrace.base.errors import TokenizerError
from toktrace.base.reading import decode_blocks, read_problem

STANDARD_INPUT = "-"
_BLOCK_BYTES = 1 << 16
_PACKINGS: dict[bytes, Callable[[IO[bytes]], Any]] = {
    b"\x1f\x8b": gzip.open,
    rb"BZh\d1AY": bz2.open,
    b"\xfd7zXZ": lzma.open,
}
_JSON_LINES_NAME = re.compile(r"\.(jsonl|ndjson)(\.(gz|bz2|xz))?$", re.IGNORECASE)


class CorpusFile(NamedTuple):
    name: str
    size_bytes: int | None
    """None for a pipe."""

    @property
    def is_named_as_json_lines(self) -> bool:
        return bool(_JSON_LINES_NAME.search(self.name))


def find_files(paths: Iterable[str], skip: Callable[[str], None]) -> list[CorpusFile]:
    """Each file once, in order. In a folder, names that start with a dot are passed over."""
    found: dict[object, CorpusFile] = {}
    seen_folders: set[object] = set()
    pending = [(path, True) for path in reversed(list(paths))]
    while pending:
        name, is_named = pending.pop()
        if name == STANDARD_INPUT and is_named:
            found[name] = CorpusFile(name, None)
            continue
        try:
            path, identity = Path(name), os.path.realpath(name)
            size = path.stat().st_size
            if path.is_dir():
                if identity not in seen_folders:
                    seen_folders.add(identity)
                    inside = sorted(p for p in path.iterdir() if not p.name.startswith("."))
                    pending += [(os.path.join(name, p.name), False) for p in reversed(inside)]  # noqa: PTH118 (keeps "./")
            elif path.is_file() or is_named:
                found.setdefault(identity, CorpusFile(name, size if path.is_file() else None))
            else:
                skip(f"{name}: is not an ordinary file")
        except (OSError, ValueError) as error:
            skip(f"{name}: {read_problem(error)}")
    return list(found.values())


def text_blocks(
    file: CorpusFile, encoding: str | None, advance: Callable[[int], None]
) -> Iterator[str]:
    """The text without its byte order mark. `advance` is given the stored bytes read so far."""
    try:
        with ExitStack() as stack:
            if file.name != STANDARD_INPUT:
                stored = stack.enter_context(Path(file.name).open("rb"))
            elif sys.stdin is None:
                raise OSError("standard input is closed")
            else:
                stored = cast(BufferedReader, sys.stdin.buffer)
            stream = _unpacked(stored)

            def blocks() -> Iterator[bytes]:
                done_bytes = 0
                while block := stream.read(_BLOCK_BYTES):
                    done_bytes += len(block)
                    advance(done_bytes if file.size_bytes is None else stored.tell())
                    yield block

            yield from decode_blocks(blocks(), file.name, encoding)
    except (OSError, EOFError, zlib.error, lzma.LZMAError) as error:
        raise TokenizerError(f"{file.name}: {read_problem(error)}") from None


def _unpacked(stored: BufferedReader) -> IO[bytes]:
    head = stored.peek(8) if hasattr(stored, "peek") else b""
    for mark, unpack in _PACKINGS.items():
        if re.match(mark, head):
            return cast(IO[bytes], unpack(stored))
    return stored
