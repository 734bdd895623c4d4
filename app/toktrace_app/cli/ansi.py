"""Turning the views' lines into text for a terminal, without Rich's cost for each row."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache

from rich.color import ColorSystem

from toktrace_app.terminal.lines import Line
from toktrace_app.terminal.palette import Palette, Role


def painter(has_colour: bool) -> Callable[[Line], str]:
    """A function that gives a line's text, with its line end."""
    if not has_colour:
        return lambda line: line.plain.rstrip(" ") + "\n"
    palette = Palette()

    @cache
    def template(role: Role) -> str:
        return palette[role].render("%s", color_system=ColorSystem.STANDARD)

    return lambda line: "".join([template(role) % shown for shown, role in line.runs]) + "\n"
