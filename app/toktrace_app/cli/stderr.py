"""Everything that is not a result: it goes to standard error, one safe line at a time."""

from __future__ import annotations

import io
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext, suppress
from typing import IO, TYPE_CHECKING, Any

from toktrace.report.wording import visible_prose
from toktrace.services.basics import bounded, with_progress

if TYPE_CHECKING:
    from toktrace_app.cli.ticker import Ticker

_CLEAR_LINE = "\r\x1b[K"
_ticker: Ticker | None = None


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
    with using(sys.stderr):
        print(clear + head, visible_prose(bounded(text)), file=sys.stderr, flush=True)


@contextmanager
def showing_progress() -> Iterator[None]:
    """Around a command: on a terminal, two silent seconds bring up a line of progress."""
    global _ticker
    if not _has_cursor(sys.stderr) or not os.isatty(2):
        yield
        return
    from toktrace_app.cli.ticker import ticking

    try:
        with ticking(2) as _ticker, with_progress(_ticker.set_step):
            yield
    finally:
        _ticker = None


def using(stream: IO[Any] | None) -> AbstractContextManager[None]:
    """While a stream is read or written, no progress is drawn: a pager may have the screen."""
    return _ticker.paused(restarts=is_terminal(stream)) if _ticker else nullcontext()


@contextmanager
def progress() -> Iterator[Callable[[str, int, int | None], None]]:
    """Gives a function of what is being read, the bytes done, and the bytes in all if known.

    On a terminal its line shows at once, in place of the one that `showing_progress` draws.
    """
    shown, own_line = "", ExitStack()

    def report(what: str, done_bytes: int, total_bytes: int | None) -> None:
        nonlocal shown
        if not _has_cursor(sys.stderr):
            return
        amount = f" {done_bytes / 1e6:.1f}" if done_bytes or total_bytes else ""
        amount += f" of {total_bytes / 1e6:.1f} MB" if total_bytes else " MB" if amount else ""
        line = f"{visible_prose(what)[-56:]}…{amount}"
        if line != shown:
            is_first, shown = not shown, line
            if is_first:
                own_line.enter_context(using(sys.stderr))
            print(_CLEAR_LINE + line, end="", file=sys.stderr, flush=True)

    try:
        yield report
    finally:
        if shown:
            print(_CLEAR_LINE, end="", file=sys.stderr, flush=True)
        own_line.close()
