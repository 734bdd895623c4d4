"""The stage protocols. Before the model, every stage is a few steps of three kinds."""

from __future__ import annotations

from typing import ClassVar, NamedTuple

from toktrace.base.component import Component
from toktrace.text.alignment import Edits, Rewritten

Seam = tuple[str, str] | bool
"""What a step makes of a place in a text, judging only from a window around it.

True: it certainly cuts there, and each side depends on nothing beyond the window on the other.
A pair: it works on each side alone, and this much of the window is certain afterwards.
False: nothing can be promised.
"""


class Step:
    def across(self, left: str, right: str) -> Seam:
        """Judge the place between two texts, in any longer text that contains them."""
        return False


class Rewriter(Step):
    """Changes a text, which is never empty."""

    is_spelling: bool = False
    """Whether it only writes the same text another way, as `▁` for a space."""
    only_at_start: bool = False
    """Whether it skips pieces that do not start where the user's text starts."""

    def rewrite(self, text: str) -> Rewritten:
        raise NotImplementedError

    def head_after(self, head: int, text: str, edits: Edits) -> int:
        """How many bytes of the new `text` `tokenizers` aligns with offset zero, if `head` were.

        Metaspace's `first` tests that alignment, so it changes ids.
        """
        shift = 0
        for (start, end), (_, new_end) in edits:
            if start > head or head == start < end:
                break
            if end > head:
                return new_end
            shift = new_end - end
        return head + shift


class Pieces(NamedTuple):
    """Words, none empty. `gaps` is the dropped text before each word and after the last."""

    words: list[str]
    gaps: list[str] | None = None


class Splitter(Step):
    """Cuts a text, which is never empty, into words."""

    def split(self, text: str) -> Pieces:
        raise NotImplementedError


class Match(NamedTuple):
    start: int
    end: int
    id: int


class Matcher(Step):
    """Finds whole tokens in a text. They skip every later step."""

    def find(self, text: str, parse_special: bool) -> list[Match]:
        """Matches in order, counted in characters."""
        raise NotImplementedError


class TextStage(Component):
    """A normalizer or a pre-tokenizer. A simple one is its own only step."""

    @property
    def steps(self) -> tuple[Step, ...]:
        assert isinstance(self, Step)
        return (self,)


Layout = list[list[int | None]]
"""Sequences of added ids, in which None stands for the tokens of the text."""


class PostProcessor(Component):
    def arrange(self, layout: Layout, add_special: bool) -> Layout:
        return layout


class Decoder(Component):
    keeps_pieces: ClassVar[bool] = True
    """Whether piece `i` of the output always comes from piece `i` of the input."""
    sees_skipped: ClassVar[bool] = False
    """Whether, as the first decoder, it is given an empty piece for each token that is skipped."""

    def decode(self, pieces: list[str]) -> list[str]:
        """The text is the last decoder's pieces, joined."""
        raise NotImplementedError
