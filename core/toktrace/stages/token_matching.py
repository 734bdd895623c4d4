"""Added tokens that are matched in another way than `tokenizers` matches them, or never."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from dataclasses import field, replace
from functools import cached_property

from toktrace.base.cancellation import checkpoint
from toktrace.models.vocabulary import APART
from toktrace.stages.added_tokens import AddedToken, AddedTokens, TokenMatcher
from toktrace.stages.base import Match, Matcher
from toktrace.text.introsort import longest_first
from toktrace.text.unicode import contains

_C_SPACES = " \t\n\v\f\r"
_SPACE_RUN = re.compile(f"[{_C_SPACES}]*")


class NeverMatchedTokens(AddedTokens):
    """Tokens that only a program can put among the ids. Typed, they are plain text."""

    def matchers(self, normalize: Callable[[str], str]) -> tuple[Matcher | None, Matcher | None]:
        return None, None


class SplitSpecialTokens(AddedTokens):
    """transformers' `split_special_tokens`: every text is read as without `parse_special`."""

    unsplit: AddedTokens = field(default_factory=AddedTokens)
    """The same tokens without that setting. Its class says how they are matched."""

    def matchers(self, normalize: Callable[[str], str]) -> tuple[Matcher | None, Matcher | None]:
        early, late = replace(self.unsplit, tokens=self.tokens).matchers(normalize)
        return early and _NotParsingSpecials(early), late and _NotParsingSpecials(late)


class _NotParsingSpecials(Matcher):
    def __init__(self, matcher: Matcher) -> None:
        self._matcher = matcher

    def find(self, text: str, parse_special: bool) -> list[Match]:
        return self._matcher.find(text, False)


class LongestFirstTokens(AddedTokens):
    """llama.cpp's order: the longest token is matched everywhere, then the next longest.

    With the tokens `ab` and `bcd`, the text `abcd` gives `a` and `bcd`. `tokenizers` matches from
    the left, and gives `ab` and `cd`.
    """

    def matchers(self, normalize: Callable[[str], str]) -> tuple[Matcher | None, Matcher | None]:
        raw = {token.content: token for token in self.tokens if not token.normalized}
        late = {normalize(token.content): token for token in self.tokens if token.normalized}
        return _Partition(raw) if raw else None, _Partition(late) if late else None


class _Partition(TokenMatcher):
    """`tokenizer_st_partition`, which strips only what C's `isspace` takes."""

    def find(self, text: str, parse_special: bool) -> list[Match]:
        present = self._present(text)
        matches: list[Match] = []
        for content in sorted(present, key=self._match_order.__getitem__) if present else ():
            if parse_special or not self._tokens[content].special:
                checkpoint()
                text = _take(text, content, self._tokens[content], matches)
        return sorted(matches)

    def _present(self, text: str) -> set[str]:
        """The tokens that occur in the text. Each starts inside some leftmost longest match."""
        lengths = self._lengths
        windows = {
            (text[start : end + self._longest], end - start)
            for start, end in self._literals.find(text)
        }
        stretches = (
            window[at : at + length]
            for window, match_length in windows
            for at in range(match_length)
            for length in lengths.get(window[at], ())
        )
        return set(filter(self._tokens.__contains__, stretches))

    @cached_property
    def _lengths(self) -> Mapping[str, set[int]]:
        lengths: dict[str, set[int]] = {}
        for content in self._literals.strings:
            lengths.setdefault(content[0], set()).add(len(content))
        return lengths

    @cached_property
    def _longest(self) -> int:
        return max(map(len, self._tokens))

    @cached_property
    def _match_order(self) -> dict[str, int]:
        """Each token's place in the order of matching. Equal lengths go as GCC sorts them."""
        contents = list(self._tokens)
        order = longest_first([len(content.encode()) for content in contents])
        return {contents[index]: place for place, index in enumerate(order)}


def _take(text: str, content: str, token: AddedToken, matches: list[Match]) -> str:
    """Add one token's matches, and blank them out so that no later token can use their text."""
    parts: list[str] = []
    position = end = 0
    while (start := text.find(content, end)) >= 0:
        end = start + len(content)
        neighbours = text[start - 1 : start] + text[end : end + 1] if token.single_word else ""
        if any(contains("tokenizers.word", char) for char in neighbours):
            continue
        if token.lstrip:
            start = position + len(text[position:start].rstrip(_C_SPACES))
        if token.rstrip and (spaces := _SPACE_RUN.match(text, end)):
            end = spaces.end()
        matches.append(Match(start, end, token.id))
        parts += text[position:start], APART * (end - start)
        position = end
    return "".join([*parts, text[position:]])
