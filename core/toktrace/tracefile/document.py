"""The trace document, which docs/trace-format.md and trace-v1.schema.json describe.

Every export is made from it, so a saved trace exports just as a live model does.
"""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

from toktrace.base.gc_control import gc_paused
from toktrace.chat import Prompt, read_chat, render_chat
from toktrace.doctor.examine import findings
from toktrace.explain.round_trip import round_trip
from toktrace.explain.setting_effects import marks
from toktrace.formats.presets import PRESETS
from toktrace.pipeline import runs
from toktrace.pipeline.flags import DEFAULT_FLAGS, EncodeFlags
from toktrace.pipeline.origin import Origin
from toktrace.pipeline.pipeline import PHASES, Pipeline
from toktrace.pipeline.trace import PipelineTrace
from toktrace.stages.steps import SpellBytes
from toktrace.tracefile import records
from toktrace.tracefile.records import Json
from toktrace.tracefile.saved import SavedPipeline
from toktrace.version import __version__


def trace_document(
    pipelines: Sequence[Pipeline],
    text: str,
    *,
    flags: EncodeFlags = DEFAULT_FLAGS,
    chat: bool = False,
    saved_as: Path | None = None,
) -> Json:
    """With `chat`, the text is messages as JSON. Each of `models` is a lazy mapping."""
    models: list[Mapping[str, Any]] = []
    for pipeline in pipelines:
        if isinstance(pipeline, SavedPipeline):
            models.append(pipeline.record_for(text, flags))
            continue
        prompt = render_chat(pipeline, read_chat(text)) if chat else None
        tracing = PipelineTrace(pipeline, prompt.text if prompt else text, flags)
        models.append(ModelRecord(tracing, prompt))
    return {
        "format": records.FORMAT,
        "version": records.VERSION,
        "toktrace": __version__,
        "text": text,
        "options": {
            "add_special": bool(flags.add_special),
            "parse_special": bool(flags.parse_special),
            "chat": chat,
        },
        **_recorded_in(models, saved_as),
        "models": models,
    }


def plain(document: Json) -> Json:
    """The document with every part worked out."""
    with gc_paused():
        return document | {"models": list(map(dict, document["models"]))}


def _recorded_in(models: list[Mapping[str, Any]], saved_as: Path | None) -> Json:
    """Replay looks above the trace anyway, so most traces need to name no folder."""
    paths = [model["source"] for model in models if model["source_is_path"]]
    if saved_as is None or all(Path(path).is_absolute() for path in paths):
        return {}
    folder = saved_as.resolve().parent
    if folder.is_relative_to(Path.cwd()) or folder.anchor != Path.cwd().anchor:
        return {}
    return {"recorded_in": Path(os.path.relpath(Path.cwd(), folder)).as_posix()}


class ModelRecord(Mapping[str, Any]):
    """One model's part of the document. A table of tokens does not wait for the findings."""

    def __init__(self, tracing: PipelineTrace, prompt: Prompt | None = None) -> None:
        self._tracing, self._prompt = tracing, prompt
        pipeline, origin = tracing.pipeline, tracing.pipeline.origin
        given = pipeline, tracing.text, tracing.flags
        self._done: Json = {
            "name": origin.name,
            "source": origin.source or None,
            "source_is_path": _is_path(origin),
            "sha256": origin.sha256,
            "format": origin.format,
            "engine": origin.engine,
            "preset": origin.preset,
            "pattern": origin.pattern,
            "changed_options": dict(pipeline.changes),
            "kind": pipeline.model.kind,
            "size": pipeline.size,
            "byte_level": any(isinstance(step, SpellBytes) for step in pipeline.steps),
            "unknown_id": pipeline.model.unknown_id,
            "prompt": prompt and prompt.text,
        }
        self._makers: dict[str, Callable[[], Any]] = {
            "tokens": self._tokens,
            "decoded": lambda: pipeline.decode(tracing.tokens.ids),
            "phases": self._phases,
            "words": lambda: self._words[0],
            "accounts": lambda: self._words[1],
            "marks": lambda: list(map(records.of_mark, marks(*given))),
            "round_trip": lambda: records.of_round_trip(round_trip(*given)),
            "findings": lambda: [finding.to_dict() for finding in findings(*given, prompt)],
        }
        self._keys = [*self._done, *self._makers]

    def __getitem__(self, key: str) -> Any:
        if key not in self._done:
            self._done[key] = self._makers[key]()
        return self._done[key]

    def __iter__(self) -> Iterator[str]:
        return iter(self._keys)

    def __len__(self) -> int:
        return len(self._keys)

    def _tokens(self) -> list[Json]:
        special_ids, rows = self._tracing.pipeline.special_ids, []
        for token in self._tracing.tokens:
            row = records.of_token(token)
            if token.id in special_ids:
                row["special"] = True
            if self._prompt:
                origin = self._prompt.origin(token.byte_span)
                row["origin"] = origin.kind
                if origin.message_index is not None:
                    row |= {"message": origin.message_index, "role": origin.role}
            rows.append(row)
        return rows

    def _phases(self) -> list[Json]:
        tracing, pipeline = self._tracing, self._tracing.pipeline
        stages = [
            records.of_stage(output.phase, output.name, placed.stage) | records.of_output(output)
            for placed, output in zip(pipeline.text_stages, tracing.stages, strict=True)
        ]
        ids, spans = runs.ids_and_spans(pipeline.run(tracing.text, tracing.flags.parse_special))
        pieces = [[pipeline.piece(n) or "", *span, n] for n, span in zip(ids, spans, strict=True)]
        stages.append(records.of_stage("model", "model", pipeline.model) | {"pieces": pieces})
        for placed in pipeline.members("post_processor"):
            stages.append(records.of_stage(placed.phase, placed.name, placed.stage))
        for name, limit in (("truncation", pipeline.truncation), ("padding", pipeline.padding)):
            if limit is not None:
                stages.append(records.of_stage("post_processor", name, limit))
        for stage, output in zip(pipeline.decoder, tracing.decoding(), strict=True):
            stages.append(
                records.of_stage("decoder", output.name, stage) | {"texts": output.pieces}
            )
        return _with_empty_phases(stages)

    @cached_property
    def _words(self) -> tuple[list[list[int | None]], list[Json]]:
        """A row for each word, and an account for each distinct one."""
        rows: list[list[int | None]] = []
        accounts: list[Json] = []
        places: dict[tuple[object, ...], int] = {}
        for word in self._tracing.words:
            place = None
            if word.account is not None:
                key = (word.text, word.account.note, *(token.id for token in word.tokens))
                place = places.setdefault(key, len(accounts))
                if place == len(accounts):
                    accounts.append(records.of_account(word.account, word.tokens))
            rows.append([*word.byte_span, len(word.tokens), place])
        return rows, accounts


def _is_path(origin: Origin) -> bool:
    """So that a replay never takes a file that has gone for a hub id."""
    source = origin.source
    is_name = source.startswith(("sample:", "transformers:")) or source in ("", *PRESETS)
    return os.path.lexists(source) if is_name else "hub_commit" not in origin.facts


def _with_empty_phases(stages: list[Json]) -> list[Json]:
    """A phase without a stage is listed too, since its absence is often the fault."""
    for number, phase in enumerate(PHASES):
        if all(stage["phase"] != phase for stage in stages):
            later = (i for i, stage in enumerate(stages) if PHASES.index(stage["phase"]) > number)
            stages.insert(next(later, len(stages)), records.of_stage(phase, phase, None))
    return stages
