"""What came of `--fix`: the changes, what was saved, and what is left in that."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    from toktrace.comparison.comparison import Comparison
    from toktrace.doctor.agreement import Edit
    from toktrace.doctor.repair import Repair
    from toktrace.formats.saving import Destination, Saved


class SavedRepair(NamedTuple):
    repair: Repair
    destination: Destination
    saved: Saved | None


class Mending(NamedTuple):
    edits: list[Edit]
    asked: dict[str, Any]
    """The options that the user set on B."""
    notes: list[str]
    comparison: Comparison
    """Of A with what was saved or, if nothing was, with B."""
    destination: Destination
    saved: Saved | None
