"""Marks: which tokens and which decoded text would change if one setting were flipped."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

from toktrace.base.errors import TokenizerError
from toktrace.explain.decoded import Decoded, TextChange
from toktrace.explain.flips import flipped, other_values
from toktrace.explain.mismatches import equal_run
from toktrace.explain.regions import unmatched_tokens
from toktrace.explain.round_trip import decoded_span_of
from toktrace.pipeline import runs
from toktrace.pipeline.flags import DEFAULT_FLAGS, EncodeFlags
from toktrace.pipeline.incremental import Excerpt, IncrementalEncoding
from toktrace.pipeline.options import stage_options
from toktrace.pipeline.pipeline import Pipeline
from toktrace.pipeline.tokens import Token, Tokens
from toktrace.stages.added_tokens import AddedToken
from toktrace.text.alignment import Span


class TokenChange(NamedTuple):
    byte_span: Span | None
    """None for tokens that the post-processor adds."""
    indexes: range
    """The present tokens that would change. Empty where tokens would only appear."""
    instead: tuple[Token, ...]


@dataclass(frozen=True)
class SettingEffect:
    setting: str
    """An option's dotted name, `add_special` or `parse_special`."""
    value: Any
    flipped: Any
    tokens: tuple[TokenChange, ...] = ()
    decoded: tuple[TextChange, ...] = ()
    """Changes to the round trip's decoded text, which leaves the post-processor's tokens out."""
    error: str | None = None
    """Why the text cannot be encoded with the setting flipped."""


class _Flips:
    """What can be flipped in one pipeline, worked out once."""

    def __init__(self, pipeline: Pipeline) -> None:
        self.of_stages = [
            SettingEffect(option.name, option.value, value)
            for option in stage_options(pipeline)
            if option.is_marker
            for value in other_values(pipeline, option)[:1]
        ]
        self.added: dict[int, AddedToken] = {t.id: t for t in pipeline.added_tokens.tokens}


_flips: WeakKeyDictionary[Pipeline, _Flips] = WeakKeyDictionary()


@dataclass(frozen=True, eq=False)
class _Encoded:
    pipeline: Pipeline
    tokens: Tokens

    @cached_property
    def decoded(self) -> Decoded:
        return Decoded.of(self.pipeline, self.tokens)

    @cached_property
    def own(self) -> range:
        """The places of the text's own tokens."""
        spans = self.tokens.byte_spans
        first = next((i for i, span in enumerate(spans) if span), len(spans))
        return range(first, first + len(self.decoded.ids))


def marks(pipeline: Pipeline, text: str, flags: EncodeFlags = DEFAULT_FLAGS) -> list[SettingEffect]:
    """One mark for each prefix, suffix or special-token setting that matters to this text."""
    own = runs.ids_and_spans(pipeline.run(text, flags.parse_special))
    now = _Encoded(pipeline, pipeline.finish(*own, flags.add_special))
    found = []
    for mark in _candidates(now, text, flags):
        try:
            is_flag = mark.setting in flags._fields
            other = pipeline if is_flag else flipped(pipeline, mark.setting, mark.flipped)
            other_flags = flags.flipped(mark.setting) if is_flag else flags
            if mark.setting.startswith(("add_special", "post_processor", "decoder")):
                then = _Encoded(other, other.finish(*own, other_flags.add_special))
            else:
                then = _Encoded(other, other.tokenize(text, other_flags))
            tokens = tuple(_token_changes(now, then))
            is_unchanged = (
                not mark.setting.startswith("decoder") and then.decoded.ids == now.decoded.ids
            )
            decoded = () if is_unchanged else tuple(now.decoded.changes_to(then.decoded))
        except TokenizerError as error:
            found.append(replace(mark, error=str(error)))
        else:
            if tokens or decoded:
                found.append(replace(mark, tokens=tokens, decoded=decoded))
    return found


def _candidates(now: _Encoded, text: str, flags: EncodeFlags) -> Iterator[SettingEffect]:
    flips = _flips.get(now.pipeline) or _flips.setdefault(now.pipeline, _Flips(now.pipeline))
    yield from flips.of_stages
    yield SettingEffect("add_special", flags.add_special, not flags.add_special)
    present = flips.added.keys() & now.decoded.ids
    if present or (flips.added and not flags.parse_special):
        yield SettingEffect("parse_special", flags.parse_special, not flags.parse_special)
    for id_ in sorted(present):
        token = flips.added[id_]
        parts = text.split(token.content)
        beside = {"lstrip": [p[-1:] for p in parts[:-1]], "rstrip": [p[:1] for p in parts[1:]]}
        for side, neighbours in beside.items():
            value = getattr(token, side)
            # Some models add dozens of whitespace runs as tokens, which nobody would strip.
            is_worth_it = value or bool(token.content.strip("▁ \t\r\n"))
            if is_worth_it and (token.normalized or any(map(str.isspace, neighbours))):
                yield SettingEffect(f"added_tokens[{token.content}].{side}", value, not value)


def _token_changes(now: _Encoded, then: _Encoded) -> Iterator[TokenChange]:
    if now.tokens.ids == then.tokens.ids:
        return
    mine, theirs = now.own, then.own
    if not mine or not theirs or now.pipeline.layout(True).count(None) > 1:
        yield from _as_one_change(now, then)
        return
    yield from _added_changes(now, range(mine.start), then, range(theirs.start))
    a, b = now.decoded, then.decoded
    if a.ids != b.ids:
        # Most flips change only the start, so the equal rest is passed over in bulk.
        rest = min(
            equal_run(x[::-1], 0, y[::-1], 0)
            for x, y in ((a.ids, b.ids), (a.byte_spans, b.byte_spans))
        )
        here, there = (side.byte_spans[: len(side.ids) - rest] for side in (a, b))
        for span, old, new in unmatched_tokens(here, there, lambda i, j: a.ids[i] == b.ids[j]):
            instead = then.tokens[theirs.start + new.start : theirs.start + new.stop]
            indexes = range(mine.start + old.start, mine.start + old.stop)
            yield TokenChange(span, indexes, tuple(instead))
    after, other_after = range(mine.stop, len(now.tokens)), range(theirs.stop, len(then.tokens))
    yield from _added_changes(now, after, then, other_after)


def _as_one_change(now: _Encoded, then: _Encoded) -> Iterator[TokenChange]:
    """For when the text has no tokens to line up by, or a template repeats them."""
    for change in _added_changes(now, range(len(now.tokens)), then, range(len(then.tokens))):
        spans = [*now.decoded.byte_spans, *then.decoded.byte_spans]
        yield change._replace(byte_span=(spans[0][0], spans[-1][1]) if spans else None)


def _added_changes(now: _Encoded, old: range, then: _Encoded, new: range) -> Iterator[TokenChange]:
    a, b = now.tokens.ids, then.tokens.ids
    while old and new and a[old[0]] == b[new[0]]:
        old, new = old[1:], new[1:]
    while old and new and a[old[-1]] == b[new[-1]]:
        old, new = old[:-1], new[:-1]
    if old or new:
        yield TokenChange(None, old, tuple(then.tokens[new.start : new.stop]))


def excerpt_marks(document: IncrementalEncoding, excerpt: Excerpt) -> list[SettingEffect]:
    """The marks within an excerpt.

    Byte spans are the document's, indexes count `excerpt.tokens`, and decoded spans count the
    decoded text of `excerpt_round_trip`.
    """
    flags = document.flags
    found = marks(document.pipeline, excerpt.context, flags)
    if excerpt.byte_span == (0, document.size_bytes):
        return found
    window = _Window(document, excerpt)
    clipped = (
        replace(mark, tokens=tuple(window.tokens(mark)), decoded=tuple(window.decoded(mark)))
        for mark in found
    )
    return [mark for mark in clipped if mark.tokens or mark.decoded or mark.error]


@dataclass
class _Window:
    """Carries what was found in an excerpt's context over to the excerpt."""

    document: IncrementalEncoding
    excerpt: Excerpt

    def _moved(self, span: Span) -> Span:
        return span[0] + self.excerpt.context_start, span[1] + self.excerpt.context_start

    def _holds(self, span: Span) -> bool:
        (start, end), (first, last) = span, self.excerpt.byte_span
        if start < end:
            return start < last and first < end
        return first <= start < last or start == last == self.document.size_bytes

    @cached_property
    def _skipped(self) -> int:
        """How many of the context's tokens come before the excerpt's."""
        if self.excerpt.byte_span[0] == 0:
            return 0
        document, first = self.document, self.excerpt.byte_span[0] - self.excerpt.context_start
        spans = document.pipeline.tokenize(self.excerpt.context, document.flags).byte_spans
        return next((i for i, span in enumerate(spans) if span and span[0] >= first), len(spans))

    def tokens(self, mark: SettingEffect) -> Iterator[TokenChange]:
        count = len(self.excerpt.tokens)
        for span, indexes, instead in mark.tokens:
            start, stop = indexes.start - self._skipped, indexes.stop - self._skipped
            if span is None:
                at = (
                    0 if indexes.start < self._leading + (not indexes) else self.document.size_bytes
                )
                if at not in self.excerpt.byte_span:
                    continue
            elif not self._holds(span := self._moved(span)):
                continue
            moved = (
                t._replace(byte_span=t.byte_span and self._moved(t.byte_span)) for t in instead
            )
            yield TokenChange(span, range(max(0, start), min(stop, count)), tuple(moved))

    @cached_property
    def _leading(self) -> int:
        layout = self.document.pipeline.layout(self.document.flags.add_special)
        return layout.index(None) if None in layout else len(layout)

    @cached_property
    def _decoded_span(self) -> Span:
        return decoded_span_of(self.document, self.excerpt)

    def decoded(self, mark: SettingEffect) -> Iterator[TextChange]:
        for span, (start, end), before, after in mark.decoded:
            if self._holds(span := self._moved(span)):
                low, high = self._decoded_span
                start, end = (min(max(edge, low), high) - low for edge in (start, end))
                yield TextChange(span, (start, end), before, after)
