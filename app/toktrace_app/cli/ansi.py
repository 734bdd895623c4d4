"""Turning the views' lines into text for a terminal, without Rich's cost for each row."""

from __future__ import annotations

from functools import cache
from operator import attrgetter, methodcaller

from rich.color import ColorSystem

from toktrace_app.terminal.lines import Paint
from toktrace_app.terminal.palette import Palette, Role


def painter(has_colour: bool) -> Paint:
    if not has_colour:
        return Paint(attrgetter("plain"), methodcaller("rstrip", " "))
    palette = Palette()

    @cache
    def template(role: Role) -> str:
        return palette[role].render("%s", color_system=ColorSystem.STANDARD)

    return Paint(lambda line: "".join([template(role) % shown for shown, role in line.runs]), str)
