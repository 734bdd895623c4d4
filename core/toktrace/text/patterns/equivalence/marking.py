"""The automaton of a split: which characters its pattern matches, and how they are then marked.

Given the outlook at each place (see `program`), an engine never has to backtrack. So the automaton
keeps every outlook that the text and marks so far allow, each with where the engine would be. The
rest of the text bears out exactly one of them.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import reduce
from typing import NamedTuple

from toktrace.text.patterns.equivalence.automaton import CutAutomaton, Mark
from toktrace.text.patterns.equivalence.budget import Budget, UndecidedError
from toktrace.text.patterns.equivalence.program import END, Program
from toktrace.text.patterns.pattern import Pattern

_AT_START, _IN_GAP = -2, -3
_JOINING: dict[str, tuple[tuple[bool, bool], ...]] = {
    "Isolated": (),
    "Removed": (),
    "Contiguous": ((False, False), (True, True)),
    "MergedWithPrevious": ((False, True),),
    "MergedWithNext": ((True, False),),
}
"""For each behavior, which neighbouring parts are one word, by whether each is a delimiter."""


class SplitRule(NamedTuple):
    """The arguments of a Split pre-tokenizer."""

    pattern: Pattern
    behavior: str = "Isolated"
    invert: bool = False


class _Place(NamedTuple):
    node: int
    """Where the current match goes on, or `_AT_START` or `_IN_GAP`."""
    previous: int


_Guesses = frozenset[tuple[_Place, int]]
"""Places of the engine, each with the outlooks that lead there, as bits."""


def cut_automaton(rules: Sequence[SplitRule], budget: Budget) -> CutAutomaton:
    """Each rule cuts the words of the one before it. Raises UndecidedError."""
    try:
        splits = [_Split(rule, budget).automaton() for rule in rules or [_whole_text()]]
    except RecursionError:
        raise UndecidedError("a pattern has too many optional parts in a row") from None
    return reduce(lambda first, second: first.then(second, budget), splits)


def _whole_text() -> SplitRule:
    return SplitRule(Pattern(r"[\s\S]+"))


class _Split:
    def __init__(self, rule: SplitRule, budget: Budget) -> None:
        if rule.behavior not in _JOINING:
            raise UndecidedError(f"a split has the behavior {rule.behavior}")
        self._rule = rule
        self._budget = budget
        self._program = Program(rule.pattern.tree, budget)
        self._outlooks = [self._program.last_outlook]
        self._after: list[dict[int, int]] = [{} for _ in self._program.classes]
        """By class and outlook, the outlooks that can come after such a character, as bits."""
        self._known_steps: dict[tuple[_Place, int], tuple[Mark, int]] = {}
        numbers = {self._outlooks[0]: 0}
        for later, outlook in enumerate(self._outlooks):
            for after, before in zip(
                self._after, self._program.outlooks_before(outlook), strict=True
            ):
                number = numbers.setdefault(before, len(numbers))
                if number == len(self._outlooks):
                    self._outlooks.append(before)
                after[number] = after.get(number, 0) | 1 << later

    def automaton(self) -> CutAutomaton:
        start = frozenset([(_Place(_AT_START, 0), (1 << len(self._outlooks)) - 1)])
        classes = list(self._program.classes.values())
        return CutAutomaton.explored(classes, start, self._moves_from, _can_end, self._budget)

    def _moves_from(self, guesses: _Guesses) -> Iterable[tuple[tuple[int, Mark], _Guesses]]:
        outlooks: dict[tuple[Mark, int], list[int]] = {}
        for place, bits in guesses:
            self._budget.spend(bits.bit_count() * (1 + len(self._after) // 8))
            for number in _set_bits(bits):
                if (place, number) not in self._known_steps:
                    self._known_steps[place, number] = self._step(place, number)
                outlooks.setdefault(self._known_steps[place, number], []).append(number)
        found: dict[tuple[int, Mark], dict[_Place, int]] = {}
        for index, (char, after) in enumerate(zip(self._program.classes, self._after, strict=True)):
            previous = self._program.remembered(char)
            for (mark, node), numbers in outlooks.items():
                # One character and one outlook give one outlook before, so no bit comes twice.
                if bits := sum(map(after.__getitem__, after.keys() & numbers)):
                    found.setdefault((index, mark), {})[_Place(node, previous)] = bits
        return ((letter, frozenset(places.items())) for letter, places in found.items())

    def _step(self, place: _Place, outlook_number: int) -> tuple[Mark, int]:
        """The mark of the next character, and the engine's node after it."""
        program, outlook = self._program, self._outlooks[outlook_number]
        was_in_match = place.node >= END
        if was_in_match:
            node = program.next_read(place.node, place.previous, outlook)
            if node is not None and node >= END:
                return self._mark(joins=True, is_match=True), node
        node = program.next_read(program.start, place.previous, outlook)
        is_match = node is not None and node >= END
        # An empty match is a part of its own, unless the last match ended at this place.
        has_empty_match = node == ~END and not was_in_match
        if place.node == _IN_GAP and not is_match and not has_empty_match:
            return self._mark(joins=True, is_match=False), _IN_GAP
        invert = self._rule.invert
        joins = (was_in_match != invert, is_match != invert) in _JOINING[self._rule.behavior]
        # No behavior joins a match to the gaps on both sides, so an empty match always cuts.
        joins = joins and place.node != _AT_START and not has_empty_match
        mark = self._mark(joins=joins, is_match=is_match)
        return mark, node if node is not None and is_match else _IN_GAP

    def _mark(self, *, joins: bool, is_match: bool) -> Mark:
        if self._rule.behavior == "Removed" and is_match != self._rule.invert:
            return Mark.DROPPED
        return Mark.JOINS if joins else Mark.STARTS


def _can_end(guesses: _Guesses) -> bool:
    """The outlook of the end of a text has the number 0."""
    return any(bits & 1 for _, bits in guesses)


def _set_bits(bits: int) -> Iterable[int]:
    while bits:
        lowest = bits & -bits
        yield lowest.bit_length() - 1
        bits ^= lowest
