"""Load a slot's incoming model in the background, and put it in place."""

from __future__ import annotations

import os
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from toktrace.services.basics import checkpoint
from toktrace.services.open_models import LiveModel, open_model
from toktrace_app.session import models
from toktrace_app.session.access import Access
from toktrace_app.session.jobs import Lane, job
from toktrace_app.session.launch import ModelSpec, Settings
from toktrace_app.session.notices import Notice
from toktrace_app.session.state import Change, Question, Slot, State
from toktrace_app.session.storage import MAX_RECENT_MODELS

Post = Callable[[Change], None]


class Loaded(NamedTuple):
    spec: ModelSpec
    original: LiveModel
    model: LiveModel
    unfit_settings: Settings


def question(state: State, slot: Slot, post: Post) -> Question[Loaded]:
    """`post` brings a download's progress to the state."""
    if (spec := slot.incoming) is None:
        return None
    return job(_load, slot.key, spec, slot.shared_settings, state.access, post, lane=Lane.OWN)


def _load(slot_key: int, spec: ModelSpec, shared: Settings, access: Access, post: Post) -> Loaded:
    reported = ""

    def progress(name: str, done_bytes: int, total_bytes: int | None) -> None:
        nonlocal reported
        checkpoint()
        amount = f"{done_bytes / total_bytes:.0%}" if total_bytes else f"{done_bytes >> 10:,} KB"
        if reported != (text := f"{name} {amount}"):
            reported = text
            post(lambda state: state.with_slot(slot_key, progress=text))

    confined = access.confinement(spec.source)
    original = open_model(spec.source, spec.preset, spec.pattern, progress, confined)
    # A stored session may be opened from another folder.
    if access.browser is None and os.path.lexists(spec.source):
        spec = replace(spec, source=str(Path(spec.source).absolute()))
    if not spec.settings and not shared:
        return Loaded(spec, original, original, ())
    from toktrace.services.options import with_typed_settings

    return Loaded(spec, original, *with_typed_settings(original, spec.settings, shared))


def apply_results(state: State, post: Post) -> State:
    """A load that fails leaves the text and the other models as they were."""
    for slot in state.slots:
        outcome = state.outcome(question(state, slot, post))
        if isinstance(outcome, Notice):
            state = _with_failure(models.close(state, slot.key), outcome)
        elif outcome:
            state = _with_model(state, slot, outcome)
    return state


def _with_failure(state: State, failure: Notice) -> State:
    if state.needs_a_model and not state.slots:
        errors = [notice.text for notice in state.notices if notice.severity == "error"]
        return replace(state, fatal_error="; ".join([*errors, failure.text]))
    return state.with_notice(*failure)


def _with_model(state: State, slot: Slot, loaded: Loaded) -> State:
    spec, original, model, unfit = loaded
    new = models.new_slot(
        spec=spec, original=original, model=model, shared_settings=unfit, flags=slot.flags
    )
    slots = tuple(new if each is slot else each for each in state.slots)
    recent = tuple(dict.fromkeys((spec.source, *state.recent_models)))[:MAX_RECENT_MODELS]
    state = replace(state, slots=slots, recent_models=recent, needs_a_model=False)
    origin = original.info.origin
    for warning in origin.warnings:
        state = state.with_notice(warning, "warning")
    for note in origin.notes:
        state = state.with_notice(note.replace(origin.source, origin.name, 1))
    for name, typed in unfit:
        if all(each.model and (name, typed) in each.shared_settings for each in slots):
            state = state.with_notice(f"--set {name}: no model has this option", "error")
    return state
