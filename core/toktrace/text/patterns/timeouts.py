"""Within one piece of work, a pattern that has run out of time is not tried again."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

Timeouts = dict[str, int]
"""For each pattern that was stopped, the length of the text on which that happened."""

_current: ContextVar[Timeouts | None] = ContextVar("pattern_timeouts", default=None)


@contextmanager
def remembering_timeouts(earlier: Timeouts | None = None) -> Iterator[None]:
    """For work on many lines, rows or probes. It shares the memory of any work that it is in."""
    token = _current.set(next(it for it in (_current.get(), earlier, {}) if it is not None))
    try:
        yield
    finally:
        _current.reset(token)


def timeouts() -> Timeouts:
    """Outside such work, nothing is remembered."""
    known = _current.get()
    return {} if known is None else known
