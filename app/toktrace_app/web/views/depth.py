"""The row of tabs under the models, and the view that is open."""

from __future__ import annotations

from functools import partial

from toktrace_app.session import tabs
from toktrace_app.session.state import Tab
from toktrace_app.web.actions import action
from toktrace_app.web.drawing import render
from toktrace_app.web.page import Page


@action
def show_tab(page: Page, tab: Tab) -> None:
    page.choices["depth"] = "open"
    page.change(partial(tabs.show, tab=tab))


def draw(page: Page) -> str | None:
    state = page.state
    is_open = page.choices.get("depth") == "open"
    answer = state.outcome(tabs.figures(state)) if is_open and state.tab is Tab.FIGURES else []
    if answer is None:
        return None
    return render("depth.html", tabs=Tab, shown=state.tab if is_open else None, answer=answer)
