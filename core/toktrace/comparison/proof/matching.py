"""Whether two pipelines find their added tokens in the same places.

Engines match by different rules, but those give different results only where tokens can overlap
in a text. With `ab` and `bcd`, the text `abcd` gives `ab` from the left, and `bcd` if the longest
comes first. Where no such text exists, any of the rules is rewritten as the first.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain, islice
from typing import NamedTuple

from toktrace.base.wording import counted, quoted, quoted_list
from toktrace.comparison.proof.obstacles import Obstacle
from toktrace.comparison.proof.understood import state
from toktrace.pipeline.pipeline import Pipeline
from toktrace.stages.added_tokens import AddedToken, AddedTokens, TokenMatcher
from toktrace.text.literals import Literals
from toktrace.text.patterns.equivalence import Budget, UndecidedError
from toktrace.text.unicode import WHITESPACE

_FROM_THE_LEFT, _LONGEST_FIRST = "from the left", "longest first"
_RULES = {
    "TokenMatcher": _FROM_THE_LEFT,
    "_MatcherV2": "from the left, as tokenizers 1.0 does",
    "_Partition": _LONGEST_FIRST,
}
_CONTEXTS = (
    *("{}", "a{}b", " {} ", "\xa0{}\xa0", "{0}{0}", "{0} {0}", "a{0}{0}", "_{}_", "{}\u0338"),
    *("{}\u0301", "\n{}\n"),
)
_MAX_TOKENS_TRIED = 30
_MAX_OVERLAPS = 50


class _Token(NamedTuple):
    id: int
    single_word: bool
    lstrip: str
    """Which whitespace it absorbs, if any."""
    rstrip: str
    is_matched: bool
    """False for a special token without `parse_special`, which can still hide another."""


class Matching(NamedTuple):
    """What one matcher does under given flags. Equal ones find the same."""

    rule: str
    tokens: tuple[tuple[str, _Token], ...]


class Matchings(NamedTuple):
    """Matchers that run one after another."""

    each: tuple[Matching, ...]
    overlaps: tuple[str, ...] = ()
    """Texts that kept them from being rewritten as one that matches from the left."""


def matchings(matchers: Sequence[TokenMatcher], parse_special: bool) -> Matchings:
    """In the simplest form that is sure to find the same. It has none if nothing can match."""
    each = [_matching(matcher, parse_special) for matcher in matchers]
    each = [it for it in each if any(token.is_matched for _, token in it.tokens)]
    tokens = list(chain.from_iterable(it.tokens for it in each))
    strips = any(token.lstrip or token.rstrip for _, token in tokens)
    if any(token.single_word for _, token in tokens) or (
        strips and not set(WHITESPACE).isdisjoint("".join(text for text, _ in tokens))
    ):
        return Matchings(tuple(each))
    try:
        overlaps = tuple(islice(_decisive_overlaps(each), _MAX_OVERLAPS))
    except UndecidedError:
        return Matchings(tuple(each))
    if overlaps or not each:
        return Matchings(tuple(each), overlaps)
    matched = sorted(item for item in tokens if item[1].is_matched)
    return Matchings((Matching(_FROM_THE_LEFT, tuple(matched)),))


def _matching(matcher: TokenMatcher, parse_special: bool) -> Matching:
    rule = _RULES[type(matcher).__name__]
    spaces = "ASCII whitespace" if rule == _LONGEST_FIRST else "all whitespace"
    added: dict[str, AddedToken] = state(matcher)["_tokens"]
    tokens = [
        (
            text,
            _Token(
                it.id,
                it.single_word,
                spaces if it.lstrip else "",
                spaces if it.rstrip else "",
                parse_special or not it.special,
            ),
        )
        for text, it in added.items()
    ]
    # The order of the list decides between tokens of one length, if the longest come first.
    return Matching(rule, tuple(tokens if rule == _LONGEST_FIRST else sorted(tokens)))


def _decisive_overlaps(each: Sequence[Matching]) -> Iterator[str]:
    """Texts that start with a token which these matchers may not treat as the first rule does.

    If there are none, they take the leftmost longest token of any text, and so on for the rest.
    """
    levels: dict[str, int] = {}
    hiding: set[str] = set()
    for level, (rule, tokens) in enumerate(each):
        for text, token in tokens:
            if text in levels:
                yield text
            if text and (token.is_matched or rule != _LONGEST_FIRST):
                levels[text] = level
                hiding.update(() if token.is_matched else (text,))
    if len(each) == 1 and each[0].rule != _LONGEST_FIRST and not hiding:
        return
    matched = Literals(levels.keys() - hiding)
    for first, second, text in _overlaps(list(levels)):
        if second in hiding:
            continue
        if first in hiding or levels[second] < levels[first]:
            yield text
        elif levels[second] == levels[first] and each[levels[first]].rule == _LONGEST_FIRST:
            is_before = len(second.encode()) >= len(first.encode()) and second != first
            if is_before and matched.match_end(text, 0) == len(first):
                yield text


def _overlaps(tokens: Sequence[str]) -> Iterator[tuple[str, str, str]]:
    """Each way in which a token lies in another or starts inside it, with a text of the two."""
    budget = Budget()
    budget.spend(sum(len(token) + len(token) ** 2 // 64 for token in tokens))
    known, firsts = set(tokens), {token[0] for token in tokens}
    longer: dict[str, list[str]] = {}
    for token in tokens:
        for end in range(1, len(token)):
            longer.setdefault(token[:end], []).append(token)
    for first in tokens:
        for start in (at for at, char in enumerate(first) if char in firsts):
            crossing = longer.get(first[start:], ()) if start else ()
            budget.spend(len(crossing) + len(first) - start)
            yield from ((first, second, first[:start] + second) for second in crossing)
            inside = (first[start:end] for end in range(start + 1, len(first) + bool(start)))
            yield from ((first, second, first) for second in inside if second in known)


def ambiguous_tokens(pipeline: Pipeline, side: str) -> Iterator[Obstacle]:
    """Of two tokens that normalize to one text, `tokenizers` 0.23 takes either, by a hash."""
    if type(pipeline.added_tokens) is AddedTokens:
        late = {token.content for token in pipeline.added_tokens.tokens if token.normalized}
        counts = Counter(map(pipeline.normalize, sorted(late)))
        for text in islice((text for text, count in counts.items() if count > 1), 1):
            reason = f"several added tokens of {side} normalize to {quoted(text)}"
            yield Obstacle("added_tokens", f"{reason}, and its engine picks one at random")


def matching_obstacle(a: Sequence[Matchings], b: Sequence[Matchings]) -> Obstacle:
    """Why these, which are not equal or not in equal places among the steps, may differ."""
    mine, theirs = (
        {text: it for group in side for m in group.each for text, it in m.tokens if it.is_matched}
        for side in (a, b)
    )
    suspects = [text for text in mine | theirs if mine.get(text) != theirs.get(text)]
    overlaps = [text for group in (*a, *b) for text in group.overlaps]
    if suspects:
        reason = _token_difference(suspects[0], mine.get(suspects[0]), theirs.get(suspects[0]))
        if len(suspects) > 1:
            reason += f", and {counted(len(suspects) - 1, 'more differs', 'more differ')}"
    else:
        reason = f"A matches added tokens {_described(a)}, and B {_described(b)}"
        if _described(a) == _described(b):
            reason = "the added tokens are not matched in the same order, or at the same stage"
        if overlaps:
            reason += f"; they can overlap, as in {quoted_list(overlaps[:2])}"
    # One of each kind, so that a thousand alike cannot crowd out the rest.
    kinds = {(mine.get(t, ())[1:], theirs.get(t, ())[1:]): t for t in (*mine, *suspects)}
    tried = [*kinds.values(), *overlaps, *(suspects or list(mine))[:_MAX_TOKENS_TRIED]]
    texts = (form.format(text) for form in _CONTEXTS for text in tried)
    return Obstacle("added_tokens", reason, chain(texts, map(str.swapcase, tried)))


def _token_difference(text: str, a: _Token | None, b: _Token | None) -> str:
    name = f"the added token {quoted(text)}"
    if a is None or b is None:
        return f"only {'A' if a else 'B'} matches {name}"
    field = next(it for it in a._fields if getattr(a, it) != getattr(b, it))
    first, second = (getattr(it, field) for it in (a, b))
    if field in ("lstrip", "rstrip"):
        return f"{name} absorbs {first or 'nothing'} in A and {second or 'nothing'} in B ({field})"
    return f"{name} has {field} {str(first).lower()} in A and {str(second).lower()} in B"


def _described(side: Sequence[Matchings]) -> str:
    return " and then ".join(it.rule for group in side for it in group.each) or "nowhere"
