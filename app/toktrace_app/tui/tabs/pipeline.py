"""Pipeline: the text after each stage, with what that stage changed."""

from __future__ import annotations

from toktrace.report.phases import PhaseRow
from toktrace_app.session import tabs
from toktrace_app.terminal import terminal_text
from toktrace_app.terminal.blocks import text_line
from toktrace_app.terminal.lines import Line
from toktrace_app.tui.tabs.listing import Listing, Row, TabColumn, entry_rows

_NAME_WIDTH = 19


def listing(column: TabColumn) -> Listing:
    answer = column.state.outcome(tabs.pipeline(column.state, column.slot))
    return (
        column.drawn(_draw, answer) if isinstance(answer, list) else column.without_answer(answer)
    )


def _draw(stages: list[PhaseRow], width: int) -> Listing:
    rows: list[Row] = []
    for stage in stages:
        name = Line(terminal_text.fit(terminal_text.message(stage.name), _NAME_WIDTH), "bold")
        kind = terminal_text.message(stage.kind)
        if stage.remark:
            rows.append(Row(name.add(f"{kind}: {stage.remark}" if kind else stage.remark, "dim")))
        else:
            note = Line(f"  {kind} ", "dim").pad(_NAME_WIDTH).extend(text_line(stage.changes))
            rows += entry_rows([name.extend(text_line(stage.output)), *([note] if kind else [])])
    return Listing(rows)
