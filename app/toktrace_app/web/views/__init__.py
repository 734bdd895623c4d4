"""The views behind a click. Importing a view's module registers its actions."""

from __future__ import annotations

from toktrace_app.web.drawing import Region
from toktrace_app.web.page import Page
from toktrace_app.web.views import chat, dataset, depth, exports


def _draw_input(page: Page) -> str:
    draw = {"chat": chat.draw, "dataset": dataset.draw}.get(page.state.mode)
    return draw(page) if draw else ""


REGIONS: dict[str, Region] = {"depth": depth.draw, "input": _draw_input, "tools": exports.draw}
"""By the id of the element that each fills."""
