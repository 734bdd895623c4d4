"""Rows of results, and timing two things in turn so that noise falls on both."""

import gc
import statistics
import time
from typing import NamedTuple


class Row(NamedTuple):
    what: str
    ours: float
    peer: float
    unit: str
    limit: float | None
    """The most that ours may be, as a multiple of the peer's."""

    @property
    def holds(self):
        return self.limit is None or self.ours <= self.limit * self.peer

    def __str__(self):
        ratio = self.ours / self.peer
        shown = f"1/{1 / ratio:.0f}" if ratio < 0.02 else f"{ratio:.2f}×"
        limit = "" if self.limit is None else f"{self.limit:g}×"
        verdict = limit if self.holds else f"{limit} missed"
        ours, peer = (f"{value:,.{1 if value < 100 else 0}f} {self.unit}" for value in self[1:3])
        return f"| {self.what} | {ours} | {peer} | {shown} | {verdict} |"


def milliseconds(function, *arguments):
    gc.collect()
    start = time.perf_counter()
    result = function(*arguments)
    elapsed = time.perf_counter() - start
    del result
    return elapsed * 1000


def medians(repeats, trial):
    """`trial` gives a tuple of figures; this gives the median of each."""
    return [statistics.median(c) for c in zip(*(trial() for _ in range(repeats)), strict=True)]


def require_equal(ours, theirs, what):
    if list(ours) != list(theirs):
        raise SystemExit(f"{what}: the ids differ, so no time is reported")
