"""The figures of a whole dataset: its lengths, and how much of it is trained."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

from toktrace.corpus.audit.tally import Tally

_MAX_BINS = 10


class Bin(NamedTuple):
    """The rows of `shortest` to `longest` tokens."""

    shortest: int
    longest: int
    rows: int
    answers_whole: float | None
    """The share of answers that a `max_length` of `longest` keeps whole."""


@dataclass(frozen=True)
class Summary:
    dropped: int
    """Rows that the trainer leaves out, or that have no ids."""
    tokens: int
    trained_tokens: int
    """Both after truncation, in the rows that are kept."""
    trained_share: float | None
    answers: int
    max_length: int | None
    """The length that the rows were checked against."""
    answers_whole: float | None
    """The share of answers that are whole at that length."""
    max_length_99: int | None
    """The least `max_length` that keeps 99% of answers whole."""
    max_length_100: int | None
    shortest: int | None
    median: int | None
    longest: int | None
    """Of the rows' lengths before truncation."""
    bins: tuple[Bin, ...]


def summarize(tally: Tally, limit: int | None) -> Summary:
    lengths, ends = tally.lengths, tally.answer_ends
    return Summary(
        tally.dropped,
        tally.tokens,
        tally.trained_tokens,
        tally.trained_tokens / tally.tokens if tally.tokens else None,
        ends.total(),
        limit,
        share_up_to(ends, limit or max(ends, default=0)),
        percentile(ends, 99),
        max(ends, default=None),
        min(lengths, default=None),
        percentile(lengths, 50),
        max(lengths, default=None),
        tuple(
            Bin(low + 1, high, _count(lengths, low, high), share_up_to(ends, high))
            for low, high in pairwise(_edges(lengths, limit))
        ),
    )


def percentile(counts: Counter[int], percent: int) -> int | None:
    """The least value that this share of the values does not exceed."""
    seen, total = 0, counts.total()
    for value in sorted(counts):
        seen += counts[value]
        if seen * 100 >= total * percent:
            return value
    return None


def share_up_to(counts: Counter[int], limit: int) -> float | None:
    return _count(counts, -1, limit) / counts.total() if counts else None


def _count(counts: Counter[int], low: int, high: int) -> int:
    return sum(count for value, count in counts.items() if low < value <= high)


def _edges(lengths: Counter[int], limit: int | None) -> list[int]:
    """Bins as wide as a power of two, with an edge at the limit. The last takes the longest 1%."""
    if not lengths:
        return []
    low, most, high = min(lengths) - 1, percentile(lengths, 99) or 0, max(lengths)
    width = 1
    while width * _MAX_BINS < most - low:
        width *= 2
    is_crossed = limit is not None and low < limit < high
    first = low - (low - (limit if limit and is_crossed else 0)) % width
    edges = {max(edge, min(low, 0)) for edge in range(first, most + width, width)}
    if limit is not None and is_crossed:
        edges.add(limit)
    return sorted(edges | {high} if high > max(edges) else edges)
