"""The interfaces of stages.

A stage before the model is a sequence of steps, each of which rewrites text, splits it, or
matches added tokens in it. Metaspace, for example, is two `Rewriter` steps and a `Splitter`.
"""

from __future__ import annotations

from collections.abc import Iterable
from enum import Enum, auto
from typing import ClassVar, NamedTuple

from toktrace.base.component import Component
from toktrace.stages.layout import Layout
from toktrace.text.alignment import Edits, Rewritten, utf8_len


class Boundary(Enum):
    SPLITS = auto()
    """The step ends a word here, and neither side depends on text beyond the window."""
    UNKNOWN = auto()
    """One side's output may depend on the other side."""


class Sides(NamedTuple):
    """The step treats each side on its own. This much of its output is certain around the place."""

    left: str
    right: str


SplitVerdict = Boundary | Sides


class Step:
    def can_split_between(self, left: str, right: str) -> SplitVerdict:
        """Judge the place between `left` and `right`, in any longer text that contains both.

        Between `"The sea"` and `" is wide"`, Lowercase gives `Sides("the sea", " is wide")` for
        the next step to judge, and WhitespaceSplit gives `Boundary.SPLITS`.
        """
        return Boundary.UNKNOWN


class Rewriter(Step):
    """Changes a text, which is never empty."""

    is_spelling: bool = False
    """Whether it only writes the same text another way, as `▁` for a space."""
    only_at_start: bool = False
    """Whether it skips pieces that do not start where the user's text starts."""
    counts_pieces: bool = False
    """With `only_at_start`: whether the first piece is the start, whatever normalizers deleted."""

    def rewrite(self, text: str) -> Rewritten:
        raise NotImplementedError

    def head_after(self, head: int, text: str, edits: Edits) -> int:
        """Carry `head` through this rewrite, given the new `text`.

        `head` counts the leading bytes that `tokenizers` 0.23 aligns with offset zero of the
        user's text. Metaspace's `prepend_scheme: first` marks a piece only if it has some. `ﬁx`
        starts with a head of 3, and NFKC makes that 2, for `fi`. ` a` starts with 1, and Strip
        makes that 0, so `a` gets no `▁`.
        """
        shift = 0
        for (start, end), (_, new_end) in edits:
            if start > head or head == start < end:
                break
            if end > head:
                return new_end
            shift = new_end - end
        return head + shift


FIRST_PIECE = -1
"""In place of a `head`, for a step that `counts_pieces`: no added token comes before this text."""


def first_head(steps: Iterable[Step], text: str) -> int:
    """The `head` of the user's whole text. See `Rewriter.head_after`."""
    step = next((s for s in steps if isinstance(s, Rewriter) and s.only_at_start), None)
    return 0 if step is None else FIRST_PIECE if step.counts_pieces else utf8_len(text[:1])


class Pieces(NamedTuple):
    """The output of a split: `"a b"` gives the words `["a", "b"]` and the gaps `["", " ", ""]`.

    No word is empty. `gaps` is the dropped text before each word and after the last, if any.
    """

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

    own_name: ClassVar[str] = ""
    """For a stage that runs among the pre-tokenizers but is set elsewhere in the file."""

    @property
    def steps(self) -> tuple[Step, ...]:
        assert isinstance(self, Step)
        return (self,)


class PostProcessor(Component):
    doubles_last_token: ClassVar[bool] = True
    """Whether it adds its last token even to a text that ends with that token."""

    def arrange(self, layout: Layout, add_special: bool) -> Layout:
        return layout


class Decoder(Component):
    keeps_pieces: ClassVar[bool] = True
    """Whether piece `i` of the output always comes from piece `i` of the input."""
    sees_skipped: ClassVar[bool] = False
    """Whether, as the first decoder, it is given an empty piece for each token that is skipped."""
    reads_model_pieces: ClassVar[bool] = False
    """Whether it is given the model's piece for an id, and other tokens in the byte alphabet."""

    def decode(self, pieces: list[str]) -> list[str]:
        """Rewrite the pieces for the next decoder. The last one's output is then joined."""
        raise NotImplementedError
