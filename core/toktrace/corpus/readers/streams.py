"""A file's bytes, unpacked and in UTF-8, with a start that can be looked at before it is read."""

from __future__ import annotations

import bz2
import codecs
import gzip
import io
import lzma
import re
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from itertools import chain
from typing import Any

from toktrace.base.errors import TokenizerError
from toktrace.base.reading import decode_blocks, marked_encoding

BLOCK_BYTES = 1 << 16
READ_ERRORS = (OSError, EOFError, zlib.error, lzma.LZMAError, tarfile.TarError, zipfile.BadZipFile)


class Stream(io.RawIOBase):
    def __init__(self, blocks: Iterator[bytes], file: io.BufferedReader | None = None) -> None:
        """`file` is the file on disk that holds these very bytes, if there is one."""
        self.file, self.offset = file, 0
        self._unread, self._blocks = memoryview(b""), blocks
        self._error: Exception | None = None
        self.head = self.read_up_to(BLOCK_BYTES)
        self._unread, self.offset = memoryview(self.head + self._unread), 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        if self._error is not None and not self._unread:
            raise self._error
        self._unread = self._unread or memoryview(next(self._blocks, b""))
        size = min(len(buffer), len(self._unread))
        buffer[:size], self._unread = self._unread[:size], self._unread[size:]
        self.offset += size
        return size

    def read_up_to(self, size: int) -> bytes:
        """Fewer only at the end. An error waits until the bytes before it have been given."""
        data = bytearray()
        try:
            while len(data) < size and (block := self.read(min(BLOCK_BYTES, size - len(data)))):
                data += block
        except (TokenizerError, *READ_ERRORS) as error:
            self._error = error
            if not data:
                raise
        return bytes(data)

    def blocks(self) -> Iterator[bytes]:
        return iter(lambda: self.read(BLOCK_BYTES), b"")

    def skip_to(self, offset: int) -> None:
        if self.file is not None and offset > self.offset + len(self._unread):
            self.offset, self._unread = self.file.seek(offset), memoryview(b"")
        while self.offset < offset and self.read(min(BLOCK_BYTES, offset - self.offset)):
            pass

    @property
    def bom_bytes(self) -> int:
        return len(codecs.BOM_UTF8) if self.head.startswith(codecs.BOM_UTF8) else 0

    def text_blocks(self, name: str) -> Iterator[str]:
        """The rest as text. Only the file's own start can have a byte order mark."""
        bom = [codecs.BOM_UTF8] if self.offset else []
        return decode_blocks(chain(bom, self.blocks()), name, None)


def blocks_of(source: Any) -> Iterator[bytes]:
    """`read1` gives all that a damaged archive holds before it raises."""
    return iter(lambda: source.read1(BLOCK_BYTES), b"")


def _open_zstd(stream: io.BufferedReader) -> Any:
    import pyarrow

    return pyarrow.CompressedInputStream(stream, "zstd")


_COMPRESSIONS: dict[bytes, Callable[[io.BufferedReader], Any]] = {
    b"\x1f\x8b": gzip.open,
    rb"BZh\d(1AY|\x17rE)": bz2.open,
    b"\xfd7zXZ": lzma.open,
    rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18": _open_zstd,
}


def unpacked(stream: Stream) -> Stream:
    for mark, unpack in _COMPRESSIONS.items():
        if re.match(mark, stream.head):
            return Stream(blocks_of(unpack(io.BufferedReader(stream))))
    return stream


def in_utf8(stream: Stream, name: str, encoding: str | None) -> Stream:
    encoding = encoding or marked_encoding(stream.head)
    if encoding is None or codecs.lookup(encoding).name in ("utf-8", "utf-8-sig"):
        return stream
    texts = decode_blocks(stream.blocks(), name, encoding)
    return Stream(text.encode() for text in texts if text)
