"""Line a black box's ids up with known tokens, and give them spans by what their pieces spell.

    text    Hi 1045 now
    known   <s> Hi ▁ 104 5 ▁now      spans: none, 0..2, 2..3, 3..6, 6..7, 7..11
    box         hi ▁ 10 45 ▁now      only ids

Equal ids take the known spans. That leaves three places: `<s>` against nothing, `Hi` against `hi`,
and `104 5` against `10 45`, whose pieces are found in bytes 3..7 at 3..5 and 5..7.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import takewhile
from operator import not_
from typing import NamedTuple

from toktrace.comparison.search.id_stretches import Stretch, differing_stretches
from toktrace.explain.spelling import Spelling
from toktrace.pipeline.pipeline import Pipeline
from toktrace.pipeline.tokens import Token, Tokens
from toktrace.text.alignment import Span, whole_characters

_MAX_SKIPPED_SPACES = 64


class Place(NamedTuple):
    stretch: Stretch
    byte_span: Span
    ours: tuple[Token, ...]
    theirs: tuple[Token, ...]
    is_around: bool = False
    """Whether these are the tokens that are added before or after the text."""


def added_counts(spelling: Spelling, tokens: Tokens, theirs: list[int]) -> tuple[int, int]:
    """How many of the black box's ids come before the text's own, and how many after."""
    own = [id_ for id_, span in zip(tokens.ids, tokens.byte_spans, strict=True) if span]
    pipeline = spelling.pipeline
    markers = {*(pipeline.special_ids - {pipeline.model.unknown_id}), *pipeline.layout(True)}

    def marker_count(ids: Sequence[int]) -> int:
        return sum(1 for _ in takewhile(markers.__contains__, ids))

    if marker_count(theirs) == len(theirs):
        starts = (at for at in range(len(theirs) + 1) if theirs[at : at + len(own)] == own)
        if own and (at := next(starts, None)) is not None:
            return at, len(theirs) - at - len(own)
        before = min(_leading_count(pipeline, tokens), len(theirs))
        return before, min(len(tokens) - len(own) - before, len(theirs) - before)
    before = max(0, marker_count(theirs) - marker_count(own))
    return before, max(0, marker_count(theirs[before:][::-1]) - marker_count(own[::-1]))


def _leading_count(pipeline: Pipeline, tokens: Tokens) -> int:
    """How many tokens were added before the text. With no text, they cannot be told by spans."""
    count = sum(1 for _ in takewhile(not_, tokens.byte_spans))
    layout = pipeline.layout(True)
    return min(count, layout.index(None)) if count == len(tokens) and None in layout else count


def differing_places(
    spelling: Spelling, data: bytes, tokens: Tokens, theirs: list[int]
) -> Iterator[Place]:
    """Yield each place where the black box's ids differ from `tokens`, in the order of `data`."""
    ours, start = tokens.ids, _leading_count(spelling.pipeline, tokens)
    stop = len(ours) - sum(1 for _ in takewhile(not_, reversed(tokens.byte_spans[start:])))
    before, after = added_counts(spelling, tokens, theirs)
    their_stop = len(theirs) - after

    def around(mine: range, other: range, at: int) -> Iterator[Place]:
        ids = theirs[other.start : other.stop]
        if ours[mine.start : mine.stop] != ids:
            added = tuple(Token(id_, spelling.piece(id_), None) for id_ in ids)
            own = tuple(tokens[mine.start : mine.stop])
            yield Place(Stretch(mine, other), (at, at), own, added, is_around=True)

    yield from around(range(start), range(before), 0)
    inner = tokens[start:stop]
    for mine, other in differing_stretches(inner.ids, theirs[before:their_stop], spelling.bytes_of):
        span = _span_of(inner, mine, len(data))
        stretch = Stretch(_moved(mine, start), _moved(other, before))
        placed = _placed(spelling, data, span, [theirs[at] for at in stretch.theirs])
        own = tuple(inner[mine.start : mine.stop])
        yield Place(stretch, whole_characters(data, *span), own, tuple(placed))
    yield from around(range(stop, len(ours)), range(their_stop, len(theirs)), len(data))


def _moved(indexes: range, offset: int) -> range:
    return range(indexes.start + offset, indexes.stop + offset)


def _span_of(tokens: Tokens, indexes: range, size_bytes: int) -> Span:
    """The bytes of these tokens or, if there are none, of the text that was dropped there."""
    spans = tokens.byte_spans
    if own := [span for span in spans[indexes.start : indexes.stop] if span]:
        return min(span[0] for span in own), max(span[1] for span in own)
    previous = spans[indexes.start - 1] if indexes.start else None
    following = spans[indexes.start] if indexes.start < len(spans) else None
    start = previous[1] if previous else 0
    return start, max(start, following[0] if following else size_bytes)


def _placed(spelling: Spelling, data: bytes, span: Span, ids: list[int]) -> Iterator[Token]:
    """Give each id the span where its piece is found. After a miss, each gets all the rest."""
    (at, end), is_lost = span, False
    for id_ in ids:
        spelled = spelling.bytes_of(id_).lower()
        rest = data[at : min(end, at + len(spelled) + _MAX_SKIPPED_SPACES)].lower()
        skipped = 0
        if not rest.startswith(spelled):
            skipped = len(rest) - len(rest.lstrip()) if spelled.strip() else 0
            spelled = spelled.lstrip(b" ")
        is_lost |= spelling.pipeline.piece(id_) is None or not rest.startswith(spelled, skipped)
        if is_lost:
            yield Token(id_, spelling.piece(id_), (at, end))
        else:
            start, at = at + skipped, at + skipped + len(spelled)
            yield Token(id_, spelling.piece(id_), (start, at))
