"""Pair: a second text, a length limit, and what each model is given, a window at a time."""

from __future__ import annotations

from functools import partial

from toktrace.services.windows import ABOUT
from toktrace_app.session import pairs
from toktrace_app.session.pairs import ShownWindow
from toktrace_app.session.state import Slot
from toktrace_app.web.actions import LongText, action
from toktrace_app.web.drawing import render
from toktrace_app.web.page import Page
from toktrace_app.web.views.parts import without_answer

# The field is sent again with every drawing, so a longer text is edited in the editor alone.
_MAX_FIELD_CHARS = 20_000


@action
def set_other_text(page: Page, text: LongText) -> None:
    page.change(partial(pairs.set_other_text, text=text))


@action
def swap_texts(page: Page) -> None:
    page.change(pairs.swap_texts)
    page.send("reveal_input")


@action
def remove_second_text(page: Page) -> None:
    page.change(pairs.remove_second_text)


@action
def set_limit(page: Page, name: str, value: str) -> None:
    page.change(partial(pairs.set_limit, name=name, typed=value))


@action
def step_window(page: Page, steps: int) -> None:
    page.change(partial(pairs.step_window, steps=steps))


@action
def go_to_window(page: Page, number: int) -> None:
    page.change(partial(pairs.go_to_window, index=number - 1))


def draw_controls(page: Page) -> str:
    state = page.state
    count = pairs.window_count(state)
    return render(
        "pair_controls.html",
        state=state,
        about=ABOUT,
        offered=pairs.OFFERED,
        count=count,
        number=min(state.pair.window_index + 1, count or 1),
        max_field_chars=_MAX_FIELD_CHARS,
    )


def draw(page: Page, slot: Slot) -> str | None:
    answer = page.state.outcome(pairs.shown_window(page.state, slot))
    if not isinstance(answer, ShownWindow):
        return without_answer(answer)
    return render("window.html", window=answer)
