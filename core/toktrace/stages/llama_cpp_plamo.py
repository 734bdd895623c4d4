"""What `llm_tokenizer_plamo2::encode` does to a text before it looks for pieces."""

from __future__ import annotations

import re
from itertools import pairwise

from toktrace.stages.base import (
    Boundary,
    Pieces,
    Rewriter,
    Sides,
    Splitter,
    SplitVerdict,
    TextStage,
)
from toktrace.text.alignment import NO_EDITS, Rewritten, splice

_RUN = re.compile(r" {2,}|([^\n])\1{3,}")
_LONGEST_NON_RUN = 3


class DropByteOrderMark(TextStage, Rewriter):
    """PLaMo 2 drops one U+FEFF from the start of the text, and after each special token."""

    kind = "DropByteOrderMark"

    def rewrite(self, text: str) -> Rewritten:
        return splice(text, [(0, 1, "")]) if text[0] == "\ufeff" else (text, NO_EDITS)

    def can_split_between(self, left: str, right: str) -> SplitVerdict:
        return Sides(left.removeprefix("\ufeff"), right)


class CharacterRuns(TextStage, Splitter):
    """PLaMo 3 cuts around two or more spaces, and four or more of another character but newline.

    `a  b====c` becomes `a`, two spaces, `b`, `====` and `c`.
    """

    kind = "CharacterRuns"

    def split(self, text: str) -> Pieces:
        cuts = [0, *(edge for run in _RUN.finditer(text) for edge in run.span()), len(text)]
        return Pieces([text[start:end] for start, end in pairwise(cuts) if start < end])

    def can_split_between(self, left: str, right: str) -> SplitVerdict:
        if left[-1] == right[0] or min(len(left), len(right)) <= _LONGEST_NON_RUN:
            return Boundary.UNKNOWN
        before, after = self.split(left).words[-1], self.split(right).words[0]
        if _RUN.fullmatch(before) or _RUN.fullmatch(after):
            return Boundary.SPLITS
        # The window's outer characters may belong to a run that reaches beyond it.
        left, right = left[_LONGEST_NON_RUN:], right[:-_LONGEST_NON_RUN]
        return Sides(left[-len(before) :], right[: len(after)])
