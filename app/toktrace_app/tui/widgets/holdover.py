"""Keep a pane from flickering in the moment between a key and the results that follow it."""

from __future__ import annotations

import asyncio
from collections.abc import Callable, Hashable
from typing import Generic, TypeVar

from toktrace_app.session.state import State

T = TypeVar("T")
HOLD_SECONDS = 0.25


class Holdover(Generic[T]):
    """What was last drawn stays up for HOLD_SECONDS while its successor is being worked out.

    That is only after an edit or a move. A change of model, option, mode or tab clears it at once.
    """

    def __init__(self, redraw: Callable[[], None]) -> None:
        self._redraw = redraw
        self._value: T | None = None
        self._context: Hashable = None
        self._timer: asyncio.TimerHandle | None = None

    def latest(self, value: T | None, state: State, detail: Hashable = None) -> T | None:
        """`value` is None while it is awaited. A change of `detail` also clears what is held."""
        audited = state.dataset and (state.dataset.spec, state.dataset.data)
        context = (*((slot.model, slot.flags) for slot in state.slots), state.mode, audited, detail)
        if value is not None or context != self._context:
            self._value, self._context = value, context
            if self._timer:
                self._timer.cancel()
                self._timer = None
        elif self._value is not None and self._timer is None:
            self._timer = asyncio.get_running_loop().call_later(HOLD_SECONDS, self._expire)
        return self._value

    def _expire(self) -> None:
        self._value = self._timer = None
        self._redraw()
