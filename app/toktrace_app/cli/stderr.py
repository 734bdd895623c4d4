"""Everything that is not a result: it goes to standard error, one safe line at a time."""

from __future__ import annotations

import io
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import IO, Any

from toktrace.report.wording import message
from toktrace.services.basics import bounded

_CLEAR_LINE = "\r\x1b[K"


class _Lossy(io.FileIO):
    """A file that drops what it cannot write."""

    def write(self, data: Any, /) -> int:
        with suppress(OSError):
            return super().write(data) or len(data)
        return len(data)


def ignore_write_failures() -> None:
    """Keep a closed, full or broken standard error from changing the exit status."""
    if sys.stderr is None:  # Fill its descriptor too, or the next file opened would take it.
        if (null := os.open(os.devnull, os.O_WRONLY)) != 2:
            os.dup2(null, 2)
            os.close(null)
        os.set_inheritable(2, True)
    elif sys.stderr is not sys.__stderr__ or (os.name == "nt" and is_terminal(sys.stderr)):
        return  # It is the caller's own stream, or a Windows console, which takes no bytes.
    stream = io.BufferedWriter(_Lossy(2, "w", closefd=False))
    sys.stderr = io.TextIOWrapper(stream, "utf-8", "backslashreplace", line_buffering=True)


def is_terminal(stream: IO[Any] | None) -> bool:
    return stream is not None and stream.isatty()


def has_colour(stream: IO[Any] | None) -> bool:
    if os.environ.get("NO_COLOR"):
        return False
    return bool(os.environ.get("FORCE_COLOR")) or _has_cursor(stream)


def _has_cursor(stream: IO[Any] | None) -> bool:
    return is_terminal(stream) and os.environ.get("TERM") != "dumb"


def note(text: str) -> None:
    _say("note", "36", text)


def warn(text: str) -> None:
    _say("warning", "33", text)


def error(text: str) -> None:
    _say("error", "31", text)


def _say(label: str, colour: str, text: str) -> None:
    head = f"\x1b[1;{colour}m{label}:\x1b[0m" if has_colour(sys.stderr) else f"{label}:"
    clear = _CLEAR_LINE if _has_cursor(sys.stderr) else ""
    print(clear + head, message(bounded(text)), file=sys.stderr, flush=True)


@contextmanager
def progress() -> Iterator[Callable[[str, int, int | None], None]]:
    """Gives a function of what is being read, the bytes done, and the bytes in all if known.

    It keeps one line up to date on a terminal, and is silent elsewhere.
    """
    shown = ""

    def report(what: str, done_bytes: int, total_bytes: int | None) -> None:
        nonlocal shown
        if not _has_cursor(sys.stderr):
            return
        amount = f" {done_bytes / 1e6:.1f}" if done_bytes or total_bytes else ""
        amount += f" of {total_bytes / 1e6:.1f} MB" if total_bytes else " MB" if amount else ""
        line = f"{message(what)[-56:]}…{amount}"
        if line != shown:
            shown = line
            print(_CLEAR_LINE + line, end="", file=sys.stderr, flush=True)

    try:
        yield report
    finally:
        if shown:
            print(_CLEAR_LINE, end="", file=sys.stderr, flush=True)
