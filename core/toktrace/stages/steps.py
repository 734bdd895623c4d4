"""The rewriting and splitting steps that several stages share."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from itertools import accumulate

from toktrace.base.errors import TokenizerError
from toktrace.stages.base import (
    Boundary,
    Pieces,
    Rewriter,
    Sides,
    Splitter,
    SplitVerdict,
    Step,
    TextStage,
)
from toktrace.text.alignment import NO_EDITS, Edits, Rewritten, prepend, replace_all, splice
from toktrace.text.byte_alphabet import spell_aligned
from toktrace.text.patterns import Pattern

BEHAVIORS = ("Removed", "Isolated", "MergedWithPrevious", "MergedWithNext", "Contiguous")
MAX_GROWTH_CHARS = 4_000_000


def check_growth(pattern: Pattern, content: str, text: str) -> None:
    """Refuse a replacement that adds too much: chained Replace stages could fill the memory."""
    if len(content) > 1 and (len(text) + 1) * len(content) > MAX_GROWTH_CHARS:
        growth = sum(len(content) - (end - start) for start, end in pattern.spans(text))
        if growth > MAX_GROWTH_CHARS:
            raise TokenizerError(
                f"replacing {pattern.source!r:.40} would add {growth:,} characters to the text, "
                f"past the limit of {MAX_GROWTH_CHARS:,}; check the tokenizer's Replace stages"
            )


def can_all_split_between(steps: Iterable[Step], left: str, right: str) -> SplitVerdict:
    """Ask each step in turn, about the output of the one before, until one decides."""
    for step in steps:
        verdict = step.can_split_between(left, right)
        if isinstance(verdict, Boundary):
            return verdict
        left, right = verdict
        if not left or not right:
            return Boundary.UNKNOWN
    return Sides(left, right)


def rewritten_sides(step: Rewriter, left: str, right: str) -> SplitVerdict:
    """The verdict of a step that is known to rewrite each of these two texts on its own."""
    if not left or not right:
        return Boundary.UNKNOWN
    return Sides(step.rewrite(left)[0], step.rewrite(right)[0])


class EachCharacter(Rewriter):
    """A rewrite that looks at one character at a time."""

    def __init__(self, function: Callable[[str], Rewritten]) -> None:
        self._function = function

    def rewrite(self, text: str) -> Rewritten:
        return self._function(text)

    def can_split_between(self, left: str, right: str) -> SplitVerdict:
        return rewritten_sides(self, left, right)


class SpellBytes(EachCharacter):
    """Writes each UTF-8 byte as its letter of the byte alphabet: ` é` becomes `ĠÃ©`."""

    is_spelling = True

    def __init__(self) -> None:
        super().__init__(spell_aligned)


def spells_bytes(stages: Iterable[TextStage]) -> bool:
    """Whether these stages make a tokenizer byte-level: one rewrites text in the byte alphabet."""
    return any(isinstance(step, SpellBytes) for stage in stages for step in stage.steps)


class Prefix(Rewriter):
    """Puts `prefix` before a text. Unless it `doubles`, not before one that already has it."""

    def __init__(
        self,
        prefix: str,
        *,
        doubles: bool,
        only_at_start: bool = False,
        counts_pieces: bool = False,
    ) -> None:
        self._prefix = prefix
        self._doubles = doubles
        self.only_at_start = only_at_start
        self.counts_pieces = counts_pieces

    def rewrite(self, text: str) -> Rewritten:
        if not self._prefix or (not self._doubles and text.startswith(self._prefix)):
            return text, NO_EDITS
        return prepend(text, self._prefix)

    def can_split_between(self, left: str, right: str) -> SplitVerdict:
        return Sides(left, right)


class Substitute(Rewriter):
    """Replaces each match of a pattern with `content`."""

    def __init__(self, pattern: Pattern, content: str) -> None:
        self._pattern = pattern
        self._content = content
        self._literal = pattern.source if pattern.dialect == "literal" else ""
        self.is_spelling = self._literal == " " and len(content) == 1 and not content.isascii()
        self.space_mark = content if self.is_spelling else ""

    def rewrite(self, text: str) -> Rewritten:
        check_growth(self._pattern, self._content, text)
        if self._literal:
            return replace_all(text, self._literal, self._content)
        return splice(text, ((*span, self._content) for span in self._pattern.spans(text)))

    def head_after(self, head: int, text: str, edits: Edits) -> int:
        """`NormalizedString::replace` aligns the content with the last character matched."""
        for (start, end), (new_start, _) in edits:
            if start >= head:
                break
            if end > head:
                return new_start
        return super().head_after(head, text, edits)

    def can_split_between(self, left: str, right: str) -> SplitVerdict:
        if len(self._literal) == 1:
            return rewritten_sides(self, left, right)
        window, middle = left + right, len(left)
        bounds = _safe_window(self._pattern, window, middle)
        if bounds is None:
            return Boundary.UNKNOWN
        start, end = bounds
        # One character past the end lets a lookahead see what it would in the whole text.
        spans = [(a + start, b + start) for a, b in self._pattern.spans(window[start : end + 1])]

        def side(first: int, last: int) -> str:
            inside = ((a - first, b - first, self._content) for a, b in spans if first <= a < last)
            return splice(window[first:last], inside)[0]

        return Sides(side(start, middle), side(middle, end))


class PatternSplit(Splitter):
    """Split at a pattern's matches, as `NormalizedString::split` does. For `-` in `a--b`:

        Removed              a  b
        Isolated             a  -  -  b
        MergedWithPrevious   a-  -  b
        MergedWithNext       a  -  -b
        Contiguous           a  --  b

    With `invert`, the text between the matches is the delimiter instead.
    """

    def __init__(self, pattern: Pattern, behavior: str = "Isolated", invert: bool = False) -> None:
        self.pattern = pattern
        self._behavior = behavior
        self._invert = invert
        self._keeps_matches = behavior == "Isolated" or (behavior == "Removed" and invert)

    def split(self, text: str) -> Pieces:
        if self._keeps_matches and (words := self.pattern.tile(text)) is not None:
            return Pieces(words)
        is_absent = self.pattern.dialect == "literal" and self.pattern.source not in text
        parts = [text] if is_absent else self.pattern.split(text)
        if len(parts) == 1:
            dropped = self._behavior == "Removed" and self._invert
            return Pieces([], parts) if dropped else Pieces(parts)
        if self._behavior == "Isolated":
            return Pieces(list(filter(None, parts)))
        if self._behavior == "Removed":
            return _without_delimiters(parts if self._invert else ["", *parts, ""])
        return Pieces(self._merged(parts))

    def _merged(self, parts: list[str]) -> list[str]:
        words: list[str] = []
        run: list[str] = []
        was_delimiter = False
        for index, part in enumerate(parts):
            if not part and not index & 1:
                continue  # An empty match counts, but an empty gap is not there at all.
            is_delimiter = bool(index & 1) != self._invert
            if self._behavior == "Contiguous":
                joins = is_delimiter == was_delimiter
            elif self._behavior == "MergedWithPrevious":
                joins = is_delimiter and not was_delimiter
            else:
                joins = was_delimiter and not is_delimiter
            if not joins:
                words.append("".join(run))
                run.clear()
            run.append(part)
            was_delimiter = is_delimiter
        return [word for word in (*words, "".join(run)) if word]

    def can_split_between(self, left: str, right: str) -> SplitVerdict:
        window, middle = left + right, len(left)
        if self._behavior == "Removed" and self._invert:  # Every word is one match.
            splits = self.pattern.is_local and not self.pattern.can_join(left[-1], right[0])
            return Boundary.SPLITS if splits else Boundary.UNKNOWN
        bounds = _safe_window(self.pattern, window, middle)
        if bounds is None:
            return Boundary.UNKNOWN
        words, gaps = self.split(window[bounds[0] : bounds[1] + 1])
        gaps = gaps or [""] * (len(words) + 1)
        lengths = (len(text) for pair in zip(gaps, words, strict=False) for text in pair)
        edges = list(accumulate(lengths, initial=bounds[0]))
        if not any(
            start < middle < end for start, end in zip(edges[1::2], edges[2::2], strict=True)
        ):
            return Boundary.SPLITS
        start = end = middle
        while start > 0 and not self.pattern.can_consume(window[start - 1]):
            start -= 1
        while end < len(window) and not self.pattern.can_consume(window[end]):
            end += 1
        return Sides(window[start:middle], window[middle:end])


def _without_delimiters(parts: list[str]) -> Pieces:
    """Take `[dropped, kept, dropped, ...]`, and join the gaps around any empty word."""
    words, gaps = parts[1::2], parts[0::2]
    if all(words):
        return Pieces(words, gaps)
    kept, between, dropped = [], [], [gaps[0]]
    for word, gap in zip(words, gaps[1:], strict=True):
        if word:
            kept.append(word)
            between.append("".join(dropped))
            dropped.clear()
        dropped.append(gap)
    return Pieces(kept, [*between, "".join(dropped)])


def _safe_window(pattern: Pattern, window: str, middle: int) -> tuple[int, int] | None:
    """The first and last places in a window that no match can cross, if `middle` is such a place.

    For `\\d+` in `12 ab 34` they are 2 and 6. A scan reaches such a place whatever came before
    it, so between two of them the matches are the same in every text.
    """

    def is_safe(at: int) -> bool:
        return not pattern.can_join(window[at - 1], window[at])

    if not pattern.is_local or not is_safe(middle):
        return None
    start = next(filter(is_safe, range(1, middle)), None)
    end = next(filter(is_safe, range(len(window) - 1, middle, -1)), None)
    return None if start is None or end is None else (start, end)
