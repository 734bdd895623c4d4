"""The row of tabs under the models, and the view that is open, with a column for each model."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from toktrace.services import training
from toktrace_app.session import audits, findings, tabs
from toktrace_app.session.notices import error_notice
from toktrace_app.session.state import Slot, State, Tab
from toktrace_app.web.actions import action
from toktrace_app.web.drawing import render
from toktrace_app.web.page import Page
from toktrace_app.web.text_actions import activate, select_span
from toktrace_app.web.views import audit, diff, doctor, options, pair, stages, vocabulary, why
from toktrace_app.web.views.parts import without_answer

_View = Callable[[Page, Slot], str | None]
_PURPOSES = {
    Tab.WHY: "How the model decided the selected word",
    Tab.PIPELINE: "The text after each stage",
    Tab.ROUND_TRIP: "What decoding gives back, and what a flipped setting would change",
    Tab.DIFF: "Where two models part, and the setting to blame",
    Tab.FINDINGS: "What is wrong, and how to fix it",
    Tab.OPTIONS: "Change any setting, and see the tokens follow",
    Tab.VOCABULARY: "Search the tokens, and learn how one is reached",
    Tab.FIGURES: "What the input costs in each model",
    Tab.PAIR: "A second text, type ids, and the windows that a max length makes",
}


@action
def show_tab(page: Page, tab: Tab) -> None:
    page.choices["depth"] = "open"
    page.change(partial(tabs.show, tab=tab))
    page.send("reveal_depth")


@action
def close_depth(page: Page) -> None:
    page.choices.pop("depth", None)


@action
def go_to_span(page: Page, slot: Slot, start: int, end: int) -> None:
    """In a chat each model has a text of its own, so the bytes are of that model's."""
    activate(page, slot)
    select_span(page, start, end)


def draw(page: Page) -> str:
    state = page.state
    if state.slot is None:
        return ""
    shown = state.tab if page.choices.get("depth") == "open" else None
    slots = (state.slots if state.is_tab_per_model else [state.slot]) if shown else []
    return render(
        "depth.html",
        state=state,
        choices=page.choices,
        training=training,
        purposes=_PURPOSES,
        shown=shown,
        controls=pair.draw_controls(page) if shown is Tab.PAIR else "",
        fault_count=(audits if state.mode == "dataset" else findings).fault_count(state),
        columns=[(slot, _draw_column(page, slot)) for slot in slots],
    )


def _draw_column(page: Page, slot: Slot) -> str | None:
    try:
        return _view(page.state)(page, slot) if slot.model else None
    except Exception as error:  # It is shown in the column, so that the tabs still work.
        return without_answer(error_notice(error))


def _view(state: State) -> _View:
    views: dict[Tab, _View] = {
        Tab.WHY: why.draw,
        Tab.PIPELINE: stages.draw_pipeline,
        Tab.ROUND_TRIP: stages.draw_round_trip,
        Tab.DIFF: diff.draw,
        Tab.FINDINGS: doctor.draw,
        Tab.OPTIONS: options.draw,
        Tab.VOCABULARY: vocabulary.draw,
        Tab.FIGURES: _draw_figures,
        Tab.PAIR: pair.draw,
    }
    if state.mode == "ids":  # They went through no stage, so there is only their reading.
        views |= dict.fromkeys((Tab.WHY, Tab.PIPELINE, Tab.ROUND_TRIP), stages.draw_pasted_ids)
    elif state.mode == "dataset":
        views |= {Tab.FINDINGS: audit.draw_findings, Tab.FIGURES: audit.draw_figures}
    return views[state.tab]


def _draw_figures(page: Page, _: Slot) -> str | None:
    answer = page.state.outcome(tabs.figures(page.state))
    if not isinstance(answer, list):
        return without_answer(answer)
    return render("figures.html", report=answer)
