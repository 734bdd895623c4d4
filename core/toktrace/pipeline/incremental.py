"""Encoding a long text lazily in blocks, so that an edit costs only the blocks that it touches.

    text     |------------------ 1 MB, one block ------------------|
    view     |----- not encoded -----|512 B|512 B|-- not encoded --|
    edit     |----- not encoded -----|kept |stale|-- not encoded --|

Blocks end only at the places that `cuts` proves safe, so their tokens, end to end, are exactly
those of the whole text. Under a model with a `running_total`, a block is final only once all the
blocks before it are.
"""

from __future__ import annotations

from array import array
from bisect import bisect_left, bisect_right
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import accumulate, pairwise
from operator import attrgetter
from typing import TYPE_CHECKING, NamedTuple

from toktrace.base.cancellation import checkpoint
from toktrace.pipeline import runs
from toktrace.pipeline.cuts import CONTEXT_CHARS, can_be_cut, carries_total, find_cut
from toktrace.pipeline.flags import DEFAULT_FLAGS, EncodeFlags
from toktrace.pipeline.pipeline import Pipeline
from toktrace.pipeline.tokens import Tokens
from toktrace.text.alignment import Span, utf8_len

if TYPE_CHECKING:
    from toktrace.pipeline.running_total import Carry

BLOCK_BYTES = 512
_BATCH_BYTES = 8192
_CARRY_SPEEDUP = 32
"""About how much quicker it is to carry a new total through a block than to encode the block."""


class Excerpt(NamedTuple):
    """The tokens of a stretch of the text, from one proved cut to another."""

    byte_span: Span
    tokens: Tokens
    """With spans in the whole text, and the post-processor's tokens at its two ends."""
    first_index: int | None
    """The first token's place among all, once everything before it has been encoded."""
    context: str
    """The stretch and a little on each side: encoded alone, it gives the stretch these tokens,
    but for near ties that a running total breaks."""
    context_start: int
    """The byte of the text at which `context` starts."""


class _Block:
    """Text between two cuts. Edited copies share blocks, so spans count from the block's start."""

    __slots__ = ("carry", "char_count", "ends", "has_no_cut", "ids", "size_bytes", "starts")

    def __init__(self, text: str, has_no_cut: bool = False) -> None:
        self.char_count, self.size_bytes = len(text), utf8_len(text)
        self.has_no_cut = has_no_cut
        self.ids: array[int] | None = None
        self.starts = self.ends = array("i")
        self.carry: Carry | None = None

    def fill(self, ids: list[int], spans: list[Span], shift: int = 0) -> None:
        self.starts = array("i", [span[0] + shift for span in spans])
        self.ends = array("i", [span[1] + shift for span in spans])
        self.ids = array("i", ids)

    @property
    def is_to_be_cut(self) -> bool:
        return self.ids is None and not self.has_no_cut and self.size_bytes >= 2 * BLOCK_BYTES


@dataclass(frozen=True)
class _Blocks:
    """Replaced whole when a block is split, so that threads can share an encoding."""

    items: list[_Block]
    totals: list[float] | None = None
    """If the model has a running total: that before the text, and after each final block."""

    @cached_property
    def chars(self) -> list[int]:
        return list(accumulate(map(attrgetter("char_count"), self.items), initial=0))

    @cached_property
    def bytes(self) -> list[int]:
        return list(accumulate(map(attrgetter("size_bytes"), self.items), initial=0))

    def touching(self, start: int, end: int) -> range:
        first = min(bisect_right(self.bytes, start), len(self.items)) - 1
        return range(first, max(first + 1, min(bisect_left(self.bytes, end), len(self.items))))

    def bytes_to_encode(self, wanted: range) -> int:
        """The work of making these blocks final."""
        if self.totals is None:
            return sum(self.items[i].size_bytes for i in wanted if self.items[i].ids is None)
        pending = self.items[len(self.totals) - 1 : wanted.stop]
        return sum(it.size_bytes // (_CARRY_SPEEDUP if it.carry else 1) for it in pending)

    def count(self, stop: int) -> int | None:
        if self.totals is not None and len(self.totals) <= stop:
            return None
        columns = list(map(attrgetter("ids"), self.items[:stop]))
        return None if None in columns else sum(map(len, columns))


class IncrementalEncoding:
    """Its text never changes: `edited` returns a new one, which shares the unchanged blocks.

    A block is encoded with a few characters of context on each side, whose tokens are dropped.
    What a stage does at the ends of a text, such as adding `▁`, thus falls outside the block.
    """

    def __init__(self, pipeline: Pipeline, text: str, flags: EncodeFlags = DEFAULT_FLAGS) -> None:
        self.pipeline, self.text = pipeline, text
        self.flags = flags
        self._can_be_cut = can_be_cut(pipeline, flags.add_special)
        has_total = self._can_be_cut and carries_total(pipeline)
        self._blocks = _Blocks([_Block(text)], [0.0] if has_total else None)

    @property
    def size_bytes(self) -> int:
        return self._blocks.bytes[-1]

    def edited(self, byte_start: int, byte_end: int, inserted: str) -> IncrementalEncoding:
        """A copy with these bytes replaced. Nothing is encoded until it is asked for."""
        blocks = self._blocks
        start, end = self._char_at(blocks, byte_start), self._char_at(blocks, byte_end)
        new = IncrementalEncoding(self.pipeline, "", self.flags)
        new.text = "".join((self.text[:start], inserted, self.text[end:]))
        first = max(0, bisect_right(blocks.chars, start - CONTEXT_CHARS) - 1)
        stop = min(len(blocks.items), bisect_left(blocks.chars, end + CONTEXT_CHARS))
        growth = len(new.text) - len(self.text)
        changed = _Block(new.text[blocks.chars[first] : blocks.chars[stop] + growth])
        totals = blocks.totals and blocks.totals[: first + 1]
        new._blocks = _Blocks([*blocks.items[:first], changed, *blocks.items[stop:]], totals)
        return new

    def excerpt(
        self, byte_start: int, byte_end: int, most_bytes: int | None = None
    ) -> Excerpt | None:
        """The tokens around a span, or None if that needs more than `most_bytes` encoded now."""
        blocks = self._cut_around(byte_start, byte_end)
        wanted = blocks.touching(byte_start, byte_end)
        if most_bytes is not None and blocks.bytes_to_encode(wanted) > most_bytes:
            return None
        if blocks.totals is not None:
            blocks = self._carry_total_to(blocks.bytes[wanted.stop])
            wanted = blocks.touching(byte_start, byte_end)
        for index in wanted:
            if blocks.items[index].ids is None:
                self._encode(blocks, index)
        return self._excerpt(blocks, wanted)

    def complete(self) -> None:
        """Encode all that is left, with a checkpoint between blocks."""
        if self._blocks.totals is not None:
            self._carry_total_to(self.size_bytes)
            return
        position = 0
        while True:
            blocks = self._blocks
            later = range(blocks.touching(position, position).start, len(blocks.items))
            index = next((i for i in later if blocks.items[i].ids is None), None)
            if index is None:
                return
            position = blocks.bytes[index]
            blocks = self._cut_around(position, position + _BATCH_BYTES)
            for index in blocks.touching(position, position + _BATCH_BYTES):
                checkpoint()
                if blocks.items[index].ids is None:
                    self._encode(blocks, index)

    @property
    def token_count(self) -> int | None:
        """None until every block has been encoded."""
        blocks = self._blocks
        count = blocks.count(len(blocks.items))
        if count is None:
            return None
        if not self._can_be_cut:
            return len(self._excerpt(blocks, range(1)).tokens)
        return count + len(self.pipeline.layout(self.flags.add_special)) - 1

    def tokens(self) -> Tokens:
        while (blocks := self._blocks).count(len(blocks.items)) is None:
            self.complete()
        return self._excerpt(blocks, range(len(blocks.items))).tokens

    def _char_at(self, blocks: _Blocks, byte: int) -> int:
        index = blocks.touching(byte, byte).start
        block, start = blocks.items[index], blocks.chars[index]
        into = max(0, min(byte - blocks.bytes[index], block.size_bytes))
        if block.size_bytes == block.char_count:
            return start + into
        return start + len(self.text[start : start + into].encode()[:into].decode(errors="ignore"))

    def _cut_around(self, byte_start: int, byte_end: int) -> _Blocks:
        """Cut the part of each long block that lies in this span into blocks of the usual size."""
        blocks = self._blocks
        items = blocks.items
        for index in reversed(blocks.touching(byte_start, byte_end)):
            block = items[index]
            if not block.is_to_be_cut or not self._can_be_cut:
                continue
            low, high = blocks.chars[index : index + 2]
            start, end = self._char_at(blocks, byte_start), self._char_at(blocks, byte_end)
            start, end = max(low, start), min(high, end)
            step_chars = BLOCK_BYTES * block.char_count // block.size_bytes
            edges = [low, *self._cuts(low, start, end, high, step_chars), high]
            parts = [_Block(self.text[a:b], a <= end and start < b) for a, b in pairwise(edges)]
            items = [*items[:index], *parts, *items[index + 1 :]]
        if items is not blocks.items:
            blocks = self._blocks = _Blocks(items, blocks.totals)
        return blocks

    def _cuts(self, low: int, start: int, end: int, high: int, step_chars: int) -> list[int]:
        """Cuts from before `start` to past `end`. After a failure, the next try is twice as far."""
        find = partial(find_cut, self.pipeline, self.text, with_total=bool(self._blocks.totals))
        cuts: list[int] = []
        distance = step_chars // 4 + 1
        while not cuts and start - distance > low + step_chars // 2:
            if (cut := find(start - distance, start)) is not None:
                cuts.append(cut)
            distance *= 2
        last, distance = cuts[0] if cuts else low, step_chars
        while last <= end and last + distance < high - step_chars // 2:
            cut = find(last + distance, high - CONTEXT_CHARS)
            if cut is None:
                distance *= 2
            else:
                cuts.append(cut)
                last, distance = cut, step_chars
        return cuts

    def _context(self, blocks: _Blocks, wanted: range) -> tuple[str, int]:
        """The blocks' text with its context, and the size in bytes of the context before it."""
        start, end = blocks.chars[wanted.start], blocks.chars[wanted.stop]
        before = self.text[max(0, start - CONTEXT_CHARS) : start]
        return before + self.text[start : end + CONTEXT_CHARS], utf8_len(before)

    def _encode(self, blocks: _Blocks, index: int) -> None:
        block = blocks.items[index]
        text, lead = self._context(blocks, range(index, index + 1))
        ids, spans = runs.ids_and_spans(self.pipeline.run(text, self.flags.parse_special), -lead)
        first = bisect_left(spans, (0,))
        is_last = index == len(blocks.items) - 1
        stop = len(spans) if is_last else bisect_left(spans, (block.size_bytes,))
        block.fill(ids[first:stop], spans[first:stop])

    def _carry_total_to(self, byte: int) -> _Blocks:
        """Make the blocks final, in order, as far as this byte."""
        blocks = self._blocks
        while blocks.totals and len(blocks.totals) <= blocks.touching(0, byte).stop:
            position = blocks.bytes[len(blocks.totals) - 1]
            blocks = self._cut_around(position, min(byte, position + _BATCH_BYTES))
            items, totals = list(blocks.items), list(blocks.totals or ())
            for index in range(len(totals) - 1, blocks.touching(0, byte).stop):
                checkpoint()
                block = items[index]
                if block.is_to_be_cut and blocks.bytes[index] != position:
                    break
                total = block.carry.total_after(totals[-1]) if block.carry else None
                if total is None:
                    items[index], total = self._encoded_after(totals[-1], blocks, index)
                totals.append(total)
            blocks = self._blocks = _Blocks(items, totals)
        return blocks

    def _encoded_after(self, total: float, blocks: _Blocks, index: int) -> tuple[_Block, float]:
        """A new block, since another copy may need the old one, and the total after it."""
        from toktrace.pipeline.running_total import encode_block

        if len(blocks.items) == 1:
            self._encode(blocks, index)
            return blocks.items[index], total
        block = _Block(self.text[blocks.chars[index] : blocks.chars[index + 1]])
        text, lead = self._context(blocks, range(index, index + 1))
        end = lead + block.size_bytes + (index == len(blocks.items) - 1)
        ids, spans, total, block.carry = encode_block(
            self.pipeline, text, (lead, end), total, parse_special=self.flags.parse_special
        )
        block.fill(ids, spans, -lead)
        return block, total

    def _excerpt(self, blocks: _Blocks, wanted: range) -> Excerpt:
        ids: list[int] = []
        spans: list[Span] = []
        for index in wanted:
            block, shift = blocks.items[index], blocks.bytes[index].__add__
            ids += block.ids or ()
            spans += zip(map(shift, block.starts), map(shift, block.ends), strict=True)
        tokens = self.pipeline.finish(ids, spans, self.flags.add_special)
        first_index = blocks.count(wanted.start)
        if len(wanted) < len(blocks.items):
            lead = self.pipeline.layout(self.flags.add_special).index(None)
            is_last = wanted.stop == len(blocks.items)
            tokens = tokens[lead if wanted.start else 0 : None if is_last else lead + len(ids)]
            if wanted.start and first_index is not None:
                first_index += lead
        start, end = blocks.bytes[wanted.start], blocks.bytes[wanted.stop]
        context, before = self._context(blocks, wanted)
        return Excerpt((start, end), tokens, first_index, context, start - before)
