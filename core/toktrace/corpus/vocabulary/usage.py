"""How evenly a corpus uses a vocabulary."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

RENYI_ORDER = 2.5
"""The order that followed translation quality best in Zouhar et al., 2023."""


@dataclass(frozen=True)
class VocabularyUsage:
    """What a corpus makes of a whole vocabulary."""

    counts: Mapping[int, int] = field(repr=False)
    """How often each id occurs. One that never does is left out."""
    size: int
    """The number of entries in the vocabulary."""

    @property
    def tokens(self) -> int:
        return sum(self.counts.values())

    @property
    def used(self) -> int:
        return len(self.counts)

    @property
    def unused(self) -> int:
        return self.size - self.used

    @property
    def utilisation(self) -> float:
        """The share of the entries that occur."""
        return self.used / self.size if self.size else 0.0

    def renyi_efficiency(
        self, order: float = RENYI_ORDER, *, of_used: bool = False
    ) -> float | None:
        """The Rényi entropy of the tokens, over that of a vocabulary that is used evenly.

        With `of_used`, that vocabulary has only the entries that occur. Order 1 is Shannon's
        entropy. None if there is no token, or fewer than two entries.
        """
        if not 0 <= order < math.inf:
            raise ValueError(f"the order must be a finite number from 0 up, not {order}")
        size, total = self.used if of_used else self.size, self.tokens
        if size < 2 or not total:
            return None
        counts = self.counts.values()
        if order == 1:
            return math.fsum(n / total * math.log2(total / n) for n in counts) / math.log2(size)
        most = max(counts)  # Factored out, so that a high order does not underflow.
        rest = math.log2(math.fsum((n / most) ** order for n in counts))
        return abs((order * math.log2(most / total) + rest) / (1 - order)) / math.log2(size)

    def to_dict(self, order: float = RENYI_ORDER) -> dict[str, Any]:
        return {
            "tokens": self.tokens,
            "used": self.used,
            "unused": self.unused,
            "utilisation": self.utilisation,
            "renyi_order": order,
            "renyi_efficiency": self.renyi_efficiency(order),
            "renyi_efficiency_of_used": self.renyi_efficiency(order, of_used=True),
        }
