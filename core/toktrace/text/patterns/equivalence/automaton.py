"""`CutAutomaton`: the minimal automaton of the marked strings that a split can produce."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Sequence
from enum import IntEnum
from functools import cached_property
from itertools import chain
from typing import TypeVar

from toktrace.text.patterns.charsets import merge
from toktrace.text.patterns.equivalence.alphabet import ClassNumbers, overlay
from toktrace.text.patterns.equivalence.budget import Budget
from toktrace.text.unicode import Ranges

_State = TypeVar("_State", bound=Hashable)


class Mark(IntEnum):
    STARTS = 0
    JOINS = 1
    DROPPED = 2


Moves = dict[tuple[int, Mark], int]
"""From a class and a mark to the next state."""


class CutAutomaton:
    """It starts in state 0, and accepts each text with exactly one row of marks."""

    def __init__(self, classes: Sequence[Ranges], moves: list[Moves], accepts: list[bool]) -> None:
        self.classes = classes
        self.moves = moves
        self.accepts = accepts

    @classmethod
    def explored(
        cls,
        classes: Sequence[Ranges],
        start: _State,
        moves_from: Callable[[_State], Iterable[tuple[tuple[int, Mark], _State]]],
        accepts: Callable[[_State], bool],
        budget: Budget,
    ) -> CutAutomaton:
        """The minimal automaton with the language of a deterministic one, given by functions."""
        states, numbers = [start], {start: 0}
        moves: list[Moves] = []
        for state in states:
            moves.append({})
            for letter, target in moves_from(state):
                if target not in numbers:
                    numbers[target] = len(states)
                    states.append(target)
                moves[-1][letter] = numbers[target]
            budget.spend(len(moves[-1]) + 1)
        return cls(classes, moves, list(map(accepts, states)))._minimal(budget)

    def then(self, second: CutAutomaton, budget: Budget) -> CutAutomaton:
        """The split that runs `second` on each word of this one."""
        classes = overlay(self.classes, second.classes)

        def moves_from(
            pairs: frozenset[tuple[int, int]],
        ) -> Iterable[tuple[tuple[int, Mark], frozenset[tuple[int, int]]]]:
            budget.spend(len(pairs) * len(classes))
            found: dict[tuple[int, Mark], set[tuple[int, int]]] = {}
            for outer, inner in pairs:
                for index, (mine, theirs) in enumerate(classes):
                    for mark, target in self.options[outer][mine]:
                        if mark is not Mark.JOINS and not second.accepts[inner]:
                            continue
                        resumed = second.options[inner if mark is Mark.JOINS else 0][theirs]
                        for final, within in [(mark, 0)] if mark is Mark.DROPPED else resumed:
                            found.setdefault((index, final), set()).add((target, within))
            return ((letter, frozenset(targets)) for letter, targets in found.items())

        def accepts(pairs: frozenset[tuple[int, int]]) -> bool:
            return any(self.accepts[outer] and second.accepts[inner] for outer, inner in pairs)

        start = frozenset([(0, 0)])
        return self.explored(list(classes.values()), start, moves_from, accepts, budget)

    def can_give(self, word: str) -> bool:
        """Whether this is one of the words of any text."""
        states = set(range(len(self.moves)))
        for at, char in enumerate(word):
            letter = self._class_numbers[ord(char)], Mark.JOINS if at else Mark.STARTS
            states = {self.moves[it][letter] for it in states if letter in self.moves[it]}
        return any(
            self.accepts[state] or any(mark is not Mark.JOINS for _, mark in self.moves[state])
            for state in states
        )

    @cached_property
    def options(self) -> list[list[list[tuple[Mark, int]]]]:
        """By state and class, each mark that may come, with its next state."""
        rows: list[list[list[tuple[Mark, int]]]] = [[[] for _ in self.classes] for _ in self.moves]
        for row, moves in zip(rows, self.moves, strict=True):
            for (index, mark), target in moves.items():
                row[index].append((mark, target))
        return rows

    @cached_property
    def _class_numbers(self) -> ClassNumbers:
        return ClassNumbers(self.classes)

    def _minimal(self, budget: Budget) -> CutAutomaton:
        """Drop the states that cannot accept, then merge states, and classes, that act alike."""
        live = self._live_states()
        rows = [
            {letter: target for letter, target in sorted(moves.items()) if target in live}
            for moves in self.moves
        ]
        blocks = _numbered(zip(self.accepts, map(tuple, rows), strict=True))
        count = 0
        while count != (count := max(blocks) + 1):  # Moore's refinement.
            budget.spend(len(rows) + sum(map(len, rows)) // 16)
            targets = (tuple(map(blocks.__getitem__, row.values())) for row in rows)
            blocks = _numbered(zip(blocks, targets, strict=True))
        members = list({block: state for state, block in enumerate(blocks)}.values())
        columns: list[list[tuple[int, Mark, int]]] = [[] for _ in self.classes]
        for block, state in enumerate(members):
            for (index, mark), target in rows[state].items():
                columns[index].append((block, mark, blocks[target]))
        alike: dict[tuple[tuple[int, Mark, int], ...], list[Ranges]] = {}
        for column, ranges in zip(columns, self.classes, strict=True):
            alike.setdefault(tuple(column), []).append(ranges)
        moves: list[Moves] = [{} for _ in members]
        for index, shared in enumerate(alike):
            for block, mark, target in shared:
                moves[block][index, mark] = target
        classes = [merge(chain.from_iterable(parts)) for parts in alike.values()]
        return CutAutomaton(classes, moves, [self.accepts[state] for state in members])

    def _live_states(self) -> set[int]:
        sources: list[set[int]] = [set() for _ in self.moves]
        for state, moves in enumerate(self.moves):
            for target in moves.values():
                sources[target].add(state)
        pending = [state for state, accepts in enumerate(self.accepts) if accepts]
        live = set(pending)
        for state in pending:
            pending += sources[state] - live
            live |= sources[state]
        return live


def _numbered(keys: Iterable[Hashable]) -> list[int]:
    """Equal keys get equal numbers, counted from 0 in the order of their first coming."""
    numbers: dict[Hashable, int] = {}
    return [numbers.setdefault(key, len(numbers)) for key in keys]
