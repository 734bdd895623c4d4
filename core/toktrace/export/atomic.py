"""Writing a file so that it is whole or untouched, never half there."""

from __future__ import annotations

import os
import secrets
import shutil
from pathlib import Path

from toktrace.errors import TokenizerError


def write_atomically(path: str | os.PathLike[str], data: str | bytes) -> None:
    """Text is written as UTF-8 with its line ends as they are."""
    content = data.encode() if isinstance(data, str) else data
    try:
        if Path(path).exists() and not Path(path).is_file():  # A device or a pipe stays one.
            Path(path).write_bytes(content)
        else:
            _replace(Path(path).resolve(), content)
    except (OSError, ValueError) as error:
        cause = getattr(error, "strerror", None) or error
        raise TokenizerError(f"{os.fspath(path)}: cannot be written: {cause}") from None


def _replace(target: Path, content: bytes) -> None:
    partial = target.with_name(f".toktrace-{secrets.token_hex(6)}.tmp")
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
