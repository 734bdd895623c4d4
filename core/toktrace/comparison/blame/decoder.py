"""The setting behind tokens that are the same in both, but decode differently."""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from dataclasses import replace
from operator import itemgetter

from toktrace.base.wording import quoted
from toktrace.comparison.blame.causes import Blame, blame_by_swapping
from toktrace.comparison.candidates import SIDES
from toktrace.comparison.pair import ModelPair, spans_meet
from toktrace.explain.decoded import Decoded, TextChange
from toktrace.pipeline.pipeline import Pipeline
from toktrace.text.alignment import Span

_CONTEXT_TOKENS = 4


class DecodingBlamer:
    """Finds the cause of each decoding difference in one text, from the few tokens around it."""

    def __init__(self, pair: ModelPair, decodings: list[Decoded]) -> None:
        self._pair, self._decodings = pair, decodings

    def blame(self, change: TextChange) -> Blame:
        near = [_around(decoded, change.byte_span) for decoded in self._decodings]
        key = change.before, change.after, *(tuple(decoded.ids) for decoded in near)
        return self._pair.cached_blame(key, lambda: self._judge(change, near))

    def _judge(self, change: TextChange, near: list[Decoded]) -> Blame:
        pair = self._pair

        def counts(a: Decoded, b: Decoded) -> tuple[int, int]:
            """How many changes there are at this place, and how many in all."""
            changes = a.changes_to(b)
            return sum(spans_meet(it.byte_span, change.byte_span) for it in changes), len(changes)

        in_all = counts(*near)[1]

        def agrees(swapped: Pipeline, side: int) -> bool:
            decoded = replace(near[side], pipeline=swapped)
            here, total = counts(near[0], decoded) if side else counts(decoded, near[1])
            return not here and total < in_all

        # `tokenizers` decodes a `normalized` added token through the normalizer.
        contents = {
            spelling.added[id_].content
            for spelling, decoded in zip(pair.spellings, near, strict=True)
            for id_ in decoded.ids
            if id_ in spelling.added and spelling.added[id_].normalized
        }
        more = [
            s for c in sorted(contents) for s in pair.token_candidates(c) if s.scope == "option"
        ]
        more += [s for s in pair.candidates if contents and s.phase == "normalizer"]
        return blame_by_swapping(pair, "decoder", agrees, _decoding_seen(change), more)


def _decoding_seen(change: TextChange) -> str:
    if change.before and change.after:
        return f"A decodes {quoted(change.before)} where B decodes {quoted(change.after)}"
    return f"only {SIDES[not change.before]} decodes {quoted(change.before or change.after)} here"


def _around(decoded: Decoded, span: Span) -> Decoded:
    spans = decoded.byte_spans
    first = max(0, bisect_right(spans, span[0], key=itemgetter(1)) - _CONTEXT_TOKENS)
    stop = bisect_left(spans, span[1], key=itemgetter(0)) + _CONTEXT_TOKENS
    return Decoded(decoded.pipeline, decoded.ids[first:stop], spans[first:stop])
