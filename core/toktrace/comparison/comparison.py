"""Comparing two pipelines, on a text or without one."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import TYPE_CHECKING, Any

from toktrace.base.errors import TokenizerError
from toktrace.comparison.differences import Difference, TextComparison
from toktrace.comparison.pair import Pair
from toktrace.pipeline.flags import DEFAULT_FLAGS, EncodeFlags
from toktrace.pipeline.pipeline import Pipeline, check_text

if TYPE_CHECKING:
    from toktrace.comparison.hunt import Hunt
    from toktrace.comparison.inventory import Inventory


@dataclass(frozen=True)
class Comparison:
    same: bool
    """Equal ids, and equal decodes once the tokens that the post-processor adds are left out."""
    text: str | None
    """The text given or, without one, the counterexample found. None if there is neither."""
    differences: list[Difference]
    labels: tuple[str, str] = field(repr=False)
    token_counts: tuple[int, int] | None = field(default=None, repr=False)
    inventory: Inventory | None = field(default=None, repr=False)
    hunt: Hunt | None = field(default=None, repr=False)

    def to_dict(self) -> dict[str, Any]:
        """As `toktrace diff --format json` prints it."""
        return {
            "same": self.same,
            "text": self.text,
            "differences": [difference.to_dict() for difference in self.differences],
            "a": self.labels[0],
            "b": self.labels[1],
            **(self.inventory.to_dict() if self.inventory else {}),
            **({"hunt": self.hunt.to_dict()} if self.hunt else {}),
        }


@lru_cache(maxsize=3)
def _pair(a: Pipeline, b: Pipeline) -> Pair:
    """The app compares one model with up to three others after every key."""
    return Pair(a, b)


def compare(
    a: Pipeline,
    b: Pipeline,
    text: str | None = None,
    flags: EncodeFlags = DEFAULT_FLAGS,
) -> Comparison:
    """Without a text, this hunts for one, which takes seconds."""
    blank = TextComparison(_pair(a, b), "", flags)
    if text is not None:
        check_text(text)
        return _on_text(replace(blank, text=text))
    from toktrace.comparison.hunt import hunt
    from toktrace.comparison.inventory import inventory

    listed = inventory(blank.pair)
    hunted = hunt(blank, listed)
    found = Comparison(True, None, [], (a.label, b.label))
    if hunted.examples:
        found = _on_text(replace(blank, text=hunted.examples[0].text))
    return replace(found, inventory=listed, hunt=hunted)


def _on_text(trial: TextComparison) -> Comparison:
    a, b = trial.pair.pipelines
    try:
        counts = len(trial.tokens[0]), len(trial.tokens[1])
    except TokenizerError:
        if refused := trial.refused():
            return Comparison(False, trial.text, [refused], (a.label, b.label))
        raise
    return Comparison(trial.same, trial.text, trial.differences(), (a.label, b.label), counts)
