"""Flip each prefix, suffix and special-token setting, and report what changes in one text.

For "the tide" under GPT-2, flipping `pre_tokenizer.add_prefix_space` turns `the` into `Ġthe` and
puts a space before the decoded text. Trace files and the app call such an effect a mark.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

from toktrace.base.errors import TokenizerError
from toktrace.base.memo import cached_on_owner
from toktrace.base.sequences import common_prefix_length
from toktrace.explain.decoded import Decoded, TextChange
from toktrace.explain.flips import flipped, other_values
from toktrace.explain.regions import unmatched_tokens
from toktrace.pipeline import runs
from toktrace.pipeline.flags import DEFAULT_FLAGS, EncodeFlags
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


class _Flip(NamedTuple):
    effect: SettingEffect
    """With no changes filled in yet."""
    slot: str
    """The field of the pipeline on which the setting acts."""


@cached_on_owner
def _stage_flips(pipeline: Pipeline) -> list[_Flip]:
    return [
        _Flip(SettingEffect(option.name, option.value, value), option.slot)
        for option in stage_options(pipeline)
        if option.is_marker
        for value in other_values(pipeline, option)[:1]
    ]


@cached_on_owner
def _added_by_id(pipeline: Pipeline) -> dict[int, AddedToken]:
    return {token.id: token for token in pipeline.added_tokens.tokens}


@dataclass(frozen=True, eq=False)
class _Encoded:
    pipeline: Pipeline
    tokens: Tokens

    @cached_property
    def decoded(self) -> Decoded:
        return Decoded.of(self.pipeline, self.tokens)

    @cached_property
    def own(self) -> range:
        """The indexes of the tokens that the post-processor did not add."""
        spans = self.tokens.byte_spans
        first = next((i for i, span in enumerate(spans) if span), len(spans))
        return range(first, first + len(self.decoded.ids))


def marks(pipeline: Pipeline, text: str, flags: EncodeFlags = DEFAULT_FLAGS) -> list[SettingEffect]:
    """One effect for each setting whose flip changes this text's tokens or decoding."""
    own = runs.ids_and_spans(pipeline.run(text, flags.parse_special))
    current = _Encoded(pipeline, pipeline.finish(*own, flags.add_special))
    found = []
    for effect, slot in _candidates(current, text, flags):
        try:
            is_flag = effect.setting in flags._fields
            other = pipeline if is_flag else flipped(pipeline, effect.setting, effect.flipped)
            other_flags = flags.flipped(effect.setting) if is_flag else flags
            if slot in ("post_processor", "decoder"):
                changed = _Encoded(other, other.finish(*own, other_flags.add_special))
            else:
                changed = _Encoded(other, other.tokenize(text, other_flags))
            tokens = tuple(_token_changes(current, changed))
            is_unchanged = slot != "decoder" and changed.decoded.ids == current.decoded.ids
            decoded = () if is_unchanged else tuple(current.decoded.changes_to(changed.decoded))
        except TokenizerError as error:
            found.append(replace(effect, error=str(error)))
        else:
            if tokens or decoded:
                found.append(replace(effect, tokens=tokens, decoded=decoded))
    return found


def _candidates(current: _Encoded, text: str, flags: EncodeFlags) -> Iterator[_Flip]:
    def switch(setting: str, value: bool, slot: str) -> _Flip:
        return _Flip(SettingEffect(setting, value, not value), slot)

    yield from _stage_flips(current.pipeline)
    yield switch("add_special", flags.add_special, "post_processor")
    added = _added_by_id(current.pipeline)
    present = added.keys() & current.decoded.ids
    if present or (added and not flags.parse_special):
        yield switch("parse_special", flags.parse_special, "added_tokens")
    for id_ in sorted(present):
        token = added[id_]
        parts = text.split(token.content)
        beside = {"lstrip": [p[-1:] for p in parts[:-1]], "rstrip": [p[:1] for p in parts[1:]]}
        for side, neighbours in beside.items():
            value = getattr(token, side)
            # Some models add dozens of whitespace runs as tokens, which nobody would strip.
            is_worth_it = value or bool(token.content.strip("▁ \t\r\n"))
            if is_worth_it and (token.normalized or any(map(str.isspace, neighbours))):
                yield switch(f"added_tokens[{token.content}].{side}", value, "added_tokens")


def _token_changes(current: _Encoded, changed: _Encoded) -> Iterator[TokenChange]:
    """Diff the tokens before the text, of the text, and after it."""
    if current.tokens.ids == changed.tokens.ids:
        return
    mine, theirs = current.own, changed.own
    if not mine or not theirs or current.pipeline.layout(True).count(None) > 1:
        yield from _as_one_change(current, changed)
        return
    yield from _trimmed_change(current, range(mine.start), changed, range(theirs.start))
    a, b = current.decoded, changed.decoded
    if a.ids != b.ids:
        # Most flips change only the start, so the equal rest is passed over in bulk.
        rest = min(
            common_prefix_length(x[::-1], y[::-1])
            for x, y in ((a.ids, b.ids), (a.byte_spans, b.byte_spans))
        )
        here, there = (side.byte_spans[: len(side.ids) - rest] for side in (a, b))
        for span, old, new in unmatched_tokens(here, there, lambda i, j: a.ids[i] == b.ids[j]):
            instead = changed.tokens[theirs.start + new.start : theirs.start + new.stop]
            indexes = range(mine.start + old.start, mine.start + old.stop)
            yield TokenChange(span, indexes, tuple(instead))
    after, other_after = (
        range(mine.stop, len(current.tokens)),
        range(theirs.stop, len(changed.tokens)),
    )
    yield from _trimmed_change(current, after, changed, other_after)


def _as_one_change(current: _Encoded, changed: _Encoded) -> Iterator[TokenChange]:
    """Give all as one change, where the text has no tokens or a template repeats them."""
    for change in _trimmed_change(
        current, range(len(current.tokens)), changed, range(len(changed.tokens))
    ):
        spans = [*current.decoded.byte_spans, *changed.decoded.byte_spans]
        yield change._replace(byte_span=(spans[0][0], spans[-1][1]) if spans else None)


def _trimmed_change(
    current: _Encoded, old: range, changed: _Encoded, new: range
) -> Iterator[TokenChange]:
    """One change for two ranges of tokens, less the ids that they start and end with alike."""
    a, b = current.tokens.ids, changed.tokens.ids
    while old and new and a[old[0]] == b[new[0]]:
        old, new = old[1:], new[1:]
    while old and new and a[old[-1]] == b[new[-1]]:
        old, new = old[:-1], new[:-1]
    if old or new:
        yield TokenChange(None, old, tuple(changed.tokens[new.start : new.stop]))
