"""The pre-tokenizers that BpeOptions takes, after Microsoft.ML.Tokenizers."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from itertools import accumulate

from toktrace.base.errors import TokenizerError
from toktrace.pipeline.pipeline import check_text
from toktrace.stages.base import Splitter, TextStage
from toktrace.stages.composite import Composite
from toktrace.stages.pre_tokenizers import Split
from toktrace.stages.values import format_value_short
from toktrace.text.literals import Literals
from toktrace.text.patterns import Pattern
from toktrace.training.special_tokens import Specials, read_specials


class PreTokenizer:
    """What the two share. A tokenizer that is built with one takes over its special tokens."""

    def __init__(self, stage: TextStage, patterns: tuple[str, ...], specials: Specials) -> None:
        self._stage = stage
        self._patterns = patterns
        self._specials = specials
        self._literals = Literals(specials)

    def pre_tokenize(self, text: str) -> list[tuple[int, int]]:
        """The start and length of each piece, in characters. Special tokens are found first."""
        check_text(text)
        found: list[tuple[int, int]] = []
        position = 0
        for start, end in self._literals.find(text):
            found += [*self._pieces(text[position:start], position), (start, end - start)]
            position = end
        return [*found, *self._pieces(text[position:], position)]

    def _pieces(self, text: str, offset: int) -> Iterator[tuple[int, int]]:
        (step,) = self._stage.steps
        assert isinstance(step, Splitter)
        words, gaps = step.split(text) if text else ([], None)
        dropped = accumulate(map(len, gaps or [""] * len(words)))
        for word, before in zip(words, dropped, strict=False):
            yield offset + before, len(word)
            offset += len(word)


class RegexPreTokenizer(PreTokenizer):
    """Alone, it keeps the matches of a pattern, in tokenizer.json's dialect, and drops the rest."""

    def __init__(self, pattern: str, special_tokens: Mapping[str, int] | None = None) -> None:
        stage = Split(Pattern(pattern), "Removed", invert=True)
        super().__init__(stage, (pattern,), read_specials(special_tokens))

    def __repr__(self) -> str:
        return f"RegexPreTokenizer({self._patterns[0]!r})"


class CompositePreTokenizer(PreTokenizer):
    """A match is final, only the gaps go on to the next member, and the last gaps are kept."""

    def __init__(
        self,
        pre_tokenizers: Iterable[RegexPreTokenizer | CompositePreTokenizer],
        special_tokens: Mapping[str, int] | None = None,
    ) -> None:
        is_list = isinstance(pre_tokenizers, Iterable)
        self._members = tuple(pre_tokenizers) if is_list else ()
        if not is_list or not all(isinstance(each, PreTokenizer) for each in self._members):
            raise TokenizerError(
                "pre_tokenizers must be a list of RegexPreTokenizer or CompositePreTokenizer, "
                f"not {format_value_short(self._members or pre_tokenizers)}"
            )
        patterns = tuple(pattern for each in self._members for pattern in each._patterns)
        specials = read_specials(special_tokens, *(each._specials for each in self._members))
        super().__init__(Composite(patterns), patterns, specials)

    @property
    def pre_tokenizers(self) -> list[RegexPreTokenizer | CompositePreTokenizer]:
        return list(self._members)

    def __repr__(self) -> str:
        return f"CompositePreTokenizer({self.pre_tokenizers!r})"
