"""Pairs and windows as a trace file keeps them, and back. The keys here never change.

A pair makes a trace of version 2, in which each model has a record for each text. A truncated
single text stays version 1. Its model's `changed_options` then hold the same cut, so a reader that
knows nothing of windows still shows and replays the first one.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

from toktrace.pipeline.info import ModelInfo
from toktrace.pipeline.tokens import Tokens
from toktrace.pipeline.window_options import WindowOptions
from toktrace.pipeline.windows import CharacterIndex, WindowView
from toktrace.text.alignment import Span
from toktrace.tracefile.records import Json, to_span
from toktrace.tracefile.trace import ModelTrace, ModelWindows

_TEXT_KEYS = ("tokens", "decoded", "phases", "words", "accounts", "marks", "round_trip", "findings")
_LIMIT_KEYS = ("max_length", "stride", "truncation", "truncation_side")
_OWN_KEYS = ("token_counts", "applied_max_length", "windows", "texts", "own_options")


def of_options(options: WindowOptions) -> Json:
    return {} if options.max_length is None else {k: getattr(options, k) for k in _LIMIT_KEYS}


def to_options(document: Json) -> WindowOptions:
    given = document["options"]
    pair = document["pair"] if document["version"] > 1 else None
    return WindowOptions(pair, **{key: given[key] for key in _LIMIT_KEYS if key in given})


def token_rows(window: WindowView) -> Iterator[Json]:
    columns = window.text_numbers, window.type_ids, window.sequence_ids, window.word_ids
    rows = zip(window.tokens, window.char_spans, *columns, strict=True)
    for (id_, piece, byte_span), char_span, text, type_id, sequence_id, word_id in rows:
        yield {
            "id": id_,
            "piece": piece,
            "byte_span": byte_span and list(byte_span),
            "char_span": char_span and list(char_span),
            "text_index": text,
            "type_id": type_id,
            "sequence_id": sequence_id,
            "word_id": word_id,
        }


def of_ranges(window: WindowView) -> list[list[int]]:
    return [[held.start, held.stop] for held in window.ranges]


def with_windows(record: Json, found: ModelWindows) -> Json:
    """`record` is that of the first text alone."""
    windows, special_ids = found.windows, found.model.special_ids
    rows = [
        {
            "ranges": of_ranges(window),
            "tokens": [
                row | {"special": True} if row["id"] in special_ids else row
                for row in token_rows(window)
            ],
        }
        for window in windows.all()
    ]
    own: Json = {"token_counts": windows.token_counts, "applied_max_length": windows.max_length}
    if len(found.texts) == 1:
        changes = record["changed_options"]
        both = {k: v for k, v in changes.items() if k not in found.same_cut} | dict(found.same_cut)
        return record | {"changed_options": both, "own_options": changes, **own, "windows": rows}
    return {
        **{key: value for key, value in record.items() if key not in _TEXT_KEYS},
        "tokens": rows[0]["tokens"],
        **own,
        "windows": rows,
        "texts": [
            {key: each[key] for key in _TEXT_KEYS} for each in (record, found.texts[1].record)
        ],
    }


def text_records(record: Json, options: WindowOptions) -> list[Json]:
    """A model's record of each text alone, as in a trace without windows."""
    if options.is_plain:
        return [record]
    shared = {key: value for key, value in record.items() if key not in _OWN_KEYS}
    if options.pair is None:
        return [shared | {"changed_options": record["own_options"]}]
    return [shared | {key: text[key] for key in _TEXT_KEYS} for text in record["texts"]]


class _SavedWindow(NamedTuple):
    tokens: Tokens
    text_numbers: list[int | None]
    type_ids: list[int]
    sequence_ids: list[int | None]
    word_ids: list[int | None]
    char_spans: list[Span | None]
    ranges: list[range]

    @property
    def ids(self) -> list[int]:
        return self.tokens.ids


class SavedWindows:
    """A `WindowsView` in which every answer is the one that was recorded."""

    def __init__(self, record: Json, options: WindowOptions, traces: Sequence[ModelTrace]) -> None:
        self.options, self.texts = options, [trace.text for trace in traces]
        self.token_counts: list[int] = record["token_counts"]
        self.max_length: int | None = record["applied_max_length"]
        self.count = len(record["windows"])
        self._rows, self._first = record["windows"], traces[0].model

    @cached_property
    def model(self) -> ModelInfo:
        """It knows the pieces of every window."""
        first, tokens = self._first, [row for window in self._rows for row in window["tokens"]]
        pieces = {row["id"]: row["piece"] for row in tokens}
        special_ids = {row["id"] for row in tokens if row.get("special")}
        added_ids = {row["id"] for row in tokens if row["text_index"] is None}
        return replace(
            first,
            special_ids=first.special_ids | special_ids,
            added_ids=first.added_ids | added_ids | special_ids,
            piece=pieces.get,
        )

    def __getitem__(self, index: int) -> WindowView:
        rows = self._rows[index]["tokens"]
        ids, *columns = (
            [row[key] for row in rows]
            for key in ("id", "text_index", "type_id", "sequence_id", "word_id")
        )
        byte_spans, in_chars = (
            [row[key] and to_span(row[key]) for row in rows] for key in ("byte_span", "char_span")
        )
        ranges = [range(*held) for held in self._rows[index]["ranges"]]
        return _SavedWindow._make(
            (Tokens(ids, byte_spans, self.model.piece), *columns, in_chars, ranges)
        )

    def all(self) -> list[WindowView]:
        return [self[index] for index in range(self.count)]


def saved_windows(
    record: Json, options: WindowOptions, traces: Sequence[ModelTrace]
) -> ModelWindows:
    windows, changes = SavedWindows(record, options, traces), record["changed_options"]
    same_cut = {key: changes[key] for key in ("truncation", "truncation.enabled") if key in changes}
    return ModelWindows(windows.model, windows, traces, same_cut)


def window_faults(record: Json, texts: list[str]) -> Iterator[str]:
    """What the schema cannot say of a model's windows."""
    missing = {"token_counts", "applied_max_length", "windows"} - record.keys()
    if missing or (len(texts) == 1 and "own_options" not in record):
        yield "has a max_length, but lacks its windows"
        return
    if any(len(window["ranges"]) != len(texts) for window in record["windows"]) or len(
        record["token_counts"]
    ) != len(texts):
        yield "does not have a range and a count for each text"
    tokens = [row for window in record["windows"] for row in window["tokens"]]
    if any((row["text_index"] is None) != (row["byte_span"] is None) for row in tokens) or any(
        (row["text_index"] or 0) >= len(texts) for row in tokens
    ):
        yield "has a token that is in no text"
        return
    for number, text in enumerate(texts):
        own, size = [row for row in tokens if row["text_index"] == number], len(text.encode())
        spans = [to_span(row["byte_span"]) for row in own]
        if not all(start <= end <= size for start, end in spans):
            yield "has a span outside the text"
        elif list(map(list, CharacterIndex(text).spans(spans))) != [
            row["char_span"] for row in own
        ]:
            yield "has a char_span that is not its byte_span"
