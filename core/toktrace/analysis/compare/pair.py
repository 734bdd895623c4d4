"""Two pipelines side by side, with what is worth keeping from one text to the next."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property, partial
from typing import NamedTuple

from toktrace.analysis.compare.spelling import Sameness, Spelling
from toktrace.analysis.compare.suspects import Suspect, added_token_suspects, stage_suspects
from toktrace.analysis.regions import Unmatched, unmatched_tokens
from toktrace.pipeline import runs
from toktrace.pipeline.pipeline import Pipeline
from toktrace.text.alignment import Span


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
        self.same = Sameness(*self.spellings)
        self._token_suspects: dict[str, list[Suspect]] = {}

    @cached_property
    def suspects(self) -> list[Suspect]:
        return stage_suspects(*self.pipelines)

    def token_suspects(self, content: str) -> list[Suspect]:
        if content not in self._token_suspects:
            self._token_suspects[content] = added_token_suspects(*self.pipelines, content)
        return self._token_suspects[content]

    @cached_property
    def model_swap(self) -> Suspect:
        a, b = self.pipelines
        edits = partial(replace, a, model=b.model), partial(replace, b, model=a.model)
        return Suspect("model", "phase", "model", (a.model.kind, b.model.kind), edits)

    def unmatched(self, a: Split, b: Split) -> Iterator[Unmatched]:
        same, ids_a, ids_b = self.same, a.ids, b.ids
        return unmatched_tokens(a.byte_spans, b.byte_spans, lambda i, j: same[ids_a[i], ids_b[j]])


def meets(first: Span, second: Span) -> bool:
    """Whether two spans overlap or, where one is empty, touch."""
    if first[0] == first[1] or second[0] == second[1]:
        return first[0] <= second[1] and second[0] <= first[1]
    return first[0] < second[1] and second[0] < first[1]
