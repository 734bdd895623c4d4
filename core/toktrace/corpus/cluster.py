"""The ordered map on a Dask cluster, whose workers read the files themselves.

A row's number depends on every row before it, so each file is read twice. One task finds its
batches without parsing them, and notes where every sixteenth starts. From there on, each of those
stretches, a shard, is a task that reads its own batches and works through them. The batches are
those of a local run, and a task may be run again, as Dask does when a worker is lost.
"""

from __future__ import annotations

import asyncio
import logging
import pickle
import re
import threading
import warnings
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from importlib import metadata
from itertools import islice
from pathlib import Path
from time import monotonic, sleep
from typing import Any, TypeVar
from uuid import uuid4

from toktrace.base.cancellation import checkpoint
from toktrace.base.errors import TokenizerError
from toktrace.base.reading import read_problem
from toktrace.corpus.dataset import Dataset, FileDataset
from toktrace.corpus.readers.any_file import FILE_START, DataFile, read_file
from toktrace.corpus.readers.detection import ReadOptions
from toktrace.corpus.rows import Batch, Bookmark, Position, ReadFailure
from toktrace.version import __version__

Item = TypeVar("Item")
BATCHES_PER_SHARD = 16
CONNECT_SECONDS = 10.0
NO_WORKER_SECONDS = 60.0
_SILENCE_SECONDS = 60.0
_POLL_SECONDS = 0.2
_DASK_LOGGERS = ("distributed", "distributed.client")
_ADDRESS_HINT = "a scheduler's looks like tcp://HOST:8786"
_TASKS_AHEAD_PER_THREAD = 2


@dataclass
class _Shard:
    file: DataFile
    file_index: int
    start: Bookmark
    batch_count: int = 0
    row_count: int = 0


class _Job:
    """What is sent once. Each thread makes a worker of its own from it."""

    def __init__(self, pickled_maker: bytes) -> None:
        self._pickled_maker, self._local = pickled_maker, threading.local()

    def __reduce__(self) -> tuple[type[_Job], tuple[bytes]]:
        return _Job, (self._pickled_maker,)

    def run(self, batch: Batch) -> tuple[Position, Any]:
        if not hasattr(self._local, "worker"):
            self._local.worker = pickle.loads(self._pickled_maker)()
        return batch.end, self._local.worker(batch)


def _find_shards(file: DataFile, file_index: int, options: ReadOptions) -> list[_Shard | Batch]:
    """A batch that holds only a reason for failing is passed on as it is."""
    if problem := _first_unseen([file]):
        raise TokenizerError(problem)
    found: list[_Shard | Batch] = []
    shard = None
    for batch in read_file(file, options, file_index=file_index):
        if isinstance(batch.records, ReadFailure):
            found.append(batch)
            continue
        if shard is None:
            found.append(shard := _Shard(file, file_index, FILE_START))
        elif shard.batch_count >= BATCHES_PER_SHARD and batch.bookmark is not None:
            found.append(shard := _Shard(file, file_index, batch.bookmark))
        shard.batch_count += 1
        shard.row_count += len(batch)
    return found


def _first_unseen(files: Iterable[DataFile]) -> str | None:
    for file in files:
        try:
            size = Path(file.path).stat().st_size
        except OSError as error:
            return _unseen(file, read_problem(error))
        if size != file.size_bytes:
            return _unseen(file, f"it has {size:,} bytes there, and {file.size_bytes:,} here")
    return None


def _unseen(file: DataFile, cause: str) -> str:
    return (
        f"{file.path}: a worker of the cluster does not see this file ({cause}); "
        "keep the data at a path that every worker shares"
    )


def _run_shard(
    job: _Job, shard: _Shard, first_number: int, options: ReadOptions
) -> list[tuple[Position, Any]]:
    file = shard.file
    batches = read_file(
        file, options, file_index=shard.file_index, first_number=first_number, start=shard.start
    )
    with closing(batches):
        results = [job.run(batch) for batch in islice(batches, shard.batch_count)]
    if not results or results[-1][0].row_count != first_number + shard.row_count - 1:
        raise TokenizerError(_unseen(file, "it is missing there, or has changed"))
    return results


def _run_batch(job: _Job, batch: Batch) -> list[tuple[Position, Any]]:
    return [job.run(batch)]


def map_on_cluster(
    make_worker: Callable[[], Callable[[Batch], Item]], dataset: Dataset, address: str
) -> Generator[tuple[Position, Item], None, None]:
    """Rows that are in no file, as from a pipe, are sent to the workers batch by batch."""
    with _connected(address) as cluster:
        job = cluster.submit(_Job, pickle.dumps(make_worker))
        if isinstance(dataset, FileDataset) and dataset.can_reread:
            cluster.check_files(dataset.files)
            tasks = _shard_tasks(cluster, job, dataset)
        else:
            tasks = (cluster.submit(_run_batch, job, batch) for batch in dataset.batches())
        for results in cluster.in_order(tasks):
            yield from results


def _shard_tasks(cluster: _Cluster, job: Any, dataset: FileDataset) -> Iterator[Any]:
    number, options = 1, dataset.options
    files = enumerate(dataset.files)
    for parts in cluster.in_order(cluster.submit(_find_shards, f, at, options) for at, f in files):
        for part in parts:
            if isinstance(part, Batch):
                yield cluster.submit(_run_batch, job, replace(part, first_number=number))
                number += len(part)
            else:
                yield cluster.submit(_run_shard, job, part, number, options)
                number += part.row_count


@contextmanager
def _connected(address: str) -> Iterator[_Cluster]:
    try:
        import distributed
    except ImportError:
        raise TokenizerError("--cluster needs Dask: pip install 'toktrace[cluster]'") from None
    if not re.fullmatch(r"(\w+://)?[^/\s]+:[0-9]{1,5}", address):
        raise TokenizerError(f"{address!r} is not an address; {_ADDRESS_HINT}")
    other_packages_differ = distributed.versions.VersionMismatchWarning
    with (
        _without_dask_logs(),
        warnings.catch_warnings(action="ignore", category=other_packages_differ),
    ):
        _check_scheduler(address)
        try:
            with distributed.Client(
                address, timeout=CONNECT_SECONDS, set_as_default=False
            ) as client:
                cluster = _Cluster(client, address)
                cluster.check_versions()
                yield cluster
        except distributed.KilledWorker:
            raise TokenizerError(
                f"{address}: one worker after another died on the same rows, "
                "perhaps for lack of memory"
            ) from None
        except (OSError, CancelledError, distributed.client.ClosedClientError):
            raise TokenizerError(f"{address}: the connection to the scheduler was lost") from None


@contextmanager
def _without_dask_logs() -> Iterator[None]:
    """Dask's client logs a traceback for each error that it raises."""
    levels = {logger: logger.level for logger in map(logging.getLogger, _DASK_LOGGERS)}
    for logger in levels:
        logger.setLevel(logging.CRITICAL + 1)
    try:
        yield
    finally:
        for logger, level in levels.items():
            logger.setLevel(level)


def _check_scheduler(address: str) -> None:
    """A `Client` would wait for ever on another kind of server, such as Dask's own dashboard."""
    import distributed

    async def kind_of_server() -> str:
        security = distributed.Security().get_connection_args("client")
        async with distributed.rpc(address, connection_args=security) as server:
            return str((await server.identity())["type"])

    try:
        with ThreadPoolExecutor(1) as thread:  # A notebook's own thread already runs a loop.
            asking = asyncio.wait_for(kind_of_server(), CONNECT_SECONDS)
            if (kind := thread.submit(asyncio.run, asking).result()) == "Scheduler":
                return
        cause = f"it is a {kind}"
    except Exception as error:  # Dask raises whatever it makes of another protocol's bytes.
        is_late = isinstance(error, TimeoutError)
        cause = f"none did in {CONNECT_SECONDS:g} s" if is_late else str(error) or repr(error)
    raise TokenizerError(f"no Dask scheduler answers at {address} ({cause}); {_ADDRESS_HINT}")


class _Cluster:
    def __init__(self, client: Any, address: str) -> None:
        self._client, self._address = client, address
        self._thread_count = self._wait_for_workers()

    def submit(self, function: Callable[..., Any], *arguments: Any) -> Any:
        return self._client.submit(function, *arguments, key=f"toktrace-{uuid4().hex}")

    def in_order(self, tasks: Iterable[Any]) -> Iterator[Any]:
        """The results of tasks that are submitted only as they are taken from `tasks`."""
        waiting: deque[Any] = deque()
        for task in tasks:
            waiting.append(task)
            while len(waiting) > _TASKS_AHEAD_PER_THREAD * self._thread_count:
                yield self._result(waiting.popleft())
        while waiting:
            yield self._result(waiting.popleft())

    def _result(self, task: Any) -> Any:
        while True:
            checkpoint()
            try:
                return task.result(_POLL_SECONDS)
            except TimeoutError:
                self._thread_count = self._wait_for_workers()

    def _wait_for_workers(self) -> int:
        deadline = monotonic() + NO_WORKER_SECONDS
        while not (thread_count := self._count_threads()):
            if monotonic() > deadline:
                raise TokenizerError(
                    f"{self._address}: the cluster has had no worker for {NO_WORKER_SECONDS:g} s; "
                    f"start one with `dask worker {self._address}`"
                )
            checkpoint()
            sleep(_POLL_SECONDS)
        return thread_count

    def _count_threads(self) -> int:
        """Raises OSError if the scheduler is gone, or has stopped answering."""
        if (scheduler := self._client.scheduler) is None:
            raise ConnectionError
        return sum(self._client.sync(scheduler.ncores, callback_timeout=_SILENCE_SECONDS).values())

    def check_versions(self) -> None:
        """Asked through the standard library, which a process without toktrace can unpickle."""
        versions = self._client.run(metadata.version, "toktrace", on_error="return")
        versions = {f"the worker at {address}": found for address, found in versions.items()}
        try:
            versions["the scheduler"] = self._client.run_on_scheduler(metadata.version, "toktrace")
        except metadata.PackageNotFoundError as error:
            versions["the scheduler"] = error
        for who, version in versions.items():
            if version != __version__ and not isinstance(version, OSError):
                has = f"toktrace {version}" if isinstance(version, str) else "no toktrace"
                raise TokenizerError(
                    f"{who} has {has}; "
                    f"install toktrace {__version__} on the scheduler and on every worker"
                )

    def check_files(self, files: Iterable[DataFile]) -> None:
        for answer in self._client.run(_first_unseen, list(files), on_error="return").values():
            if isinstance(answer, str):
                raise TokenizerError(answer)
