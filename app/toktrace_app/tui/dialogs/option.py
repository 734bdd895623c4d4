"""Change one option of a model."""

from __future__ import annotations

from functools import partial

from toktrace.base.errors import TokenizerError
from toktrace.pipeline import options
from toktrace.pipeline.pipeline import Pipeline
from toktrace.stages import values
from toktrace_app.tui import models
from toktrace_app.tui.dialogs.chooser import Choice, Chooser, matching
from toktrace_app.tui.dialogs.text import MAX_LISTED
from toktrace_app.tui.screen import Inspector
from toktrace_app.tui.state import State


def choose(screen: Inspector) -> None:
    slot = screen.state.slot
    if slot is None or slot.pipeline is None:
        return
    known = [*options.stage_options(slot.pipeline), *options.added_token_options(slot.pipeline)]
    choices = [
        Choice(
            each.name,
            values.format_value_short(each.value),
            partial(change, screen, slot.key, each.name),
        )
        for each in known
    ]
    title = f"Options of {slot.pipeline.label}"
    screen.app.push_screen(Chooser(title, lambda query: matching(choices, query)[:MAX_LISTED]))


def change(screen: Inspector, slot_key: int, name: str) -> None:
    """Flip a switch at once; ask for any other value."""
    slot = next((slot for slot in screen.state.slots if slot.key == slot_key), None)
    if slot is None or slot.pipeline is None or slot.original is None:
        return
    option = options.find_option(slot.pipeline, name)

    def choice(typed: str, note: str) -> Choice:
        apply = partial(_set, slot_key=slot_key, name=name, typed=typed)
        return Choice(typed, note, partial(screen.perform, apply), typed)

    if option.type == "bool" and not option.is_nullable:
        screen.perform(lambda state: models.set_options(state, slot_key, {name: not option.value}))
        return
    offered = dict.fromkeys(("true", "false") if option.type == "bool" else option.choices, "")
    offered |= {"null": "not set"} if option.is_nullable else {}
    offered |= {'""': "empty"} if option.type == "str" and not option.choices else {}
    if option.type != "Charsmap":
        offered |= _as_in_file(slot.original, name)
        offered[models.typed_value(values.to_json(option.value))] = "now"
    known = [choice(typed, note) for typed, note in offered.items()]

    def choices(typed: str) -> list[Choice]:
        if not typed or option.choices or option.type == "bool":
            return matching(known, typed)
        return [choice(typed, "as typed"), *(each for each in known if each.label != typed)]

    placeholder = 'Type a value; in "quotes" it may hold \\n or \\u escapes'
    screen.app.push_screen(Chooser(name, choices, hint=option.about, placeholder=placeholder))


def _as_in_file(original: Pipeline, name: str) -> dict[str, str]:
    try:
        value = options.find_option(original, name).value
    except TokenizerError:  # A fix may have brought in a stage that the file does not have.
        return {}
    return {models.typed_value(values.to_json(value)): "in the file"}


def _set(state: State, slot_key: int, name: str, typed: str) -> State:
    for slot in state.slots:
        if slot.key == slot_key and slot.pipeline:
            value = options.parse_setting(slot.pipeline, name, typed)
            return models.set_options(state, slot_key, {name: value})
    return state
