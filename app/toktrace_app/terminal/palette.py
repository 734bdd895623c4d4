"""What each role on the screen looks like, in a theme's colours or in none."""

from __future__ import annotations

from typing import NamedTuple

from rich.color import Color, blend_rgb
from rich.color_triplet import ColorTriplet
from rich.style import Style

Role = str | Style
"""Names from a Palette, separated by spaces, or a Rich style from a shared view."""


class Colours(NamedTuple):
    background: ColorTriplet
    foreground: ColorTriplet
    primary: ColorTriplet
    mark: ColorTriplet
    warning: ColorTriplet
    error: ColorTriplet
    success: ColorTriplet


_ANSI_ROLES = {1: "error", 2: "good", 3: "warning", 4: "accent", 5: "mark", 6: "accent"}
_ATTRIBUTES = {"bold": "bold", "underline": "underline", "italic": "italic", "strike": "strike"}
# Every distinction that matters also has a symbol or an attribute, so this loses none.
_TERMINAL_STYLES = {
    "": "none", "dim": "dim", "rule": "dim", "accent": "cyan", "mark": "magenta",
    "warning": "yellow", "error": "red", "good": "green", "bar": "none", "key": "bold",
    "seam": "yellow", "token": "none", "differs": "yellow",
    "special": "italic magenta", "lost": "red strike", "linked": "reverse", "row": "bold",
    "selected": "reverse bold", "caret": "reverse", "word": "underline",
    "trained": "green",
}  # fmt: skip


class Palette(dict[Role, Style]):
    """Styles by role. With no colours, it uses the terminal's own."""

    def __init__(self, colours: Colours | None = None, *, no_colour: bool = False) -> None:
        self._no_colour = no_colour
        styles = _ATTRIBUTES | (_themed_styles(colours) if colours else _TERMINAL_STYLES)
        self._parts = {name: Style.parse(style) for name, style in styles.items()}

    def __missing__(self, role: Role) -> Style:
        if isinstance(role, str):
            parts = [self._parts[name] for name in role.split()]
        else:
            parts = self._translate(role)
        style = Style.combine([self._parts[""], *parts])
        self[role] = style.without_color if self._no_colour else style
        return self[role]

    def _translate(self, style: Style) -> list[Style]:
        parts = [style, self._parts["dim"] + Style(dim=False)] if style.dim else [style]
        if style.color and style.color.number is not None and style.color.number < 16:
            parts.append(self._parts[_ANSI_ROLES.get(style.color.number % 8, "dim")])
        return parts


def _themed_styles(colours: Colours) -> dict[str, str]:
    def tint(colour: ColorTriplet, share: float) -> str:
        return Color.from_triplet(blend_rgb(colours.background, colour, share)).name

    paper, ink = colours.background.hex, colours.foreground.hex
    return {
        "": f"{ink} on {paper}",
        "dim": tint(colours.foreground, 0.62),
        "rule": tint(colours.foreground, 0.3),
        "seam": tint(colours.warning, 0.55),
        "accent": colours.primary.hex,
        "mark": colours.mark.hex,
        "warning": colours.warning.hex,
        "error": colours.error.hex,
        "good": colours.success.hex,
        "bar": f"on {tint(colours.foreground, 0.08)}",
        "key": f"bold {colours.primary.hex}",
        "token": f"on {tint(colours.primary, 0.14)}",
        "differs": f"on {tint(colours.warning, 0.2)}",
        "trained": f"on {tint(colours.success, 0.26)}",
        "special": f"{colours.mark.hex} on {tint(colours.mark, 0.14)}",
        "lost": f"{colours.error.hex} on {tint(colours.error, 0.18)}",
        "linked": f"{ink} on {tint(colours.primary, 0.42)}",
        "row": f"on {tint(colours.primary, 0.16)}",
        "selected": f"bold {paper} on {colours.primary.hex}",
        "caret": f"{paper} on {ink}",
        "word": f"on {tint(colours.primary, 0.26)}",
    }
