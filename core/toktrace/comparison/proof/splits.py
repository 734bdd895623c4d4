"""Whether two sequences of splitters cut every text alike."""

from __future__ import annotations

import random
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from toktrace.comparison.proof.understood import state
from toktrace.stages.base import Splitter, Step
from toktrace.stages.digit_groups import DigitGroups
from toktrace.stages.newline_runs import NewlineRuns
from toktrace.stages.pre_tokenizers import FixedLength, SplitBefore
from toktrace.stages.steps import PatternSplit
from toktrace.text.patterns import Pattern
from toktrace.text.patterns.equivalence import (
    Budget,
    CutAutomaton,
    CutProduct,
    SplitRule,
    UndecidedError,
    cut_automaton,
)
from toktrace.text.unicode import Ranges

Rules = tuple[SplitRule, ...]
_MAX_SHORTEST_TEXTS = 400
_MAX_COUNT = 100


class CutVerdict(NamedTuple):
    is_proved: bool
    """Whether every text is cut alike."""
    text: str | None = None
    """A shortest text that is cut differently."""
    exceptions: Ranges | None = None
    """With a `text`: rare characters without which every text is cut alike, if there are such."""
    reason: str = ""
    """With neither a proof nor a text: why not."""
    product: CutProduct | None = None

    def texts(self, pieces: Iterable[str]) -> Iterator[str]:
        """Endless texts that are cut differently, among them inside these vocabulary entries."""
        if self.product is not None:
            yield from islice(self.product.texts(), _MAX_SHORTEST_TEXTS)
            yield from self.product.texts_around(pieces)
            yield from self.product.random_texts(random.Random(0))


class SplitProver:
    """Keep one to compare many splits, since it keeps their automata."""

    def __init__(self) -> None:
        self._automata: dict[Rules, CutAutomaton | str] = {}

    def compare(self, a: Sequence[Step], b: Sequence[Step]) -> CutVerdict:
        """Compare the steps of two pre-tokenizers. Those after the last split do not count."""
        try:
            return self.compare_rules(_leading_rules(a), _leading_rules(b))
        except UndecidedError as error:
            return CutVerdict(False, reason=str(error))

    def compare_rules(self, a: Rules, b: Rules) -> CutVerdict:
        if a == b:
            return CutVerdict(True)
        try:
            product = CutProduct(self._automaton(a), self._automaton(b), Budget())
        except UndecidedError as error:
            # A pattern that both start or end with need not be understood.
            if a[:1] == b[:1]:
                is_proved = self.compare_rules(a[1:], b[1:]).is_proved
            else:
                is_proved = a[-1:] == b[-1:] and self.compare_rules(a[:-1], b[:-1]).is_proved
            return CutVerdict(is_proved, reason="" if is_proved else str(error))
        text = product.shortest_text
        if text is None:
            return CutVerdict(True)
        return CutVerdict(False, text, product.exceptions(), product=product)

    def can_give(self, rules: Rules, word: str) -> bool:
        """False only if no text has this word."""
        try:
            return self._automaton(rules).can_give(word)
        except UndecidedError:
            return True

    def _automaton(self, rules: Rules) -> CutAutomaton:
        if rules not in self._automata:
            try:
                self._automata[rules] = cut_automaton(rules, Budget())
            except UndecidedError as error:
                self._automata[rules] = str(error)
        found = self._automata[rules]
        if isinstance(found, str):
            raise UndecidedError(found)
        return found


def split_rule(step: Step) -> SplitRule | None:
    """The rule that cuts as this step does, if there is one."""
    if type(step) in (PatternSplit, SplitBefore):
        fields = state(step)
        return SplitRule(fields["pattern"], fields["_behavior"], fields["_invert"])
    if type(step) is NewlineRuns:
        return SplitRule(Pattern(r"\n+"))
    if type(step) is FixedLength and step.length <= _MAX_COUNT:
        return SplitRule(Pattern(rf"[\s\S]{{1,{step.length}}}"))
    if type(step) is DigitGroups and step.size <= _MAX_COUNT:
        digit = "[0-9]" if step.ascii_only else r"\p{N}"
        group = f"(?:{digit}{{{step.size}}})"
        place = f"(?<={digit})(?={group}*" if step.cut == "after" else f"(?={group}+"
        return SplitRule(Pattern(f"{place}(?!{digit}))", "llama_cpp"))
    return None


def _leading_rules(steps: Sequence[Step]) -> Rules:
    rules = []
    for at, step in enumerate(steps):
        if rule := split_rule(step):
            rules.append(rule)
        elif any(isinstance(later, Splitter) for later in steps[at:]):
            raise UndecidedError(f"{type(step).__name__} is not a split by a pattern")
    return tuple(rules)
