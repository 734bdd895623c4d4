"""Diff: where two models part, and the setting to blame. It can also hunt for such a text."""

from __future__ import annotations

from bisect import bisect_right
from functools import partial

from toktrace.services.tab_answers import DiffAnswer
from toktrace_app.session import modes, selection, tabs
from toktrace_app.terminal import terminal_text
from toktrace_app.terminal.diff import (
    KINDS_WITHOUT_A_PLACE,
    comparison_lines,
    difference_lines,
    scope_lines,
    verdict,
)
from toktrace_app.terminal.lines import Line
from toktrace_app.tui.keys import Command
from toktrace_app.tui.tabs.listing import Listing, Row, TabColumn, entry_rows, untargeted, with_key


def listing(column: TabColumn) -> Listing:
    state = column.state
    answer = state.outcome(tabs.diff(state))
    if not isinstance(answer, DiffAnswer):
        hunting = f"Hunting for a text on which they differ… {Command.HUNT.keys[0]} stops."
        return column.without_answer(answer, hunting if state.is_hunting else "Comparing…")
    head = Line(
        f"Here B is model {state.letter(column.slot)}. " if state.active > 1 else "", "warning"
    )
    if state.is_hunting:
        with_key(head, Command.HUNT, "goes back to your text")
        return Listing(column.drawn(_hunt_rows, answer), [head])
    head.add("" if answer.is_whole else "Near the selection: ", "dim")
    with_key(
        head.extend(verdict(answer.comparison)),
        Command.HUNT,
        "hunts for the smallest text that differs",
    )
    rows, starts = column.drawn(_difference_rows, answer)
    # The list follows the selection.
    here = bisect_right(starts, selection.anchor_byte(state), key=lambda start: start[0]) - 1
    return Listing(rows, [head], first=starts[here][1] if here >= 0 else 0)


def _difference_rows(answer: DiffAnswer, width: int) -> tuple[list[Row], list[tuple[int, int]]]:
    """The rows, and for each difference in the split its first byte and its first row."""
    rows: list[Row] = []
    starts = []
    for each in sorted(answer.comparison.differences, key=lambda each: each.kind == "tokens"):
        if each.kind == "tokens":
            starts.append((each.byte_span[0], len(rows)))
        title = Line("≠ ", "warning").add(terminal_text.message(each.setting), "accent")
        title.add("" if each.setting.startswith(each.phase) else f" in {each.phase}", "dim")
        lines = list(map(untargeted, difference_lines(each, answer.data, width)))
        place = None
        if each.kind not in KINDS_WITHOUT_A_PLACE:
            place = partial(selection.go_to, span=each.byte_span)
            # The place and both models' tokens join the title for as long as they fit.
            for _ in range(3 if each.a_tokens or each.b_tokens else 1):
                if title.width + lines[0].width <= width:
                    title.extend(lines.pop(0))
        rows += entry_rows([title, *lines], place=place)
    return [*rows, *map(Row, scope_lines(answer.comparison, width))], sorted(starts)


def _hunt_rows(answer: DiffAnswer, width: int) -> list[Row]:
    """The counterexamples, which can be opened, and then the report of `toktrace diff`."""
    comparison, rows = answer.comparison, []
    for text, difference in comparison.hunt.examples if comparison.hunt else ():
        action = partial(modes.try_text, text=text)
        title = Line("Differs on ", "dim").add_text(text, "bold")
        with_key(title, Command.USE_ROW, "opens it", action)
        lines = map(untargeted, difference_lines(difference, text.encode(), width))
        rows += entry_rows([title, *lines], action)
    head = rows or [Row(verdict(comparison))]
    return [*head, Row(Line()), *map(Row, map(untargeted, comparison_lines(comparison, width)))]
