"""Comparing the ids at which two models stop generating."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from toktrace.base.wording import listed, quoted
from toktrace.comparison.candidates import ABSENT, SIDES
from toktrace.comparison.declared.declarations import Declaration, Status, compare_values
from toktrace.pipeline.declared import (
    GENERATION_FILES,
    generation_value,
    ids_in,
    is_gguf,
    own_configs,
    stop_ids_by_file,
)
from toktrace.pipeline.pipeline import Pipeline
from toktrace.stages.values import format_value

_SETTING = "stop_ids"
_GGUF_KEYS = tuple(f"tokenizer.ggml.{role}_token_id" for role in ("eos", "eot", "eom"))
_OTHER_KEYS = (
    *("bos_token_id", "pad_token_id", "decoder_start_token_id"),
    *("forced_bos_token_id", "forced_eos_token_id", "stop_strings"),
)


class _StopIds(NamedTuple):
    source: str
    declared: frozenset[int]
    effective: frozenset[int]
    """With those that llama.cpp adds because of how they are spelled, such as `<|im_end|>`."""


def compare_stop_ids(a: Pipeline, b: Pipeline) -> Iterator[Declaration]:
    mine, theirs = _stop_ids(a), _stop_ids(b)
    if mine and theirs:
        yield _compared(a, b, mine, theirs)
    elif mine or theirs:
        values = (own and _shown(side, own.effective) for side, own in ((a, mine), (b, theirs)))
        yield compare_values("generation", _SETTING, *values, absence_counts=False)
    yield from _other_keys(a, b, {own.source for own in (mine, theirs) if own})


def _stop_ids(pipeline: Pipeline) -> _StopIds | None:
    """A model's stop ids with their source. None if no file of it has a place for them."""
    if is_gguf(pipeline):
        facts = pipeline.origin.facts
        effective = frozenset(facts["stop_ids"])
        return _StopIds("the GGUF", effective & {facts.get(key) for key in _GGUF_KEYS}, effective)
    for name, ids in stop_ids_by_file(pipeline).items():
        return _StopIds(name, ids, ids)
    configs = own_configs(pipeline)
    return (
        _StopIds(GENERATION_FILES[0], frozenset(), frozenset())
        if GENERATION_FILES[0] in configs
        else None
    )


def _compared(a: Pipeline, b: Pipeline, mine: _StopIds, theirs: _StopIds) -> Declaration:
    """Compare stop ids. Those that llama.cpp adds by spelling do not count against configs."""
    values = _shown(a, mine.effective), _shown(b, theirs.effective)
    extra = mine.effective - theirs.effective, theirs.effective - mine.effective
    only = extra
    if is_gguf(a) != is_gguf(b):
        only = extra[0] & mine.declared, extra[1] & theirs.declared
    if any(only):
        clauses = (
            f"only {SIDES[side]} stops at {_shown(pipeline, only[side])} (by {own.source})"
            for side, (pipeline, own) in enumerate(((a, mine), (b, theirs)))
            if only[side]
        )
        return Declaration("generation", _SETTING, Status.DIFFERENT, *values, "; ".join(clauses))
    note = ""
    if any(extra):
        by_spelling = _shown(a if is_gguf(a) else b, extra[0] | extra[1])
        note = f"llama.cpp also stops at {by_spelling}, which neither declares"
    return Declaration("generation", _SETTING, Status.SAME, *values, note)


def _other_keys(a: Pipeline, b: Pipeline, read_for_stop_ids: set[str]) -> Iterator[Declaration]:
    """The other ids of a file that both have. Servers and converters read config.json's EOS too."""
    for name in GENERATION_FILES:
        if name not in own_configs(a) or name not in own_configs(b):
            continue
        is_second_source = name == GENERATION_FILES[1] and name not in read_for_stop_ids
        for key in ("eos_token_id", *_OTHER_KEYS) if is_second_source else _OTHER_KEYS:
            values = [generation_value(own_configs(side)[name], key) for side in (a, b)]
            if values != [None, None]:
                shown = (None if value is None else _normal_form(value) for value in values)
                yield compare_values("generation", f"{name}:{key}", *shown, absence_counts=False)


def _normal_form(value: Any) -> str:
    """Write ids so that `2` and `[2]` are equal, and so are `[1, 2]` and `[2, 1]`."""
    return ", ".join(map(str, sorted(ids_in(value)))) or format_value(value)


def _shown(pipeline: Pipeline, ids: Iterable[int]) -> str:
    pieces = ((id_, pipeline.piece(id_)) for id_ in sorted(ids))
    names = (str(id_) if piece is None else f"{id_} {quoted(piece)}" for id_, piece in pieces)
    return listed(names, 8) or ABSENT
