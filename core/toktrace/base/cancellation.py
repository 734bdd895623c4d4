"""Lets long work on a background thread pause or stop, without the work knowing of threads."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_hook: ContextVar[Callable[[], None] | None] = ContextVar("pacing", default=None)


@contextmanager
def with_checkpoint(hook: Callable[[], None]) -> Iterator[None]:
    """Call `hook` often during this thread's work. It may sleep, or raise to cancel."""
    token = _hook.set(hook)
    try:
        yield
    finally:
        _hook.reset(token)


def checkpoint() -> None:
    hook = _hook.get()
    if hook is not None:
        hook()
