"""Actions that open and close models, and that change their options."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from itertools import count
from typing import Any

from toktrace.services.open_models import Model
from toktrace_app.session.launch import MAX_MODELS, ModelSpec
from toktrace_app.session.notices import Notice, Remedy
from toktrace_app.session.state import Slot, State

NEEDS_LIVE_MODEL = Notice(
    "This needs the model itself, which a saved trace does not hold.", remedy=Remedy.LOAD_SAVED
)
_NO_ROOM = Notice(f"{MAX_MODELS} models are open already.", "error", Remedy.CLOSE_MODEL)
_keys = count()


def new_slot(**fields: Any) -> Slot:
    return Slot(next(_keys), **fields)


def add(state: State, spec: ModelSpec) -> State:
    if len(state.slots) == MAX_MODELS:
        return state.with_notice(*_NO_ROOM)
    return replace(state, slots=(*state.slots, new_slot(incoming=spec, flags=state.flags)))


def swap(state: State, slot_key: int, spec: ModelSpec) -> State:
    return replace(state.with_slot(slot_key, incoming=spec, progress=""), selected_token=None)


def close(state: State, slot_key: int) -> State:
    """Close a model or, if another is loading in its place, cancel that."""
    if (slot := state.find_slot(slot_key)) and slot.incoming and slot.model:
        return state.with_slot(slot_key, incoming=None)
    slots = tuple(slot for slot in state.slots if slot.key != slot_key)
    active = slots.index(state.slot) if state.slot in slots else max(0, state.active - 1)
    return replace(state, slots=slots, active=active, selected_token=None)


def close_active(state: State) -> State:
    """While any model is loading, this cancels that instead: the active one's, or the last."""
    loading = [slot for slot in (*state.slots, state.slot) if slot and slot.incoming]
    if loading and (spec := loading[-1].incoming):
        return close(state, loading[-1].key).with_notice(f"Cancelled loading {spec.source}.")
    return close(state, state.slot.key) if state.slot else state


def load_saved(state: State) -> State:
    """Load the models that a saved trace names. Opening a trace never does so unasked."""
    if not any(slot.saved for slot in state.slots):
        return state.with_notice("No model here comes from a saved trace.")
    for slot in state.slots:
        if saved := slot.saved:
            origin, source = saved.info.origin, saved.source(state.access.confinement(""))
            spec = ModelSpec(source, origin.preset, origin.pattern, saved.typed_changes)
            state = swap(state, slot.key, spec)
    return state


def toggle_flag(state: State, name: str, slot_key: int | None = None) -> State:
    """Of one model: by default, the active one."""
    slot = state.slot if slot_key is None else state.find_slot(slot_key)
    if slot is None:
        return state
    flags = slot.flags.flipped(name)
    whose = f" for {state.letter(slot)}" if len(state.slots) > 1 else ""
    told = f"{name} is {'on' if getattr(flags, name) else 'off'}{whose}."
    return state.with_slot(slot.key, flags=flags).with_notice(told)


def toggle_marks(state: State) -> State:
    told = f"Marks are {'off' if state.shows_marks else 'on'}."
    return replace(state, shows_marks=not state.shows_marks).with_notice(told)


def set_options(state: State, slot_key: int, values: Mapping[str, Any]) -> State:
    from toktrace.services import options

    slot = state.find_slot(slot_key)
    if slot is None or slot.model is None or slot.original is None:
        return state
    if slot.live is None:
        return state.with_notice(*NEEDS_LIVE_MODEL._replace(severity="error"))
    changed, warnings = options.with_values(slot.live, values)
    for warning in warnings:
        state = state.with_notice(warning, "warning")
    is_back = options.have_same_settings(changed, slot.original)
    return state.with_slot(slot_key, model=slot.original if is_back else changed)


def set_typed_option(state: State, slot_key: int, name: str, typed: str) -> State:
    """Set one option from text, as `--set` takes it."""
    from toktrace.services import options

    slot = state.find_slot(slot_key)
    value = options.parsed_value(slot.live, name, typed) if slot and slot.live else None
    return set_options(state, slot_key, {name: value})


def reset_options(state: State) -> State:
    slot = state.slot
    if slot is None or slot.original is None or not slot.is_modified:
        return state.with_notice("This model's options are as its file has them.")
    return _as_original(state, slot.key, slot.original)


def _as_original(state: State, slot_key: int, original: Model) -> State:
    return state.with_slot(slot_key, model=original, flags=original.default_flags)


def put_beside_original(state: State) -> State:
    """Show the original and a copy with the changes, and make the copy the active model."""
    slot = state.slot
    if slot is None or slot.original is None:
        return state
    if len(state.slots) == MAX_MODELS:
        return state.with_notice(*_NO_ROOM)
    slots = list(_as_original(state, slot.key, slot.original).slots)
    copy = new_slot(spec=slot.spec, original=slot.original, model=slot.model, flags=slot.flags)
    slots.insert(state.active + 1, copy)
    return replace(state, slots=tuple(slots), active=state.active + 1)
