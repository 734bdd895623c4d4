"""The app's two themes, and the palette for any Textual theme."""

from __future__ import annotations

from rich.color_triplet import ColorTriplet
from textual.color import Color
from textual.theme import Theme

from toktrace_app.views.palette import Colours, Palette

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
TERMINAL_COLOURS = "ansi-dark"


def palette_for(theme: Theme) -> Palette:
    if theme.ansi:
        return Palette()
    fallback = DARK if theme.dark else LIGHT
    names = ("background", "foreground", "primary", "accent", "warning", "error", "success")
    colours = (Color.parse(getattr(theme, name) or getattr(fallback, name)) for name in names)
    return Palette(Colours(*(ColorTriplet(*colour.rgb) for colour in colours)))
