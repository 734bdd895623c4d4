"""Slow work, off the screen's thread. It gives way to keys, and stops when no longer wanted."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable, Hashable, Iterable
from typing import Any, NamedTuple

from toktrace.base.cancellation import with_checkpoint

QUICK = "quick"
SLOW = "slow"
# A busy thread triples the time from a key to its paint, so work rests this long after a key.
_REST_SECONDS = 0.025
_SLOW_REST_SECONDS = 0.3

JobName = tuple[str, int | None]
"""What is asked, and the key of the slot that it is asked about."""


class Job(NamedTuple):
    """The answer to `name` holds for as long as `key` stays equal. A lane runs one at a time."""

    name: JobName
    key: Hashable
    run: Callable[[], object]
    lane: str = QUICK


class Result(NamedTuple):
    key: Hashable
    value: Any = None
    error: Exception | None = None


class _Cancelled(BaseException):
    """Not an Exception, so that the work cannot take it for one of its own."""


class Jobs:
    """Textual's workers would do, but quitting waits for their threads, and a download may hang."""

    def __init__(self, deliver: Callable[[Job, Result], object]) -> None:
        self._deliver = deliver
        self._lock = threading.Lock()
        self._wanted: dict[tuple[JobName, Hashable], Job] = {}
        self._finished: set[tuple[JobName, Hashable]] = set()
        self._running_lanes: set[str] = set()
        self._last_key_time = 0.0

    def want(self, jobs: Iterable[Job]) -> None:
        """Run these, in order, and cancel all others."""
        wanted = {(job.name, job.key): job for job in jobs}
        with self._lock:
            self._wanted = wanted
            self._finished &= wanted.keys()
            lanes = {job.lane for identity, job in wanted.items() if identity not in self._finished}
            for lane in lanes - self._running_lanes:
                self._running_lanes.add(lane)
                threading.Thread(target=self._work, args=(lane,), name=lane, daemon=True).start()

    @property
    def is_idle(self) -> bool:
        """Whether every result that was wanted has been taken."""
        return not self._wanted

    def is_wanted(self, job: Job) -> bool:
        return (job.name, job.key) in self._wanted

    def give_way(self) -> None:
        self._last_key_time = time.monotonic()

    def _work(self, lane: str) -> None:
        while job := self._next(lane):
            try:
                result = self._run(job)
            except _Cancelled:
                continue
            with self._lock:
                self._finished.add((job.name, job.key))
            self._deliver(job, result)

    def _next(self, lane: str) -> Job | None:
        with self._lock:
            for identity, job in self._wanted.items():
                if job.lane == lane and identity not in self._finished:
                    return job
            self._running_lanes.remove(lane)
        return None

    def _run(self, job: Job) -> Result:
        rest_seconds = _SLOW_REST_SECONDS if job.lane == SLOW else _REST_SECONDS

        def checkpoint() -> None:
            while (wait := self._last_key_time + rest_seconds - time.monotonic()) > 0:
                time.sleep(wait)
            if not self.is_wanted(job):
                raise _Cancelled

        checkpoint()
        try:
            with with_checkpoint(checkpoint):
                return Result(job.key, job.run())
        except Exception as error:  # It is shown in the pane that asked, and the app goes on.
            return Result(job.key, error=error)
