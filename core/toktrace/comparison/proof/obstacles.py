"""`Obstacle`: one reason why two pipelines are not proved to give the same ids."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

from toktrace.pipeline.pipeline import Phase
from toktrace.text.unicode import Ranges


class Obstacle(NamedTuple):
    phase: Phase
    reason: str
    texts: Iterable[str] = ()
    """Texts whose ids it might change. They may be endless, and can be read only once."""
    exceptions: Ranges | None = None
    """If given, it is no obstacle for a text in which the split meets none of these characters."""
