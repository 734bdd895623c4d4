"""Cutting a text into lines and the runs of newlines between them."""

from __future__ import annotations

import re

from toktrace.stages.base import Boundary, Pieces, Sides, Splitter, SplitVerdict, TextStage

_RUNS = re.compile(r"[^\n]+|\n+")


class NewlineRuns(TextStage, Splitter):
    """Unlike a `Split` on that pattern, it can tell that a long line may be encoded in blocks."""

    kind = "NewlineRuns"

    def split(self, text: str) -> Pieces:
        return Pieces(_RUNS.findall(text))

    def can_split_between(self, left: str, right: str) -> SplitVerdict:
        if "\n" in (left[-1], right[0]):
            return Boundary.UNKNOWN if left[-1] == right[0] else Boundary.SPLITS
        return Sides(left.rpartition("\n")[2], right.partition("\n")[0])
