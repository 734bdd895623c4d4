"""The line that shows, on a terminal, that a slow command is at work, and how far it has come."""

from __future__ import annotations

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from time import monotonic
from typing import TextIO

from toktrace.report.wording import visible_prose

CLEAR_LINE = "\r\x1b[K"
DELAY_SECONDS = 2.0
_REDRAW_SECONDS = 0.1
_BAR_CELLS = 24
_SPINNER = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏"


def bar(share: float) -> str:
    return f"{('█' * int(share * _BAR_CELLS)).ljust(_BAR_CELLS, '░')} {share:4.0%}"


class Ticker:
    """Draws from a thread of its own, so that a step which reports nothing still shows."""

    def __init__(self, terminal: TextIO) -> None:
        self._terminal, self._lock = terminal, threading.Lock()
        self._step: tuple[str, float | None] = "", None
        self._started_at = self._quiet_since = monotonic()
        self._pauses, self._is_drawn = 0, False
        self._stopped = threading.Event()
        threading.Thread(target=self._run, name="toktrace progress", daemon=True).start()

    def set_step(self, step: str, share: float | None) -> None:
        self._step = step, share

    @contextmanager
    def paused(self, *, restarts: bool) -> Iterator[None]:
        """If it `restarts`, the terminal is in use, and the line is taken off it for a while."""
        with self._lock:
            self._pauses += 1
            if restarts:
                self._erase()
        try:
            yield
        finally:
            with self._lock:
                self._pauses -= 1
                if restarts:
                    self._quiet_since = monotonic()

    def stop(self) -> None:
        self._stopped.set()
        with self._lock:
            self._erase()

    def _run(self) -> None:
        while not self._stopped.wait(_REDRAW_SECONDS):
            with self._lock:
                is_due = monotonic() - self._quiet_since >= DELAY_SECONDS
                if is_due and not self._pauses and not self._stopped.is_set():
                    self._draw()

    def _draw(self) -> None:
        (step, share), seconds = self._step, monotonic() - self._started_at
        spinner = _SPINNER[int(seconds / _REDRAW_SECONDS) % len(_SPINNER)]
        line = f"{spinner if share is None else bar(share)} {visible_prose(step) or 'working'}"
        with suppress(OSError):
            # With wrapping off, a long line stays on the row that is cleared next.
            self._terminal.write(f"{CLEAR_LINE}\x1b[?7l{line}… {seconds:.0f} s\x1b[?7h")
            self._terminal.flush()
        self._is_drawn = True

    def _erase(self) -> None:
        if self._is_drawn:
            with suppress(OSError):
                self._terminal.write(CLEAR_LINE)
                self._terminal.flush()
        self._is_drawn = False


@contextmanager
def ticking(descriptor: int) -> Iterator[Ticker]:
    """It has its own copy of the descriptor, since `verify` points standard error elsewhere."""
    with os.fdopen(os.dup(descriptor), "w", encoding="utf-8", errors="replace") as terminal:
        ticker = Ticker(terminal)
        try:
            yield ticker
        finally:
            ticker.stop()
