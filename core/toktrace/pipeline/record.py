"""The slow path, for traces: run the steps before the model one at a time, and keep each output.

Each `Piece` points to the piece that it came from. For BERT on `Café!`, `cafe` is a part of
`cafe!`, which is a rewrite of `Café!`, so following the chain back gives it bytes 0 to 5.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

from toktrace.base.cancellation import checkpoint
from toktrace.pipeline.pipeline import Phase, Pipeline
from toktrace.stages.base import Matcher, Rewriter, Splitter, Step, first_head
from toktrace.text.alignment import NO_EDITS, Edits, Span, utf8_len

ChangeKind = Literal["rewritten", "inserted", "deleted", "spelled", "matched"]


class Piece:
    """A stretch of text between two steps, which knows where each of its bytes came from."""

    __slots__ = ("_edits", "_offset", "_parent", "added_id", "head", "text")

    def __init__(
        self,
        text: str,
        parent: Piece | None = None,
        offset: int = 0,
        edits: Edits = NO_EDITS,
        *,
        head: int = 0,
        added_id: int | None = None,
    ) -> None:
        self.text = text
        self.added_id = added_id
        self.head = head
        self._parent, self._offset, self._edits = parent, offset, edits

    def source_span(self, start: int, end: int) -> Span:
        """The bytes of the user's text behind these bytes of the piece."""
        piece: Piece | None = self
        while piece is not None:
            if piece._edits.kept:
                start, end = piece._edits.source_span(start, end)
            start, end, piece = start + piece._offset, end + piece._offset, piece._parent
        return start, end

    @property
    def byte_span(self) -> Span:
        return self.source_span(0, utf8_len(self.text))

    def part(self, text: str, offset: int, added_id: int | None = None) -> Piece:
        head = max(0, self.head - offset) if offset else self.head
        return Piece(text, self, offset, head=head, added_id=added_id)


class Change(NamedTuple):
    """One thing that a stage did. `spelled` only writes the same text another way, as `▁`."""

    kind: ChangeKind
    byte_span: Span
    before: str
    after: str


_Rewrite = tuple[Piece, Piece, Edits, bool]


@dataclass
class StageOutput:
    phase: Phase
    name: str
    kind: str
    pieces: list[Piece]
    _events: list[Change | _Rewrite]

    @cached_property
    def changes(self) -> list[Change]:
        found: list[Change] = []
        for event in self._events:
            found += [event] if isinstance(event, Change) else _changes(*event)
        return sorted(found, key=lambda change: change.byte_span)


def record(pipeline: Pipeline, text: str, parse_special: bool) -> list[StageOutput]:
    outputs = []
    pieces = [Piece(text, head=first_head(pipeline.steps, text))] if text else []
    for named in pipeline.text_stages:
        events: list[Change | _Rewrite] = []
        for step in named.steps:
            pieces = [new for old in pieces for new in _apply(step, old, parse_special, events)]
        outputs.append(StageOutput(named.phase, named.name, named.stage.kind, pieces, events))
    return outputs


def _apply(
    step: Step, piece: Piece, parse_special: bool, events: list[Change | _Rewrite]
) -> Iterator[Piece]:
    checkpoint()
    if piece.added_id is not None:
        yield piece
    elif isinstance(step, Rewriter):
        yield from _rewrite(step, piece, events)
    elif isinstance(step, Splitter):
        yield from _split(step, piece, events)
    else:
        assert isinstance(step, Matcher)
        yield from _match(step, piece, parse_special, events)


def _rewrite(step: Rewriter, piece: Piece, events: list[Change | _Rewrite]) -> list[Piece]:
    if step.only_at_start and not piece.head:
        return [piece]
    text, edits = step.rewrite(piece.text)
    if text == piece.text and not edits:
        return [piece]
    head = step.head_after(piece.head, text, edits) if piece.head > 0 else piece.head
    new = Piece(text, piece, 0, edits, head=head)
    events.append((piece, new, edits, step.is_spelling))
    return [new] if text else []


def _split(step: Splitter, piece: Piece, events: list[Change | _Rewrite]) -> Iterator[Piece]:
    words, gaps = step.split(piece.text)
    offset = 0
    for gap, word in zip(gaps or [""] * (len(words) + 1), [*words, ""], strict=True):
        if gap:
            events.append(Change("deleted", piece.part(gap, offset).byte_span, gap, ""))
            offset += utf8_len(gap)
        if word:
            yield piece.part(word, offset)
            offset += utf8_len(word)


def _match(
    step: Matcher, piece: Piece, parse_special: bool, events: list[Change | _Rewrite]
) -> Iterator[Piece]:
    text, position, offset = piece.text, 0, 0
    for start, end, id_ in step.find(text, parse_special):
        if start > position:
            yield piece.part(text[position:start], offset)
        offset += utf8_len(text[position:start]) - utf8_len(text[start:position])
        token = piece.part(text[start:end], offset, id_)
        events.append(Change("matched", token.byte_span, token.text, token.text))
        yield token
        position, offset = end, offset + utf8_len(token.text)
    if position < len(text):
        yield piece.part(text[position:], offset)


def _changes(old: Piece, new: Piece, edits: Edits, is_spelling: bool) -> Iterator[Change]:
    before, after = old.text.encode(), new.text.encode()

    def change(start: int, end: int, was: str, now: str) -> Change:
        kind: ChangeKind = "inserted" if not was else "deleted" if not now else "rewritten"
        return Change("spelled" if is_spelling else kind, old.source_span(start, end), was, now)

    done = new_done = 0
    ends = ((len(before), len(before)), (len(after), len(after)))
    for (start, end), (new_start, new_end) in (*edits, ends):
        if before[done:start] != after[new_done:new_start]:  # Same-length changes have no edit.
            stretches = before[done:start].decode(), after[new_done:new_start].decode()
            for was, now in zip(*stretches, strict=False):
                if was != now:
                    yield change(done, done + utf8_len(was), was, now)
                done += utf8_len(was)
        if start < end or new_start < new_end:
            was = before[start:end].decode(errors="backslashreplace")
            yield change(start, end, was, after[new_start:new_end].decode())
        done, new_done = end, new_end
