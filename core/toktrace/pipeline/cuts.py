"""Finding places where a text can be cut into blocks without changing its tokens.

For BERT and `The sea| is wide`, the normalizer treats each side on its own and gives `the sea`
and ` is wide`. The pre-tokenizer then always ends a word before that space, so the place is a
cut. If no step ends a word there, the model is asked whether any token could span the place.
"""

from __future__ import annotations

import re
from itertools import islice

from toktrace.models.unigram import Unigram
from toktrace.pipeline.pipeline import Pipeline
from toktrace.stages.base import Boundary, Splitter
from toktrace.stages.steps import can_all_split_between

CONTEXT_CHARS = 24
"""A cut is proved from this many characters on each side, and stays valid while they do."""

# Where to try, best first: before whitespace, before punctuation, anywhere.
_PLACES = (re.compile(r"(?<=\S)\s"), re.compile(r"(?<=\w)[^\w\s]"), re.compile(r"(?s)."))
_SEARCH_CHARS = 400
_TRIES = 6


def can_be_cut(pipeline: Pipeline, add_special: bool) -> bool:
    """Whether the pipeline allows blocks at all. Truncation, for one, needs the whole text."""
    limits = (pipeline.truncation, pipeline.padding)
    # A suffix spelled in fallback bytes has no width, so no side of a cut could claim it.
    settings = pipeline.model.settings()
    spells_suffix = settings.get("end_of_word_suffix") and settings.get("byte_fallback")
    has_text_once = pipeline.layout(add_special).count(None) == 1
    return has_text_once and not spells_suffix and not any(x and x.enabled for x in limits)


def carries_total(pipeline: Pipeline) -> bool:
    """Whether a text is one word to a Unigram model, whose running total passes every place."""
    model = pipeline.model
    has_rounded_total = isinstance(model, Unigram) and not model.exact_sums
    return has_rounded_total and not any(isinstance(step, Splitter) for step in pipeline.steps)


def is_cut(pipeline: Pipeline, left: str, right: str, *, with_total: bool = False) -> bool:
    """Whether any text that contains `left + right` can be cut between the two.

    `with_total`, the caller hands a Unigram model's running total across the cut.
    """
    verdict, model = can_all_split_between(pipeline.steps, left, right), pipeline.model
    if isinstance(verdict, Boundary):
        return verdict is Boundary.SPLITS
    if with_total and isinstance(model, Unigram):
        return model.passes_only_total(verdict.left[-1], verdict.right[0])
    return model.separates(verdict.left[-1], verdict.right[0])


def find_cut(
    pipeline: Pipeline, text: str, start: int, end: int, *, with_total: bool = False
) -> int | None:
    """A cut soon after character `start` and before `end`, if a few tries find one."""
    start = max(start, CONTEXT_CHARS)
    end = min(end, len(text) - CONTEXT_CHARS, start + _SEARCH_CHARS)
    if start >= end:
        return None
    for places in _PLACES:
        for at in map(re.Match.start, islice(places.finditer(text, start, end), _TRIES)):
            left, right = text[at - CONTEXT_CHARS : at], text[at : at + CONTEXT_CHARS]
            if is_cut(pipeline, left, right, with_total=with_total):
                return at
    return None
