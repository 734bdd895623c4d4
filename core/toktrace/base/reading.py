"""Read files, and turn bytes into text. Every reader in toktrace decodes through this module.

A text to tokenize is kept exactly, with any UTF-8 byte order mark (BOM) and every CR. A document
(a model's file or a trace) and a corpus lose their BOM. No encoding is guessed from statistics.
"""

from __future__ import annotations

import codecs
import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import IO, NamedTuple

from toktrace.base.errors import TokenizerError, os_cause

MAX_TEXT_BYTES = 64 << 20
"""The most that is tokenized at once."""
# UTF-32's little-endian BOM starts with UTF-16's, so it is tried first.
_BOMS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)


class SizeLimit(NamedTuple):
    size_bytes: int
    kind: str
    """What it is for, as in `one text`."""

    def check(self, *texts: str | None, instead: str) -> None:
        size = sum(len(text.encode(errors="surrogatepass")) for text in texts if text)
        if size > self.size_bytes:
            raise TokenizerError(
                f"the text has {size:,} bytes, past the limit of {self.size_bytes >> 20} MB for "
                f"{self.kind}; {instead}"
            )


TEXT_LIMIT = SizeLimit(MAX_TEXT_BYTES, "one text")
IDS_LIMIT = SizeLimit(2 * MAX_TEXT_BYTES, "ids")
"""Written out, the ids of an ordinary text are a little longer than the text."""
ENGINE_LIMIT = SizeLimit(10 << 20, "one call of a real engine or a black box")
"""An engine may take 200 times the text's size in memory."""
WINDOWS_LIMIT = SizeLimit(16 << 20, "a pair or a max length")


class DecodedText(NamedTuple):
    text: str
    notice: str | None = None
    """What to tell the user, if the bytes were not taken as they are."""


def read_text(
    path: str | os.PathLike[str], encoding: str | None = None, limit: SizeLimit = TEXT_LIMIT
) -> DecodedText:
    """A text to tokenize, from a file."""
    return decode_text(read_bytes(path, *limit), os.fspath(path), encoding, limit)


def read_stream(
    stream: IO[bytes], name: str, encoding: str | None = None, limit: SizeLimit = TEXT_LIMIT
) -> DecodedText:
    """A text to tokenize, from a stream that may never end."""
    data = stream.read(limit.size_bytes + 1)
    _check_size(name, len(data), *limit)
    return decode_text(data, name, encoding, limit)


def read_bytes(path: str | os.PathLike[str], limit_bytes: int, kind: str) -> bytes:
    """A whole file or pipe. `kind` says what the limit is for, as in `a trace`."""
    name = os.fspath(path)
    try:
        with Path(path).open("rb") as file:
            size = os.fstat(file.fileno()).st_size
            data = file.read(limit_bytes + 1) if size <= limit_bytes else b""
    except (OSError, ValueError) as error:
        raise TokenizerError(f"{name}: {read_problem(error)}") from None
    _check_size(name, max(size, len(data)), limit_bytes, kind)
    return data


def read_problem(error: Exception) -> str:
    """Why a file could not be read. It follows the file's name and a colon."""
    if isinstance(error, FileNotFoundError):
        if error.filename and Path(error.filename).is_symlink():
            target = Path(error.filename).readlink()
            return f"is a link to {target}, which does not exist; fetch or copy the file again"
        return "no such file or folder"
    if isinstance(error, PermissionError):
        return "permission denied; make it readable, or copy it to a folder that is"
    return f"cannot be read: {os_cause(error)}"


def decode_text(
    data: bytes, name: str, encoding: str | None = None, limit: SizeLimit = TEXT_LIMIT
) -> DecodedText:
    """A text to tokenize: in `encoding`, else as its BOM says, else in UTF-8."""
    notice = None
    if encoding is not None:
        check_encoding(encoding)
    elif encoding := marked_encoding(data):
        notice = f"{name}: decoded from {encoding.upper()}; byte offsets count its UTF-8 form"
    with _decoding_errors(name, encoding, len(data)):
        text = data.decode(encoding or "utf-8")
        size = len(text.encode()) if encoding else len(data)
    _check_size(name, size, *limit)
    return DecodedText(text, notice)


def decode_blocks(blocks: Iterator[bytes], name: str, encoding: str | None) -> Iterator[str]:
    """Like `decode_text`, for a corpus of any size: block by block, and without its BOM."""
    head = next(blocks, b"")
    encoding = encoding or marked_encoding(head)
    decoder = codecs.getincrementaldecoder(encoding or "utf-8")()
    byte_count = 0
    for block in chain([head], blocks, [b""]):
        byte_count += len(block)
        with _decoding_errors(name, encoding, byte_count):
            text = decoder.decode(block, final=not block)
            if encoding:
                text.encode()  # Some codecs can spell a lone surrogate.
        yield text.removeprefix("\ufeff") if byte_count == len(block) else text


def document_encoding(head: bytes) -> str:
    """The codec that `json.loads` would take: told by a BOM, or by where the zero bytes are."""
    return json.detect_encoding(head)


def decode_document(data: bytes) -> str:
    """A model's file or a trace, without its BOM. The caller puts the file's name on an error."""
    encoding = document_encoding(data[:4])
    try:
        return data.decode(encoding)
    except UnicodeDecodeError as error:
        offset = _offset(error, len(data))
        line = data[:offset].decode(encoding, "replace").count("\n") + 1
        is_cut = error.end == len(error.object)
        raise TokenizerError(
            f"is not valid {encoding[:6].upper().rstrip('-')} at byte {offset}, in line {line}; "
            + ("if the download was cut, fetch it again" if is_cut else "save it as UTF-8")
        ) from None


def marked_encoding(head: bytes) -> str | None:
    """`utf-16` or `utf-32`, if these first bytes are that encoding's BOM."""
    return next((encoding for bom, encoding in _BOMS if head.startswith(bom)), None)


def check_encoding(encoding: str) -> None:
    """Refuse a name that is no codec for text."""
    try:
        "".encode(encoding)
    except (LookupError, ValueError):
        raise TokenizerError(
            f"{encoding!r} is not a text encoding; try latin-1, cp1252, shift_jis or utf-16"
        ) from None


@contextmanager
def _decoding_errors(name: str, encoding: str | None, byte_count: int) -> Iterator[None]:
    """Reword a codec's error. `byte_count` is how many bytes the codec has been given."""
    try:
        yield
    except UnicodeDecodeError as error:
        found = error.object[error.start : error.end][:4].hex(" ").upper()
        raise TokenizerError(
            f"{name}: not valid {(encoding or 'utf-8').upper()} at byte "
            f"{_offset(error, byte_count)} ({found}); "
            "name its encoding with --encoding, such as latin-1"
        ) from None
    except UnicodeError as error:
        raise TokenizerError(f"{name}: cannot be read as {encoding}: {error}") from None


def _offset(error: UnicodeDecodeError, byte_count: int) -> int:
    """Counted from the end, since a codec leaves a BOM and earlier blocks out of its own count."""
    return byte_count - len(error.object) + error.start


def _check_size(name: str, size: int, limit_bytes: int, kind: str) -> None:
    if size > limit_bytes:
        raise TokenizerError(f"{name}: is past the limit of {limit_bytes >> 20} MB for {kind}")
