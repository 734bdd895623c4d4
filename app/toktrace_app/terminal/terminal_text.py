"""The core's safe forms of text, measured in a terminal's cells."""

from __future__ import annotations

from rich.cells import cell_len, get_character_cell_size

from toktrace.report.wording import SPACE as SPACE
from toktrace.report.wording import Glyph as Glyph
from toktrace.report.wording import GlyphRenderer

_TERMINAL = GlyphRenderer(get_character_cell_size)
visible, visible_prose, glyphs = _TERMINAL.visible, _TERMINAL.visible_prose, _TERMINAL.glyphs


def cell_width(shown: str) -> int:
    """The columns taken by a text that is already safe."""
    return len(shown) if shown.isascii() else cell_len(shown)


def clip(shown: str, width: int) -> str:
    """Cut a safe text to at most `width` cells, ending in `…` if anything was left out."""
    if cell_width(shown) <= width:
        return shown
    used = 0
    for index, char in enumerate(shown):
        used += get_character_cell_size(char)
        if used >= width:
            return shown[:index] + "…" if width > 0 else ""
    return shown


def fit(shown: str, width: int, *, right: bool = False) -> str:
    """Cut or pad a safe text to exactly `width` cells."""
    shown = clip(shown, width)
    padding = " " * (width - cell_width(shown))
    return padding + shown if right else shown + padding
