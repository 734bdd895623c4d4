"""The core's ways of quoting and counting, and of making text safe to show, for the fronts."""

from toktrace.base.wording import clipped, counted, listed, model_letter, quoted, span_label
from toktrace.text.visible import SPACE, Glyph, GlyphRenderer, visible, visible_prose

__all__ = [
    "SPACE",
    "Glyph",
    "GlyphRenderer",
    "clipped",
    "counted",
    "listed",
    "model_letter",
    "quoted",
    "span_label",
    "visible",
    "visible_prose",
]
