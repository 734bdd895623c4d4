"""Reading the two traces for the first stage that treats a region differently.

For `Sea` under a cased and an uncased model, no added token matches, but the model is given `Sea`
in A and `sea` in B. So the evidence is B's normalizer, and its option `lowercase`.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from toktrace.comparison.blame.causes import quoted_bytes
from toktrace.comparison.candidates import SIDES
from toktrace.comparison.pair import ModelPair, TextTokens, spans_meet
from toktrace.explain.regions import Unmatched
from toktrace.explain.rewrites import option_behind
from toktrace.pipeline.flags import EncodeFlags
from toktrace.pipeline.pipeline import PHASES, NamedStage, Phase
from toktrace.pipeline.record import Change, Piece
from toktrace.pipeline.trace import PipelineTrace
from toktrace.stages.base import TextStage
from toktrace.text.alignment import Span, utf8_len


class Evidence(NamedTuple):
    phase: Phase
    side: int
    stage: str
    """The stage's name or, for an added token, its text."""
    seen: str
    """What the stage did, as a clause for the cause."""
    field: str | None = None


@dataclass(frozen=True, eq=False)
class DifferenceContext:
    """A short text in which the two differ, and the place where they do."""

    pair: ModelPair
    text: str
    parse_special: bool
    splits: tuple[TextTokens, TextTokens]
    region: Unmatched

    @cached_property
    def data(self) -> bytes:
        return self.text.encode()

    @cached_property
    def traces(self) -> list[PipelineTrace]:
        return [
            PipelineTrace(side, self.text, EncodeFlags(False, self.parse_special))
            for side in self.pair.pipelines
        ]

    def tokens(self, side: int) -> list[tuple[int, Span]]:
        ids, spans = self.splits[side]
        return [(ids[i], spans[i]) for i in (self.region.a, self.region.b)[side]]

    def matches(self, side: int) -> set[tuple[str, Span]]:
        """The added tokens that were matched anywhere in the text."""
        spelling = self.pair.spellings[side]
        if spelling.added.keys().isdisjoint(self.splits[side].ids):
            return set()
        return {
            (spelling.piece(word.added_id), word.byte_span)
            for word in self.traces[side].model_input
            if word.added_id is not None
        }

    def words(self, side: int, span: Span) -> list[Piece]:
        return [word for word in self.traces[side].model_input if spans_meet(word.byte_span, span)]


def first_evidence(context: DifferenceContext) -> Evidence | None:
    """The first stage that treats the region differently. None if the models get the same."""
    return _other_added_token(context) or _other_rewrite(context) or _other_cut(context)


def _other_added_token(context: DifferenceContext) -> Evidence | None:
    start, end = context.region.byte_span
    for side in (0, 1):
        theirs = context.matches(1 - side)
        for content, span in sorted(context.matches(side) - theirs):
            rival = next(
                (at for name, at in sorted(theirs) if name == content and spans_meet(at, span)),
                None,
            )
            # The text beside a match starts or ends anew, which may add or trim a space.
            is_beside = not rival and (span[1] == start or span[0] == end)
            if spans_meet(span, (start, end)) or (is_beside and _differ_in_edge_spaces(context)):
                own, other = (context.data[slice(*at)] for at in (span, rival or (0, 0)))
                seen = f"{SIDES[side]} matches {quoted_bytes(own)} as one token"
                seen += f", and {SIDES[1 - side]} {quoted_bytes(other)}" if rival else ""
                return Evidence("added_tokens", side, content, seen)
    return None


def _differ_in_edge_spaces(context: DifferenceContext) -> bool:
    a, b = _model_input(context, 0), _model_input(context, 1)
    return a != b and a.strip() == b.strip()


def _spans(context: DifferenceContext, side: int) -> list[Span]:
    return [span for _, span in context.tokens(side)]


def _model_input(context: DifferenceContext, side: int) -> bytes:
    """What the model is given for the region, with its spelling undone."""
    spelling, (start, end) = context.pair.spellings[side], context.region.byte_span
    own = _spans(context, side)
    parts = []
    for word in context.words(side, (start - 1, end + 1)):
        offset = 0
        for char in word.text:
            first, last = word.source_span(offset, offset + utf8_len(char))
            offset += utf8_len(char)
            is_inserted_here = first == last and any(a <= first < b or a == first for a, b in own)
            if is_inserted_here or (first < last and first < end and start < last):
                parts.append(char.encode() if word.added_id is not None else spelling.plain(char))
    return b"".join(parts)


def _other_rewrite(context: DifferenceContext) -> Evidence | None:
    given = [_model_input(context, side) for side in (0, 1)]
    compared = given
    if not all(it.writes_spaces for it in context.pair.spellings) and any(map(bytes.strip, given)):
        compared = [text.strip(b" ") for text in given]
    if compared[0] == compared[1]:
        return None
    changes = [list(_changes(context, side)) for side in (0, 1)]
    counts = [Counter(_change_key(change) for _, change in side) for side in changes]
    unshared = [
        (side, placed, change)
        for side in (0, 1)
        for placed, change in changes[side]
        if counts[side][_change_key(change)] > counts[1 - side][_change_key(change)]
    ]
    if not unshared:
        return None
    # Formats drop and put back spaces in their own ways, so those count only if nothing else does.
    differ_in_spaces = given[0].replace(b" ", b"") == given[1].replace(b" ", b"")
    side, placed, change = min(
        unshared,
        key=lambda it: (_is_about_spaces(it[2]) != differ_in_spaces, PHASES.index(it[1].phase)),
    )
    assert isinstance(placed.stage, TextStage)
    a, b = _with_code_points(*given), _with_code_points(*reversed(given))
    seen = f"the model is given {a} in A and {b} in B"
    return Evidence(
        placed.phase, side, placed.name, seen, option_behind(placed.stage, change, context.data)
    )


def _with_code_points(text: bytes, other: bytes) -> str:
    """Quote a text, with its code points if it differs from `other` in combining accents."""
    chars = text.decode(errors="replace")
    if len(chars) > 12 or not any(
        "\u0300" <= c <= "\u036f" for c in chars + other.decode(errors="replace")
    ):
        return quoted_bytes(text)
    points = " ".join(f"U+{ord(char):04X}" for char in chars if not char.isascii())
    return f"{quoted_bytes(text)} ({points})" if points else quoted_bytes(text)


def _changes(context: DifferenceContext, side: int) -> Iterator[tuple[NamedStage, Change]]:
    trace = context.traces[side]
    for placed, output in zip(trace.pipeline.text_stages, trace.stages, strict=True):
        if placed.phase != "added_tokens":
            for change in output.changes:
                if change.kind != "spelled" and spans_meet(
                    change.byte_span, context.region.byte_span
                ):
                    yield placed, change


def _change_key(change: Change) -> tuple[Span, str]:
    return change.byte_span, change.after.replace("▁", " ")


def _is_about_spaces(change: Change) -> bool:
    return not (change.before + change.after).strip(" ▁")


def _other_cut(context: DifferenceContext) -> Evidence | None:
    """Find a pre-tokenizer's cut that the other side lacks, and that changes the tokens."""
    start, end = context.region.byte_span
    cuts = [_cuts(context.traces[side].model_input) for side in (0, 1)]
    for side in (0, 1):
        spelling = context.pair.spellings[1 - side]
        marks_words = spelling.is_like(context.pair.spellings[side]) and (
            spelling.prefix or spelling.suffix
        )
        for at in sorted(cuts[side] - cuts[1 - side]):
            is_crossed = any(
                a < at < b
                and (context.data[a:at].strip() or context.pair.spellings[side].writes_spaces)
                for a, b in _spans(context, 1 - side)
            )
            if is_crossed or (marks_words and start <= at <= end):
                for output in context.traces[side].stages:
                    if output.phase == "pre_tokenizer" and at in _cuts(output.pieces):
                        return Evidence("pre_tokenizer", side, output.name, _words_seen(context))
    return None


def _cuts(words: list[Piece]) -> set[int]:
    return {edge for word in words for edge in word.byte_span}


def _words_seen(context: DifferenceContext) -> str:
    near = [
        word.byte_span for side in (0, 1) for word in context.words(side, context.region.byte_span)
    ]
    near.append(context.region.byte_span)
    hull = min(near)[0], max(end for _, end in near)

    def words(side: int) -> str:
        spans = [word.byte_span for word in context.words(side, hull)]
        listed = " ".join(quoted_bytes(context.data[start:end]) for start, end in spans[:5])
        return f"{listed} …" if len(spans) > 5 else listed or "nothing"

    return f"the words are {words(0)} in A and {words(1)} in B"
