"""How a model decided one word, as boxes over its characters, for a front that draws pictures.

    a merge tree      a lattice          lookups
    l   o   w         [ l o w ]          l   o   w   s
    [ lo  ]           [l] [ ow ]         [ lows ✗    ]
    [   low   ]       l   o   w          [ low ✓ ]

A diagram's steps are the rows of the word's `step_table`, which for merges is `from_start`.
"""

from __future__ import annotations

import unicodedata
from collections.abc import Collection, Iterator, Sequence
from itertools import accumulate, groupby, pairwise
from typing import Literal, NamedTuple

from toktrace.models.word_steps import (
    Candidate,
    MergeSteps,
    UnigramSteps,
    WordPieceSteps,
    WordSteps,
)
from toktrace.report.blocks import Run, Text, literal, phrase, plain
from toktrace.report.words import Spell, format_priority

MAX_UNITS = 128
_MAX_TRIES = 6


class Box(NamedTuple):
    label: Run
    units: range
    """The symbols or characters that it covers."""
    levels: range
    """Counted away from the word. In a tree a piece lasts until the level where it is merged."""
    steps: Collection[int]
    """When it is part of the word."""
    note: str = ""
    details: Sequence[tuple[str, Text]] = ()


class WordDiagram(NamedTuple):
    kind: Literal["tree", "lattice", "lookups"]
    units: Sequence[Run]
    boxes: Sequence[Box]
    is_right_to_left: bool

    @property
    def level_count(self) -> int:
        return max(box.levels.stop for box in self.boxes)


def word_diagram(steps: WordSteps | None, spell: Spell = str) -> WordDiagram | None:
    """There is none of a plain lookup, nor of a word past MAX_UNITS symbols."""
    if steps is None:
        return None
    directions = map(unicodedata.bidirectional, plain(literal(spell(steps.text))))
    first_letter = next((each for each in directions if each in ("L", "R", "AL")), "L")
    is_right_to_left = first_letter != "L"
    if isinstance(steps, MergeSteps) and 0 < len(steps.symbols) <= MAX_UNITS:
        symbols = [literal(spell(symbol)) for symbol in steps.symbols]
        return WordDiagram("tree", symbols, _tree(steps, spell), is_right_to_left)
    if not 0 < len(steps.text) <= MAX_UNITS:
        return None
    characters = [literal(spell(character)) for character in steps.text]
    if isinstance(steps, UnigramSteps):
        return WordDiagram("lattice", characters, list(_lattice(steps, spell)), is_right_to_left)
    if isinstance(steps, WordPieceSteps) and steps.tries:
        return WordDiagram("lookups", characters, list(_lookups(steps, spell)), is_right_to_left)
    return None


def _tree(steps: MergeSteps, spell: Spell) -> list[Box]:
    def pair(candidate: Candidate) -> Text:
        left, right = literal(spell(candidate.left)), literal(spell(candidate.right))
        return phrase(left, " + ", right, f", {steps.by} {format_priority(candidate.priority)}")

    def ended(box: Box, level: int, step: int) -> Box:
        return box._replace(levels=range(box.levels[0], level), steps=range(min(box.steps), step))

    boxes: list[Box] = []
    parts = []
    for index, symbol in enumerate(steps.symbols):
        label = literal(spell(symbol))
        details = [("Before any merge:", label)]
        parts.append(Box(label, range(index, index + 1), range(1), range(1), "", details))
    for step, (merged, result, rival) in enumerate(steps.steps, 1):
        at = slice(merged.position, merged.position + 2)
        left, right = parts[at]
        level = max(left.levels[0], right.levels[0]) + 1
        boxes += ended(left, level, step), ended(right, level, step)
        facts = [
            (f"Merge {step}:", pair(merged)),
            *([("Next best:", pair(rival))] if rival else []),
        ]
        units = range(left.units.start, right.units.stop)
        label = literal(spell(result))
        parts[at] = [Box(label, units, range(level, level + 1), [step], str(step), facts)]
    depth = max(part.levels.stop for part in parts)
    boxes += (ended(part, depth, len(steps.steps) + 1) for part in parts)
    return sorted(boxes, key=lambda box: (min(box.steps), box.units.start))


def _lattice(steps: UnigramSteps, spell: Spell) -> Iterator[Box]:
    """Every piece that was weighed, on the first level that has room for it."""
    paths = [
        set(pairwise(accumulate(map(len, path.pieces), initial=0)))
        for path in (steps.best, *steps.runners_up())
    ]
    taken: list[set[int]] = []
    for start, end, score, is_known in sorted(steps.edges, key=lambda edge: edge.end - edge.start):
        units = range(start, end)
        level = next((i for i, each in enumerate(taken) if each.isdisjoint(units)), len(taken))
        taken += [set()] if level == len(taken) else []
        taken[level].update(units)
        label = literal(spell(steps.text[start:end]), "" if is_known else "lost")
        on = [index for index, path in enumerate(paths) if (start, end) in path]
        details = ("Piece:" if is_known else "Unknown:", label), ("Score:", f"{score:.6g}")
        yield Box(label, units, range(level, level + 1), on, f"{score:.1f}", details)


def _lookups(steps: WordPieceSteps, spell: Spell) -> Iterator[Box]:
    """Each try is a character shorter than the one above it. The last ones share a level."""
    places = [(start, list(tries)) for start, tries in groupby(steps.tries, lambda t: t.start)]
    ends = [*(start for start, _ in places[1:]), len(steps.text)]
    depth = min(_MAX_TRIES, max(len(tries) for _, tries in places))
    for step, ((start, tries), end) in enumerate(zip(places, ends, strict=True)):
        last_end, boxes = start + 1 if tries[-1].id is None else end, []
        for shorter, (_, piece, id_) in enumerate(reversed(tries)):
            label = literal(spell(piece), "dim" if id_ is None else "token")
            details = [("Not in the vocabulary:" if id_ is None else f"Id {id_}:", label)]
            units, note = range(start, last_end + shorter), "✗" if id_ is None else "✓"
            boxes.append(Box(label, units, range(0), [step], note, details))
        if len(boxes) > _MAX_TRIES:
            more = Run(f"{len(boxes) - _MAX_TRIES + 1} more", "dim")
            told = [("Not in the vocabulary:", phrase(more, ", each a character shorter"))]
            boxes[_MAX_TRIES - 2 : -1] = [boxes[-2]._replace(label=more, details=told)]
        for level, box in enumerate(reversed(boxes), depth - len(boxes)):
            yield box._replace(levels=range(level, level + 1))
