"""Cutting a text into lines and the runs of newlines between them."""

from __future__ import annotations

import re

from toktrace.stages.base import Pieces, Seam, Splitter, TextStage

_RUNS = re.compile(r"[^\n]+|\n+")


class NewlineRuns(TextStage, Splitter):
    """Unlike a `Split` on that pattern, it can tell that a long line may be encoded in blocks."""

    kind = "NewlineRuns"

    def split(self, text: str) -> Pieces:
        return Pieces(_RUNS.findall(text))

    def across(self, left: str, right: str) -> Seam:
        if "\n" in (left[-1], right[0]):
            return left[-1] != right[0]
        return left.rpartition("\n")[2], right.partition("\n")[0]
