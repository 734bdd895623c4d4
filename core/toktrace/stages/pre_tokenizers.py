"""The pre-tokenizers of tokenizer.json."""

from __future__ import annotations

from functools import cache
from itertools import pairwise

from toktrace.base.component import option
from toktrace.base.errors import TokenizerError
from toktrace.stages.base import Pieces, Splitter, Step, TextStage
from toktrace.stages.steps import BEHAVIORS, PatternSplit, Prefix, SpellBytes, Substitute
from toktrace.stages.values import Character
from toktrace.text.patterns import Pattern
from toktrace.text.unicode import Tables

GPT2_PATTERN = r"'s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+"
PREPEND_SCHEMES = ("always", "first", "never")
_SPACE, _WORD = r"\p{tokenizers.whitespace}", r"\p{tokenizers.word}"


@cache
def _known(source: str, dialect: str = "pinned") -> Pattern:
    return Pattern(source, dialect)


def _only_matches(source: str) -> tuple[Step, ...]:
    return (PatternSplit(_known(source), "Removed", invert=True),)


class BertPreTokenizer(TextStage):
    kind = "BertPreTokenizer"

    unicode_tables: Tables = "tokenizers"

    @property
    def steps(self) -> tuple[Step, ...]:
        punctuation = rf"\p{{{self.unicode_tables}.punctuation}}"
        return _only_matches(f"[^{_SPACE}{punctuation}]+|{punctuation}")


class Whitespace(TextStage):
    kind = "Whitespace"

    @property
    def steps(self) -> tuple[Step, ...]:
        return _only_matches(f"{_WORD}+|[^{_WORD}{_SPACE}]+")


class WhitespaceSplit(TextStage):
    kind = "WhitespaceSplit"

    @property
    def steps(self) -> tuple[Step, ...]:
        return _only_matches(f"[^{_SPACE}]+")


class ByteLevel(TextStage):
    kind = "ByteLevel"

    add_prefix_space: bool = option("Start each piece with a space.", True, marker=True)
    trim_offsets: bool = option("Has no effect on a pre-tokenizer.", True)
    use_regex: bool = option("Split as GPT-2 does.", True)

    @property
    def steps(self) -> tuple[Step, ...]:
        prefix = [Prefix(" ", doubles=False)] if self.add_prefix_space else []
        split = [PatternSplit(_known(GPT2_PATTERN, "oniguruma"))] if self.use_regex else []
        return (*prefix, *split, SpellBytes())


class ModelByteLevel(TextStage):
    """What `model.byte_level` does to each word in version 2.0, after the last pre-tokenizer."""

    kind = "ByteLevel"
    own_name = "model.byte_level"
    steps = (SpellBytes(),)


class Metaspace(TextStage):
    kind = "Metaspace"

    replacement: Character = option("Stands for a space.", "▁")
    prepend_scheme: str = option(
        "Which pieces start with the replacement.", "always", choices=PREPEND_SCHEMES, marker=True
    )
    split: bool = option("Start a new word at each replacement.", True)

    @property
    def steps(self) -> tuple[Step, ...]:
        steps: list[Step] = [Substitute(Pattern.literal(" "), self.replacement)]
        if self.prepend_scheme != "never":
            first = self.prepend_scheme == "first"
            steps.append(Prefix(self.replacement, doubles=False, only_at_start=first))
        if self.split:
            steps.append(SplitBefore(self.replacement))
        return tuple(steps)


class SplitBefore(PatternSplit):
    """`MergedWithNext` on one character, without a Python step for each word."""

    def __init__(self, mark: str) -> None:
        super().__init__(Pattern.literal(mark), "MergedWithNext")

    def split(self, text: str) -> Pieces:
        mark = self.pattern.source
        if text.find(mark, 1) < 0:
            return Pieces([text])
        first, *rest = text.split(mark)
        words = list(map(mark.__add__, rest))
        return Pieces([first, *words] if first else words)


class Split(TextStage):
    kind = "Split"

    pattern: Pattern = option("What to split on.")
    behavior: str = option("What becomes of each match.", "Isolated", choices=BEHAVIORS)
    invert: bool = option("Split on the text between matches instead.", False)

    @property
    def steps(self) -> tuple[Step, ...]:
        is_one_character = self.pattern.dialect == "literal" and len(self.pattern.source) == 1
        if is_one_character and self.behavior == "MergedWithNext" and not self.invert:
            return (SplitBefore(self.pattern.source),)
        return (PatternSplit(self.pattern, self.behavior, self.invert),)


class CharDelimiterSplit(TextStage):
    kind = "CharDelimiterSplit"

    delimiter: Character = option("The character to split on and drop.")

    @property
    def steps(self) -> tuple[Step, ...]:
        return (PatternSplit(Pattern.literal(self.delimiter), "Removed"),)


class Punctuation(TextStage):
    kind = "Punctuation"

    behavior: str = option("What becomes of each punctuation mark.", "Isolated", choices=BEHAVIORS)
    unicode_tables: Tables = "tokenizers"

    @property
    def steps(self) -> tuple[Step, ...]:
        # In 1.0, the behaviors that join a mark to its neighbours keep the old table.
        tables = self.unicode_tables if self.behavior in ("Isolated", "Removed") else "tokenizers"
        return (PatternSplit(_known(rf"\p{{{tables}.punctuation}}"), self.behavior),)


class Digits(TextStage):
    kind = "Digits"

    individual_digits: bool = option("Make each digit a word of its own.", False)
    unicode_tables: Tables = "tokenizers"

    @property
    def steps(self) -> tuple[Step, ...]:
        digit = rf"\p{{{self.unicode_tables}.numeric}}"
        return (PatternSplit(_known(digit if self.individual_digits else f"{digit}+")),)


class UnicodeScripts(TextStage, Splitter):
    kind = "UnicodeScripts"

    def split(self, text: str) -> Pieces:
        from toktrace.text.scripts import script_starts

        edges = [*script_starts(text), len(text)]
        words = [text[start:end] for start, end in pairwise(edges)]
        return Pieces(words, [text[: edges[0]]] + [""] * len(words) if edges[0] else None)


class FixedLength(TextStage, Splitter):
    kind = "FixedLength"

    length: int = option("Characters in each word.", 5)

    def __post_init__(self) -> None:
        if self.length < 1:
            raise TokenizerError("the length of a FixedLength pre-tokenizer must be at least 1")

    def split(self, text: str) -> Pieces:
        return Pieces([text[at : at + self.length] for at in range(0, len(text), self.length)])
