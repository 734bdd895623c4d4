"""Vocabulary: search the entries, and learn how the chosen one is reached, or why it never is."""

from __future__ import annotations

from functools import partial

from toktrace.report.vocabulary import entry_row
from toktrace.report.why import explanation_report
from toktrace.services.why import Explanation
from toktrace_app.session import tabs
from toktrace_app.session.state import Slot
from toktrace_app.web.actions import action
from toktrace_app.web.drawing import render
from toktrace_app.web.page import Page
from toktrace_app.web.text_actions import activate
from toktrace_app.web.views.parts import paging, without_answer


@action
def search_vocabulary(page: Page, query: str) -> None:
    page.change(partial(tabs.search, query=query))


@action
def choose_entry(page: Page, slot: Slot, index: int) -> None:
    activate(page, slot)
    page.change(partial(tabs.choose_match, index=max(index, 0)))


def draw(page: Page, slot: Slot) -> str | None:
    state = page.state
    ids = state.outcome(tabs.matches(state, slot))
    if not isinstance(ids, list):
        return without_answer(ids)
    assert slot.live is not None
    pipeline, chosen = slot.live.pipeline, state.outcome(tabs.chosen_entry(state, slot))
    index = min(state.chosen_match, len(ids) - 1) if slot is state.slot else 0
    rows = paging(page, f"entries {state.letter(slot)}", len(ids), state.query, max(index, 0))
    return render(
        "vocabulary.html",
        slot=slot,
        ids=ids,
        entries={row: entry_row(pipeline, ids[row]) for row in rows.rows},
        paging=rows,
        chosen_index=index,
        chosen=chosen,
        report=explanation_report(pipeline, chosen) if isinstance(chosen, Explanation) else None,
    )
