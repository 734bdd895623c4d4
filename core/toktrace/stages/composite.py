"""Splitting by several patterns, where a match is final (Microsoft.ML.Tokenizers' composite)."""

from __future__ import annotations

from functools import cached_property

from toktrace.base.component import option
from toktrace.base.errors import TokenizerError
from toktrace.stages.base import Pieces, Splitter, SplitVerdict, TextStage
from toktrace.stages.registry import MAX_STAGES
from toktrace.stages.steps import PatternSplit, can_all_split_between
from toktrace.stages.values import Json, format_value_short
from toktrace.text.patterns import Pattern


class Composite(TextStage, Splitter):
    """Each pattern sees only the text that earlier ones did not match. What is left is a word.

    `[r"\\d{3}", r"\\w"]` cuts `1234a!` into `123`, `4`, `a` and `!`.
    """

    kind = "Composite"

    patterns: Json = option("The patterns, in order, as a list. A match is never split again.")

    def __post_init__(self) -> None:
        if not isinstance(self.patterns, list | tuple) or len(self.patterns) > MAX_STAGES:
            raise TokenizerError(
                f"a composite pre-tokenizer takes a list of at most {MAX_STAGES} patterns, "
                f"not {format_value_short(self.patterns)}"
            )
        object.__setattr__(self, "patterns", tuple(each.source for each in self.parsed))

    @cached_property
    def parsed(self) -> tuple[Pattern, ...]:
        return tuple(map(Pattern, self.patterns))

    def split(self, text: str) -> Pieces:
        words: list[str] = []
        self._split_into(words, text, 0)
        return Pieces(words)

    def _split_into(self, words: list[str], text: str, depth: int) -> None:
        if depth == len(self.parsed):
            words.append(text)
            return
        pattern = self.parsed[depth]
        if (matches := pattern.tile(text)) is not None:
            words += matches
            return
        for index, part in enumerate(pattern.split(text)):
            if part and index & 1:
                words.append(part)
            elif part:
                self._split_into(words, part, depth + 1)

    def can_split_between(self, left: str, right: str) -> SplitVerdict:
        """A pattern gives `Sides` only for a place in a gap, which is where the next one runs."""
        return can_all_split_between(map(PatternSplit, self.parsed), left, right)
