"""The record of how a model encoded one word: its merges, lookups or Viterbi edges."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import NamedTuple

from toktrace.text.alignment import Span


@dataclass
class WordSteps:
    """How one word, or one stretch of a long word, was decided. This base is a plain lookup."""

    text: str
    span: Span
    """Bytes of the word that the model was given."""
    note: str = ""


class Candidate(NamedTuple):
    """Two neighbours that could merge. `position` is the left one's place among the parts."""

    position: int
    left: str
    right: str
    priority: float
    """A rank (lowest first) or a score (highest first), as `MergeSteps.by` says."""


class MergeStep(NamedTuple):
    merged: Candidate
    result: str
    beat: Candidate | None
    """The next best candidate at that moment."""


@dataclass
class MergeSteps(WordSteps):
    by: str = ""
    symbols: tuple[str, ...] = ()
    steps: list[MergeStep] = field(default_factory=list)

    def parts_after(self, step_count: int) -> list[str]:
        parts = list(self.symbols)
        for step in self.steps[:step_count]:
            parts[step.merged.position : step.merged.position + 2] = [step.result]
        return parts


class Try(NamedTuple):
    """A piece that was looked up, starting at character `start` of the word."""

    start: int
    piece: str
    id: int | None


@dataclass
class WordPieceSteps(WordSteps):
    tries: list[Try] = field(default_factory=list)


class Edge(NamedTuple):
    """A piece that could cover characters `start` to `end` of the text."""

    start: int
    end: int
    score: float
    known: bool


class Path(NamedTuple):
    pieces: tuple[str, ...]
    scores: tuple[float, ...]
    known: tuple[bool, ...]

    @property
    def total(self) -> float:
        return sum(self.scores)


_Trail = tuple[Edge, "_Trail"] | None


@dataclass
class UnigramSteps(WordSteps):
    edges: list[Edge] = field(default_factory=list)
    """Every piece that was weighed, by its start."""
    chosen: list[Edge] = field(default_factory=list)

    @property
    def best(self) -> Path:
        return self._path(self.chosen)

    def runners_up(self, count: int = 4) -> list[Path]:
        """The best other ways through the logged edges."""
        ways: dict[int, list[tuple[float, _Trail]]] = {0: [(0.0, None)]}
        for edge in self.edges:
            longer = [(total + edge.score, (edge, way)) for total, way in ways[edge.start]]
            ranked = sorted([*ways.get(edge.end, ()), *longer], key=lambda way: -way[0])
            ways[edge.end] = ranked[: count + 1]
        others = []
        for _, trail in ways[len(self.text)]:
            edges = []
            while trail:
                edge, trail = trail
                edges.append(edge)
            if edges[::-1] != self.chosen:
                others.append(self._path(edges[::-1]))
        return others[:count]

    def _path(self, edges: list[Edge]) -> Path:
        return Path(
            tuple(self.text[edge.start : edge.end] for edge in edges),
            tuple(edge.score for edge in edges),
            tuple(edge.known for edge in edges),
        )
