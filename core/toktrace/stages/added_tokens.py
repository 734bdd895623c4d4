"""Tokens that are matched whole in the text, before or after it is normalized."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from functools import cached_property
from operator import attrgetter

from toktrace.base.component import Component, option
from toktrace.stages.base import Match, Matcher, Sides, SplitVerdict
from toktrace.text.literals import Literals
from toktrace.text.unicode import WHITESPACE, contains

_SPACES = re.compile(f"[{WHITESPACE}]*")

MATCHING_FLAGS = ("lstrip", "rstrip", "single_word", "normalized")
"""The options of an added token that decide where it is found in a text."""


class AddedToken(Component):
    kind = "AddedToken"

    id: int
    content: str
    single_word: bool = option("Never match inside a word.", False)
    lstrip: bool = option("Absorb the whitespace before it.", False, marker=True)
    rstrip: bool = option("Absorb the whitespace after it.", False, marker=True)
    normalized: bool = option("Match after the normalizer, not before.", False)
    special: bool = option("Needs parse_special to match; skip_special drops it.", True)
    declared_id: int | None = None
    """The id that the file states, where the engine gives another."""
    control: bool = False
    """Version 2.0 stores this flag, and its engine does nothing with it."""


class AddedTokens(Component):
    kind = "AddedTokens"

    tokens: tuple[AddedToken, ...] = ()

    def matchers(self, normalize: Callable[[str], str]) -> tuple[Matcher | None, Matcher | None]:
        """The matcher that runs before the normalizers, and the one for `normalized` tokens."""
        raw = {token.content: token for token in self.tokens if not token.normalized}
        late = {normalize(t.content): t for t in reversed(self.tokens) if t.normalized}
        return TokenMatcher(raw) if raw else None, TokenMatcher(late) if late else None


class TokenMatcher(Matcher):
    """Leftmost-longest matching, as `AddedVocabulary::find_matches` does it in 0.23.

    A rejected match still uses up its text. With the tokens `ti` and `tide` (`single_word`),
    nothing matches in `tides`.
    """

    def __init__(self, tokens: Mapping[str, AddedToken]) -> None:
        self._tokens = tokens
        self._literals = Literals(tokens)

    def find(self, text: str, parse_special: bool) -> list[Match]:
        matches, position = [], 0
        for start, end in self._literals.find(text):
            token = self._tokens[text[start:end]]
            if token.special and not parse_special:
                continue
            if token.single_word and any(
                map(_is_word, text[start - 1 : start] + text[end : end + 1])
            ):
                continue
            match = _absorbing(token, text, position, start, end)
            if match.start < match.end:
                matches.append(match)
            position = match.end
        return matches

    def can_split_between(self, left: str, right: str) -> SplitVerdict:
        left, right = self._literals.untouched(left, right)
        if self._strips:
            return Sides(left.lstrip(WHITESPACE), right.rstrip(WHITESPACE))
        return Sides(left, right)

    @cached_property
    def _strips(self) -> bool:
        return any(token.lstrip or token.rstrip for token in self._tokens.values())


class AddedTokensV2(AddedTokens):
    """As `tokenizers` 1.0 matches them. Of two that normalize to one text, the lower id wins."""

    def matchers(self, normalize: Callable[[str], str]) -> tuple[Matcher | None, Matcher | None]:
        tokens = sorted(self.tokens, key=attrgetter("id"), reverse=True)
        raw = {token.content: token for token in tokens if not token.normalized}
        late = {normalize(token.content): token for token in tokens if token.normalized}
        return _MatcherV2(raw) if raw else None, _MatcherV2(late) if late else None


class _MatcherV2(TokenMatcher):
    """`AddedVocabulary::extract_next`, which resumes its search in other places than 0.23 does.

    That is after the whitespace that `rstrip` absorbed, and one character into a rejected
    `single_word` match: with `de` and `tide` (`single_word`), `de` matches in `tides`.
    """

    def find(self, text: str, parse_special: bool) -> list[Match]:
        matches: list[Match] = []
        position = search = 0
        while span := next(self._literals.find(text, search), None):
            start, end = span
            token = self._tokens[text[start:end]]
            neighbours = text[start - 1 : start] + text[end : end + 1] if token.single_word else ""
            if token.special and not parse_special:
                search = end
            elif any(contains("tokenizers_1.word", char) for char in neighbours):
                search = start + 1
            else:
                matches.append(_absorbing(token, text, position, start, end))
                position = search = matches[-1].end
        return matches


def _absorbing(token: AddedToken, text: str, position: int, start: int, end: int) -> Match:
    """A match with the whitespace that `lstrip` and `rstrip` take, back to `position` at most."""
    if token.lstrip:
        start = position + len(text[position:start].rstrip(WHITESPACE))
    if token.rstrip and (spaces := _SPACES.match(text, end)):
        end = spaces.end()
    return Match(start, end, token.id)


def _is_word(char: str) -> bool:
    return contains("tokenizers.word", char)
