"""The `piece_normalizer` of tokenizer.json 2.0, which rewrites the text between added tokens.

It runs just before the pre-tokenizers, so a pipeline holds it as the first of them.
"""

from __future__ import annotations

import re
from collections.abc import Sequence
from itertools import pairwise

from toktrace.base.component import option
from toktrace.stages.base import Boundary, Rewriter, SplitVerdict, Step, TextStage
from toktrace.stages.pre_tokenizers import PREPEND_SCHEMES, SplitBefore, WhitespaceSplit
from toktrace.stages.steps import Prefix, Substitute, rewritten_sides
from toktrace.stages.values import Character
from toktrace.text.alignment import Rewritten, splice
from toktrace.text.patterns import Pattern
from toktrace.text.unicode import WHITESPACE

_SPACES = re.compile(f"[{WHITESPACE}]+")


class PieceNormalizer(TextStage):
    own_name = "piece_normalizer"


class PrefixSpace(PieceNormalizer):
    kind = "PrefixSpace"

    add_prefix_space: bool = option("Start each piece with a space.", True, marker=True)

    @property
    def steps(self) -> tuple[Step, ...]:
        return (Prefix(" ", doubles=False),) if self.add_prefix_space else ()


class NoPrefixSpace(PrefixSpace):
    """A byte-level model's null `piece_normalizer`. Its option turns it into a PrefixSpace."""

    kind = "None"


class PieceMetaspace(PieceNormalizer):
    kind = "Metaspace"

    replacement: Character = option("Stands for a space.", "▁")
    prepend: str = option(
        "Which pieces start with the replacement.", "always", choices=PREPEND_SCHEMES, marker=True
    )
    whitespace_match: str = option(
        "Replace each space, or each run of any whitespace between words.",
        "only_space",
        choices=("only_space", "any_unicode"),
    )

    @property
    def steps(self) -> tuple[Step, ...]:
        mark, is_first = self.replacement, self.prepend == "first"
        spaces: Step = Substitute(Pattern.literal(" "), mark)
        if self.whitespace_match == "any_unicode":
            spaces = _JoinWords(mark)
        prefix = Prefix(mark, doubles=False, only_at_start=is_first, counts_pieces=True)
        return (spaces,) if self.prepend == "never" else (spaces, prefix)


class _JoinWords(Rewriter):
    """Drops all whitespace, and marks each word but the first: `" a \\n b "` becomes `a▁b`."""

    def __init__(self, mark: str) -> None:
        self.mark = mark

    def rewrite(self, text: str) -> Rewritten:
        changes = []
        for start, end in map(re.Match.span, _SPACES.finditer(text)):
            changes.append((start, end, ""))
            if start and end < len(text) and text[end] != self.mark:
                changes.append((end, end, self.mark))
        return splice(text, changes)

    def can_split_between(self, left: str, right: str) -> SplitVerdict:
        # A mark belongs to the word after it, so the whitespace has to be on that side too.
        if left[-1] in WHITESPACE or not right.strip(WHITESPACE):
            return Boundary.UNKNOWN
        sides = rewritten_sides(self, left, left[-1] + right)
        return sides if isinstance(sides, Boundary) else sides._replace(right=sides.right[1:])


def fused(steps: Sequence[Step]) -> Sequence[Step]:
    """Steps with the same result that cut at whitespace first, so that words can be cached."""
    for index, (join, prefix) in enumerate(pairwise(steps[:-1])):
        split = steps[index + 2]
        if (
            isinstance(join, _JoinWords)
            and isinstance(prefix, Prefix)
            and not prefix.only_at_start
            and isinstance(split, SplitBefore)
            and split.pattern.source == join.mark
        ):
            return (*steps[:index], *WhitespaceSplit().steps, *steps[index + 1 :])
    return steps
