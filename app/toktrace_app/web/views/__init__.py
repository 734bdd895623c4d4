"""The views behind a click. Importing a view's module registers its actions."""

from __future__ import annotations

from toktrace_app.web.drawing import Region
from toktrace_app.web.views import depth

REGIONS: dict[str, Region] = {"depth": depth.draw}
"""By the id of the element that each fills."""
