"""Why: the selected word's merge tree, lattice or lookups, beside the table of its steps."""

from __future__ import annotations

from zlib import crc32

from toktrace.services.tab_answers import WordAnswer
from toktrace_app.session import tabs
from toktrace_app.session.state import Slot
from toktrace_app.web.actions import action
from toktrace_app.web.drawing import render
from toktrace_app.web.page import Page
from toktrace_app.web.views.parts import chosen_number, paging, without_answer


@action
def go_to_step(page: Page, slot: Slot, word: str, step: int) -> None:
    page.choices[f"step {page.state.letter(slot)}"] = f"{word}:{max(step, 0)}"


def draw(page: Page, slot: Slot) -> str | None:
    answer = page.state.outcome(tabs.why(page.state, slot))
    if not isinstance(answer, WordAnswer):
        return without_answer(answer)
    letter, count = page.state.letter(slot), answer.steps.row_count if answer.steps else 0
    word = str(crc32(repr(answer.head).encode()))
    is_tree = answer.diagram is not None and answer.diagram.kind == "tree"
    step = chosen_number(page, f"step {letter}", word, count if is_tree else 0, count)
    rows = paging(page, f"steps {letter}", count, word, step)
    is_full = page.choices.get("lattice") == "full"
    return render(
        "why.html", slot=slot, answer=answer, word=word, step=step, paging=rows, is_full=is_full
    )
