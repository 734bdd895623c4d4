"""The BPE merge loop, shared by every BPE model and by the traces.

With the merges `l o` (rank 0), `lo w` (1) and `o w` (2), the word `low` starts as `l o w`. Both
`l o` and `o w` could merge; the lower rank wins and gives `lo w`, and then `low`. `merge` returns
`["low", "", ""]`: each part stands at the index of its first symbol.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property
from heapq import heappop, heappush
from itertools import accumulate, compress, count, pairwise
from typing import TYPE_CHECKING, Literal, cast

from toktrace.base.cancellation import checkpoint
from toktrace.text.alignment import Span

if TYPE_CHECKING:
    from toktrace.models.word_steps import MergeSteps

Priority = Literal["pair rank", "result rank", "score"]
Log = Callable[[list[str], list[int], int], None]

WINDOW = 96
_PLACES = list(range(-1, WINDOW + 1))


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

    def __reduce__(self) -> tuple[object, ...]:
        """Pickle without `order`, which is derived."""
        return Merges, (self.by, self.costs, self.joint, self.prefix_length)

    @cached_property
    def order(self) -> Mapping[str, int]:
        """The costs as whole numbers from zero, which ranks already are."""
        if self.by != "score":
            return cast("Mapping[str, int]", self.costs)
        places = dict(zip(sorted(set(self.costs.values())), count()))
        return dict(zip(self.costs, map(places.__getitem__, self.costs.values()), strict=True))

    def pairs(self) -> list[tuple[str, str]]:
        """The listed pairs, first to last. Only a pair rank has a list."""
        keys = sorted(self.costs, key=self.costs.__getitem__) if self.joint else []
        return [(left, right) for left, _, right in (key.partition(self.joint) for key in keys)]

    def priority(self, left: str, right: str) -> float | None:
        """The rank or score with which two parts merge, if they do."""
        cost = self.costs.get(left + self.joint + right)
        return -cost if cost is not None and self.by == "score" else cost


NO_MERGES = Merges("pair rank", {}, " ")


def merge(symbols: Sequence[str], merges: Merges) -> list[str]:
    """For each symbol, the part that starts at it, or "" if it was merged into an earlier one."""
    if len(symbols) <= WINDOW:
        return _merge(symbols, merges)
    return _merge_by_windows(symbols, merges)


def _merge(symbols: Sequence[str], merges: Merges, log: Log | None = None) -> list[str]:
    """Merge the pair that comes first in order, the leftmost of equals, until none is left.

    A candidate is one integer, `order * size + place`, which makes the heap compare quickly.
    `waiting[place]` is the one that stands there now, so that stale ones are known when popped.
    """
    order, joint, cut, size = merges.order.get, merges.joint, merges.prefix_length, len(symbols)
    parts = list(symbols)
    ranks = map(order, map(joint.join, pairwise(parts)))
    heap = [rank * size + at for at, rank in enumerate(ranks) if rank is not None]
    heap.sort()
    waiting = [-1] * size
    for candidate in heap:
        waiting[candidate % size] = candidate
    places = _PLACES if size + 2 <= len(_PLACES) else list(range(-1, size + 1))
    following, preceding = places[2 : size + 2], places[: size + 1]
    while heap:
        candidate = heappop(heap)
        at = candidate % size
        if waiting[at] != candidate:
            continue
        if log:
            log(parts, waiting, at)
        taken = following[at]
        part = parts[at] = parts[at] + (parts[taken][cut:] if cut else parts[taken])
        parts[taken] = ""
        waiting[taken] = waiting[at] = -1
        before, after = preceding[at], following[taken]
        following[at], preceding[after] = after, at
        if before >= 0:
            if (rank := order(parts[before] + joint + part)) is None:
                waiting[before] = -1
            else:
                candidate = waiting[before] = rank * size + before
                heappush(heap, candidate)
        if after < size and (rank := order(part + joint + parts[after])) is not None:
            candidate = waiting[at] = rank * size + at
            heappush(heap, candidate)
    return parts


def placed(parts: list[str]) -> tuple[list[str], list[int]]:
    """`["lo", "", "w"]` gives `["lo", "w"]` and the symbols that they start at, `[0, 2]`."""
    return list(filter(None, parts)), list(compress(count(), parts))


def _merge_by_windows(symbols: Sequence[str], merges: Merges) -> list[str]:
    """Merge a long word in linear time, a window at a time.

    Say one window ends in the part `ab` and the next starts with `c`. If merging `abc` alone gives
    `ab|c` again, both windows stand. If it gives `a|bc`, `ab` is taken back and the window is
    merged again from there. This is exact: the first merge across any boundary of the whole word
    would also happen in that pair of parts alone. Each failure takes back more parts while the
    window's end stays, so the work always moves on.
    """
    seen: dict[Sequence[str], list[str]] = {}

    def merged(start: int, end: int) -> list[str]:
        window = symbols[start:end]
        key = window if isinstance(window, str) else tuple(window)
        if key not in seen:
            checkpoint()
            if len(seen) > 1024:
                seen.clear()
            seen[key] = _merge(window, merges)
        return seen[key]

    def start_before(end: int) -> int:
        return next(at for at in range(end - 1, -1, -1) if parts[at])

    parts: list[str] = []
    while len(parts) < len(symbols):
        end, retreat = len(parts) + WINDOW, 1
        new = merged(len(parts), end)
        while parts:
            first = new[: next(compress(count(1), new[1:]), len(new))]
            last = start_before(len(parts))
            if merged(last, len(parts) + len(first)) == parts[last:] + first:
                break
            del parts[start_before(max(1, last + 2 - retreat)) :]
            new, retreat = merged(len(parts), end), retreat * 4
        parts += new
    return parts


def last_merge(symbols: list[str], merges: Merges) -> tuple[str, str] | None:
    """The pair from which these symbols become one piece. It is the same in any context."""
    pairs: list[list[str]] = []
    parts = _merge(symbols, merges, lambda now, *_: pairs.append(list(filter(None, now))))
    return (pairs[-1][0], pairs[-1][1]) if pairs and not any(parts[1:]) else None


def explain_merges(
    word: str, symbols: list[str], widths: list[int], merges: Merges, focus: Span | None
) -> list[MergeSteps]:
    """Log the merges of a word; of a long one, stretch by stretch between its final parts."""
    offsets = list(accumulate(widths, initial=0))
    data, explained = word.encode(), []
    for first, last in _stretches(symbols, merges):
        start, end = offsets[first], offsets[last] if last < len(symbols) else len(data)
        if focus is None or (start <= focus[1] and focus[0] <= end):
            text = data[start:end].decode(errors="replace")
            explained.append(_logged_merges(text, (start, end), symbols[first:last], merges))
    return explained


def _stretches(symbols: list[str], merges: Merges) -> Iterator[Span]:
    first = 0
    for start in compress(count(), merge(symbols, merges)):
        if start - first >= WINDOW:
            yield first, start
            first = start
    yield first, len(symbols)


def _logged_merges(text: str, span: Span, symbols: list[str], merges: Merges) -> MergeSteps:
    from toktrace.models.word_steps import Candidate, MergeStep, MergeSteps

    word_steps = MergeSteps(text, span, by=merges.by, symbols=tuple(symbols))

    def log(parts: list[str], waiting: list[int], at: int) -> None:
        now, places = placed(parts)

        def candidate(place: int) -> Candidate:
            index = places.index(place)
            left, right = now[index : index + 2]
            return Candidate(index, left, right, merges.priority(left, right) or 0)

        rival = min((other for other in waiting if other > waiting[at]), default=None)
        won, beat = candidate(at), None if rival is None else candidate(rival % len(parts))
        word_steps.steps.append(MergeStep(won, won.left + won.right[merges.prefix_length :], beat))

    _merge(symbols, merges, log)
    return word_steps
