"""Cooperative cancellation: long loops call `checkpoint()`, and their caller decides what it does.

The app runs each job inside `with_checkpoint(hook)`. Without a hook, a checkpoint does nothing.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_hook: ContextVar[Callable[[], None] | None] = ContextVar("checkpoint_hook", default=None)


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
