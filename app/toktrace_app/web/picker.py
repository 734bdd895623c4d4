"""The dialog that opens a model, a text, a saved trace or a dataset, and what opens each."""

from __future__ import annotations

from functools import partial
from typing import Literal, cast, get_args

from toktrace.services import names
from toktrace_app.session import choices, datasets, models
from toktrace_app.session.launch import DatasetSpec, ModelSpec
from toktrace_app.session.startup import with_saved_trace
from toktrace_app.session.state import Slot
from toktrace_app.web import text_actions
from toktrace_app.web.actions import action
from toktrace_app.web.drawing import render
from toktrace_app.web.drops import MAX_DROP_BYTES, likely_kind
from toktrace_app.web.page import Page

Kind = Literal["model", "text", "trace", "dataset"]
_KEYS = ("picker", "picker-query", "picker-slot", "picker-preset")


@action
def open_picker(page: Page, kind: Kind) -> None:
    close_picker(page)
    page.choices["picker"] = kind


@action
def replace_model(page: Page, slot: Slot) -> None:
    open_picker(page, "model")
    page.choices["picker-slot"] = str(slot.key)


@action
def close_picker(page: Page) -> None:
    for key in _KEYS:
        page.choices.pop(key, None)


@action
def close_model(page: Page, slot: Slot) -> None:
    page.change(partial(models.close, slot_key=slot.key))


@action
def pick_first(page: Page, query: str) -> None:
    if (kind := _kind(page)) and (found := _choices(page, kind, query)):
        pick(page, found[0].label, is_final=found[0].is_final)


@action
def pick(page: Page, name: str, is_final: bool) -> None:
    if not is_final:
        page.choices["picker-query"] = name
        page.send("fill", id="picker-query", value=name)
    elif kind := _kind(page):
        _open(page, kind, name)


@action
def open_dropped(page: Page, name: str) -> None:
    """While the dialog is open, it says what the file is."""
    _open(page, _kind(page) or likely_kind(page.state.access.path(name)), name)


def _open(page: Page, kind: Kind, name: str) -> None:
    access, replaced = page.state.access, _replaced(page)
    spec = ModelSpec(name, page.choices.get("picker-preset") or None)
    close_picker(page)
    if kind == "text":
        show = partial(text_actions.show_file, page, name.rpartition("/")[2])
        page.store.run_task(partial(access.read_text, name), show)
    elif kind == "trace":
        page.change(lambda state: with_saved_trace(state, access.path(name)))
    elif kind == "dataset":
        view = page.state.dataset
        dataset = DatasetSpec(name, training=view.spec.training) if view else DatasetSpec(name)
        page.store.run_task(
            partial(access.open_dataset, dataset),
            lambda data: page.change(partial(datasets.show, spec=dataset, data=data)),
        )
        page.choices["depth"] = "open"
    elif replaced:
        page.change(partial(models.swap, slot_key=replaced.key, spec=spec))
    else:
        page.change(partial(models.add, spec=spec))


def _kind(page: Page) -> Kind | None:
    kind = page.choices.get("picker")
    return cast("Kind", kind) if kind in get_args(Kind) else None


def _replaced(page: Page) -> Slot | None:
    key = page.choices.get("picker-slot")
    return next((slot for slot in page.state.slots if str(slot.key) == key), None)


def _choices(page: Page, kind: Kind, typed: str) -> list[choices.Choice]:
    if kind == "model":
        found = choices.model_choices(page.state, typed)
        found = [each._replace(note=each.note.partition("; Tab")[0]) for each in found]
        # With nothing typed, real models come before the samples.
        return found if typed else sorted(found, key=lambda each: each.label.startswith("sample:"))
    if not page.state.access.has_files:
        return []
    find = choices.dataset_choices if kind == "dataset" else choices.file_choices
    return find(page.state.access, typed)


def draw(page: Page) -> str:
    if (kind := _kind(page)) is None:
        return ""
    return render(
        "picker.html",
        state=page.state,
        kind=kind,
        kinds=get_args(Kind),
        replaced=_replaced(page),
        found=_choices(page, kind, page.choices.get("picker-query", "")),
        presets=names.presets(),
        preset=page.choices.get("picker-preset"),
        max_megabytes=MAX_DROP_BYTES >> 20,
    )
