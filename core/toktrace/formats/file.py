"""One file of a model: its bytes, text or JSON, read once, and the warnings about it."""

from __future__ import annotations

import io
import os
import stat
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from functools import cached_property
from pathlib import Path
from typing import Any, BinaryIO

from toktrace.base.errors import TokenizerError
from toktrace.base.reading import decode_document, document_encoding, read_problem
from toktrace.formats.json_text import check_json_size, parse_json, with_merges_joined

MAX_FILE_BYTES = 512 << 20
MAX_LINE_FILE_BYTES = 128 << 20
MAX_LINES = 4_000_000
HEAD_BYTES = 4096

_files_read: ContextVar[list[str]] = ContextVar("files_read")
is_for_repair = ContextVar("is_for_repair", default=False)


@contextmanager
def opening_for_repair() -> Iterator[None]:
    """Meanwhile a GGUF with an unknown `pre` or no merges loads, with that among its refusals."""
    token = is_for_repair.set(True)
    try:
        yield
    finally:
        is_for_repair.reset(token)


@contextmanager
def recording_files() -> Iterator[list[str]]:
    """Collect the absolute path of each ModelFile that is used meanwhile, for `Origin.files`."""
    paths: list[str] = []
    token = _files_read.set(paths)
    try:
        yield paths
    finally:
        _files_read.reset(token)


class ModelFile:
    """Readers raise errors without the file's name; the loader puts it in front."""

    def __init__(self, path: Path, data: bytes | None = None) -> None:
        self.path = path
        self.warnings: list[str] = []
        self._given = data

    def warn(self, message: str) -> None:
        if message not in self.warnings:
            self.warnings.append(message)

    def record(self) -> None:
        """Count this among the model's files. Reading more than its `head` does so too."""
        paths = _files_read.get([])
        path = os.path.abspath(self.path)  # noqa: PTH100 (resolve would leave the hub's snapshot)
        if self._given is None and path not in paths:
            paths.append(path)

    def open(self) -> BinaryIO:
        self.record()
        return self._open()

    def _open(self) -> BinaryIO:
        return self.path.open("rb") if self._given is None else io.BytesIO(self._given)

    @cached_property
    def size(self) -> int:
        return self.path.stat().st_size if self._given is None else len(self._given)

    @cached_property
    def head(self) -> bytes:
        with self._open() as file:
            return file.read(HEAD_BYTES)

    @cached_property
    def data(self) -> bytes:
        self.check_size(MAX_FILE_BYTES, "tokenizer data")
        with self.open() as file:
            return file.read()

    def check_size(self, limit_bytes: int, kind: str) -> None:
        if self.size > limit_bytes:
            raise TokenizerError(
                f"has {self.size:,} bytes, past the limit of {limit_bytes >> 20} MB for {kind}; "
                "check that it is the tokenizer's file"
            )

    @cached_property
    def sha256(self) -> str:
        from hashlib import sha256

        return sha256(self.data).hexdigest()

    def sha256_of_start(self, byte_count: int) -> str:
        """For a file whose tokenizer is followed by gigabytes of something else."""
        from hashlib import sha256

        digest = sha256()
        with self.open() as file:
            while block := file.read(min(byte_count, 1 << 20)):
                digest.update(block)
                byte_count -= len(block)
        return digest.hexdigest()

    @cached_property
    def encoding(self) -> str:
        return document_encoding(self.head)

    def text(self) -> str:
        """Decoded, with line ends as they are."""
        name = self.encoding[:6].upper().rstrip("-")
        if self.encoding == "utf-8-sig":
            self.warn(
                "starts with a byte order mark (BOM), which its engine refuses or misreads; "
                "save it as UTF-8 without one"
            )
        elif name != "UTF-8":
            self.warn(f"is {name}, which its engine refuses; save it as UTF-8")
        return decode_document(self.data)

    def lines(self) -> list[str]:
        """As Rust's `lines` gives them: LF and CRLF end a line, and U+2028 and its like do not."""
        self.check_size(MAX_LINE_FILE_BYTES, "a file of lines")
        text, end = self.text(), "\n"
        if end not in text and "\r" in text:
            self.warn("ends its lines with CR alone, which its engine misreads; save it with LF")
            end = "\r"
        if len(text) > MAX_LINES and text.count(end) > MAX_LINES:
            raise TokenizerError(
                f"has more than the limit of {MAX_LINES:,} lines; "
                "check that it is the tokenizer's file"
            )
        lines = text.replace("\r\n", "\n").split(end)
        if not lines[-1]:
            lines.pop()
        return lines

    @cached_property
    def json(self) -> Any:
        """With numbers as `tokenizers` reads them."""
        check_json_size(self.data)
        # The bytes would add to the peak of memory, so take what is needed of them now.
        self.sha256  # noqa: B018
        if (shorter := with_merges_joined(self.data)) and self.encoding == "utf-8":
            with suppress(TokenizerError, UnicodeDecodeError):  # Faults are placed in the original.
                document = parse_json(shorter.decode())
                del self.data
                return document
        text = self.text()
        del self.data
        return parse_json(text)


def open_file(path: Path) -> ModelFile:
    """A pipe, such as `<(curl ...)`, can be read only once, so it is read now."""
    mode = path.stat().st_mode
    if stat.S_ISREG(mode):
        return ModelFile(path)
    if not stat.S_ISFIFO(mode):
        kind = "a folder" if stat.S_ISDIR(mode) else "a device or a socket"
        raise TokenizerError(f"is {kind}, not a file; name the tokenizer's file")
    with open(path, "rb", opener=_open_at_once) as pipe:
        data = pipe.read(MAX_FILE_BYTES + 1)
    if not data:
        raise TokenizerError("is an empty pipe; name the tokenizer's file")
    return ModelFile(path, data)


def _open_at_once(path: str, flags: int) -> int:
    """A pipe that nothing writes to is then empty instead of hanging. Windows never waits."""
    if sys.platform == "win32":
        return os.open(path, flags)
    descriptor = os.open(path, flags | os.O_NONBLOCK)
    os.set_blocking(descriptor, True)
    return descriptor


@contextmanager
def named_errors(name: object) -> Iterator[None]:
    """Put a file's name before what went wrong with it, unless an inner use already has."""
    try:
        yield
    except NamedError:
        raise
    except TokenizerError as error:
        raise NamedError(f"{name}: {error}") from None
    except OSError as error:
        raise NamedError(f"{name}: {read_problem(error)}") from None
    except MemoryError:
        raise NamedError(f"{name}: there is not enough memory to load it") from None


class NamedError(TokenizerError):
    """An error that already says which file is at fault."""
