"""Change one option of a model."""

from __future__ import annotations

from functools import partial

from toktrace.services import options
from toktrace_app.session import models
from toktrace_app.session.choices import Choice, matching
from toktrace_app.tui.intents import Effect, Host, Intent, Prompt, menu, notice


def choose_option(host: Host) -> None:
    slot = host.state.slot
    if slot and slot.live:
        intents = {
            Choice(each.name, options.format_value_short(each.value)): changing(slot.key, each.name)
            for each in options.all_options(slot.live).in_order
        }
        host.ask(menu(f"Options of {slot.live.info.label}", intents))
    elif slot and slot.saved:
        host.perform(notice(*models.NEEDS_LIVE_MODEL))


def changing(slot_key: int, name: str) -> Intent:
    """Flips a switch at once, and asks for any other value."""
    return Effect(partial(_change, slot_key=slot_key, name=name))


def _change(host: Host, slot_key: int, name: str) -> None:
    slot = host.state.find_slot(slot_key)
    if slot is None or slot.live is None:
        return
    option = options.find_option(slot.live, name)
    if option.type == "bool" and not option.is_nullable:
        host.perform(
            partial(models.set_options, slot_key=slot_key, values={name: not option.value})
        )
        return
    known = [Choice(*pair) for pair in options.offered_values(option, slot.original).items()]

    def choices(typed: str) -> list[Choice]:
        if not typed or option.choices or option.type == "bool":
            return matching(known, typed)
        return [Choice(typed, "as typed"), *(each for each in known if each.label != typed)]

    def accept(choice: Choice) -> Intent:
        return partial(models.set_typed_option, slot_key=slot_key, name=name, typed=choice.label)

    placeholder = 'Type a value; in "quotes" it may hold \\n or \\u escapes'
    host.ask(Prompt(name, choices, accept, option.about, placeholder))
