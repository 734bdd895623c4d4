"""Reading a trace file. Nothing that passes here can trip the code that shows or replays it."""

from __future__ import annotations

import json
import os
from collections.abc import Callable, Iterator
from functools import cache
from importlib.resources import files
from typing import Any

from toktrace.base.errors import TokenizerError
from toktrace.base.reading import decode_document, read_bytes
from toktrace.tracefile.records import FORMAT, VERSION, Json
from toktrace.tracefile.window_records import text_records, to_options, window_faults

_MAX_BYTES = 1 << 30
_OUTPUT_KEYS: dict[str, set[str]] = {
    **{phase: {"pieces", "changes"} for phase in ("added_tokens", "normalizer", "pre_tokenizer")},
    "model": {"pieces"},
    "post_processor": set(),
    "decoder": {"texts"},
}


def schema(version: int = 1) -> Json:
    found: Json = json.loads(
        files("toktrace.tracefile").joinpath(f"trace-v{version}.schema.json").read_bytes()
    )
    return found


def read_trace(path: str | os.PathLike[str]) -> Json:
    name, document = os.fspath(path), _parsed(path)
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise TokenizerError(
            f"{name}: not a toktrace trace; save one with `toktrace trace MODEL -o FILE.json`"
        )
    version = document.get("version")
    if type(version) is int and version > VERSION:
        raise TokenizerError(
            f"{name}: is a trace of version {version}, and this toktrace reads up to version "
            f"{VERSION}; upgrade toktrace"
        )
    if fault := _schema_fault(document) or next(_inconsistencies(document), None):
        what = "the trace of version 2" if version == 2 else "the trace"
        raise TokenizerError(f"{name}: {what} is damaged: {fault}")
    return document


def _parsed(path: str | os.PathLike[str]) -> Any:
    name, data = os.fspath(path), read_bytes(path, _MAX_BYTES, "a trace")
    try:
        return json.loads(decode_document(data), parse_float=_number, parse_constant=_refuse)
    except (ValueError, RecursionError) as error:
        raise TokenizerError(
            f"{name}: not a trace, or cut short: not valid JSON: {error}"
        ) from None


def _number(digits: str) -> float:
    """To JSON Schema `2.0` is an integer, so it must be usable as one."""
    value = float(digits)
    if value in (float("inf"), float("-inf")):
        _refuse(digits)
    return int(value) if value.is_integer() and abs(value) < 2**53 else value


def _refuse(constant: str) -> None:
    raise ValueError(f"{constant} is not a finite number")


@cache
def _validator(version: int) -> Callable[[Json], object]:
    import fastjsonschema

    validate: Callable[[Json], object] = fastjsonschema.compile(schema(version))
    return validate


def _schema_fault(document: Json) -> str | None:
    try:
        _validator(2 if document.get("version") == 2 else 1)(document)
    except ValueError as error:
        return str(error).removeprefix("data").lstrip(". ")
    return None


def _inconsistencies(document: Json) -> Iterator[str]:
    """What a schema cannot say: that spans and places refer to something that is there."""
    options = to_options(document)
    for number, record in enumerate(document["models"]):
        where = f"models[{number}]"
        if (record["prompt"] is not None) != document["options"]["chat"]:
            yield f"{where}.prompt does not go with options.chat"
        texts = [document["text"] if record["prompt"] is None else record["prompt"]]
        texts += [] if options.pair is None else [options.pair]
        if any(
            text.encode(errors="ignore").decode() != text for text in (document["text"], *texts)
        ):
            yield f"{where} has a text with a lone surrogate"
        if not options.is_plain:
            yield from (f"{where} {fault}" for fault in window_faults(record, texts))
        for text, own in zip(texts, text_records(record, options), strict=True):
            yield from _text_faults(own, text, where)


def _text_faults(record: Json, text: str, where: str) -> Iterator[str]:
    texts = [text, record["round_trip"]["decoded"]]
    texts += [account["text"] for account in record["accounts"]]
    try:
        "".join(texts).encode()
        size = len(text.encode())
    except UnicodeEncodeError:
        yield f"{where} has a text with a lone surrogate"
        return
    for key, spans in _spans(record).items():
        if not all(start <= end <= size for start, end in spans):
            yield f"{where}.{key} has a span outside the text"
    outputs = [stage.get("pieces") for stage in record["phases"] if stage["phase"] == "model"]
    if len(outputs) != 1 or outputs[0] is None or any(len(row) < 4 for row in outputs[0]):
        yield f"{where}.phases lacks the model's output"
    if not _has_every_output(record["phases"]):
        yield f"{where}.phases lacks a phase, or a stage's output"
    if any(row[3] is not None and row[3] >= len(record["accounts"]) for row in record["words"]):
        yield f"{where}.words refers to an account that is not there"
    changes = (change for mark in record["marks"] for change in mark["tokens"])
    if any(change["indexes"][1] > len(record["tokens"]) for change in changes):
        yield f"{where}.marks refers to a token that is not there"
    for place, account in enumerate(record["accounts"]):
        if not _is_sound(account):
            yield f"{where}.accounts[{place}] has a step that does not fit its word"


def _spans(record: Json) -> dict[str, list[list[int]]]:
    phases = record["phases"]
    return {
        "tokens": [token["byte_span"] for token in record["tokens"] if token["byte_span"]],
        "phases": [r[1:3] for s in phases for r in (*s.get("pieces", ()), *s.get("changes", ()))],
        "words": [row[:2] for row in record["words"]],
        "round_trip": [loss["byte_span"] for loss in record["round_trip"]["losses"]],
    }


def _has_every_output(stages: list[Json]) -> bool:
    """Whether the phases are all there, and each stage has its own kind of output and no other."""

    def is_whole(stage: Json) -> bool:
        wanted = _OUTPUT_KEYS[stage["phase"]] if stage["kind"] is not None else set()
        return stage.keys() & {"pieces", "changes", "texts"} == wanted

    return {stage["phase"] for stage in stages} == set(_OUTPUT_KEYS) and all(map(is_whole, stages))


def _is_sound(account: Json) -> bool:
    for done, step in enumerate(account.get("merges", ())):
        if step["merged"][0] + 2 > len(account["symbols"]) - done:
            return False
    reached = {0}
    for start, end, _, _ in account.get("edges", ()):
        if start not in reached or not start < end <= len(account["text"]):
            return False
        reached.add(end)
    return "edges" not in account or len(account["text"]) in reached
