"""Figures: what this text costs in each model, as `toktrace stats` counts it."""

from __future__ import annotations

from toktrace.report.blocks import Block
from toktrace_app.session import tabs
from toktrace_app.tui.tabs.listing import Listing, Row, TabColumn, report_lines


def listing(column: TabColumn) -> Listing:
    answer = column.state.outcome(tabs.figures(column.state))
    if not isinstance(answer, list):
        return column.without_answer(answer, "Counting…")
    return column.drawn(_draw, answer)


def _draw(report: list[Block], width: int) -> Listing:
    return Listing(list(map(Row, report_lines(report, width))))
