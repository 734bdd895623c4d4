"""What the browser keeps, so that a reload or a restart loses nothing. The server keeps nothing.

The record is a stored session, with the page's own fields beside it. The browser adds the texts,
which it has already. What comes back is checked like any message, and confined like any name.
"""

from __future__ import annotations

import hashlib
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from toktrace.services.training import Training
from toktrace_app.session import datasets, modes, storage
from toktrace_app.session.autosave import stored_session
from toktrace_app.session.buffer import Buffer
from toktrace_app.session.launch import DatasetSpec, Launch
from toktrace_app.session.startup import first_state, with_saved_trace
from toktrace_app.session.state import State, Tab
from toktrace_app.session.storage import StoredSession
from toktrace_app.session.store import Store
from toktrace_app.web.drops import AccessWithDrops
from toktrace_app.web.page import Page
from toktrace_app.web.shell import MAX_CHOICES

# A card shows about this much of a text on each side of the selection, and scrolls to the rest.
_REACH_BYTES = 512


def fingerprint(launch: Launch) -> str:
    """The same for the same command. A different one opens what it names, as in a terminal."""
    return hashlib.sha256(repr(launch).encode(errors="replace")).hexdigest()[:16]


def record(page: Page, launch_id: str) -> dict[str, object] | None:
    """Without the texts. There is none until the models have loaded and taken their settings."""
    state = page.state
    if any(slot.incoming for slot in state.slots):
        return None
    stored = stored_session(replace(state, buffer=Buffer(), inactive_buffers={}))
    dataset = state.dataset
    return {
        "format": storage.FORMAT,
        "version": storage.VERSION,
        **asdict(stored),
        "launch": launch_id,
        "shows_marks": state.shows_marks,
        "tab": state.tab.name,
        "choices": {k: v for k, v in page.choices.items() if not k.startswith("picker")},
        "trace": next((slot.saved.files[0] for slot in state.slots if slot.saved), None),
        "dataset": dataset and [dataset.spec.source, dataset.row_number],
        "training": dataset and dataset.spec.training._asdict(),
        "shows_dataset": state.mode == "dataset",
    }


def opened_page(launch: Launch, drops: Path, kept: Any) -> Page:
    """`kept` is what the browser has, if anything."""
    stored, problem = StoredSession(), None
    try:
        if kept and kept["version"] != storage.VERSION:
            raise ValueError("another version")
        stored = storage.parse_session(kept) if kept else stored
    except (ValueError, TypeError, LookupError):
        kept, problem = None, "What this browser had kept could not be read."
    is_same = bool(kept) and kept.get("launch") == fingerprint(launch)
    state = first_state(launch, stored)
    access = AccessWithDrops.of(state.access, drops)
    if is_same:
        resumed = Launch(flags=launch.flags, browser=launch.browser)
        state = first_state(resumed if stored.models else replace(launch, text=None), stored)
    state = replace(state, access=access, is_painted=True, reach_bytes=_REACH_BYTES)
    page = Page(Store(state.with_notice(problem, "warning") if problem else state))
    if state.dataset:
        page.choices["depth"] = "open"
    if is_same:
        _resume(page, launch, kept)
    return page


def _resume(page: Page, launch: Launch, kept: dict[str, object]) -> None:
    match kept:
        case {"trace": str(name)}:
            page.change(lambda state: _with_trace(state, name))
    match kept:
        case {"dataset": [str(source), int(row)]}:
            is_named = launch.dataset and launch.dataset.source == source
            spec = launch.dataset if launch.dataset and is_named else DatasetSpec(source)
            page.change(lambda state: _with_dataset(state, spec, row, kept))
    match kept:
        case {"shows_marks": bool(marks), "tab": str(name)}:
            tab = Tab.__members__.get(name, Tab.WHY)
            page.change(lambda state: replace(state, shows_marks=marks, tab=tab))
    if isinstance(choices := kept.get("choices"), dict):
        pairs = list(choices.items())[:MAX_CHOICES]
        page.choices = {name: value for name, value in pairs if isinstance(value, str)}


def _with_trace(state: State, name: str) -> State:
    """The text stays as it was left, which need not be the trace's."""
    shown = with_saved_trace(state, state.access.path(name))
    return replace(state, slots=shown.slots, active=0)


def _with_dataset(state: State, spec: DatasetSpec, row: int, kept: dict[str, object]) -> State:
    spec = replace(spec, training=Training.of_stored(kept.get("training")))
    shown = datasets.go_to_row(datasets.show(state, spec, state.access.open_dataset(spec)), row)
    return shown if kept.get("shows_dataset") else modes.switch(shown, state.mode)
