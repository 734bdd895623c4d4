"""A saved trace as pipelines that answer for its one text, where the models are absent."""

from __future__ import annotations

import os
from dataclasses import field
from functools import cached_property
from itertools import islice
from typing import TYPE_CHECKING, Any, NamedTuple

from toktrace.base.errors import TokenizerError
from toktrace.doctor.finding import Finding
from toktrace.explain.round_trip import RoundTrip
from toktrace.explain.setting_effects import SettingEffect
from toktrace.models.base import GAP, Model
from toktrace.models.vocabulary import Vocabulary
from toktrace.pipeline import runs
from toktrace.pipeline.flags import DEFAULT_FLAGS, EncodeFlags
from toktrace.pipeline.origin import Origin
from toktrace.pipeline.pipeline import Pipeline
from toktrace.pipeline.record import Change, Piece, StageOutput
from toktrace.pipeline.tokens import Token, Tokens
from toktrace.pipeline.trace import DecoderOutput, PipelineTrace, Word
from toktrace.text.alignment import Span, utf8_len
from toktrace.tracefile import records, saved_trace
from toktrace.tracefile.reading import read_trace
from toktrace.tracefile.records import Json

if TYPE_CHECKING:
    from collections.abc import Iterable


class SavedTrace(NamedTuple):
    text: str
    flags: EncodeFlags
    is_chat: bool
    pipelines: list[SavedPipeline]


def flags_of(document: Json) -> EncodeFlags:
    options = document["options"]
    return EncodeFlags(options["add_special"], options["parse_special"])


def open_trace(path: str | os.PathLike[str]) -> SavedTrace:
    """Reads this one file, and loads no model."""
    document = read_trace(path)
    options = document["options"]
    pipelines = [_pipeline(document, each) for each in saved_trace.TraceFile(path).models]
    return SavedTrace(
        document["text"],
        flags_of(document),
        options["chat"],
        pipelines,
    )


def _pipeline(document: Json, trace: saved_trace.SavedTrace) -> SavedPipeline:
    record = trace.record
    ids = {row[0]: row[3] for row in _model_output(record)}
    ids |= {token["piece"]: token["id"] for token in record["tokens"]}
    facts = {
        key: record[key] for key in ("name", "sha256", "format", "engine", "preset", "pattern")
    }
    return SavedPipeline(
        _SavedModel(Vocabulary(ids), record),
        origin=Origin(source=record["source"] or "", **facts),
        changes=tuple(record["changed_options"].items()),
        document=document,
        record=record,
        trace=trace,
    )


def _model_output(record: Json) -> list[list[Any]]:
    return [
        row for stage in record["phases"] if stage["phase"] == "model" for row in stage["pieces"]
    ]


class _SavedModel(Model):
    """Its vocabulary is the pieces that the trace happens to hold."""

    record: Json

    @property
    def kind(self) -> str:  # type: ignore[override]
        return str(self.record["kind"])

    @property
    def unknown_id(self) -> int | None:
        unknown_id: int | None = self.record["unknown_id"]
        return unknown_id


class SavedPipeline(Pipeline):
    """It has no stages and computes nothing: every answer is the one that was recorded."""

    document: Json = field(default_factory=dict)
    record: Json = field(default_factory=dict)
    trace: Any = None

    @property
    def kind(self) -> str:
        return self.model.kind

    @property
    def is_byte_level(self) -> bool:
        return bool(self.record["byte_level"])

    @property
    def prompt_text(self) -> str:
        """What the model encoded: the text or, in a chat, what the template made of it."""
        prompt = self.record["prompt"]
        return str(self.document["text"] if prompt is None else prompt)

    @cached_property
    def size(self) -> int:
        return int(self.record["size"])

    @cached_property
    def special_ids(self) -> frozenset[int]:
        return frozenset(token["id"] for token in self.record["tokens"] if token.get("special"))

    @cached_property
    def tracing(self) -> PipelineTrace:
        return _SavedTrace(self, self.prompt_text, flags_of(self.document))

    @cached_property
    def round_trip(self) -> RoundTrip:
        return records.to_round_trip(self.record["round_trip"])

    @cached_property
    def marks(self) -> list[SettingEffect]:
        return list(map(records.to_mark, self.record["marks"]))

    @cached_property
    def findings(self) -> list[Finding]:
        return list(map(records.to_finding, self.record["findings"]))

    def record_for(self, text: str, flags: EncodeFlags) -> Json:
        self._require(text == self.document["text"], *flags)
        return self.record

    def run(self, text: str, parse_special: bool = True) -> runs.Run:
        self._require(text == self.prompt_text, parse_special=parse_special)
        ids, widths, done = [], [], 0
        for _, start, end, id_ in _model_output(self.record):
            ids += [GAP, id_]
            widths += [start - done, end - start]
            done = end
        return runs.pack([*ids, GAP], [*widths, utf8_len(text) - done])

    def encode(self, text: str, flags: EncodeFlags = DEFAULT_FLAGS) -> list[int]:
        return self.tokenize(text, flags).ids

    def finish(self, ids: list[int], spans: list[Span], add_special: bool) -> Tokens:
        self._require(True, add_special)
        tokens = list(map(records.to_token, self.record["tokens"]))
        return Tokens([t.id for t in tokens], [t.byte_span for t in tokens], self.piece)

    def layout(self, add_special: bool) -> list[int | None]:
        tokens = self.record["tokens"]
        first = next((i for i, token in enumerate(tokens) if token["byte_span"]), len(tokens))
        added: list[int | None] = [token["id"] for token in tokens if not token["byte_span"]]
        return [*added[:first], None, *added[first:]]

    def piece(self, id_: int) -> str | None:
        return self._pieces.get(id_)

    @cached_property
    def _pieces(self) -> dict[int, str]:
        pieces = {row[3]: row[0] for row in _model_output(self.record)}
        return pieces | {token["id"]: token["piece"] for token in self.record["tokens"]}

    def decode(self, ids: Iterable[int], skip_special: bool = False) -> str:
        tokens, asked = self.record["tokens"], list(ids)
        if asked == [token["id"] for token in tokens] and not skip_special:
            return str(self.record["decoded"])
        self._require(asked == [token["id"] for token in tokens if token["byte_span"]])
        return self.round_trip.decoded

    def _require(
        self, is_recorded: bool, add_special: bool | None = None, parse_special: bool | None = None
    ) -> None:
        options = self.document["options"]
        if (
            not is_recorded
            or add_special not in (None, options["add_special"])
            or parse_special not in (None, options["parse_special"])
        ):
            raise TokenizerError(
                f"{self.origin.name} comes from a saved trace, which holds only its own text and "
                "options; open the model itself to change them"
            )


class _SavedPiece(Piece):
    __slots__ = ("_span",)

    def __init__(self, text: str, start: int, end: int, added_id: int | None = None) -> None:
        super().__init__(text, added_id=added_id)
        self._span = start, end

    def source_span(self, start: int, end: int) -> Span:
        """A trace keeps no alignment inside a piece, so that is known only if the size is kept."""
        first, last = self._span
        return (first + start, first + end) if last - first == utf8_len(self.text) else self._span


class _SavedTrace(PipelineTrace):
    pipeline: SavedPipeline

    @cached_property
    def stages(self) -> list[StageOutput]:
        return [
            StageOutput(
                stage["phase"],
                stage["stage"],
                stage["kind"],
                [_SavedPiece(*row) for row in stage["pieces"]],
                [Change(kind, (a, b), was, now) for kind, a, b, was, now in stage["changes"]],
            )
            for stage in self.pipeline.record["phases"]
            if "changes" in stage
        ]

    @cached_property
    def words(self) -> list[Word]:
        record, data = self.pipeline.record, self.text.encode()
        accounts = list(map(records.to_account, record["accounts"]))
        tokens = (Token(id_, piece, (a, b)) for piece, a, b, id_ in _model_output(record))
        added = (piece.text for piece in self.model_input if piece.added_id is not None)
        words = []
        for start, end, token_count, place in record["words"]:
            account = None if place is None else accounts[place]
            text = (
                account.text if account else next(added, data[start:end].decode(errors="replace"))
            )
            words.append(Word(text, (start, end), list(islice(tokens, token_count)), account))
        return words

    def words_in(self, start: int, end: int) -> list[Word]:
        touching = [w for w in self.words if w.byte_span[0] <= end and start <= w.byte_span[1]]
        overlapping = [w for w in touching if w.byte_span[0] < end and start < w.byte_span[1]]
        return overlapping if overlapping and start < end else touching

    def decoding(self, skip_special: bool = False) -> list[DecoderOutput]:
        return [
            DecoderOutput(stage["stage"], stage["kind"], stage["texts"])
            for stage in self.pipeline.record["phases"]
            if "texts" in stage
        ]
