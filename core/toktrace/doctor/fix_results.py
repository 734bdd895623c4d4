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

    @property
    def is_complete(self) -> bool:
        """Whether all agrees, but for rare characters that llama.cpp itself classes otherwise."""
        comparison, proof = self.comparison, self.comparison.proof
        if comparison.same or not (proof and proof.exceptions and comparison.hunt):
            return comparison.same
        rare = proof.exceptions
        texts = (comparison.text or "", *(example.text for example in comparison.hunt.examples))
        return (
            self.destination.format.name == "gguf"
            and all(difference.kind != "declared" for difference in comparison.differences)
            and all(any(low <= ord(c) <= high for c in it for low, high in rare) for it in texts)
        )
