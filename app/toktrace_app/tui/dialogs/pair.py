"""Set the length limit, its stride and what it cuts."""

from __future__ import annotations

from functools import partial

from toktrace.services.windows import ABOUT
from toktrace_app.session import pairs
from toktrace_app.session.choices import Choice, matching
from toktrace_app.tui.intents import Effect, Host, Intent, Prompt, focusing, menu

_DEFAULT = Choice("default")


def choose_limit(host: Host) -> None:
    values = host.state.pair.limits._asdict()
    shown = {name: "default" if values[name] is None else str(values[name]) for name in ABOUT}
    intents = {Choice(name, shown[name]): changing(name) for name in ABOUT}
    host.ask(menu("Truncation and windows", intents))


def changing(name: str) -> Intent:
    offered = [*map(Choice, pairs.OFFERED[name]), _DEFAULT]

    def choices(typed: str) -> list[Choice]:
        is_number = name in ("max_length", "stride") and not "default".startswith(typed)
        return [Choice(typed, "as typed")] if is_number else matching(offered, typed)

    def accept(choice: Choice) -> Intent:
        typed = "" if choice is _DEFAULT else choice.label
        return partial(pairs.set_limit, name=name, typed=typed), focusing("tabs")

    prompt = Prompt(name, choices, accept, f"{ABOUT[name]}.", "Type a value")
    return Effect(lambda host: host.ask(prompt))
