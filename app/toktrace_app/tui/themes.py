"""The app's two themes, and the palette for any Textual theme."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from rich.color_triplet import ColorTriplet
from textual.app import App
from textual.color import Color
from textual.theme import BUILTIN_THEMES, Theme

from toktrace_app.session.state import State
from toktrace_app.terminal.palette import Colours, Palette

DARK = Theme(
    name="toktrace-dark",
    dark=True,
    background="#14171f",
    surface="#1c202b",
    panel="#262b39",
    foreground="#dde2ec",
    primary="#6cb6ff",
    accent="#d2a8ff",
    warning="#f0b452",
    error="#ff8088",
    success="#6fd49a",
)
LIGHT = Theme(
    name="toktrace-light",
    dark=False,
    background="#fcfcfa",
    surface="#f1f2f3",
    panel="#e3e6ea",
    foreground="#1b2029",
    primary="#0a62c9",
    accent="#8040c8",
    warning="#a86400",
    error="#c42434",
    success="#167a40",
)
OWN = {DARK.name: DARK, LIGHT.name: LIGHT}
TERMINAL_COLOURS = "ansi-dark"


def usable(app: App[Any], name: str | None) -> str:
    """The theme to show when `name` is asked for."""
    if app.no_color:
        return TERMINAL_COLOURS
    return name if name and app.get_theme(name) else DARK.name


def palette_for(theme: Theme, no_colour: bool) -> Palette:
    if theme.ansi:
        return Palette(no_colour=no_colour)
    fallback = DARK if theme.dark else LIGHT
    names = ("background", "foreground", "primary", "accent", "warning", "error", "success")
    colours = (Color.parse(getattr(theme, name) or getattr(fallback, name)) for name in names)
    return Palette(Colours(*(ColorTriplet(*colour.rgb) for colour in colours)))


def toggle_light(state: State) -> State:
    theme = (OWN | BUILTIN_THEMES).get(state.theme or "", DARK)
    return replace(state, theme=LIGHT.name if theme.dark else DARK.name)
