"""A trace that was read from a file. It needs none of its models."""

from __future__ import annotations

import os
from collections.abc import Sequence
from functools import cached_property
from itertools import islice
from pathlib import Path

from toktrace.chat import TokenOrigin
from toktrace.doctor.finding import Finding
from toktrace.explain.round_trip import RoundTrip
from toktrace.explain.setting_effects import SettingEffect
from toktrace.pipeline.flags import EncodeFlags
from toktrace.pipeline.info import ModelInfo
from toktrace.pipeline.origin import Origin
from toktrace.pipeline.record import Change, Piece, StageOutput
from toktrace.pipeline.tokens import Token, Tokens
from toktrace.pipeline.trace import DecoderOutput, Word
from toktrace.text.alignment import Span, utf8_len
from toktrace.tracefile import records, window_records
from toktrace.tracefile.reading import read_trace
from toktrace.tracefile.records import Json
from toktrace.tracefile.trace import ModelWindows, StageInfo

_ORIGIN_KEYS = ("name", "sha256", "format", "engine", "preset", "pattern")


def _flags(options: Json) -> EncodeFlags:
    return EncodeFlags(options["add_special"], options["parse_special"])


class TraceFile:
    """The input and options that a file recorded, and what each model did."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        document = read_trace(path)
        options = document["options"]
        self.path = Path(path)
        self.text: str = document["text"]
        self.flags = _flags(options)
        self.is_chat: bool = options["chat"]
        self.recorded_in: str | None = document.get("recorded_in")
        self.shared_folder: str | None = document.get("shared_folder")
        self.window_options = window_records.to_options(document)
        self.models = list(map(self._model, document["models"]))

    def _model(self, record: Json) -> SavedTrace:
        options = self.window_options
        records_of_texts = window_records.text_records(record, options)
        texts = self.text, options.pair or ""
        traces = [SavedTrace(self, *each) for each in zip(records_of_texts, texts, strict=False)]
        if not options.is_plain:
            traces[0].windows = window_records.saved_windows(record, options, traces)
            traces[0].second = traces[1] if traces[1:] else None
        return traces[0]


class SavedTrace:
    """A `ModelTrace` in which every answer is the one that was recorded."""

    def __init__(self, file: TraceFile, record: Json, text: str) -> None:
        self.file, self.record = file, record
        self.windows: ModelWindows | None = None
        self.second: SavedTrace | None = None
        """The first text's trace holds these two, if the file has them."""
        self.text: str = text if record["prompt"] is None else record["prompt"]
        options = record.get("options")
        self.flags = _flags(options) if options else file.flags
        self.has_exact_origins: bool = record.get("exact_origins", True)
        self.decoded: str = record["decoded"]

    @cached_property
    def model(self) -> ModelInfo:
        """It knows only the pieces that the text used."""
        record, rows = self.record, self.record["tokens"]
        pieces = {token.id: token.piece for token in self.model_tokens}
        pieces |= {row["id"]: row["piece"] for row in rows}
        added_ids = {piece.added_id for stage in self.text_stages for piece in stage.pieces}
        added_ids |= {row["id"] for row in rows if row["byte_span"] is None}
        return ModelInfo(
            Origin(source=record["source"] or "", **{key: record[key] for key in _ORIGIN_KEYS}),
            tuple(record["changed_options"].items()),
            record["kind"],
            record["size"],
            record["byte_level"],
            record["unknown_id"],
            frozenset(row["id"] for row in rows if row.get("special")),
            frozenset(id_ for id_ in added_ids if id_ is not None),
            pieces.get,
        )

    @cached_property
    def tokens(self) -> Tokens:
        tokens = list(map(records.to_token, self.record["tokens"]))
        return Tokens([t.id for t in tokens], [t.byte_span for t in tokens], self.model.piece)

    @cached_property
    def origins(self) -> list[TokenOrigin] | None:
        return list(map(records.to_origin, self.record["tokens"])) if self.file.is_chat else None

    @cached_property
    def stages(self) -> list[StageInfo]:
        keys = "phase", "stage", "kind", "settings"
        return [StageInfo(*map(stage.__getitem__, keys)) for stage in self.record["phases"]]

    @cached_property
    def text_stages(self) -> list[StageOutput]:
        return [
            StageOutput(
                stage["phase"],
                stage["stage"],
                stage["kind"],
                [_SavedPiece(*row) for row in stage["pieces"]],
                [Change(kind, (a, b), was, now) for kind, a, b, was, now in stage["changes"]],
            )
            for stage in self.record["phases"]
            if "changes" in stage
        ]

    @cached_property
    def model_tokens(self) -> list[Token]:
        stage = next(stage for stage in self.record["phases"] if stage["phase"] == "model")
        return [Token(id_, piece, (start, end)) for piece, start, end, id_ in stage["pieces"]]

    @cached_property
    def words(self) -> list[Word]:
        data, tokens = self.text.encode(), iter(self.model_tokens)
        accounts = list(map(records.to_account, self.record["accounts"]))
        given = [piece for stage in self.text_stages[-1:] for piece in stage.pieces]
        added = (piece.text for piece in given if piece.added_id is not None)
        words = []
        for start, end, token_count, place in self.record["words"]:
            account = None if place is None else accounts[place]
            text = (
                account.text if account else next(added, data[start:end].decode(errors="replace"))
            )
            words.append(Word(text, (start, end), list(islice(tokens, token_count)), account))
        return words

    @property
    def first_words(self) -> Sequence[Word]:
        return self.words

    @property
    def opening(self) -> SavedTrace:
        return self

    def words_in(self, start: int, end: int) -> list[Word]:
        touching = [w for w in self.words if w.byte_span[0] <= end and start <= w.byte_span[1]]
        overlapping = [w for w in touching if w.byte_span[0] < end and start < w.byte_span[1]]
        return overlapping if overlapping and start < end else touching

    def decoding(self, ids: list[int]) -> list[DecoderOutput]:
        stages = self.record["phases"] if ids == self.tokens.ids else ()
        return [DecoderOutput(s["stage"], s["kind"], s["texts"]) for s in stages if "texts" in s]

    @cached_property
    def round_trip(self) -> RoundTrip:
        return records.to_round_trip(self.record["round_trip"])

    @cached_property
    def effects(self) -> list[SettingEffect]:
        return list(map(records.to_mark, self.record["marks"]))

    @cached_property
    def findings(self) -> list[Finding]:
        return list(map(records.to_finding, self.record["findings"]))


class _SavedPiece(Piece):
    __slots__ = ("_span",)

    def __init__(self, text: str, start: int, end: int, added_id: int | None = None) -> None:
        super().__init__(text, added_id=added_id)
        self._span = start, end

    def source_span(self, start: int, end: int) -> Span:
        """A trace keeps no alignment inside a piece, so that is known only if the size is kept."""
        first, last = self._span
        return (first + start, first + end) if last - first == utf8_len(self.text) else self._span
