"""The command palette, and the list of themes."""

from __future__ import annotations

from dataclasses import replace
from functools import partial

from toktrace_app.session.choices import Choice
from toktrace_app.tui.intents import Host, Intent, menu
from toktrace_app.tui.keys import Command


def choose_command(host: Host) -> None:
    commands = (each for each in Command if not each.group.is_local and each is not Command.PALETTE)
    host.ask(menu("Commands", {Choice(c.title, "  ".join(c.shown_keys)): c for c in commands}))


def choose_theme(host: Host) -> None:
    themes = sorted(host.app.available_themes.values(), key=lambda t: "toktrace" not in t.name)
    intents: dict[Choice, Intent] = {
        Choice(theme.name, "dark" if theme.dark else "light"): partial(replace, theme=theme.name)
        for theme in themes
    }
    host.ask(menu("Theme", intents))
