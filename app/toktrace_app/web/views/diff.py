"""Diff: where two models part, and the setting to blame. It can also hunt for such a text."""

from __future__ import annotations

from bisect import bisect_right

from toktrace.report import diff
from toktrace.report.proof import example_text, proof_blocks
from toktrace.services.tab_answers import DiffAnswer
from toktrace_app.session import selection, tabs
from toktrace_app.session.state import Slot
from toktrace_app.web.actions import action
from toktrace_app.web.drawing import render
from toktrace_app.web.page import Page
from toktrace_app.web.views.parts import paging, without_answer


@action
def toggle_hunt(page: Page) -> None:
    page.change(tabs.toggle_hunt)


def draw(page: Page, _: Slot) -> str | None:
    state = page.state
    answer = state.outcome(tabs.diff(state))
    if not isinstance(answer, DiffAnswer):
        hunting = "Hunting for a text on which they differ…"
        return without_answer(answer, hunting if state.is_hunting else "")
    comparison = answer.comparison
    if state.is_hunting:
        examples = [
            (text, example_text(text), block) for text, block in diff.counterexamples(comparison)
        ]
        rest = diff.comparison_report(comparison, with_hunt=False)
        return render("hunt.html", proof=proof_blocks(comparison), examples=examples, rest=rest)
    # What concerns the whole text comes first, and the page follows the selection.
    ordered = sorted(
        comparison.differences, key=lambda each: (each.kind == "tokens", each.byte_span)
    )
    anchor = True, selection.anchor_byte(state)
    here = bisect_right(ordered, anchor, key=lambda e: (e.kind == "tokens", e.byte_span[0])) - 1
    rows = paging(page, "differences", len(ordered), near=max(here, 0))
    return render("diff.html", answer=answer, differences=ordered, paging=rows, report=diff)
