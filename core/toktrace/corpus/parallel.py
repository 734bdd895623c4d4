"""One ordered map over a dataset's batches: in this process, on every core, or on a cluster."""

from __future__ import annotations

import multiprocessing
import os
import signal
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import CancelledError, Future, ProcessPoolExecutor, wait
from concurrent.futures.process import BrokenProcessPool
from contextlib import closing, contextmanager
from ctypes import c_bool
from itertools import chain, islice
from multiprocessing.util import Finalize
from typing import Any, TypeVar

from toktrace.base.cancellation import checkpoint, with_checkpoint
from toktrace.base.errors import TokenizerError
from toktrace.chat.worker import end_idle
from toktrace.corpus.dataset import Dataset
from toktrace.corpus.rows import Batch, Position
from toktrace.text.patterns.timeouts import Timeouts, remembering_timeouts

Result = TypeVar("Result")
MakeWorker = Callable[[], Callable[[Batch], Result]]
Progress = Callable[[float | None, int], None]
"""Is given the share of the dataset that is done, if that is known, and the rows done."""

# Starting processes takes longer than working through this many batches.
_FEW_BATCHES = 3
_BATCHES_AHEAD_PER_JOB = 3
_POLL_SECONDS = 0.1


@contextmanager
def map_batches(
    make_worker: MakeWorker[Result],
    dataset: Dataset,
    *,
    jobs: int | None = None,
    cluster: str | None = None,
    progress: Progress | None = None,
) -> Iterator[Iterator[Result]]:
    """Gives each batch's result, in the dataset's order, with a few batches in memory at once.

        with map_batches(partial(Counter, pipeline), dataset) as results:
            total = sum(results)

    `make_worker` is called once in each process, and what it returns is called with each batch.
    It must be picklable, and so must the results. Leaving the block, for Ctrl+C or any other
    reason, ends every process. `jobs` is one a core by default; `cluster` is a Dask address.
    """
    if cluster is None:
        done = _map_locally(make_worker, dataset, jobs or core_count())
    else:
        from toktrace.corpus.cluster import map_on_cluster

        done = map_on_cluster(make_worker, dataset, cluster)

    def results() -> Iterator[Result]:
        for position, result in done:
            if progress is not None:
                progress(dataset.share_before(position), position.row_count)
            yield result

    with closing(done):
        yield results()


def core_count() -> int:
    """The cores that this process may use. Windows can wait for 61 processes at most."""
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return min(os.cpu_count() or 1, 61)


def _map_locally(
    make_worker: MakeWorker[Result], dataset: Dataset, jobs: int
) -> Generator[tuple[Position, Result], None, None]:
    with closing(dataset.batches()) as rest:
        first = list(islice(rest, _FEW_BATCHES))
        batches = chain(first, rest)
        # A daemon, such as a worker of the caller's own pool, may start no process.
        if len(first) == _FEW_BATCHES and jobs > 1 and not multiprocessing.current_process().daemon:
            yield from _map_in_processes(make_worker, batches, jobs)
            return
        worker, stopped = make_worker(), Timeouts()
        for batch in batches:
            checkpoint()
            with remembering_timeouts(stopped):
                result = worker(batch)
            yield batch.end, result


def _map_in_processes(
    make_worker: MakeWorker[Result], batches: Iterator[Batch], jobs: int
) -> Iterator[tuple[Position, Result]]:
    is_stopped = multiprocessing.RawValue(c_bool, False)
    pool = ProcessPoolExecutor(jobs, initializer=_start_process, initargs=(make_worker, is_stopped))
    waiting: deque[tuple[Position, Future[Result]]] = deque()

    def oldest() -> tuple[Position, Result]:
        position, future = waiting.popleft()
        checkpoint()
        while not wait([future], _POLL_SECONDS).done:
            checkpoint()
        return position, future.result()

    try:
        for batch in batches:
            waiting.append((batch.end, pool.submit(_run_in_process, batch)))
            if len(waiting) > _BATCHES_AHEAD_PER_JOB * jobs:
                yield oldest()
        while waiting:
            yield oldest()
    except BrokenProcessPool:
        raise TokenizerError(
            "a worker process was killed, perhaps for lack of memory; try fewer, with --jobs"
        ) from None
    finally:
        is_stopped.value = True
        pool.shutdown(cancel_futures=True)


class _Process:
    """What a process of the pool keeps from one batch to the next."""

    def __init__(self, make_worker: MakeWorker[Any], is_stopped: c_bool) -> None:
        self._make_worker, self._is_stopped = make_worker, is_stopped
        self._timeouts = Timeouts()
        self._worker: Callable[[Batch], Any] | None = None

    def run(self, batch: Batch) -> Any:
        """The worker is made here, so that an error in making it reaches the caller."""
        with with_checkpoint(self._raise_if_stopped), remembering_timeouts(self._timeouts):
            checkpoint()
            if self._worker is None:
                self._worker = self._make_worker()
            return self._worker(batch)

    def _raise_if_stopped(self) -> None:
        if self._is_stopped.value:
            raise CancelledError


_this_process: _Process


def _start_process(make_worker: MakeWorker[Any], is_stopped: c_bool) -> None:
    global _this_process
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl+C is for the parent to handle.
    threading.Thread(target=_end_with_parent, daemon=True).start()
    Finalize(None, end_idle, exitpriority=0)  # A pool's process runs no `atexit` function.
    _this_process = _Process(make_worker, is_stopped)


def _end_with_parent() -> None:
    parent = multiprocessing.parent_process()
    assert parent is not None
    parent.join()
    os._exit(1)


def _run_in_process(batch: Batch) -> Any:
    return _this_process.run(batch)
