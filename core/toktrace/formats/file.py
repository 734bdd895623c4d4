"""A model's file, read once, however its owner's editor saved it."""

from __future__ import annotations

import codecs
import gc
import json
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any

from toktrace.errors import TokenizerError
from toktrace.formats.floats import parse_float

MAX_FILE_BYTES = 512 << 20
_HEAD_BYTES = 4096


class ModelFile:
    """Readers raise errors without the file's name; the loader puts it in front."""

    def __init__(self, path: Path, data: bytes | None = None) -> None:
        self.path = path
        self.warnings: list[str] = []
        if data is not None:
            self.data = data
            self.head = data[:_HEAD_BYTES]

    def warn(self, message: str) -> None:
        if message not in self.warnings:
            self.warnings.append(message)

    @cached_property
    def head(self) -> bytes:
        with self.path.open("rb") as file:
            return file.read(_HEAD_BYTES)

    @cached_property
    def data(self) -> bytes:
        if (size := self.path.stat().st_size) > MAX_FILE_BYTES:
            raise TokenizerError(
                f"{size:,} bytes are past the limit of {MAX_FILE_BYTES >> 20} MB of tokenizer data"
            )
        return self.path.read_bytes()

    def text(self) -> str:
        """Decoded, with line ends as they are."""
        encoding = "utf-8"
        if self.data.startswith(codecs.BOM_UTF8):
            encoding = "utf-8-sig"
            self.warn("starts with a byte order mark, which its engine refuses or misreads")
        elif self.data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
            encoding = "utf-16"
            self.warn("is UTF-16, which its engine refuses; save it as UTF-8")
        try:
            return self.data.decode(encoding)
        except UnicodeDecodeError as error:
            raise TokenizerError(f"is not valid {error.encoding} at byte {error.start}") from None

    @cached_property
    def json(self) -> Any:
        try:
            return json.loads(self.text(), parse_float=parse_float)
        except json.JSONDecodeError as error:
            raise TokenizerError(
                f"is not valid JSON at line {error.lineno}, column {error.colno}: {error.msg}"
            ) from None


@contextmanager
def without_collection() -> Iterator[None]:
    """Loading makes a million containers and no garbage; collecting would double its time."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()
