"""What has changed between two traces of one text, and in which phase it began."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import NamedTuple, TypeVar

from toktrace.base.sequences import first_difference
from toktrace.pipeline.record import Change, Piece
from toktrace.pipeline.tokens import Token
from toktrace.pipeline.windows import WindowsView
from toktrace.stages.values import format_value_short
from toktrace.text.alignment import Span
from toktrace.tracefile.trace import ModelTrace, StageInfo

_Placed = TypeVar("_Placed", Piece, Change)
_TEXT_PHASES = ("added_tokens", "normalizer", "pre_tokenizer")
_TOKENS_SHOWN = 6
_CHARS_AROUND = 24


class Drift(NamedTuple):
    phase: str
    """The first phase that differs, or `chat_template`."""
    summary: str
    was: Sequence[Token] | str = ()
    now: Sequence[Token] | str = ()
    """Tokens or text, from just before the first difference."""
    outputs: tuple[list[str], list[str]] | None = None
    """For a phase before the model: its pieces at that place, then and now."""


def first_drift(was: ModelTrace, now: ModelTrace, *, is_whole: bool = False) -> Drift | None:
    """A phase is blamed only if its difference lies where the tokens first differ.

    `is_whole` compares only the tokens before the post-processor, which truncation has not cut.
    """
    old, new = (list(it.model_tokens if is_whole else it.tokens) for it in (was, now))
    at = first_difference(_keys(old), _keys(new))
    if at is None and is_whole:
        return None
    if at is None:
        return _text_drift("decoder", "the decoded text", was.decoded, now.decoded) or _text_drift(
            "decoder",
            "the text decoded without added tokens",
            was.round_trip.decoded,
            now.round_trip.decoded,
        )
    shown = slice(max(0, at - 1), at + _TOKENS_SHOWN)
    drift = Drift("model", _summary(old, new, at), old[shown], new[shown])
    own = first_difference(_keys(was.model_tokens), _keys(now.model_tokens))
    if own is None:
        return drift._replace(phase="post_processor")
    first_tokens = (*was.model_tokens[own : own + 1], *now.model_tokens[own : own + 1])
    spans = [token.byte_span for token in first_tokens if token.byte_span]
    place = min(start for start, _ in spans), max(end for _, end in spans)
    for phase in _TEXT_PHASES:
        if _effect(was, phase, place) != _effect(now, phase, place):
            outputs = _output(was, phase, place), _output(now, phase, place)
            return drift._replace(phase=phase, outputs=outputs)
    return drift


def window_drift(was: WindowsView, now: WindowsView) -> Drift | None:
    """For texts that still have the tokens that they had."""
    for index in range(min(was.count, now.count)):
        old, new, where = was[index], now[index], f"in window {index + 1:,}, "
        if (at := first_difference(_keys(old.tokens), _keys(new.tokens))) is not None:
            shown, before, after = slice(max(0, at - 1), at + _TOKENS_SHOWN), old.tokens, new.tokens
            summary = where + _summary(list(before), list(after), at)
            return Drift("post_processor", summary, before[shown], after[shown])
        for phase, name, then, found in (
            ("post_processor", "type id", old.type_ids, new.type_ids),
            ("post_processor", "sequence id", old.sequence_ids, new.sequence_ids),
            ("pre_tokenizer", "word id", old.word_ids, new.word_ids),
        ):
            if (at := first_difference(then, found)) is not None:
                return Drift(
                    phase, f"{where}token {at:,} had {name} {then[at]}, and has {found[at]}"
                )
    if was.count != now.count:
        return Drift("post_processor", f"there were {was.count:,} windows, and are {now.count:,}")
    return None


def prompt_drift(was: str, now: str) -> Drift | None:
    return _text_drift("chat_template", "the prompt", was, now)


def _text_drift(phase: str, what: str, was: str, now: str) -> Drift | None:
    at = first_difference(was, now)
    if at is None:
        return None
    around = slice(max(0, at - _CHARS_AROUND), at + _CHARS_AROUND)
    return Drift(phase, f"{what} differs from character {at:,}", was[around], now[around])


def _keys(tokens: Iterable[Token]) -> list[tuple[int, Span | None]]:
    return [(token.id, token.byte_span) for token in tokens]


def _summary(old: list[Token], new: list[Token], at: int) -> str:
    if [token.id for token in old] == [token.id for token in new]:
        return f"the same ids have other spans, from token {at:,}"
    if [token[1:] for token in old] == [token[1:] for token in new]:
        return f"the same pieces have other ids, from token {at:,}"
    counts = f" ({len(old):,} then, {len(new):,} now)" if len(old) != len(new) else ""
    return f"the tokens differ from token {at:,}{counts}"


def _near(items: Iterable[_Placed], place: Span) -> list[_Placed]:
    """Those that overlap a place, or touch it if either is empty."""
    low, high = place

    def is_near(start: int, end: int) -> bool:
        is_empty = start == end or low == high
        return start <= high and low <= end if is_empty else start < high and low < end

    return [item for item in items if is_near(*item.byte_span)]


def _pieces(trace: ModelTrace, phase: str, place: Span) -> list[Piece]:
    """The pieces at a place after a phase's last stage or, if it has none, before the phase."""
    pieces, outputs = [Piece(trace.text)], iter(trace.text_stages)
    last = max(i for i, stage in enumerate(trace.stages) if stage.phase == phase)
    for stage in trace.stages[: last + 1]:
        pieces = pieces if stage.kind is None else next(outputs).pieces
    return _near(pieces, place)


def _effect(trace: ModelTrace, phase: str, place: Span) -> object:
    """What a phase did at a place. The early phases' pieces reach far beyond any one place."""
    if phase == "normalizer":
        changes = (c for stage in trace.text_stages if stage.phase == phase for c in stage.changes)
        return sorted(change for change in _near(changes, place) if change.kind != "spelled")
    return [
        (piece.text, piece.byte_span, piece.added_id)
        for piece in _pieces(trace, phase, place)
        if phase != "added_tokens" or piece.added_id is not None
    ]


def _output(trace: ModelTrace, phase: str, place: Span) -> list[str]:
    parts = []
    for piece in _pieces(trace, phase, place)[:_TOKENS_SHOWN]:
        # A saved piece has no alignment of its own, so the place in a long one is an estimate.
        start, end = piece.byte_span
        middle = len(piece.text) * max(0, place[0] - start) // max(1, end - start)
        parts.append(piece.text[max(0, middle - _CHARS_AROUND) : middle + _CHARS_AROUND])
    return parts


def changed_settings(was: ModelTrace, now: ModelTrace, phase: str) -> list[str]:
    """How the stages of one phase, or else their settings, have changed."""
    old, new = ([stage for stage in trace.stages if stage.phase == phase] for trace in (was, now))
    if _kinds(old) != _kinds(new):
        return [f"{phase} was {_kinds(old)}, and is {_kinds(new)}"]
    return [
        f"{after.name}.{key} was {format_value_short(value)}, and is "
        f"{format_value_short(after.settings[key])}"
        for before, after in zip(old, new, strict=False)
        for key, value in before.settings.items()
        if after.settings.get(key, value) != value
    ]


def _kinds(stages: list[StageInfo]) -> str:
    return " + ".join(stage.kind or "none" for stage in stages) or "none"
