"""Reading a user's text byte for byte: a UTF-8 BOM and every CR stay in it."""

from __future__ import annotations

import codecs
import os
from pathlib import Path
from typing import IO, NamedTuple

from toktrace.base.errors import TokenizerError

MAX_TEXT_BYTES = 64 << 20
# UTF-32's little-endian mark starts with UTF-16's, so it is tried first.
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)


class DecodedText(NamedTuple):
    text: str
    notice: str | None = None
    """What to tell the user, if the bytes were not taken as they are."""


def read_text(path: str | os.PathLike[str], encoding: str | None = None) -> DecodedText:
    name = os.fspath(path)
    try:
        with Path(path).open("rb") as file:
            if os.fstat(file.fileno()).st_size > MAX_TEXT_BYTES:
                raise _too_large(name)
            return read_stream(file, name, encoding)
    except TokenizerError:
        raise
    except (OSError, ValueError) as error:
        cause = getattr(error, "strerror", None) or error
        raise TokenizerError(f"{name}: cannot be read: {cause}") from None


def read_stream(stream: IO[bytes], name: str, encoding: str | None = None) -> DecodedText:
    """Reads no more than the limit, however much there is."""
    data = stream.read(MAX_TEXT_BYTES + 1)
    if len(data) > MAX_TEXT_BYTES:
        raise _too_large(name)
    return decode_text(data, name, encoding)


def marked_encoding(head: bytes) -> str | None:
    """`utf-16` or `utf-32`, if these first bytes are that encoding's byte order mark."""
    return next((encoding for mark, encoding in _MARKS if head.startswith(mark)), None)


def check_encoding(encoding: str) -> None:
    try:
        "".encode(encoding)
    except (LookupError, ValueError):
        raise TokenizerError(
            f"{encoding!r} is not a text encoding; try latin-1, cp1252, shift_jis or utf-16"
        ) from None


def decode_text(data: bytes, name: str, encoding: str | None = None) -> DecodedText:
    """Errors and the notice start with `name`."""
    notice = None
    if encoding is not None:
        check_encoding(encoding)
    elif encoding := marked_encoding(data):
        notice = f"{name}: decoded from {encoding.upper()}; byte offsets count its UTF-8 form"
    try:
        text = data.decode(encoding or "utf-8")
        size = len(text.encode()) if encoding else len(data)
    except UnicodeDecodeError as error:
        # Codecs that strip a mark report their offsets from after it.
        offset = len(data) - len(error.object) + error.start
        raise invalid_bytes(name, encoding, offset, error.object[error.start : error.end]) from None
    except UnicodeError as error:
        raise TokenizerError(f"{name}: cannot be read as {encoding}: {error}") from None
    if size > MAX_TEXT_BYTES:
        raise _too_large(name)
    return DecodedText(text, notice)


def invalid_bytes(name: str, encoding: str | None, offset: int, found: bytes) -> TokenizerError:
    return TokenizerError(
        f"{name}: not valid {(encoding or 'utf-8').upper()} at byte {offset} "
        f"({found[:4].hex(' ').upper()}); name its encoding with --encoding, such as latin-1"
    )


def _too_large(name: str) -> TokenizerError:
    return TokenizerError(
        f"{name}: is past the limit of {MAX_TEXT_BYTES >> 20} MB of text at once; take a part of it"
    )
