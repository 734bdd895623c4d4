"""Why: how the model decided the selected word."""

from __future__ import annotations

from toktrace.services.tab_answers import WordAnswer
from toktrace_app.session import selection, tabs, token_annotations
from toktrace_app.terminal.lines import Line, paragraph
from toktrace_app.tui.tabs.listing import (
    LazyRows,
    Listing,
    Row,
    TabColumn,
    report_lines,
    uncut_layout,
)

_NARROW_WIDTH = 70


def listing(column: TabColumn) -> Listing:
    answer = column.state.outcome(tabs.why(column.state, column.slot))
    if not isinstance(answer, WordAnswer):
        return column.without_answer(answer)
    drawn = column.drawn(_draw, answer)
    if column.width < _NARROW_WIDTH and (settings := _settings(column)):
        lines = paragraph(settings, column.width, "mark", lead=Line("depends on ", "dim"))
        return drawn._replace(head=[*lines, *drawn.head])
    return drawn


def _settings(column: TabColumn) -> str:
    """Those that the selected token depends on, which a narrow table has no room for."""
    state, slot = column.state, column.slot
    found = token_annotations.dependencies(state, slot)
    if found is None or slot.window is None:
        return ""
    return ", ".join(found.by_token.get(slot.window.key(selection.token_index(state, slot)), ()))


def _draw(answer: WordAnswer, width: int) -> Listing:
    head = report_lines(answer.head, width)
    if answer.steps is None:
        return Listing((), head)
    table = uncut_layout(answer.steps)
    return Listing(
        LazyRows(answer.steps.row_count, lambda i: Row(table.row(i))), [*head, table.header]
    )
