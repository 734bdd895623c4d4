"""A trace as the JSON that docs/trace-format.md and the trace-v*.schema.json files describe."""

from __future__ import annotations

import os
from collections.abc import Iterator
from pathlib import Path

from toktrace.base.gc_control import gc_paused
from toktrace.formats.presets import PRESETS
from toktrace.pipeline.flags import EncodeFlags
from toktrace.pipeline.origin import Origin
from toktrace.tracefile import records, window_records
from toktrace.tracefile.records import Json
from toktrace.tracefile.trace import ModelTrace, TextTrace
from toktrace.version import __version__


def trace_document(trace: TextTrace, saved_as: Path | None = None) -> Json:
    """`saved_as` is where the caller will write it."""
    with gc_paused():
        models = [_with_own_flags(model, trace.flags) for model in trace.models]
        if trace.windows:
            models = list(map(window_records.with_windows, models, trace.windows))
    pair = trace.window_options.pair
    is_shared = trace.shared_folder and any(model["source_is_path"] for model in models)
    return {
        "format": records.FORMAT,
        "version": 1 if pair is None else 2,
        "toktrace": __version__,
        "text": trace.text,
        **({} if pair is None else {"pair": pair}),
        "options": {
            "add_special": bool(trace.flags.add_special),
            "parse_special": bool(trace.flags.parse_special),
            "chat": trace.is_chat,
            **window_records.of_options(trace.window_options),
        },
        **_recorded_in(models, saved_as),
        **({"shared_folder": trace.shared_folder} if is_shared else {}),
        **({"left_out": list(trace.left_out)} if trace.left_out else {}),
        "models": models,
    }


def _with_own_flags(model: ModelTrace, flags: EncodeFlags) -> Json:
    """A saved model's record may hold flags that set it apart only in the file it came from."""
    record = {key: value for key, value in model.record.items() if key != "options"}
    return record if model.flags == flags else record | {"options": model.flags._asdict()}


def _recorded_in(models: list[Json], saved_as: Path | None) -> Json:
    """The way from the trace to its relative model paths, unless replay finds them anyway."""
    paths = [model["source"] for model in models if model["source_is_path"]]
    if saved_as is None or all(Path(path).is_absolute() for path in paths):
        return {}
    folder = saved_as.resolve().parent
    if folder.is_relative_to(Path.cwd()) or folder.anchor != Path.cwd().anchor:
        return {}
    return {"recorded_in": Path(os.path.relpath(Path.cwd(), folder)).as_posix()}


def model_record(trace: ModelTrace) -> Json:
    model, origin = trace.model, trace.model.origin
    words, accounts = _words(trace)
    return {
        "name": origin.name,
        "source": origin.source or None,
        "source_is_path": _is_path(origin),
        "sha256": origin.sha256,
        "format": origin.format,
        "engine": origin.engine,
        "preset": origin.preset,
        "pattern": origin.pattern,
        "changed_options": dict(model.changes),
        "kind": model.kind,
        "size": model.size,
        "byte_level": model.is_byte_level,
        "unknown_id": model.unknown_id,
        "prompt": None if trace.origins is None else trace.text,
        **({} if trace.has_exact_origins else {"exact_origins": False}),
        "tokens": list(_tokens(trace)),
        "decoded": trace.decoded,
        "phases": list(_phases(trace)),
        "words": words,
        "accounts": accounts,
        "marks": list(map(records.of_mark, trace.effects)),
        "round_trip": records.of_round_trip(trace.round_trip),
        "findings": [finding.to_dict() for finding in trace.findings],
    }


def _tokens(trace: ModelTrace) -> Iterator[Json]:
    special_ids, origins = trace.model.special_ids, trace.origins
    for index, token in enumerate(trace.tokens):
        row = records.of_token(token)
        if token.id in special_ids:
            row["special"] = True
        yield row | records.of_origin(origins[index]) if origins else row


def _phases(trace: ModelTrace) -> Iterator[Json]:
    text_outputs, decoder_outputs = iter(trace.text_stages), iter(trace.decoding(trace.tokens.ids))
    for phase, name, kind, settings in trace.stages:
        row: Json = {"phase": phase, "stage": name, "kind": kind, "settings": dict(settings)}
        if kind is None or phase == "post_processor":
            yield row
        elif phase == "model":
            pieces = [[piece, *(span or ()), id_] for id_, piece, span in trace.model_tokens]
            yield row | {"pieces": pieces}
        elif phase == "decoder":
            yield row | {"texts": next(decoder_outputs).pieces}
        else:
            yield row | records.of_output(next(text_outputs))


def _words(trace: ModelTrace) -> tuple[list[list[int | None]], list[Json]]:
    """A row for each word, and the steps of each distinct one."""
    rows: list[list[int | None]] = []
    accounts: list[Json] = []
    places: dict[tuple[object, ...], int] = {}
    for word in trace.words:
        place = None
        if word.account is not None:
            key = (word.text, word.account.note, *(token.id for token in word.tokens))
            place = places.setdefault(key, len(accounts))
            if place == len(accounts):
                accounts.append(records.of_account(word.account, word.tokens))
        rows.append([*word.byte_span, len(word.tokens), place])
    return rows, accounts


def _is_path(origin: Origin) -> bool:
    """Recorded so that a replay never takes a file that has gone for a hub id."""
    source = origin.source
    is_name = source.startswith(("sample:", "transformers:", "ollama:")) or source in ("", *PRESETS)
    return os.path.lexists(source) if is_name else "hub_commit" not in origin.facts
