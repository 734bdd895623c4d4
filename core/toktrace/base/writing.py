"""Writing a file so that it is whole or untouched, never half there."""

from __future__ import annotations

import os
import shutil
from pathlib import Path

from toktrace.base.errors import TokenizerError


def write_atomically(path: str | os.PathLike[str], data: str | bytes) -> None:
    """Text is written as UTF-8 with its line ends as they are."""
    content = data.encode() if isinstance(data, str) else data
    try:
        if Path(path).exists() and not Path(path).is_file():  # A device or a pipe stays one.
            Path(path).write_bytes(content)
        else:
            replace_file(Path(path).resolve(), content)
    except (OSError, ValueError) as error:
        cause = getattr(error, "strerror", None) or error
        raise TokenizerError(f"{os.fspath(path)}: cannot be written: {cause}") from None


def replace_file(target: Path, content: bytes | bytearray) -> None:
    """For callers that have their own answer to an OSError."""
    partial = target.with_name(f".toktrace-{os.urandom(6).hex()}.tmp")
    try:
        with partial.open("xb") as file:
            if target.exists():
                shutil.copymode(target, partial)
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(target)
    finally:
        partial.unlink(missing_ok=True)
