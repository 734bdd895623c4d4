"""Cooperative cancellation: long loops call `checkpoint()`, and their caller decides what it does.

The app runs each job inside `with_checkpoint(hook)`. Without a hook, a checkpoint does nothing.
Likewise `report_progress` tells whoever listens, if anyone does, how far a long step has come.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_hook: ContextVar[Callable[[], None] | None] = ContextVar("checkpoint_hook", default=None)
_Listener = Callable[[str, float | None], None]
_listener: ContextVar[_Listener | None] = ContextVar("progress_listener", default=None)


@contextmanager
def with_checkpoint(hook: Callable[[], None]) -> Iterator[None]:
    """Call `hook` often during this thread's work. It may sleep, or raise to cancel."""
    token = _hook.set(hook)
    try:
        yield
    finally:
        _hook.reset(token)


def checkpoint() -> None:
    """Run this thread's hook, if it has one. Call it once in each round of a long loop."""
    hook = _hook.get()
    if hook is not None:
        hook()


@contextmanager
def with_progress(listener: _Listener) -> Iterator[None]:
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)


def report_progress(step: str, share: float | None = None) -> None:
    """Name what is being done, with the share that is done if it is known. `""` ends the step."""
    listener = _listener.get()
    if listener is not None:
        listener(step, share)


def batches(count: int, step: str = "", size: int = 4096) -> Iterator[slice]:
    """Slices that cover `count` items, with a checkpoint before each and a report of progress."""
    for start in range(0, count, size):
        checkpoint()
        if step and start:
            report_progress(step, start / count)
        yield slice(start, min(start + size, count))
    if step and count > size:
        report_progress("")
