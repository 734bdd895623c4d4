"""Opening, closing and changing the models on the screen."""

from __future__ import annotations

import json
import os
from collections.abc import Callable, Mapping
from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple

from toktrace.base.cancellation import checkpoint
from toktrace.base.errors import TokenizerError
from toktrace.pipeline.pipeline import Pipeline
from toktrace.sources.resolve import open_source
from toktrace_app.tui.access import Access
from toktrace_app.tui.faults import describe
from toktrace_app.tui.jobs import Job, Result
from toktrace_app.tui.launch import ModelSpec
from toktrace_app.tui.state import LETTERS, Change, Slot, State

MAX_RECENT = 12
_keys = count()


class Loaded(NamedTuple):
    spec: ModelSpec
    original: Pipeline
    pipeline: Pipeline
    unfit_settings: tuple[tuple[str, str], ...]


def new_slot(spec: ModelSpec, shared_settings: tuple[tuple[str, str], ...] = ()) -> Slot:
    return Slot(next(_keys), incoming=spec, shared_settings=shared_settings)


def loaded_slot(spec: ModelSpec | None, original: Pipeline | None, pipeline: Pipeline) -> Slot:
    return Slot(next(_keys), spec, original, pipeline)


def add(state: State, spec: ModelSpec) -> State:
    _check_room(state)
    return replace(state, slots=(*state.slots, new_slot(spec)))


def swap(state: State, slot_key: int, spec: ModelSpec) -> State:
    return state.with_slot(slot_key, incoming=spec, progress="")


def close(state: State, slot_key: int) -> State:
    """Close a model or, if another is loading in its place, cancel that."""
    if any(s.key == slot_key and s.incoming and s.pipeline for s in state.slots):
        return state.with_slot(slot_key, incoming=None)
    slots = tuple(slot for slot in state.slots if slot.key != slot_key)
    active = slots.index(state.slot) if state.slot in slots else max(0, state.active - 1)
    return replace(state, slots=slots, active=active, pick=None)


def set_options(state: State, slot_key: int, options: Mapping[str, Any]) -> State:
    from toktrace.pipeline.options import uncarried_markers, with_options

    slot = next((slot for slot in state.slots if slot.key == slot_key), None)
    if slot is None or slot.pipeline is None or slot.original is None:
        return state
    if slot.saved_from:
        raise TokenizerError("A saved trace cannot be changed. L loads its models, which can.")
    changed = with_options(slot.pipeline, options)
    if changed.changes and _has_same_settings(changed, slot.original):
        changed = slot.original
    if any(name.endswith(("prefix", "suffix")) for name in options):
        for name, warning in uncarried_markers(changed).items():
            state = state.saying(warning, "warning") if name in options else state
    return state.with_slot(slot_key, pipeline=changed)


def _has_same_settings(one: Pipeline, other: Pipeline) -> bool:
    slots = ("added_tokens", "normalizer", "pre_tokenizer", "post_processor", "decoder")
    return one.model.settings() == other.model.settings() and all(
        getattr(one, name) == getattr(other, name) for name in (*slots, "truncation", "padding")
    )


def reset_options(state: State) -> State:
    if state.slot is None or state.slot.pipeline is state.slot.original:
        return state.saying("This model's options are as its file has them.")
    return state.with_slot(state.slot.key, pipeline=state.slot.original)


def put_beside_original(state: State) -> State:
    """Show the original and a copy with the changes, and go on working with the copy."""
    slot = state.slot
    if slot is None or slot.pipeline is None:
        return state
    _check_room(state)
    copy = replace(loaded_slot(slot.spec, slot.original, slot.pipeline), saved_from=slot.saved_from)
    slots = list(state.with_slot(slot.key, pipeline=slot.original).slots)
    slots.insert(state.active + 1, copy)
    return replace(state, slots=tuple(slots), active=state.active + 1)


def load_saved(state: State) -> State:
    """Ask for the models that a saved trace names. Opening a trace never does so unasked."""
    from toktrace.tracefile.replay import recorded_source

    for slot in state.slots:
        if slot.saved and slot.saved_from:
            origin, confined = slot.saved.origin, state.access.confinement("")
            source = recorded_source(slot.saved, slot.saved_from, confined)
            spec = ModelSpec(source, origin.preset, origin.pattern, _typed_changes(slot.saved))
            state = swap(state, slot.key, spec)
    is_any = any(slot.saved_from for slot in state.slots)
    return state if is_any else state.saying("No model here comes from a saved trace.")


def _check_room(state: State) -> None:
    if len(state.slots) == len(LETTERS):
        raise TokenizerError(f"{len(LETTERS)} models are open; close one first, with x")


def stored_spec(slot: Slot) -> ModelSpec | None:
    """What opens this slot's model again, with its changes."""
    if slot.spec is None or slot.pipeline is None:
        return slot.incoming
    return replace(slot.spec, settings=_typed_changes(slot.pipeline))


def _typed_changes(pipeline: Pipeline) -> tuple[tuple[str, str], ...]:
    return tuple((name, typed_value(value)) for name, value in pipeline.changes)


def typed_value(value: Any) -> str:
    """How a user would type an option's JSON value: bare if that cannot be misread."""
    is_bare = (
        isinstance(value, str)
        and value.isprintable()
        and value.lower() not in ("", "null", "none")
        and not value.startswith(('"', '{"'))
    )
    return value if is_bare else json.dumps(value)


def load_job(slot: Slot, access: Access, post: Callable[[Change], None]) -> Job:
    spec, key, shared_settings = slot.incoming, slot.key, slot.shared_settings
    assert spec is not None
    told = ""

    def progress(name: str, done_bytes: int, total_bytes: int | None) -> None:
        nonlocal told
        amount = f"{done_bytes / total_bytes:.0%}" if total_bytes else f"{done_bytes >> 10:,} KB"
        if told != (text := f"{name} {amount}"):
            told = text
            post(lambda state: state.with_slot(key, progress=text))
        checkpoint()

    def load() -> Loaded:
        original = open_source(
            spec.source,
            preset=spec.preset,
            pattern=spec.pattern,
            progress=progress,
            confined=access.confinement(spec.source),
        )
        # A stored session may be opened from another folder.
        is_local = access.browser is None and os.path.lexists(spec.source)
        kept = replace(spec, source=str(Path(spec.source).absolute())) if is_local else spec
        return Loaded(kept, original, *_with_settings(original, spec.settings, shared_settings))

    # A lane of its own, so that a stalled download holds up nothing else.
    return Job(("load", key), spec, load, lane=f"load {key} {spec}")


def _with_settings(
    pipeline: Pipeline, own: tuple[tuple[str, str], ...], shared: tuple[tuple[str, str], ...]
) -> tuple[Pipeline, tuple[tuple[str, str], ...]]:
    if not own and not shared:
        return pipeline, ()
    from toktrace.pipeline.options import UnknownOptionError, parse_setting, with_options

    unfit = []
    for name, typed in (*shared, *own):
        try:
            pipeline = with_options(pipeline, {name: parse_setting(pipeline, name, typed)})
        except UnknownOptionError:
            if (name, typed) in own:
                raise
            unfit.append((name, typed))
    return pipeline, tuple(unfit)


def arrive(state: State, slot: Slot, result: Result) -> State:
    """Take in the end of a load. A failure leaves the text and the other models as they were."""
    results = {name: kept for name, kept in state.results.items() if kept is not result}
    state = replace(state, results=results)
    if result.error:
        state = close(state, slot.key)
        if state.needs_a_model and not state.slots:
            errors = [notice.text for notice in state.notices if notice.severity == "error"]
            return replace(state, fatal_error="; ".join([*errors, describe(result.error)]))
        return state.saying(describe(result.error), "error")
    spec, original, pipeline, unfit = result.value
    arrived = replace(loaded_slot(spec, original, pipeline), shared_settings=unfit)
    slots = tuple(arrived if each.key == slot.key else each for each in state.slots)
    recent = tuple(dict.fromkeys((spec.source, *state.recent_models)))[:MAX_RECENT]
    state = replace(state, slots=slots, recent_models=recent, needs_a_model=False)
    for warning in original.origin.warnings:
        state = state.saying(warning, "warning")
    for note in original.origin.notes:
        state = state.saying(note.replace(original.origin.source, original.origin.name, 1))
    for name, typed in unfit:
        if all(each.pipeline and (name, typed) in each.shared_settings for each in slots):
            state = state.saying(f"--set {name}: no model has this option", "error")
    return state
