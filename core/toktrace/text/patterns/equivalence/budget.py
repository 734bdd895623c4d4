"""The limit on the work of a proof. It counts steps, so that every machine decides alike."""

from __future__ import annotations

from toktrace.base.cancellation import checkpoint

MAX_STEPS = 3_000_000


class UndecidedError(Exception):
    """The question stays open. The message says why, as a clause."""


class Budget:
    def __init__(self, steps: int = MAX_STEPS) -> None:
        self._limit = self._left = steps

    def spend(self, steps: int) -> None:
        checkpoint()
        self._left -= steps
        if self._left < 0:
            raise UndecidedError(f"the work would pass the limit of {self._limit:,} steps")
