"""Two pipelines side by side, with the caches that serve every text compared on them."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator
from dataclasses import replace
from functools import cached_property, partial
from typing import Any, TypeVar

from toktrace.base.errors import TokenizerError
from toktrace.comparison.added_token_candidates import added_token_candidates
from toktrace.comparison.candidates import (
    CandidateCause,
    in_one_version,
    stage_candidates,
    version_candidates,
)
from toktrace.comparison.token_equivalence import TokenEquivalence
from toktrace.explain.regions import Unmatched, unmatched_tokens
from toktrace.explain.spelling import Spelling
from toktrace.pipeline.encoded import EncodedText
from toktrace.pipeline.encoded import TextTokens as TextTokens
from toktrace.pipeline.flags import EncodeFlags
from toktrace.pipeline.pipeline import Pipeline
from toktrace.text.alignment import Span

_Blame = TypeVar("_Blame")
_MAX_BLAMES = 50_000
_ORDINARY = "the tokenizers of the unhurried harbourmaster"


def text_tokens(pipeline: Pipeline, text: str, parse_special: bool) -> TextTokens:
    return EncodedText(pipeline, text, EncodeFlags(False, parse_special)).own


class ModelPair:
    """Keep one to compare many texts quickly. It holds both pipelines, and nothing holds it."""

    def __init__(self, a: Pipeline, b: Pipeline, *, lists_all: bool = False) -> None:
        """Unless it `lists_all`, only the first differences in a long text are explained."""
        self.pipelines, self.lists_all = (a, b), lists_all
        self.judged_count = 0
        self.labels = a.label, b.label
        self.spellings = Spelling(a), Spelling(b)
        self.same = TokenEquivalence(*self.spellings)
        self._token_candidates: dict[str, list[CandidateCause]] = {}
        self._blames: dict[Hashable, Any] = {}
        self._harmless_swaps: dict[tuple[CandidateCause, int], bool] = {}

    @cached_property
    def candidates(self) -> list[CandidateCause]:
        comparable = in_one_version(*self.pipelines)
        return [*version_candidates(self.pipelines, comparable), *stage_candidates(*comparable)]

    def token_candidates(self, content: str) -> list[CandidateCause]:
        if content not in self._token_candidates:
            self._token_candidates[content] = added_token_candidates(*self.pipelines, content)
        return self._token_candidates[content]

    @cached_property
    def model_swap(self) -> CandidateCause:
        a, b = self.pipelines
        edits = partial(replace, a, model=b.model), partial(replace, b, model=a.model)
        return CandidateCause("model", "phase", "model", (a.model.kind, b.model.kind), edits)

    def cached_blame(self, key: Hashable, judge: Callable[[], _Blame]) -> _Blame:
        """Judges each difference once, since a word that differs tends to come again."""
        found: _Blame | None = self._blames.get(key)
        if found is None:
            if len(self._blames) >= _MAX_BLAMES:
                self._blames.clear()
            found = self._blames[key] = judge()
            self.judged_count += 1
        return found

    def keeps_ordinary_text(self, candidate: CandidateCause, side: int) -> bool:
        """Whether the two still agree on a plain sentence after this swap, if they did before.

        A swap that breaks that is no explanation, even if it makes one odd word agree.
        """
        if (candidate, side) not in self._harmless_swaps:
            both = list(self.pipelines)
            both[side] = candidate.swapped(side) or both[side]
            self._harmless_swaps[candidate, side] = not self._agree_as_they_are or self._agree(
                *both
            )
        return self._harmless_swaps[candidate, side]

    @cached_property
    def _agree_as_they_are(self) -> bool:
        return self._agree(*self.pipelines)

    def _agree(self, a: Pipeline, b: Pipeline) -> bool:
        try:
            return not any(
                self.unmatched(text_tokens(a, _ORDINARY, True), text_tokens(b, _ORDINARY, True))
            )
        except TokenizerError:
            return False

    def unmatched(self, a: TextTokens, b: TextTokens) -> Iterator[Unmatched]:
        same, ids_a, ids_b = self.same, a.ids, b.ids
        return unmatched_tokens(a.byte_spans, b.byte_spans, lambda i, j: same[ids_a[i], ids_b[j]])


def spans_meet(first: Span, second: Span) -> bool:
    """Whether two spans overlap or, where one is empty, touch."""
    if first[0] == first[1] or second[0] == second[1]:
        return first[0] <= second[1] and second[0] <= first[1]
    return first[0] < second[1] and second[0] < first[1]
