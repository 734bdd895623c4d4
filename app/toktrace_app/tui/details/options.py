"""Options: every setting of a model, each of which can be changed live."""

from __future__ import annotations

from pathlib import Path
from typing import NamedTuple

from toktrace.base.wording import counted
from toktrace.pipeline.options import Option, added_token_options, stage_options
from toktrace.stages import values
from toktrace_app.terminal import terminal_text
from toktrace_app.terminal.lines import Line
from toktrace_app.tui.details.tabs import LazyRows, Listing, Row, Work
from toktrace_app.tui.intents import Intent, dialog
from toktrace_app.tui.state import Slot, State


class Answer(NamedTuple):
    options: list[Option]
    in_file: dict[str, object]


def work(state: State, slot: Slot) -> Work | None:
    pipeline, original = slot.pipeline, slot.original
    if pipeline is None or original is None:
        return None

    def run() -> Answer:
        now, before = ([*stage_options(p), *added_token_options(p)] for p in (pipeline, original))
        return Answer(now, {option.name: option.value for option in before})

    return Work(pipeline, run)


def listing(state: State, slot: Slot, answer: Answer | None, width: int) -> Listing:
    if answer is None or slot.pipeline is None:
        return Listing()
    switches = [
        (
            "add_special",
            state.flags.add_special,
            "Add BOS, EOS, [CLS] and the like.",
            "add-special",
        ),
        (
            "parse_special",
            state.flags.parse_special,
            "Match special tokens in the text.",
            "parse-special",
        ),
    ]
    name_width = min(36, width // 2)

    def row(name: str, value: object, note: Line, action: Intent) -> Row:
        role = "good" if value is True else "dim" if value in (False, None) else "accent"
        line = Line(terminal_text.fit(terminal_text.message(name), name_width) + " ")
        line.add(terminal_text.message(values.format_value_short(value)), role).pad(
            name_width + 9
        ).add("  ")
        return Row(line.extend(note), action)

    def make(index: int) -> Row:
        if index < len(switches):
            name, value, about, command = switches[index]
            return row(name, value, Line(about, "dim"), command)
        option = answer.options[index - len(switches)]
        note = Line(option.about, "dim")
        if option.name not in answer.in_file:
            note = Line("not in the file", "warning")
        elif (before := answer.in_file[option.name]) != option.value:
            note = Line(
                f"was {terminal_text.message(values.format_value_short(before))}", "warning"
            )
        return row(option.name, option.value, note, dialog("option.change", slot.key, option.name))

    origin = slot.pipeline.origin
    file_name = Path(origin.path).name if origin.path else origin.format
    head = Line(terminal_text.message(f"{file_name}, as {origin.engine} reads it"), "dim")
    if changes := slot.pipeline.changes:
        head = Line(f"{counted(len(changes), 'change')}  ", "warning")
        head.add("b", "key", "beside").add(" put beside the original  ", "", "beside")
        head.add("r", "key", "reset").add(" reset", "", "reset")
    return Listing(LazyRows(len(switches) + len(answer.options), make), [head])
