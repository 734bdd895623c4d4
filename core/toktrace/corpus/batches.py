"""Counting batches of lines on every core, with only a few of them in memory at once."""

from __future__ import annotations

import multiprocessing
import os
import signal
import threading
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Future, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from dataclasses import dataclass, field
from itertools import chain, groupby, islice
from operator import itemgetter
from typing import NamedTuple

from toktrace.base.errors import TokenizerError
from toktrace.corpus.counting import TokenCounter, count_unit
from toktrace.corpus.figures import ByScript
from toktrace.corpus.lines import Unit
from toktrace.pipeline.flags import TEXT_ONLY, EncodeFlags
from toktrace.pipeline.pipeline import Pipeline

_BATCH_CHARS = 1 << 16
_LINE_COST_CHARS = 32
# Starting processes takes longer than counting this many batches.
_FEW_BATCHES = 3
_Batch = list[tuple[int, Unit]]


class DivergentLine(NamedTuple):
    """A line that the models count differently."""

    file_index: int
    line_number: int
    text: str
    token_counts: list[int]

    @property
    def gap(self) -> int:
        return max(self.token_counts) - min(self.token_counts)


def widest(spreads: Iterable[DivergentLine], most: int) -> list[DivergentLine]:
    """The largest gaps first. A line that is repeated is listed where it first stands."""
    found: dict[str, DivergentLine] = {}
    for spread in sorted(spreads, key=lambda each: (-each.gap, *each[:2])):
        found.setdefault(spread.text, spread)
    return list(found.values())[:most]


@dataclass
class Tally:
    """Some lines of one file."""

    file_index: int
    models: list[ByScript]
    spreads: list[DivergentLine] = field(default_factory=list)


@dataclass(frozen=True)
class CountingJob:
    pipelines: Sequence[Pipeline]
    flags: EncodeFlags = TEXT_ONLY
    most_spreads: int = 5


class _Counter:
    def __init__(self, job: CountingJob) -> None:
        self._meters = [TokenCounter(each, job.flags) for each in job.pipelines]
        self._most_spreads = job.most_spreads

    def __call__(self, batch: _Batch) -> list[Tally]:
        tallies = []
        for file_index, units in groupby(batch, itemgetter(0)):
            models, spreads = [ByScript() for _ in self._meters], []
            for _, unit in units:
                counts = count_unit(unit, self._meters, models)
                if max(counts) > min(counts):
                    text = unit.text[unit.start : unit.end].rstrip("\r\n") or unit.text[:1]
                    spreads.append(DivergentLine(file_index, unit.line_number, text, counts))
            tallies.append(Tally(file_index, models, widest(spreads, self._most_spreads)))
        return tallies


def tallies(
    job: CountingJob, units: Iterable[tuple[int, Unit]], process_count: int
) -> Iterator[Tally]:
    """In the order of the units, each of which comes with its file's index."""
    batches = _batched(units)
    first = list(islice(batches, _FEW_BATCHES))
    if len(first) < _FEW_BATCHES or process_count == 1:
        yield from chain.from_iterable(map(_Counter(job), chain(first, batches)))
        return
    pool = ProcessPoolExecutor(process_count, initializer=_start_worker, initargs=(job,))
    waiting: deque[Future[list[Tally]]] = deque()
    try:
        for batch in chain(first, batches):
            waiting.append(pool.submit(_count_in_worker, batch))
            if len(waiting) > 3 * process_count:
                yield from waiting.popleft().result()
        for future in waiting:
            yield from future.result()
    except BrokenProcessPool:
        raise TokenizerError("a counting process was killed; try fewer, with --jobs") from None
    finally:
        pool.shutdown(cancel_futures=True)


def core_count() -> int:
    """The cores that this process may use. Windows can wait for 61 processes at most."""
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return min(os.cpu_count() or 1, 61)


def _batched(units: Iterable[tuple[int, Unit]]) -> Iterator[_Batch]:
    batch: _Batch = []
    size = 0
    for item in units:
        batch.append(item)
        size += len(item[1].text) + _LINE_COST_CHARS
        if size >= _BATCH_CHARS:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


_worker_counter: _Counter


def _start_worker(job: CountingJob) -> None:
    global _worker_counter
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl+C is for the parent to handle.
    threading.Thread(target=_end_with_parent, daemon=True).start()
    _worker_counter = _Counter(job)


def _end_with_parent() -> None:
    parent = multiprocessing.parent_process()
    assert parent is not None
    parent.join()
    os._exit(1)


def _count_in_worker(batch: _Batch) -> list[Tally]:
    return _worker_counter(batch)
