"""Write atomically: a file holds either its old content or all of the new."""

from __future__ import annotations

import atexit
import os
import stat
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from toktrace.base.errors import TokenizerError, os_cause

Content = str | bytes | Iterable[str] | Iterable[bytes]
"""Whole, or in chunks. Text is written as UTF-8, with its line ends as they are."""


def write_atomically(
    path: str | os.PathLike[str], content: Content, *, private: bool = False
) -> None:
    """Write through any link. Only its owner can read a `private` file; another keeps its mode."""
    target = Path(path)
    try:
        if target.exists() and not target.is_file():  # A device or a pipe stays one.
            with target.open("wb") as file:
                file.writelines(_chunks(content))
        else:
            replace_file(Path(os.path.realpath(target)), content, private=private)
    except TokenizerError:
        raise
    except (OSError, ValueError) as error:
        raise TokenizerError(f"{os.fspath(path)}: cannot be written: {os_cause(error)}") from None


def replace_file(target: Path, content: Content, *, private: bool = False) -> None:
    """Write a temporary file beside `target`, then rename it. Raises OSError.

    The temporary file is removed on any exception, and at exit if a daemon thread is writing it.
    No signal handler is set: a program that turns SIGTERM into an exit gets the same guarantee.
    """
    temporary = target.with_name(_temporary_name())
    mode = 0o600 if private else _mode_of(target)

    def create(name: str, flags: int) -> int:
        return os.open(name, flags, 0o666 if mode is None else mode)

    def remove() -> None:
        with suppress(OSError):
            temporary.unlink()

    atexit.register(remove)
    try:
        with open(temporary, "xb", opener=create) as file:
            if mode is not None:
                with suppress(PermissionError):  # FAT has no modes.
                    temporary.chmod(mode)  # Undo the umask.
            file.writelines(_chunks(content))
            file.flush()
            os.fsync(file.fileno())
        temporary.replace(target)
    finally:
        remove()
        atexit.unregister(remove)


@contextmanager
def temporary_folder(parent: Path) -> Iterator[Path]:
    """A hidden folder to write in, from which results are renamed. It is always removed."""
    import shutil

    folder = parent / _temporary_name()
    try:
        folder.mkdir()
        yield folder
    finally:
        try:
            shutil.rmtree(folder, ignore_errors=True)
        finally:  # A second Ctrl+C may stop the first try.
            shutil.rmtree(folder, ignore_errors=True)


def _temporary_name() -> str:
    return f".toktrace-{os.urandom(6).hex()}.tmp"


def would_overwrite(
    target: str | os.PathLike[str], files: Iterable[str | os.PathLike[str] | int]
) -> bool:
    """Whether `target` is one of these files (or descriptors), by any name, link or hard link."""
    status = _status(target)
    if status is None or not stat.S_ISREG(status.st_mode):
        return False
    return any(other and os.path.samestat(status, other) for other in map(_status, files))


def _status(file: str | os.PathLike[str] | int) -> os.stat_result | None:
    try:
        return os.stat(file)  # noqa: PTH116 (Path takes no descriptor)
    except (OSError, ValueError):
        return None


def _mode_of(path: Path) -> int | None:
    try:
        return stat.S_IMODE(path.stat().st_mode)
    except FileNotFoundError:
        return None


def _chunks(content: Content) -> Iterable[bytes]:
    chunks = [content] if isinstance(content, str | bytes) else content
    return (chunk.encode() if isinstance(chunk, str) else chunk for chunk in chunks)
