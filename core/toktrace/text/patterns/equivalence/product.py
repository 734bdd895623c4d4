"""Two cut automata run side by side on one text, to find the texts that they mark differently."""

from __future__ import annotations

import random
from collections.abc import Iterable, Iterator, Set
from functools import cached_property
from itertools import chain, pairwise
from typing import NamedTuple

from toktrace.text.patterns.charsets import LAST_ASCII, merge
from toktrace.text.patterns.equivalence.alphabet import ClassNumbers, overlay, samples, size
from toktrace.text.patterns.equivalence.automaton import CutAutomaton, Mark
from toktrace.text.patterns.equivalence.budget import Budget
from toktrace.text.unicode import Ranges

_MAX_EXCEPTED_CHARS = 50_000
_MAX_EXCEPTED_CLASSES = 16
_MAX_SHAPES = 200
_MAX_EDGES_SEARCHED = 2_000_000
_TEXTS_A_SHAPE = 4
_MAX_WALK_CHARS = 4


class _Edge(NamedTuple):
    source: int
    char: int
    """The index of a class."""
    target: int
    differs: bool
    drops: bool


_Routes = dict[int, _Edge | None]
"""For each state, nearest first, the edge by which a shortest path reaches it."""


class _Paths(NamedTuple):
    from_start: _Routes
    to_end: _Routes
    differing: list[_Edge]
    """The edges with two marks that lie on the path of some text, shortest text first."""

    def before(self, state: int) -> list[int]:
        chars = []
        while edge := self.from_start[state]:
            chars.append(edge.char)
            state = edge.source
        return chars[::-1]

    def after(self, state: int) -> list[int]:
        chars = []
        while edge := self.to_end[state]:
            chars.append(edge.char)
            state = edge.target
        return chars

    def through(self, edge: _Edge) -> list[int]:
        return [*self.before(edge.source), edge.char, *self.after(edge.target)]


class CutProduct:
    """Building it raises UndecidedError past the budget."""

    def __init__(self, a: CutAutomaton, b: CutAutomaton, budget: Budget) -> None:
        # ASCII first, so that of the shortest texts the plainest is found.
        joint = sorted(overlay(a.classes, b.classes).items(), key=lambda item: _oddness(item[1]))
        self._classes = [ranges for _, ranges in joint]
        self._samples = list(map(samples, self._classes))
        self._out: list[list[_Edge]] = []
        states, numbers = [(0, 0)], {(0, 0): 0}
        for source, (in_a, in_b) in enumerate(states):
            edges = []
            for char, ((mine, theirs), _) in enumerate(joint):
                for mark_a, next_a in a.options[in_a][mine]:
                    for mark_b, next_b in b.options[in_b][theirs]:
                        target = numbers.setdefault((next_a, next_b), len(states))
                        if target == len(states):
                            states.append((next_a, next_b))
                        drops = Mark.DROPPED in (mark_a, mark_b)
                        edges.append(_Edge(source, char, target, mark_a != mark_b, drops))
            budget.spend(4 * len(edges) + len(joint))
            self._out.append(edges)
        self._ends = [at for at, (x, y) in enumerate(states) if a.accepts[x] and b.accepts[y]]
        self._paths = self._paths_without(frozenset())

    @property
    def shortest_text(self) -> str | None:
        """A shortest text that the two cut differently. None proves that there is none."""
        return next(self.texts(), None)

    def texts(self) -> Iterator[str]:
        """A shortest text for each way in which the two come to differ, shortest first."""
        return (self._spelled(self._paths.through(edge)) for edge in self._paths.differing)

    def random_texts(self, rng: random.Random) -> Iterator[str]:
        """Endless texts that are cut differently, with other characters and some more of them."""
        paths = self._paths
        while paths.differing:
            edge = rng.choice(paths.differing)
            chars = [*paths.before(edge.source), edge.char]
            for _ in range(rng.randint(0, _MAX_WALK_CHARS)):
                onward = [it for it in self._out[edge.target] if it.target in paths.to_end]
                edge = rng.choice(onward)
                chars.append(edge.char)
            spread = rng.choice((2, 8, 1000))
            chars += paths.after(edge.target)
            yield "".join(rng.choice(self._samples[char][:spread]) for char in chars)

    def texts_around(self, pieces: Iterable[str]) -> Iterator[str]:
        """Texts in which just one of the two cuts, or drops, inside one of these pieces."""
        numbers = ClassNumbers(self._classes)
        places = {chr(before) + chr(edge.char) for before, edge in self._differing_places}
        shapes: dict[str, list[str]] = {}
        for piece in pieces:
            shapes.setdefault(piece.translate(numbers), []).append(piece)
        fitting = (it for it in shapes if not places.isdisjoint(map("".join, pairwise(it))))
        count = min(_MAX_SHAPES, _MAX_EDGES_SEARCHED // sum(map(len, self._out)))
        for shape in sorted(fitting, key=len)[:count]:
            if context := self._context(shape):
                before, after = context
                yield from (before + piece + after for piece in shapes[shape][:_TEXTS_A_SHAPE])

    @property
    def drops_alike(self) -> bool:
        return not any(edge.drops for edge in self._paths.differing)

    @property
    def disputed_neighbours(self) -> list[tuple[Ranges, Ranges]]:
        """The classes of the two characters at each kind of place where the marks differ."""
        places = sorted({(before, edge.char) for before, edge in self._differing_places})
        return [(self._classes[before], self._classes[after]) for before, after in places]

    def exceptions(self) -> Ranges | None:
        """Rare characters without which every text is cut alike, or None if there are no such.

        Two engines with the Unicode tables of different years differ in this way.
        """
        excepted: set[int] = set()
        paths = self._paths
        while paths.differing:
            rare = {c for c in paths.through(paths.differing[0]) if self._is_rare(c)}
            if not rare or len(excepted) == _MAX_EXCEPTED_CLASSES:
                return None
            excepted.add(min(sorted(rare), key=lambda char: size(self._classes[char])))
            paths = self._paths_without(excepted)
        return merge(chain.from_iterable(self._classes[char] for char in excepted))

    def _is_rare(self, char: int) -> bool:
        ranges = self._classes[char]
        return ranges[0][0] > LAST_ASCII and size(ranges) <= _MAX_EXCEPTED_CHARS

    @cached_property
    def _differing_places(self) -> list[tuple[int, _Edge]]:
        """Each differing edge, with each class that can come before it."""
        incoming: list[set[int]] = [set() for _ in self._out]
        for edge in chain.from_iterable(self._out):
            incoming[edge.target].add(edge.char)
        return [(char, edge) for edge in self._paths.differing for char in incoming[edge.source]]

    def _context(self, shape: str) -> tuple[str, str] | None:
        """What to put before and after a piece of these classes, so that it differs inside."""
        paths = self._paths
        origins = {(state, False): state for state in paths.from_start if state in paths.to_end}
        for at, char in enumerate(map(ord, shape)):
            reached: dict[tuple[int, bool], int] = {}
            for (state, differed), origin in origins.items():
                for edge in self._out[state]:
                    if edge.char == char and edge.target in paths.to_end:
                        key = edge.target, differed or (edge.differs and at > 0)
                        reached.setdefault(key, origin)
            origins = reached
        for (state, differed), origin in origins.items():
            if differed:
                return self._spelled(paths.before(origin)), self._spelled(paths.after(state))
        return None

    def _spelled(self, chars: Iterable[int]) -> str:
        return "".join(self._samples[char][0] for char in chars)

    def _paths_without(self, chars: Set[int]) -> _Paths:
        edges = [edge for edge in chain.from_iterable(self._out) if edge.char not in chars]
        from_start, ahead = _routes([0], ((it.source, it.target, it) for it in edges))
        to_end, left = _routes(self._ends, ((it.target, it.source, it) for it in edges))
        differing = [it for it in edges if it.differs and it.source in ahead and it.target in left]
        differing.sort(key=lambda edge: ahead[edge.source] + left[edge.target])
        return _Paths(from_start, to_end, differing)


def _routes(
    origins: Iterable[int], links: Iterable[tuple[int, int, _Edge]]
) -> tuple[_Routes, dict[int, int]]:
    """Search breadth first. Gives the routes, and their lengths."""
    onward: dict[int, list[tuple[int, _Edge]]] = {}
    for here, there, edge in links:
        onward.setdefault(here, []).append((there, edge))
    pending = list(origins)
    routes: _Routes = dict.fromkeys(pending)
    lengths = dict.fromkeys(pending, 0)
    for here in pending:
        for there, edge in onward.get(here, ()):
            if there not in routes:
                routes[there], lengths[there] = edge, lengths[here] + 1
                pending.append(there)
    return routes, lengths


def _oddness(ranges: Ranges) -> tuple[bool, bool, int]:
    char = samples(ranges)[0]
    return not char.isascii(), not char.isprintable(), -size(ranges)
