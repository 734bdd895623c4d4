"""The outcome of comparing with a black box."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, NamedTuple

from toktrace.base.wording import model_letter
from toktrace.comparison.black_box.variants import Change
from toktrace.comparison.comparison import Comparison


class Behavior(NamedTuple):
    """The changes to the known model that were found, and how far they were confirmed."""

    known_side: int
    changes: tuple[Change, ...]
    text_count: int
    """The texts that the black box gave ids for."""
    differing_count: int
    """Those on which the known model, as it is, gives other ids."""
    unexplained_count: int
    """Those on which it still does with the changes."""
    alternatives: tuple[tuple[Change, ...], ...] = ()

    @property
    def letters(self) -> tuple[str, str]:
        """The known side's, and the black box's."""
        return model_letter(self.known_side), model_letter(1 - self.known_side)

    def values(self, change: Change) -> tuple[str, str]:
        """A's and B's."""
        own, other = change.values
        return (other, own) if self.known_side else (own, other)

    def to_dict(self) -> dict[str, Any]:
        def written(changes: tuple[Change, ...]) -> list[dict[str, Any]]:
            return [
                {
                    "phase": each.phase,
                    "setting": each.setting,
                    **dict(zip("ab", self.values(each), strict=True)),
                    "as_if": each.clause,
                    "set": each.typed or None,
                }
                for each in changes
            ]

        return {
            "complete": not self.unexplained_count,
            "changes": written(self.changes),
            "alternatives": list(map(written, self.alternatives)),
            "texts": self.text_count,
            "differing": self.differing_count,
            "unexplained": self.unexplained_count,
        }


def as_if(changes: tuple[Change, ...]) -> str:
    return ", and ".join(f"as if {change.clause}" for change in changes)


@dataclass(frozen=True)
class BoxComparison(Comparison):
    behavior: Behavior | None = field(default=None, repr=False)
    """None where no ids differ, or neither side is a model."""

    def to_dict(self) -> dict[str, Any]:
        return {**super().to_dict(), "explanation": self.behavior and self.behavior.to_dict()}
