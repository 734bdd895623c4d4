"""Two pipelines side by side, with what is worth keeping from one text to the next."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator
from dataclasses import replace
from functools import cached_property, partial
from typing import TYPE_CHECKING, NamedTuple

from toktrace.base.errors import TokenizerError
from toktrace.comparison.sameness import TokenEquivalence
from toktrace.comparison.suspects import CandidateCause, added_token_suspects, stage_suspects
from toktrace.explain.regions import Unmatched, unmatched_tokens
from toktrace.explain.spelling import Spelling
from toktrace.pipeline import runs
from toktrace.pipeline.pipeline import Pipeline
from toktrace.text.alignment import Span

if TYPE_CHECKING:
    from toktrace.comparison.blame import Blame

_MAX_BLAMES = 50_000
_ORDINARY = "the tokenizers of the unhurried harbourmaster"


class Split(NamedTuple):
    """A text's own tokens, before the post-processor."""

    ids: list[int]
    byte_spans: list[Span]


def split(pipeline: Pipeline, text: str, parse_special: bool) -> Split:
    return Split(*runs.ids_and_spans(pipeline.run(text, parse_special)))


class Pair:
    def __init__(self, a: Pipeline, b: Pipeline) -> None:
        self.pipelines = a, b
        self.spellings = Spelling(a), Spelling(b)
        self.same = TokenEquivalence(*self.spellings)
        self._token_suspects: dict[str, list[CandidateCause]] = {}
        self._blames: dict[Hashable, Blame] = {}
        self._fair: dict[tuple[CandidateCause, int], bool] = {}

    @cached_property
    def suspects(self) -> list[CandidateCause]:
        return stage_suspects(*self.pipelines)

    def token_suspects(self, content: str) -> list[CandidateCause]:
        if content not in self._token_suspects:
            self._token_suspects[content] = added_token_suspects(*self.pipelines, content)
        return self._token_suspects[content]

    @cached_property
    def model_swap(self) -> CandidateCause:
        a, b = self.pipelines
        edits = partial(replace, a, model=b.model), partial(replace, b, model=a.model)
        return CandidateCause("model", "phase", "model", (a.model.kind, b.model.kind), edits)

    def remembered(self, key: Hashable, judge: Callable[[], Blame]) -> Blame:
        """A word that is split differently comes again, in this text and after the next key."""
        found = self._blames.get(key)
        if found is None:
            if len(self._blames) >= _MAX_BLAMES:
                self._blames.clear()
            found = self._blames[key] = judge()
        return found

    def is_fair(self, suspect: CandidateCause, side: int) -> bool:
        """A swap that spoils ordinary text, on which the two agree, may agree by accident."""
        if (suspect, side) not in self._fair:
            both = list(self.pipelines)
            both[side] = suspect.hybrid(side) or both[side]
            self._fair[suspect, side] = not self._agree_as_they_are or self._agree(*both)
        return self._fair[suspect, side]

    @cached_property
    def _agree_as_they_are(self) -> bool:
        return self._agree(*self.pipelines)

    def _agree(self, a: Pipeline, b: Pipeline) -> bool:
        try:
            return not any(self.unmatched(split(a, _ORDINARY, True), split(b, _ORDINARY, True)))
        except TokenizerError:
            return False

    def unmatched(self, a: Split, b: Split) -> Iterator[Unmatched]:
        same, ids_a, ids_b = self.same, a.ids, b.ids
        return unmatched_tokens(a.byte_spans, b.byte_spans, lambda i, j: same[ids_a[i], ids_b[j]])


def meets(first: Span, second: Span) -> bool:
    """Whether two spans overlap or, where one is empty, touch."""
    if first[0] == first[1] or second[0] == second[1]:
        return first[0] <= second[1] and second[0] <= first[1]
    return first[0] < second[1] and second[0] < first[1]
