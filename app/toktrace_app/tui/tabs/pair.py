"""Pair: what the model is given for one text or two, a window at a time."""

from __future__ import annotations

from toktrace.report.blocks import Table
from toktrace_app.session import pairs
from toktrace_app.session.pairs import ShownWindow
from toktrace_app.session.state import State
from toktrace_app.terminal.lines import Line
from toktrace_app.tui.dialogs.pair import changing
from toktrace_app.tui.keys import Command
from toktrace_app.tui.tabs.listing import Listing, Row, TabColumn, report_lines, with_key


def listing(column: TabColumn) -> Listing:
    state = column.state
    answer = state.outcome(pairs.shown_window(state, column.slot))
    if not isinstance(answer, ShownWindow):
        waiting = column.without_answer(answer, "Encoding…")
        return waiting._replace(head=[_settings(state), *waiting.head])
    title = Line(answer.title, "bold")
    if answer.total > 1:
        with_key(title, Command.PREVIOUS_WINDOW, "previous")
        with_key(title, Command.NEXT_WINDOW, "next")
    return Listing(column.drawn(_rows, answer), [_settings(state), title])


def _settings(state: State) -> Line:
    pair, line = state.pair, Line()
    if pair.other is None and state.mode == "text":
        with_key(line, Command.OTHER_TEXT, "adds a second text")
    limits = pair.limits
    if limits.max_length is None:
        return with_key(line, Command.SET_LIMIT, "sets a max length")
    with_key(line, Command.SET_LIMIT, "")
    for name, shown in (
        ("max_length", f"max length {limits.max_length:,}"),
        ("stride", f" · stride {limits.stride:,}"),
        ("truncation", f" · {limits.truncation}" if pair.other else ""),
        ("truncation_side", f" · {limits.truncation_side}" if limits.truncation_side else ""),
    ):
        line.add(shown, "accent", changing(name))
    return line


def _rows(answer: ShownWindow, width: int) -> list[Row]:
    """What was cut comes before the tokens, which may fill the pane."""
    from toktrace.report.blocks import Fields, Paragraph

    order = {Paragraph: 0, Fields: 0, Table: 2}
    blocks = sorted(answer.report, key=lambda block: order.get(type(block), 1))
    return list(map(Row, report_lines(blocks, width)))
