"""The model picker: which model, and then where it goes."""

from __future__ import annotations

from dataclasses import replace
from functools import partial

from toktrace.sources.samples import sample_names
from toktrace_app.tui import models
from toktrace_app.tui.dialogs.chooser import Choice, Chooser, matching
from toktrace_app.tui.dialogs.text import MAX_LISTED
from toktrace_app.tui.launch import ModelSpec
from toktrace_app.tui.screen import Inspector
from toktrace_app.tui.state import LETTERS, State

_WELL_KNOWN = (
    "openai-community/gpt2",
    "google-bert/bert-base-uncased",
    "google-t5/t5-small",
    "FacebookAI/xlm-roberta-base",
    "HuggingFaceTB/SmolLM2-135M-Instruct",
)


def pick(screen: Inspector) -> None:
    state, access = screen.state, screen.state.access

    def choice(source: str, note: str) -> Choice:
        return Choice(source, note, partial(_place, screen, ModelSpec(source)), source)

    recent = [
        source
        for source in dict.fromkeys((*state.recent_models, *access.named_at_start))
        if not source.startswith("sample:")
    ]
    known = [
        *(choice(source, "recent") for source in recent),
        *(choice(f"sample:{name}", about) for name, about in sample_names().items()),
        *(choice(source, "hub") for source in _WELL_KNOWN if source not in recent),
    ]

    def choices(typed: str) -> list[Choice]:
        typed = typed.strip()
        if not typed:
            return known
        files = [
            choice(name, "folder; Tab enters it" if is_folder else "file")
            for name, is_folder in access.entries(typed)[:MAX_LISTED]
        ]
        is_folder = typed.endswith("/")
        as_typed = [choice(typed, "this folder" if is_folder else "hub id or preset")]
        found = files + matching(known, typed)
        exact = [each for each in found if each.label.rstrip("/") == typed]
        # What was typed in full comes first; a bare word is more likely a search.
        ordered = exact + (as_typed + found if is_folder or not found else found + as_typed)
        return list({each.label.rstrip("/"): each for each in reversed(ordered)}.values())[::-1]

    where = "a file, a folder, " * access.has_files
    placeholder = f"Search, or type {where}a hub id (org/name) or a preset"
    screen.app.push_screen(Chooser("Open a model", choices, placeholder=placeholder))


def _place(screen: Inspector, spec: ModelSpec) -> None:
    state = screen.state
    add = partial(screen.perform, partial(models.add, spec=spec))
    if not state.slots:
        add()
        return
    choices = [
        Choice(
            f"Replace {state.letter(slot)}",
            slot.pipeline.label if slot.pipeline else "loading",
            partial(screen.perform, partial(_swap, slot_key=slot.key, spec=spec)),
        )
        for slot in state.slots
    ]
    if len(state.slots) < len(LETTERS):
        choices.insert(0, Choice(f"Add as {LETTERS[len(state.slots)]}", "beside the others", add))
    screen.app.push_screen(Chooser(f"Where does {spec.source} go?", partial(matching, choices)))


def _swap(state: State, slot_key: int, spec: ModelSpec) -> State:
    return replace(models.swap(state, slot_key, spec), pick=None)
