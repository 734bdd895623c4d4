"""Options: every setting of a model, each of which can be changed live."""

from __future__ import annotations

from collections.abc import Iterator

from toktrace.report.blocks import Run, dim
from toktrace.report.options import OptionRow, flag_rows, option_row, options_head
from toktrace.services import training
from toktrace_app.session import tabs
from toktrace_app.session.notices import Notice
from toktrace_app.session.state import State
from toktrace_app.terminal import terminal_text
from toktrace_app.terminal.blocks import text_line
from toktrace_app.terminal.lines import Line
from toktrace_app.tui.dialogs import dataset
from toktrace_app.tui.dialogs.option import changing
from toktrace_app.tui.intents import Intent
from toktrace_app.tui.keys import Command
from toktrace_app.tui.tabs.listing import LazyRows, Listing, Row, TabColumn, with_key

_FLAG_COMMANDS = {"add_special": Command.ADD_SPECIAL, "parse_special": Command.PARSE_SPECIAL}


def listing(column: TabColumn) -> Listing:
    state, slot, width, _ = column
    answer = tabs.options(slot)
    if isinstance(answer, Notice):
        return column.without_answer(answer)
    options, in_file = answer
    name_width = min(36, width // 2)
    first = [
        *_audit_rows(state),
        *((row, _FLAG_COMMANDS[row.name]) for row in flag_rows(slot.flags)),
    ]

    def drawn(row: OptionRow, action: Intent) -> Row:
        name = terminal_text.visible_prose(row.name)
        line, uncut = (
            start.add(" ")
            .extend(text_line(row.value))
            .pad(name_width + 9)
            .add("  ")
            .extend(text_line(row.note))
            for start in (Line(terminal_text.fit(name, name_width)), Line(name).pad(name_width))
        )
        return Row(line, action, uncut=uncut)

    def make(index: int) -> Row:
        if index < len(first):
            return drawn(*first[index])
        option = options[index - len(first)]
        return drawn(option_row(option, in_file.get(option.name)), changing(slot.key, option.name))

    assert slot.model is not None
    head = text_line(options_head(slot.model.info, slot.flags))
    if slot.is_modified:
        with_key(head, Command.BESIDE_ORIGINAL, "puts it beside the original")
        with_key(head, Command.RESET_OPTIONS, "resets")
    return Listing(LazyRows(len(first) + len(options), make), [head])


def _audit_rows(state: State) -> Iterator[tuple[OptionRow, Intent]]:
    if state.dataset and state.mode == "dataset":
        values = state.dataset.spec.training
        for name, about in training.ABOUT.items():
            value = Run(values.shown(name), "dim" if getattr(values, name) is None else "accent")
            yield OptionRow(f"audit {name}", value, dim(about)), dataset.changing(name)
