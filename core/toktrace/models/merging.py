"""The one BPE loop, for every priority, traced or not."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Mapping
from itertools import accumulate, pairwise
from typing import TYPE_CHECKING, Literal

from toktrace.pacing import checkpoint
from toktrace.text.alignment import Span

if TYPE_CHECKING:
    from toktrace.models.accounts import MergeAccount

Priority = Literal["pair rank", "result rank", "score"]
Log = Callable[[list[str], list[float], int], None]
Merged = tuple[list[str], list[int]]
"""The parts that remain, and the index of the symbol that each starts at."""

WINDOW = 96


class Merges:
    """Which neighbours merge first: those whose `left + joint + right` costs least.

    A pair rank has a joint that no piece contains. A result rank or a (negated) score has none,
    so its key is the merged piece. `prefix_length` characters of the right part are left out of
    the result; like the engine's, that stays as loaded when the model's prefix is changed.
    """

    def __init__(
        self, by: Priority, costs: Mapping[str, float], joint: str = "", prefix_length: int = 0
    ) -> None:
        self.by = by
        self.costs = costs
        self.joint = joint
        self.prefix_length = prefix_length
        self.never = math.inf if by == "score" else 1 << 32

    def pairs(self) -> list[tuple[str, str]]:
        """The listed pairs, first to last. Only a pair rank has a list."""
        keys = sorted(self.costs, key=self.costs.__getitem__) if self.joint else []
        return [(left, right) for left, _, right in (key.partition(self.joint) for key in keys)]

    def priority(self, left: str, right: str) -> float | None:
        """The rank or score with which two parts merge, if they do."""
        cost = self.costs.get(left + self.joint + right)
        return -cost if cost is not None and self.by == "score" else cost


NO_MERGES = Merges("pair rank", {}, " ")


def merge(symbols: list[str], merges: Merges) -> Merged:
    if len(symbols) <= WINDOW:
        return _merge(symbols, merges)
    return _merge_by_windows(symbols, merges)


def _merge(symbols: list[str], merges: Merges, log: Log | None = None) -> Merged:
    """Merge the cheapest pair, the leftmost of equals, until none is left."""
    cost, joint, never, cut = merges.costs.get, merges.joint, merges.never, merges.prefix_length
    parts, starts = symbols[:], list(range(len(symbols)))
    costs = [cost(left + joint + right, never) for left, right in pairwise(parts)]
    while costs and (lowest := min(costs)) != never:
        at = costs.index(lowest)
        if log:
            log(parts, costs, at)
        part = parts[at] = parts[at] + parts.pop(at + 1)[cut:]
        del costs[at], starts[at + 1]
        if at:
            costs[at - 1] = cost(parts[at - 1] + joint + part, never)
        if at < len(costs):
            costs[at] = cost(part + joint + parts[at + 1], never)
    return parts, starts


def _merge_by_windows(symbols: list[str], merges: Merges) -> Merged:
    """Merge a long word in linear time, a window at a time.

    Parts are the true result if every two neighbours, merged alone, give themselves back: the
    first merge across a boundary of the whole would happen in that pair too. Neighbours within
    a window pass by construction, so only seams are tested. A failed seam gives up twice as many
    parts each time, while the window's end stays, so the work always moves on.
    """
    seen: dict[tuple[str, ...], Merged] = {}

    def merged(start: int, end: int) -> Merged:
        window = symbols[start:end]
        key = tuple(window)
        if key not in seen:
            checkpoint()
            if len(seen) > 1024:
                seen.clear()
            seen[key] = _merge(window, merges)
        return seen[key]

    parts: list[str] = []
    starts: list[int] = []
    start = end = 0
    while end < len(symbols):
        end, retreat = min(end + WINDOW, len(symbols)), 1
        while True:
            new_parts, new_starts = merged(start, end)
            first_end = start + new_starts[1] if len(new_starts) > 1 else end
            if not parts or merged(starts[-1], first_end)[0] == [parts[-1], new_parts[0]]:
                break
            start = starts[-min(retreat, len(starts))]
            del parts[-retreat:], starts[-retreat:]
            retreat *= 2
        parts += new_parts
        starts += [start + offset for offset in new_starts]
        start = end
    return parts, starts


def last_merge(symbols: list[str], merges: Merges) -> tuple[str, str] | None:
    """The pair from which these symbols become one piece. It is the same in any context."""
    pairs: list[tuple[str, str]] = []
    parts, _ = _merge(symbols, merges, lambda now, _, at: pairs.append((now[at], now[at + 1])))
    return pairs[-1] if pairs and len(parts) == 1 else None


def explain_merges(
    word: str, symbols: list[str], widths: list[int], merges: Merges, focus: Span | None
) -> list[MergeAccount]:
    """Log the merges of a word; of a long one, stretch by stretch between its final parts."""
    offsets = list(accumulate(widths, initial=0))
    data, accounts = word.encode(), []
    for first, last in _stretches(symbols, merges):
        start, end = offsets[first], offsets[last] if last < len(symbols) else len(data)
        if focus is None or (start <= focus[1] and focus[0] <= end):
            text = data[start:end].decode(errors="replace")
            accounts.append(_account(text, (start, end), symbols[first:last], merges))
    return accounts


def _stretches(symbols: list[str], merges: Merges) -> Iterator[Span]:
    first = 0
    for start in merge(symbols, merges)[1]:
        if start - first >= WINDOW:
            yield first, start
            first = start
    yield first, len(symbols)


def _account(text: str, span: Span, symbols: list[str], merges: Merges) -> MergeAccount:
    from toktrace.models.accounts import Candidate, MergeAccount, MergeStep

    account = MergeAccount(text, span, by=merges.by, symbols=tuple(symbols))
    sign = -1 if merges.by == "score" else 1

    def log(parts: list[str], costs: list[float], at: int) -> None:
        def candidate(index: int) -> Candidate:
            return Candidate(index, parts[index], parts[index + 1], sign * costs[index])

        others = [*costs[:at], merges.never, *costs[at + 1 :]]
        beat = candidate(others.index(min(others))) if min(others) != merges.never else None
        result = parts[at] + parts[at + 1][merges.prefix_length :]
        account.steps.append(MergeStep(candidate(at), result, beat))

    _merge(symbols, merges, log)
    return account
