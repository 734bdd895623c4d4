"""What has changed between two records of one text, and in which phase it began."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from toktrace.pipeline.tokens import Token
from toktrace.stages.values import format_value_short
from toktrace.text.alignment import Span
from toktrace.tracefile.records import Json, to_token

Record = Mapping[str, Any]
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


def first_drift(was: Record, now: Record, text: str) -> Drift | None:
    """A phase is blamed only if its difference lies where the tokens first differ."""
    old, new = (list(map(to_token, record["tokens"])) for record in (was, now))
    at = _first_difference(_keys(old), _keys(new))
    if at is None:
        return _decoder_drift(was, now)
    summary = _summary(old, new, at)
    shown = [tokens[max(0, at - 1) : at + _TOKENS_SHOWN] for tokens in (old, new)]
    old_own, new_own = _model_tokens(was), _model_tokens(now)
    own = _first_difference(_keys(old_own), _keys(new_own))
    if own is None:
        return Drift("post_processor", summary, shown[0], shown[1])
    spans = [t.byte_span for t in (*old_own[own : own + 1], *new_own[own : own + 1]) if t.byte_span]
    place = min(start for start, _ in spans), max(end for _, end in spans)
    for phase in _TEXT_PHASES:
        if _effect(was, phase, place, text) != _effect(now, phase, place, text):
            outputs = _output(was, phase, place, text), _output(now, phase, place, text)
            return Drift(phase, summary, shown[0], shown[1], outputs)
    return Drift("model", summary, shown[0], shown[1])


def prompt_drift(was: str, now: str) -> Drift | None:
    return _text_drift("chat_template", "the prompt", was, now)


def _decoder_drift(was: Record, now: Record) -> Drift | None:
    drift = _text_drift("decoder", "the decoded text", was["decoded"], now["decoded"])
    if drift is None:
        old, new = was["round_trip"]["decoded"], now["round_trip"]["decoded"]
        drift = _text_drift("decoder", "the text decoded without added tokens", old, new)
    return drift


def _text_drift(phase: str, what: str, was: str, now: str) -> Drift | None:
    at = _first_difference(was, now)
    if at is None:
        return None
    around = slice(max(0, at - _CHARS_AROUND), at + _CHARS_AROUND)
    return Drift(phase, f"{what} differs from character {at:,}", was[around], now[around])


def _keys(tokens: list[Token]) -> list[tuple[int, Span | None]]:
    return [(token.id, token.byte_span) for token in tokens]


def _first_difference(was: Sequence[object], now: Sequence[object]) -> int | None:
    if was == now:
        return None
    unequal = (at for at, (old, new) in enumerate(zip(was, now, strict=False)) if old != new)
    return next(unequal, min(len(was), len(now)))


def _summary(old: list[Token], new: list[Token], at: int) -> str:
    if [token.id for token in old] == [token.id for token in new]:
        return f"the same ids have other spans, from token {at:,}"
    if [token[1:] for token in old] == [token[1:] for token in new]:
        return f"the same pieces have other ids, from token {at:,}"
    counts = f" ({len(old):,} then, {len(new):,} now)" * (len(old) != len(new))
    return f"the tokens differ from token {at:,}{counts}"


def _model_tokens(record: Record) -> list[Token]:
    stage = next(stage for stage in record["phases"] if stage["phase"] == "model")
    return [Token(id_, piece, (start, end)) for piece, start, end, id_ in stage["pieces"]]


def _near(rows: list[list[Any]], place: Span) -> list[list[Any]]:
    """The rows that overlap a place, or touch it if either is empty."""
    low, high = place
    return [
        row
        for row in rows
        if (row[1] < high and low < row[2])
        or ((row[1] == row[2] or low == high) and row[1] <= high and low <= row[2])
    ]


def _pieces(record: Record, phase: str, text: str) -> list[list[Any]]:
    """The pieces after a phase's last stage, or else what it was handed."""
    rows: list[list[Any]] = [[text, 0, len(text.encode())]]
    stages = record["phases"]
    last = max((i for i, stage in enumerate(stages) if stage["phase"] == phase), default=-1)
    for stage in stages[: last + 1]:
        rows = stage.get("pieces", rows)
    return rows


def _effect(record: Record, phase: str, place: Span, text: str) -> object:
    """What a phase did at a place. The early phases' pieces reach far beyond any one place."""
    stages = [stage for stage in record["phases"] if stage["phase"] == phase]
    changes = sorted(row for stage in stages for row in _near(stage.get("changes", []), place))
    if phase == "added_tokens":
        return [row for row in _near(_pieces(record, phase, text), place) if len(row) > 3]
    return changes if phase == "normalizer" else _near(_pieces(record, phase, text), place)


def _output(record: Record, phase: str, place: Span, text: str) -> list[str]:
    parts = []
    for piece, start, end, *_ in _near(_pieces(record, phase, text), place)[:_TOKENS_SHOWN]:
        # A piece's own alignment is not kept, so the place in a long one is an estimate.
        middle = len(piece) * max(0, place[0] - start) // max(1, end - start)
        parts.append(piece[max(0, middle - _CHARS_AROUND) : middle + _CHARS_AROUND])
    return parts


def changed_settings(was: Record, now: Record, phase: str) -> list[str]:
    """How the stages of one phase, or else their settings, have changed."""
    old, new = ([s for s in record["phases"] if s["phase"] == phase] for record in (was, now))
    if _kinds(old) != _kinds(new):
        return [f"{phase} was {_kinds(old)}, and is {_kinds(new)}"]
    return [
        f"{after['stage']}.{key} was {format_value_short(value)}, and is "
        f"{format_value_short(after['settings'][key])}"
        for before, after in zip(old, new, strict=False)
        for key, value in before["settings"].items()
        if after["settings"].get(key, value) != value
    ]


def _kinds(stages: list[Json]) -> str:
    return " + ".join(stage["kind"] or "none" for stage in stages) or "none"
