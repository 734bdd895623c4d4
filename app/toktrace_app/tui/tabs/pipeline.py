"""Pipeline: the text after each stage, with what that stage changed."""

from __future__ import annotations

from toktrace.report.blocks import Text, dim
from toktrace.report.phases import PhaseRow
from toktrace.services.tab_answers import SHOWN_BYTES
from toktrace_app.session import tabs
from toktrace_app.terminal import terminal_text
from toktrace_app.terminal.blocks import text_line, wrapped
from toktrace_app.terminal.lines import Line
from toktrace_app.tui.tabs.listing import Listing, Row, TabColumn, entry_rows

_NAME_WIDTH = 19


def listing(column: TabColumn) -> Listing:
    answer = column.state.outcome(tabs.pipeline(column.state, column.slot))
    if not isinstance(answer, list):
        return column.without_answer(answer)
    return column.drawn(_draw_whole if len(column.slot.data) <= SHOWN_BYTES else _draw, answer)


def _draw_whole(stages: list[PhaseRow], width: int) -> Listing:
    return _draw(stages, width, wraps=True)


def _draw(stages: list[PhaseRow], width: int, *, wraps: bool = False) -> Listing:
    """An excerpt of a long text gets a line a stage, so that the stages are seen together."""

    def lines(lead: Line, text: Text) -> list[Line]:
        # Room is left for the pane's arrow.
        return list(wrapped(text, width - 2, lead)) if wraps else [lead.extend(text_line(text))]

    rows: list[Row] = []
    for stage in stages:
        name = Line(terminal_text.fit(terminal_text.visible_prose(stage.name), _NAME_WIDTH), "bold")
        kind = terminal_text.visible_prose(stage.kind)
        if stage.remark:
            rows += entry_rows(
                lines(name, dim(f"{kind}: {stage.remark}" if kind else stage.remark))
            )
        else:
            note = Line(f"  {kind} ", "dim").pad(_NAME_WIDTH)
            changes = lines(note, stage.changes) if kind else []
            rows += entry_rows([*lines(name, stage.output), *changes])
    return Listing(rows)
