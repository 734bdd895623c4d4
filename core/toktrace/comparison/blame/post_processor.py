"""The settings behind ids that are added around a text, or cut from it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from toktrace.base.wording import listed
from toktrace.comparison.blame.causes import Blame, blame_by_swapping
from toktrace.comparison.pair import ModelPair, TextTokens
from toktrace.pipeline.encoded import finished
from toktrace.pipeline.pipeline import Pipeline
from toktrace.pipeline.tokens import Token, Tokens
from toktrace.text.alignment import Span
from toktrace.text.spans import FramedSpans, text_spans


class PostProcessed(NamedTuple):
    """What the post-processor makes of a text's tokens."""

    before: list[Token]
    after: list[Token]
    kept: Sequence[Span]
    """The spans of the text's own tokens, as often as each is there."""

    @classmethod
    def of(cls, tokens: Tokens, layout: list[int | None]) -> PostProcessed:
        spans = tokens.byte_spans
        without_text = layout.index(None) if None in layout else len(layout)
        count = next((i for i, span in enumerate(spans) if span), without_text)
        kept = text_spans(spans)
        later = range(count + len(kept) if isinstance(spans, FramedSpans) else count, len(spans))
        return cls(list(tokens[:count]), [tokens[i] for i in later if spans[i] is None], kept)


class PostProcessorDifference(NamedTuple):
    byte_span: Span
    blame: Blame
    tokens: tuple[list[Token], list[Token]]


def post_processor_differences(
    pair: ModelPair,
    splits: tuple[TextTokens, TextTokens],
    processed: list[PostProcessed],
    add_special: bool,
    size_bytes: int,
) -> Iterator[PostProcessorDifference]:
    def reprocessed(swapped: Pipeline, side: int) -> list[PostProcessed]:
        own = PostProcessed.of(
            finished(swapped, splits[side], add_special), swapped.layout(add_special)
        )
        return [processed[0], own] if side else [own, processed[1]]

    def kept(side: int, own: PostProcessed) -> tuple[int, int, int]:
        """The input that is left, and how many times a template repeats it."""
        count = len(splits[side].ids)
        times, rest = divmod(len(own.kept), count) if count else (1, 0)
        if times and not rest:
            return 0, size_bytes, times
        return (own.kept[0][0], own.kept[-1][1], 1) if own.kept else (0, 0, 1)

    def keep_alike(both: list[PostProcessed]) -> bool:
        return kept(0, both[0]) == kept(1, both[1])

    # Under one limit, the two keep different text only because their tokens differ.
    if not keep_alike(processed) and any(s.phase == "post_processor" for s in pair.candidates):
        a, b = (f"{len(processed[side].kept):,} of {len(splits[side].ids):,}" for side in (0, 1))
        seen = f"A keeps {a} tokens and B {b}"
        blame = blame_by_swapping(
            pair, "post_processor", lambda *swap: keep_alike(reprocessed(*swap)), seen
        )
        first, second = kept(0, processed[0]), kept(1, processed[1])
        edge = 1 if first[1] != second[1] else 0
        low, high = sorted((first[edge], second[edge]))
        yield PostProcessorDifference(
            (low, high) if low < high else (0, size_bytes), blame, ([], [])
        )
    for end, at in ((0, 0), (1, size_bytes)):

        def add_alike(both: list[PostProcessed], end: int = end) -> bool:
            a, b = _added(both[0], end), _added(both[1], end)
            pairs = zip(a, b, strict=False)
            return len(a) == len(b) and all(x.id == y.id or pair.same[x.id, y.id] for x, y in pairs)

        if not add_alike(processed):
            tokens = _added(processed[0], end), _added(processed[1], end)
            a, b = map(_listed, tokens)
            seen = f"{('before', 'after')[end]} the text, A adds {a} and B adds {b}"
            blame = blame_by_swapping(
                pair, "post_processor", lambda *swap: add_alike(reprocessed(*swap)), seen
            )
            yield PostProcessorDifference((at, at), blame, tokens)


def _added(own: PostProcessed, end: int) -> list[Token]:
    return own.after if end else own.before


def _listed(tokens: list[Token]) -> str:
    runs = ((token, len(list(run))) for token, run in groupby(tokens))
    names = (f"{t.piece} (id {t.id}){f' × {n:,}' if n > 1 else ''}".lstrip() for t, n in runs)
    return listed(names, 3) or "nothing"
