"""Charging the changes in a text to the new tokens that cause them.

    A   the │ Ġconc │ aten │ ate │ Ġcat │ .
    B   the │ Ġcon │ cat │ en │ ate │ Ġ │ cat │ .

Each use of the new token `cat` owns the changed tokens around it, up to the nearest that both
models have. The first turns 2 tokens into 3 and cuts a word. The second turns 1 into 2, and leaves
a stray space. So `cat` saves -2 tokens, and the savings of all new tokens add up to the net change.
"""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import compress, count
from operator import itemgetter
from typing import Any, Literal, NamedTuple
from unicodedata import category

from toktrace.base.cancellation import checkpoint
from toktrace.comparison.pair import ModelPair, TextTokens
from toktrace.text.alignment import Span
from toktrace.text.spans import PackedSpans

DamageKind = Literal["cuts-word", "stray-space", "inserts-space", "more-tokens"]

_MAX_OWNED_TOKENS = 16
_MAX_REMEMBERED = 100_000


class TokenChange(NamedTuple):
    """One place in the text, with the pieces that each model makes of it."""

    text: str
    byte_span: Span
    a: tuple[str, ...]
    b: tuple[str, ...]


@dataclass
class Damage:
    kind: DamageKind
    count: int
    example: TokenChange


@dataclass
class NewToken:
    id: int
    piece: str
    uses: int = 0
    saved: int = 0
    """How many fewer tokens the text has for it. Below zero, it costs tokens."""
    example: TokenChange | None = None
    """The first use that saves the most."""
    damage: list[Damage] = field(default_factory=list)
    obstacle: str | None = None
    """Why no text at all can give it, if that is so."""

    def to_dict(self) -> dict[str, Any]:
        damage = [vars(it) | {"example": it.example._asdict()} for it in self.damage]
        return vars(self) | {"example": self.example and self.example._asdict(), "damage": damage}


class _Use(NamedTuple):
    """Indexes of tokens: the new one in B, and those that it owns in each model."""

    at: int
    a: range
    b: range


class Tally:
    def __init__(
        self,
        pair: ModelPair,
        data: bytes,
        a: TextTokens,
        b: TextTokens,
        new: dict[int, str],
        matched: set[str],
    ) -> None:
        """`matched` are the pieces that B finds whole in a text, wherever they stand."""
        self._pair, self._data, self._a, self._b = pair, data, a, b
        self._new, self._bytes_of = new, pair.spellings[1].bytes_of
        self._matched = matched
        self._starts, self._ends = _edges(a)
        self._b_starts, self._b_ends = _edges(b)
        self._known_damage: dict[Hashable, list[DamageKind]] = {}

    def tokens(self) -> list[NewToken]:
        found: dict[int, NewToken] = {}
        best: dict[int, int] = {}
        for use in self._uses():
            id_, saved = self._b.ids[use.at], len(use.a) - len(use.b)
            token = found.get(id_) or found.setdefault(id_, NewToken(id_, self._new[id_]))
            token.uses += 1
            token.saved += saved
            if saved > best.get(id_, 0):
                best[id_], token.example = saved, self._change(use)
            if saved < 0 or token.piece in self._matched:
                for kind in self._remembered_damage(use, saved):
                    self._add_damage(token, kind, use)
        return list(found.values())

    def _add_damage(self, token: NewToken, kind: DamageKind, use: _Use) -> None:
        for known in token.damage:
            if known.kind == kind:
                known.count += 1
                return
        token.damage.append(Damage(kind, 1, self._change(use)))

    def _uses(self) -> Iterator[_Use]:
        ids, new, size = self._b.ids, self._new, len(self._b.ids)
        a_done = b_done = 0
        for number, at in enumerate(compress(count(), map(new.__contains__, ids))):
            if not number % 512:
                checkpoint()
            first, a_first = at, a_done
            while first > b_done:
                if (twin := self._twin(first - 1)) is not None or at - first == _MAX_OWNED_TOKENS:
                    a_first = max(a_done, self._index_in_a(first) if twin is None else twin + 1)
                    break
                first -= 1
            last, twin = at + 1, None
            while last < size and ids[last] not in new and last - at <= _MAX_OWNED_TOKENS:
                if (twin := self._twin(last)) is not None:
                    break
                last += 1
            if twin is None and at + 1 < last < size and ids[last] in new:
                last = self._start_of_next(at, last)
            a_done, b_done = max(a_first, self._index_in_a(last) if twin is None else twin), last
            yield _Use(at, range(a_first, a_done), range(first, last))

    def _start_of_next(self, at: int, following: int) -> int:
        """Of the changed tokens between two new ones, the second owns its word and its space."""
        if self._is_space(following - 1):
            return following - 1
        for first in range(following, at, -1):
            if not self._goes_on(first):
                return first - (first - 1 > at and self._is_space(first - 1))
        return following

    def _index_in_a(self, at: int) -> int:
        """Of the first token of A that starts with or after this one of B."""
        if at == len(self._b.ids):
            return len(self._starts)
        return bisect_left(self._starts, self._b_starts[at])

    def _twin(self, at: int) -> int | None:
        """The index in A of the same token over the same bytes."""
        start, starts = self._b_starts[at], self._starts
        index = bisect_left(starts, start)
        while index < len(starts) and starts[index] == start:
            is_alike = self._ends[index] == self._b_ends[at]
            if is_alike and self._pair.same[self._a.ids[index], self._b.ids[at]]:
                return index
            index += 1
        return None

    def _is_space(self, at: int) -> bool:
        return set(self._bytes_of(self._b.ids[at])) == {ord(" ")}

    def _remembered_damage(self, use: _Use, saved: int) -> list[DamageKind]:
        """A word that comes again is judged once."""
        at, a, b = use
        near = self._data[max(0, self._b_starts[at] - 1) : self._b_ends[at] + 1]
        ids = *self._a.ids[a.start : a.stop], *self._b.ids[b.start : b.stop]
        key = near if near.isascii() else at, at - b.start, saved, ids
        if key not in self._known_damage:
            if len(self._known_damage) >= _MAX_REMEMBERED:
                self._known_damage.clear()
            self._known_damage[key] = self._damage(use, saved)
        return self._known_damage[key]

    def _damage(self, use: _Use, saved: int) -> list[DamageKind]:
        found: list[DamageKind] = []
        start, end = self._b.byte_spans[use.at]
        beside = [at for at in (use.at - 1, use.at + 1) if at in use.b]
        edges = ((use.at - 1, start), (use.at + 1, end))
        if any(self._is_in_word(p) and (at in use.b or not self._is_edge(p)) for at, p in edges):
            found.append("cuts-word")
        if any(map(self._is_space, beside)):
            found.append("stray-space")
        elif use.at + 1 in use.b and not self._data[end : end + 1].isspace():
            is_marked = self._bytes_of(self._b.ids[use.at + 1]).startswith(b" ")
            found += ["inserts-space"] if is_marked and self._data[end - 1 : end].strip() else []
        return found or (["more-tokens"] if saved < 0 else [])

    def _is_in_word(self, place: int) -> bool:
        before = self._data[max(0, place - 4) : place].decode(errors="ignore")[-1:]
        after = self._data[place : place + 4].decode(errors="ignore")[:1]
        return _is_letter(before) and _is_letter(after)

    def _is_edge(self, place: int) -> bool:
        """Whether a token of A starts at this byte."""
        index = bisect_left(self._starts, place)
        return index < len(self._starts) and self._starts[index] == place

    def _change(self, use: _Use) -> TokenChange:
        """With the other tokens of the same words, so that it can be read."""
        spans, first, last = self._b.byte_spans, use.b.start, use.b.stop
        for _ in range(_MAX_OWNED_TOKENS // 4):
            first -= first > 0 and self._goes_on(first)
            last += last < len(spans) and self._goes_on(last)
        b = range(first, last)
        a = range(
            use.a.start if first == use.b.start else self._index_in_a(first),
            use.a.stop if last == use.b.stop else self._index_in_a(last),
        )
        covered = [*(self._a.byte_spans[at] for at in a), *(spans[at] for at in b)]
        start, end = min(covered)[0], max(map(itemgetter(1), covered))
        old, new = (
            tuple(spelling.piece(tokens.ids[at]) for at in indexes)
            for spelling, tokens, indexes in zip(
                self._pair.spellings, (self._a, self._b), (a, b), strict=True
            )
        )
        return TokenChange(self._data[start:end].decode(errors="replace"), (start, end), old, new)

    def _goes_on(self, at: int) -> bool:
        """Whether this token of B starts inside a word, or inside a token of A."""
        start = self._b_starts[at]
        return self._is_in_word(start) or not self._is_edge(start)


def _edges(tokens: TextTokens) -> tuple[Sequence[int], Sequence[int]]:
    spans = tokens.byte_spans
    if isinstance(spans, PackedSpans):
        return spans.starts, spans.ends
    return [start for start, _ in spans], [end for _, end in spans]


def _is_letter(char: str) -> bool:
    """A vowel sign or an accent is part of its word too."""
    return bool(char) and category(char)[0] in "LMN"
