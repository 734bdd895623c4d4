"""Background work: the only threads in the session.

A job is a function and its arguments, and it is also the key under which its result is kept:

    state.outcome(job(read_ids, model, revision))

is the result for that model and that revision of the text, or None. There is no other way to reach
a result, so one that was computed from other inputs cannot be shown.
"""

from __future__ import annotations

import threading
import time
from collections.abc import Callable, Hashable, Iterable
from contextvars import ContextVar
from enum import Enum, auto
from typing import Any, Generic, NamedTuple, TypeVar, TypeVarTuple

from toktrace.services.basics import remembering_timeouts, with_checkpoint

T_co = TypeVar("T_co", covariant=True)
Arguments = TypeVarTuple("Arguments")

# A busy thread triples the time from a key to its paint, so jobs wait this long after a key.
_PAUSE_SECONDS = 0.025
_SLOW_PAUSE_SECONDS = 0.3
_report: ContextVar[Callable[[object], None]] = ContextVar("report")


class Lane(Enum):
    """The jobs of one lane share a thread, and run in order."""

    QUICK = auto()
    TAB = auto()
    SLOW = auto()
    """Waits until the typing stops."""
    OWN = auto()
    """A thread for this job alone, so that a stalled download holds up nothing else."""
    LONG = auto()
    """A thread for this job alone, which also waits until the typing stops."""


class Job(NamedTuple, Generic[T_co]):
    function: Callable[..., T_co]
    arguments: tuple[Any, ...]
    lane: Lane


def job(
    function: Callable[[*Arguments], T_co], *arguments: *Arguments, lane: Lane = Lane.QUICK
) -> Job[T_co]:
    """`function` reads only its arguments, which are quick to hash, and never returns None."""
    return Job(function, arguments, lane)


class Progress(NamedTuple):
    """What a job has said before its end. Like a result, it is kept under the job."""

    value: object


def publish_partial(value: object) -> None:
    """From within a job, hand on a result so far."""
    _report.get()(value)


class _Cancelled(BaseException):
    """Not an Exception, so that the job's own handlers do not catch it."""


class JobRunner:
    """Its threads are daemons, since quitting must not wait for a download."""

    def __init__(self, deliver: Callable[[Job[object], object], None]) -> None:
        """`deliver` is called on the job's thread, with its progress, result or error."""
        self._deliver = deliver
        self._lock = threading.Lock()
        self._wanted: dict[Job[object], Hashable] = {}
        """Each job's thread, by the lane that it serves."""
        self._finished: set[Job[object]] = set()
        self._threads: set[Hashable] = set()
        self._last_input_time = 0.0

    def run_only(self, jobs: Iterable[Job[object]]) -> None:
        """Run these, in order, and cancel all others."""
        alone = Lane.OWN, Lane.LONG
        wanted = {each: each if each.lane in alone else each.lane for each in jobs}
        with self._lock:
            self._wanted = dict(wanted)
            self._finished &= wanted.keys()
            needed = {thread for each, thread in wanted.items() if each not in self._finished}
            for thread in needed - self._threads:
                self._threads.add(thread)
                threading.Thread(None, self._work, "toktrace job", (thread,), daemon=True).start()

    @property
    def is_idle(self) -> bool:
        return not self._wanted

    def pause_for_input(self) -> None:
        """Have every job wait a moment at its next checkpoint."""
        self._last_input_time = time.monotonic()

    def _work(self, thread: Hashable) -> None:
        while current := self._next(thread):
            try:
                outcome = self._run(current)
            except _Cancelled:
                continue
            except Exception as error:  # It is shown where the result would have been.
                outcome = error
            with self._lock:
                self._finished.add(current)
            self._deliver(current, outcome)

    def _next(self, thread: Hashable) -> Job[object] | None:
        with self._lock:
            for each, its_thread in self._wanted.items():
                if its_thread == thread and each not in self._finished:
                    return each
            self._threads.remove(thread)
        return None

    def _run(self, current: Job[object]) -> object:
        is_slow = current.lane in (Lane.SLOW, Lane.LONG)
        pause_seconds = _SLOW_PAUSE_SECONDS if is_slow else _PAUSE_SECONDS
        _report.set(lambda value: self._deliver(current, Progress(value)))

        def checkpoint() -> None:
            while (wait := self._last_input_time + pause_seconds - time.monotonic()) > 0:
                time.sleep(wait)
            if current not in self._wanted:
                raise _Cancelled

        checkpoint()
        with with_checkpoint(checkpoint), remembering_timeouts():
            return current.function(*current.arguments)
