"""The content of a file that is about to be written, whose size is known before it is read."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from toktrace.base.errors import TokenizerError
from toktrace.formats.file import named_errors

_CHUNK_BYTES = 4 << 20


class NewFile(NamedTuple):
    size_bytes: int
    chunks: Iterable[bytes]
    """They may be read as they are taken, and then only once."""

    @classmethod
    def of(cls, data: bytes) -> NewFile:
        return cls(len(data), (data,))

    @classmethod
    def copied(cls, path: Path, start: int = 0, end: int | None = None) -> NewFile:
        """These bytes of another file, in constant memory."""
        with named_errors(path):
            end = path.stat().st_size if end is None else end
        return cls(end - start, _read(path, start, end))

    @classmethod
    def joined(cls, parts: list[NewFile]) -> NewFile:
        chunks = (chunk for part in parts for chunk in part.chunks)
        return cls(sum(part.size_bytes for part in parts), chunks)


def _read(path: Path, start: int, end: int) -> Iterator[bytes]:
    with named_errors(path), path.open("rb") as file:
        file.seek(start)
        while start < end:
            if not (chunk := file.read(min(_CHUNK_BYTES, end - start))):
                raise TokenizerError("became shorter while it was being copied")
            start += len(chunk)
            yield chunk
