"""The settings behind differences that arise after the model: added ids, and decoding."""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from operator import itemgetter
from typing import NamedTuple

from toktrace.base.errors import TokenizerError
from toktrace.comparison.blame import Blame, blamed, quoted
from toktrace.comparison.pair import Pair, Split, meets
from toktrace.comparison.suspects import SIDES, CandidateCause, described
from toktrace.explain.decoded import Decoded, TextChange
from toktrace.pipeline.pipeline import Phase, Pipeline
from toktrace.pipeline.tokens import Token, Tokens
from toktrace.text.alignment import Span

_CONTEXT_TOKENS = 4


class Frame(NamedTuple):
    """What the post-processor makes of a text's tokens."""

    before: list[Token]
    after: list[Token]
    kept: list[Span]
    """The spans of the text's own tokens, as often as each is there."""

    @classmethod
    def of(cls, tokens: Tokens, layout: list[int | None]) -> Frame:
        spans = tokens.byte_spans
        without_text = layout.index(None) if None in layout else len(layout)
        count = next((i for i, span in enumerate(spans) if span), without_text)
        after = [tokens[i] for i in range(count, len(spans)) if spans[i] is None]
        return cls(list(tokens[:count]), after, list(filter(None, spans)))


class FrameDifference(NamedTuple):
    byte_span: Span
    blame: Blame
    tokens: tuple[list[Token], list[Token]]


def frame_differences(
    pair: Pair, splits: tuple[Split, Split], frames: list[Frame], add_special: bool, size_bytes: int
) -> Iterator[FrameDifference]:
    def reframed(hybrid: Pipeline, side: int) -> list[Frame]:
        frame = Frame.of(hybrid.finish(*splits[side], add_special), hybrid.layout(add_special))
        return [frames[0], frame] if side else [frame, frames[1]]

    def kept(side: int, frame: Frame) -> tuple[int, int, int]:
        """The input that is left, and how many times a template repeats it."""
        count = len(splits[side].ids)
        times, rest = divmod(len(frame.kept), count) if count else (1, 0)
        if times and not rest:
            return 0, size_bytes, times
        return (frame.kept[0][0], frame.kept[-1][1], 1) if frame.kept else (0, 0, 1)

    def keep_alike(both: list[Frame]) -> bool:
        return kept(0, both[0]) == kept(1, both[1])

    # Under one limit, the two keep different text only because their tokens differ.
    if not keep_alike(frames) and any(s.phase == "post_processor" for s in pair.suspects):
        a, b = (f"{len(frames[side].kept):,} of {len(splits[side].ids):,}" for side in (0, 1))
        seen = f"A keeps {a} tokens and B {b}"
        blame = _search(pair, "post_processor", lambda *swap: keep_alike(reframed(*swap)), seen)
        first, second = kept(0, frames[0]), kept(1, frames[1])
        edge = 1 if first[1] != second[1] else 0
        low, high = sorted((first[edge], second[edge]))
        yield FrameDifference((low, high) if low < high else (0, size_bytes), blame, ([], []))
    for end, at in ((0, 0), (1, size_bytes)):

        def add_alike(both: list[Frame], end: int = end) -> bool:
            a, b = _added(both[0], end), _added(both[1], end)
            pairs = zip(a, b, strict=False)
            return len(a) == len(b) and all(x.id == y.id or pair.same[x.id, y.id] for x, y in pairs)

        if not add_alike(frames):
            tokens = _added(frames[0], end), _added(frames[1], end)
            a, b = map(_listed, tokens)
            seen = f"{('before', 'after')[end]} the text, A adds {a} and B adds {b}"
            blame = _search(pair, "post_processor", lambda *swap: add_alike(reframed(*swap)), seen)
            yield FrameDifference((at, at), blame, tokens)


def _added(frame: Frame, end: int) -> list[Token]:
    return frame.after if end else frame.before


def _listed(tokens: list[Token]) -> str:
    names = [f"{token.piece} (id {token.id})".lstrip() for token in tokens[:3]]
    more = [f"and {len(tokens) - 3:,} more"] if len(tokens) > 3 else []
    return " ".join(names + more) or "nothing"


def _search(
    pair: Pair,
    phase: Phase,
    agrees: Callable[[Pipeline, int], bool],
    seen: str,
    more: Iterable[CandidateCause] = (),
) -> Blame:
    """The narrowest swap that makes the two agree, or else the phase as a whole."""
    own = [suspect for suspect in pair.suspects if suspect.phase == phase]
    for suspect in sorted([*own, *more], key=lambda suspect: suspect.breadth):
        for side in (0, 1):
            hybrid = suspect.hybrid(side)
            try:
                if hybrid and agrees(hybrid, side):
                    return blamed(pair, suspect, True, seen)
            except TokenizerError:
                continue
    if own:
        narrow = [suspect for suspect in own if suspect.grain in ("option", "stage")]
        return blamed(pair, narrow[0] if len(narrow) == 1 else own[-1], False, seen)
    a, b = (described(getattr(side, phase)) for side in pair.pipelines)
    return Blame(phase, phase, (a, b), f"{phase} is the same in both, but {seen}")


class DecodingBlamer:
    """For one text. Each change is judged on the few tokens around it, and only once."""

    def __init__(self, pair: Pair, decodings: list[Decoded]) -> None:
        self._pair, self._decodings = pair, decodings

    def blame(self, change: TextChange) -> Blame:
        near = [_around(decoded, change.byte_span) for decoded in self._decodings]
        key = change.before, change.after, *(tuple(decoded.ids) for decoded in near)
        return self._pair.remembered(key, lambda: self._judge(change, near))

    def _judge(self, change: TextChange, near: list[Decoded]) -> Blame:
        pair = self._pair

        def counts(a: Decoded, b: Decoded) -> tuple[int, int]:
            """How many changes there are at this place, and how many in all."""
            changes = a.changes_to(b)
            return sum(meets(it.byte_span, change.byte_span) for it in changes), len(changes)

        in_all = counts(*near)[1]

        def agrees(hybrid: Pipeline, side: int) -> bool:
            swapped = replace(near[side], pipeline=hybrid)
            here, total = counts(near[0], swapped) if side else counts(swapped, near[1])
            return not here and total < in_all

        # `tokenizers` decodes a `normalized` added token through the normalizer.
        contents = {
            spelling.added[id_].content
            for spelling, decoded in zip(pair.spellings, near, strict=True)
            for id_ in decoded.ids
            if id_ in spelling.added and spelling.added[id_].normalized
        }
        more = [s for c in sorted(contents) for s in pair.token_suspects(c) if s.grain == "option"]
        more += [s for s in pair.suspects if contents and s.phase == "normalizer"]
        return _search(pair, "decoder", agrees, _decoding_seen(change), more)


def _decoding_seen(change: TextChange) -> str:
    if change.before and change.after:
        return f"A decodes {quoted(change.before)} where B decodes {quoted(change.after)}"
    return f"only {SIDES[not change.before]} decodes {quoted(change.before or change.after)} here"


def _around(decoded: Decoded, span: Span) -> Decoded:
    spans = decoded.byte_spans
    first = max(0, bisect_right(spans, span[0], key=itemgetter(1)) - _CONTEXT_TOKENS)
    stop = bisect_left(spans, span[1], key=itemgetter(0)) + _CONTEXT_TOKENS
    return Decoded(decoded.pipeline, decoded.ids[first:stop], spans[first:stop])
