"""A text that one of the two encodes, and the other refuses."""

from __future__ import annotations

import re

from toktrace.base.errors import TokenizerError
from toktrace.comparison.blame.causes import Blame, blame_candidate
from toktrace.comparison.candidates import SIDES
from toktrace.comparison.pair import ModelPair
from toktrace.pipeline.encoded import EncodedText
from toktrace.pipeline.flags import EncodeFlags
from toktrace.pipeline.pipeline import Pipeline
from toktrace.text.alignment import Span
from toktrace.text.patterns.timeouts import timeouts


def blame_refusal(pair: ModelPair, text: str, parse_special: bool) -> tuple[Span, Blame] | None:
    """The first word that is refused, and the cause. None unless just one side refuses."""

    def error_of(pipeline: Pipeline, part: str = text) -> str | None:
        try:
            _ = EncodedText(pipeline, part, EncodeFlags(False, parse_special)).ids
        except TokenizerError as error:
            return str(error)
        return None

    errors = list(map(error_of, pair.pipelines))
    if errors.count(None) != 1:
        return None
    side, data = 1 - errors.index(None), text.encode()
    words = () if timeouts() else re.finditer(rb"\S+", data)  # No word would be tried.
    refused = (word.span() for word in words if error_of(pair.pipelines[side], word[0].decode()))
    span, seen = next(refused, (0, len(data))), f"{SIDES[side]} cannot encode it ({errors[side]})"
    for candidate in sorted(pair.candidates, key=lambda it: it.generality):
        if (swapped := candidate.swapped(side)) and error_of(swapped) is None:
            return span, blame_candidate(pair, candidate, True, seen)
    values = ("spells it", "refuses it") if side else ("refuses it", "spells it")
    return span, Blame("model", "model.vocab", values, seen)
