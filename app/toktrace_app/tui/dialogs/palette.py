"""The command palette, and the list of themes."""

from __future__ import annotations

from functools import partial

from toktrace_app.tui.commands import COMMANDS, shown_keys
from toktrace_app.tui.dialogs.chooser import Choice, Chooser, matching
from toktrace_app.tui.intents import setting
from toktrace_app.tui.screen import Inspector


def commands(screen: Inspector) -> None:
    choices = [
        Choice(command.title, "  ".join(shown_keys(command)), partial(screen.perform, name))
        for name, command in COMMANDS.items()
        if name != "palette"
    ]
    screen.app.push_screen(Chooser("Commands", partial(matching, choices)))


def themes(screen: Inspector) -> None:
    known = sorted(screen.app.available_themes.values(), key=lambda t: "toktrace" not in t.name)
    choices = [
        Choice(
            theme.name,
            "dark" if theme.dark else "light",
            partial(screen.perform, setting(theme=theme.name)),
        )
        for theme in known
    ]
    screen.app.push_screen(Chooser("Theme", partial(matching, choices)))
