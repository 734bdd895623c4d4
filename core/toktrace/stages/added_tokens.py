"""Tokens that are matched whole in the text, before or after it is normalized."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from functools import cached_property

from toktrace.base.component import Component, option
from toktrace.stages.base import Match, Matcher, Sides, SplitVerdict
from toktrace.text.literals import Literals
from toktrace.text.unicode import WHITESPACE, contains

_SPACES = re.compile(f"[{WHITESPACE}]*")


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


class AddedTokens(Component):
    kind = "AddedTokens"

    tokens: tuple[AddedToken, ...] = ()

    def matchers(self, normalize: Callable[[str], str]) -> tuple[Matcher | None, Matcher | None]:
        """What to match before the normalizers, and what after them."""
        raw = {token.content: token for token in self.tokens if not token.normalized}
        late = {normalize(t.content): t for t in reversed(self.tokens) if t.normalized}
        return TokenMatcher(raw) if raw else None, TokenMatcher(late) if late else None


class TokenMatcher(Matcher):
    """`AddedVocabulary::find_matches`: a match that is turned down hides the shorter ones."""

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
            if token.lstrip:
                start = position + len(text[position:start].rstrip(WHITESPACE))
            if token.rstrip and (spaces := _SPACES.match(text, end)):
                end = spaces.end()
            if start < end:
                matches.append(Match(start, end, token.id))
            position = end
        return matches

    def can_split_between(self, left: str, right: str) -> SplitVerdict:
        left, right = self._literals.untouched(left, right)
        if self._strips:
            return Sides(left.lstrip(WHITESPACE), right.rstrip(WHITESPACE))
        return Sides(left, right)

    @cached_property
    def _strips(self) -> bool:
        return any(token.lstrip or token.rstrip for token in self._tokens.values())


def _is_word(char: str) -> bool:
    return contains("tokenizers.word", char)
