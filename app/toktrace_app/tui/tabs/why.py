"""Why: how the model decided the selected word."""

from __future__ import annotations

from toktrace.services.tab_answers import WordAnswer
from toktrace_app.session import tabs
from toktrace_app.tui.tabs.listing import (
    LazyRows,
    Listing,
    Row,
    TabColumn,
    report_lines,
    table_layout,
)


def listing(column: TabColumn) -> Listing:
    answer = column.state.outcome(tabs.why(column.state, column.slot))
    if not isinstance(answer, WordAnswer):
        return column.without_answer(answer)
    return column.drawn(_draw, answer)


def _draw(answer: WordAnswer, width: int) -> Listing:
    head = report_lines(answer.head, width)
    if answer.steps is None:
        return Listing((), head)
    table = table_layout(answer.steps, width)
    return Listing(
        LazyRows(answer.steps.row_count, lambda i: Row(table.row(i))), [*head, table.header]
    )
