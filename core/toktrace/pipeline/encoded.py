"""One text's tokens, for all that looks at them. A long text costs 16 bytes a token.

    text     |------ 128 KB ------|------ 128 KB ------|-- the rest --|
    encoded                    |..|--------------------|..|

A long text is encoded in blocks that end where `cuts` proves it safe, so their tokens, end to end,
are exactly those of the whole text. Each is encoded with a little context, whose tokens are
dropped. Equal ids then share one object, and the spans are kept in arrays.
"""

from __future__ import annotations

from array import array
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate, compress
from typing import NamedTuple

from toktrace.base.cancellation import checkpoint, report_progress
from toktrace.base.memo import Computed
from toktrace.models.base import GAP
from toktrace.pipeline import runs
from toktrace.pipeline.cuts import CONTEXT_CHARS, can_be_cut, carries_total, find_cut
from toktrace.pipeline.flags import DEFAULT_FLAGS, EncodeFlags
from toktrace.pipeline.pipeline import Pipeline, check_text
from toktrace.pipeline.tokens import Tokens
from toktrace.text.alignment import Span, utf8_len
from toktrace.text.spans import FramedSpans, PackedSpans

LONG_BYTES = 512 << 10
"""Past this a text is long: its spans are packed, and reports go into depth on a part of it."""
BLOCK_CHARS = 128 << 10
_MAX_UNCUT_CHARS = 4 << 20
"""A Unigram model that carries a total is quicker on a whole text, but takes 30 times its size."""
_STRETCH_BYTES = 1 << 19


class TextTokens(NamedTuple):
    """A text's own tokens, before the post-processor."""

    ids: list[int]
    byte_spans: Sequence[Span]


def is_long(text: str) -> bool:
    return len(text) > LONG_BYTES or (4 * len(text) > LONG_BYTES and utf8_len(text) > LONG_BYTES)


@dataclass(frozen=True, eq=False)
class EncodedText:
    pipeline: Pipeline
    text: str
    flags: EncodeFlags = DEFAULT_FLAGS
    is_limited: bool = True
    """Whether the limit is on the whole text, and not only on each block."""

    @cached_property
    def data(self) -> bytes:
        return self.text.encode()

    @cached_property
    def is_long(self) -> bool:
        if self.is_limited:
            check_text(self.text)
        return is_long(self.text)

    @cached_property
    def own(self) -> TextTokens:
        if not self.is_long:
            run = self.pipeline.run(self.text, self.flags.parse_special)
            return TextTokens(*runs.ids_and_spans(run))
        ids: list[int] = []
        spans, position = PackedSpans(), 0
        for found, widths in self._stretches():
            edges = list(accumulate(widths, initial=position))
            position, starts, ends = edges[-1], edges[:-1], edges[1:]
            if GAP in found:
                is_token = [id_ != GAP for id_ in found]
                found, starts, ends = (list(compress(it, is_token)) for it in (found, starts, ends))
            ids += found
            spans.starts.fromlist(starts)
            spans.ends.fromlist(ends)
        return TextTokens(ids, spans)

    @cached_property
    def tokens(self) -> Tokens:
        return finished(self.pipeline, self.own, self.flags.add_special)

    @property
    def ids(self) -> list[int]:
        """The tokens' ids, without the cost of their spans."""
        if not self.is_long:
            return self.pipeline.encode(self.text, self.flags)
        ids: list[int] = []
        for found, _ in self._stretches():
            ids += filter(GAP.__ne__, found) if GAP in found else found
        return self.pipeline.finish(ids, [], self.flags.add_special).ids

    def _stretches(self) -> Iterator[tuple[list[int], Sequence[int]]]:
        """The ids and widths of the whole text's run, a stretch at a time."""
        shared = Computed(int).__getitem__
        for run in _block_runs(self.pipeline, self.text, self.flags.parse_special):
            for at in range(0, len(run), _STRETCH_BYTES):
                flat = array("i", run[at : at + _STRETCH_BYTES])
                yield list(map(shared, flat[0::2])), flat[1::2]


def finished(pipeline: Pipeline, own: TextTokens, add_special: bool) -> Tokens:
    """`Pipeline.finish`, which keeps spans packed if it only adds tokens at the ends."""
    ids, spans = own
    layout = pipeline.layout(add_special)
    truncation, padding = pipeline.truncation, pipeline.padding
    if isinstance(spans, PackedSpans) and truncation and truncation.enabled:
        at_most = truncation.kept(len(ids), 0)
        ids, spans = ids[at_most], spans[at_most]
    elif isinstance(spans, PackedSpans) and layout.count(None) == 1:
        all_ids = pipeline.finish(ids, [], add_special).ids
        before, added = layout.index(None), len(all_ids) - len(ids)
        if not (padding and padding.direction == "Left" and added >= len(layout)):
            return Tokens(all_ids, FramedSpans(before, spans, added - before), pipeline.piece)
    return pipeline.finish(ids, spans if isinstance(spans, list) else list(spans), add_special)


def cut_after(pipeline: Pipeline, text: str, start: int, *, with_total: bool = False) -> int:
    """A cut past character `start`, or else the text's end. Each try goes twice as far."""
    if not can_be_cut(replace(pipeline, truncation=None, padding=None), add_special=False):
        return len(text)
    distance = 0
    while start + distance < len(text):
        cut = find_cut(pipeline, text, start + distance, len(text), with_total=with_total)
        if cut is not None:
            return cut
        distance = 2 * distance + 500
    return len(text)


def _block_runs(pipeline: Pipeline, text: str, parse_special: bool) -> Iterator[runs.Run]:
    with_total = len(text) > _MAX_UNCUT_CHARS and carries_total(pipeline)
    start, total = 0, 0.0
    while start < len(text):
        report_progress(f"encoding with {pipeline.label}", start / len(text) or None)
        checkpoint()
        end = cut_after(pipeline, text, start + BLOCK_CHARS, with_total=with_total)
        before, after = text[max(0, start - CONTEXT_CHARS) : start], text[end : end + CONTEXT_CHARS]
        context = "".join((before, text[start:end], after))
        if with_total:
            from toktrace.pipeline.running_total import encode_block

            low, high = utf8_len(before), utf8_len(context) - utf8_len(after)
            ids, spans, total, _ = encode_block(
                pipeline, context, (low, high + (not after)), total, parse_special=parse_special
            )
            yield _run_of(ids, spans, (low, high))
        else:
            run = pipeline.run(context, parse_special)
            yield _without_context(run, utf8_len(before), utf8_len(after))
        start = end
    report_progress("")


def _run_of(ids: list[int], spans: list[Span], byte_span: Span) -> runs.Run:
    flat, done = array("i"), byte_span[0]
    for id_, (start, end) in zip(ids, spans, strict=True):
        flat.extend((id_, end - start) if start == done else (GAP, start - done, id_, end - start))
        done = end
    return flat.tobytes() + runs.single(GAP, byte_span[1] - done)


def _without_context(run: runs.Run, before_bytes: int, after_bytes: int) -> runs.Run:
    """Drop the tokens that start in the first or the last bytes. Gaps make up the widths' sum."""
    flat = memoryview(run).cast("i")
    first, lead = 0, -before_bytes
    while before_bytes and first < len(flat) and (flat[first] == GAP or lead < 0):
        first, lead = first + 2, lead + flat[first + 1]
    stop, rest = len(flat), -after_bytes
    while after_bytes and stop > first and (flat[stop - 2] == GAP or rest + flat[stop - 1] <= 0):
        stop, rest = stop - 2, rest + flat[stop - 1]
    gaps = [runs.single(GAP, width) if width else b"" for width in (lead, rest)]
    return b"".join((gaps[0], flat[first:stop], gaps[1]))
