"""What lies around the tokens: the examples, the modes, the choices, and a notice's button."""

from __future__ import annotations

from dataclasses import replace
from typing import Literal, NamedTuple

from toktrace_app.session import datasets, models, modes
from toktrace_app.session.launch import MAX_MODELS, ModelSpec
from toktrace_app.session.notices import Remedy
from toktrace_app.session.state import State, Tab
from toktrace_app.web import picker
from toktrace_app.web.actions import action
from toktrace_app.web.drawing import render
from toktrace_app.web.page import Page
from toktrace_app.web.views.depth import show_tab

MAX_CHOICES = 200


class Example(NamedTuple):
    text: str
    samples: tuple[str, ...] = ("byte-bpe", "wordpiece")
    needs_its_samples: bool = False
    """Otherwise it is tried on any real models that are open."""


EXAMPLES = {
    "The lost suffix": Example(
        "the tide is unhurried", ("suffix-lost", "suffix-bpe"), needs_its_samples=True
    ),
    "Five scripts": Example(
        "नमस्ते दुनिया\nمرحبا بالعالم\nสวัสดีชาวโลก\nこんにちは世界\n👩🏽‍🚀 🇧🇷", ("byte-bpe", "sp-bpe")
    ),
    "Numbers": Example(
        "1234567 + 89 = 1234656\n3.14159, 2025-12-31", ("byte-bpe", "split-sequence")
    ),
    "Code": Example("def area(r):\n    return 3.14 * r ** 2\n", ("byte-bpe", "sp-unigram")),
    "Look-alikes": Example("café cafe\u0301 ﬁne fine no\xa0break zero\u200bwidth"),
}


@action
def try_example(page: Page, name: str) -> None:
    if example := EXAMPLES.get(name):
        page.change(lambda state: _with_samples(modes.try_text(state, example.text), example))


def _with_samples(state: State, example: Example) -> State:
    """Only samples that nobody has changed make way for an example's own."""
    if has_only_samples(state):
        state = replace(state, slots=(), active=0)
    elif not example.needs_its_samples:
        return state
    opened = [spec.source for slot in state.slots if (spec := slot.spec or slot.incoming)]
    for source in (f"sample:{name}" for name in example.samples):
        state = state if source in opened else models.add(state, ModelSpec(source))
    return state


def has_only_samples(state: State) -> bool:
    return all(
        (spec := slot.incoming or slot.spec)
        and spec.source.startswith("sample:")
        and not slot.is_modified
        for slot in state.slots
    )


@action
def choose(page: Page, name: str, value: str) -> None:
    if name in page.choices or len(page.choices) < MAX_CHOICES:
        page.choices[name] = value


@action
def toggle_marks(page: Page) -> None:
    page.change(lambda state: replace(state, shows_marks=not state.shows_marks))


@action
def choose_theme(page: Page, theme: Literal["light", "dark"]) -> None:
    page.change(lambda state: replace(state, theme=theme))


@action
def remedy(page: Page, remedy: Remedy) -> None:
    match remedy:
        case Remedy.UNDO:
            page.send("undo")
        case Remedy.TEXT_MODE:
            page.change(lambda state: modes.switch(state, "text"))
        case Remedy.OPEN_MODEL:
            picker.open_picker(page, "model")
        case Remedy.OPEN_DATASET:
            picker.open_picker(page, "dataset")
        case Remedy.RESET_OPTIONS:
            page.change(models.reset_options)
        case Remedy.LOAD_SAVED:
            page.change(models.load_saved)
        case Remedy.AUDIT_OPTIONS:
            show_tab(page, Tab.OPTIONS)
        case Remedy.RESTART_AUDIT:
            page.change(datasets.toggle_audit)


def _macro(name: str, page: Page, **values: object) -> str:
    return render("shell.html", part=name, state=page.state, choices=page.choices, **values)


def draw_modes(page: Page) -> str:
    return _macro("modes", page)


def draw_text_footer(page: Page) -> str:
    state = page.state
    meant = modes.guess(state.buffer) if state.mode == "text" else "text"
    return _macro("text_footer", page, meant=meant, examples=EXAMPLES)


def draw_toolbar(page: Page) -> str:
    state = page.state
    has_room = len(state.slots) < MAX_MODELS
    return _macro("toolbar", page, has_room=has_room, has_only_samples=has_only_samples(state))
