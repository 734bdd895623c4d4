"""Diff: where two models part, and the setting to blame. It can also hunt for such a text."""

from __future__ import annotations

from bisect import bisect_right
from functools import partial

from toktrace.report import diff
from toktrace.report.blocks import Entry, Paragraph, Run, dim, phrase
from toktrace.report.proof import example_text, proof_blocks
from toktrace.services.tab_answers import DiffAnswer
from toktrace_app.session import modes, selection, tabs
from toktrace_app.terminal.blocks import text_line
from toktrace_app.terminal.lines import Line
from toktrace_app.tui.keys import Command
from toktrace_app.tui.tabs.listing import (
    Listing,
    Row,
    TabColumn,
    entry_rows,
    report_lines,
    with_key,
)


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
    verdict = diff.verdict(answer.comparison)
    head.extend(text_line(phrase(verdict.lead, verdict.text)))
    with_key(head, Command.HUNT, "hunts for a text that differs")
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
        phase = None if each.setting.startswith(each.phase) else dim(f" in {each.phase}")
        title = phrase(Run("≠ ", "warning"), Run(each.setting, "accent"), phase)
        place, sides = diff.place(each, answer.data), diff.token_rows(each)
        details = [Paragraph(place), *sides] if place else []
        # The place and both models' tokens join the title for as long as they fit.
        while details:
            longer = phrase(title, "   ", details[0].lead, details[0].text)
            if text_line(longer).width > width:
                break
            title, details = longer, details[1:]
        lines = report_lines([Entry(title, [*details, diff.cause(each)])], width)
        go_to = partial(selection.go_to, span=each.byte_span) if place else None
        rows += entry_rows(lines, place=go_to)
    scope = report_lines(diff.scope_blocks(answer.comparison), width)
    return [*rows, *map(Row, [Line(), *scope] if scope else [])], sorted(starts)


def _hunt_rows(answer: DiffAnswer, width: int) -> list[Row]:
    """The verdict, the counterexamples, which can be opened, and the rest of `diff`'s report."""
    comparison, rows = answer.comparison, []
    for text, difference in diff.counterexamples(comparison):
        action = partial(modes.try_text, text=text)
        title = phrase(dim("Differs on "), example_text(text))
        lines = report_lines([Entry(title, [difference])], width)
        with_key(lines[0], Command.USE_ROW, "opens it", action)
        rows += entry_rows(lines, action)
    opens_first = rows[0].action if rows else None
    head = [*entry_rows(report_lines(proof_blocks(comparison), width), opens_first), *rows]
    rest = report_lines(diff.comparison_report(comparison, with_hunt=False), width)
    return [*head, Row(Line()), *map(Row, rest)]
