"""Cutting numbers into thousands, which a pattern could only do in quadratic time."""

from __future__ import annotations

from functools import cached_property
from itertools import pairwise

from toktrace.base.component import option
from toktrace.base.errors import TokenizerError
from toktrace.stages.base import Boundary, Pieces, Sides, Splitter, SplitVerdict, TextStage
from toktrace.text.patterns import Pattern


class DigitGroups(TextStage, Splitter):
    """Cuts a number into groups, counted from the right: `1234567` gives `1`, `234` and `567`."""

    kind = "DigitGroups"

    size: int = option("Digits in a group.", 3)
    cut: str = option(
        "Cut after every group, or before every full one.", "after", choices=("after", "before")
    )
    ascii_only: bool = option("Count only 0 to 9 as digits.", False)

    def __post_init__(self) -> None:
        if self.size < 1:
            raise TokenizerError("the size of a DigitGroups pre-tokenizer must be at least 1")

    def split(self, text: str) -> Pieces:
        cuts = [0]
        for start, end in self._numbers.spans(text):
            if self.cut == "after":
                cuts += reversed(range(end, start, -self.size))
            else:
                cuts += reversed(range(end - self.size, start - 1, -self.size))
        return Pieces([text[a:b] for a, b in pairwise([*cuts, len(text)]) if a < b])

    def can_split_between(self, left: str, right: str) -> SplitVerdict:
        is_digit = self._numbers.can_consume
        if is_digit(left[-1]):
            splits = self.cut == "after" and not is_digit(right[0])
            return Boundary.SPLITS if splits else Boundary.UNKNOWN
        start = max((end for _, end in self._numbers.spans(left)), default=0)
        end = min((start for start, _ in self._numbers.spans(right)), default=len(right))
        return Sides(left[start:], right[:end])

    @cached_property
    def _numbers(self) -> Pattern:
        return Pattern("[0-9]+" if self.ascii_only else r"\p{N}+", "llama_cpp")
