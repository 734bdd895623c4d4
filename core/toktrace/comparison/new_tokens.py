"""What each token that was added to a tokenizer does to a text.

    A   the │ Ġconc │ aten │ ate │ Ġcat │ .
    B   the │ Ġcon │ cat │ en │ ate │ Ġ │ cat │ .

Each use of the new token `cat` owns the changed tokens around it, up to the nearest that both
models have. The first turns 2 tokens into 3 and cuts a word. The second turns 1 into 2, and leaves
a stray space. So `cat` saves -2 tokens, and the savings of all new tokens add up to the net change.
"""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import compress, count
from operator import itemgetter
from typing import Any, Literal, NamedTuple
from unicodedata import category

from toktrace.base.cancellation import checkpoint
from toktrace.base.memo import cached_on_owner
from toktrace.comparison.pair import ModelPair, TextTokens, text_tokens
from toktrace.pipeline.pipeline import Pipeline
from toktrace.text.alignment import Span

DamageKind = Literal["cuts-word", "stray-space", "inserts-space", "more-tokens"]

_MAX_PRUNED_SHARE = 0.1
_MAX_OWNED_TOKENS = 16
_MAX_SEARCHED_ALONE = 2000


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


@dataclass(frozen=True)
class NewTokens:
    """The tokens that B has and A lacks, or that B newly matches whole."""

    token_counts: tuple[int, int]
    used: list[NewToken] = field(repr=False)
    """The greatest saving first."""
    _new: dict[int, str] = field(repr=False)
    _pipeline: Pipeline = field(repr=False, compare=False)
    _parse_special: bool = field(repr=False)

    @property
    def count(self) -> int:
        return len(self._new)

    @property
    def net_change(self) -> int:
        """B's tokens less A's."""
        return self.token_counts[1] - self.token_counts[0]

    @property
    def other_change(self) -> int:
        """The part of the net change that is not the new tokens' doing."""
        return self.net_change + sum(token.saved for token in self.used)

    @property
    def saving(self) -> list[NewToken]:
        return [token for token in self.used if token.saved > 0]

    @property
    def damaging(self) -> list[NewToken]:
        """Those that do damage most often come first. One may save tokens all the same."""
        found = (token for token in self.used if token.damage)
        return sorted(found, key=lambda token: -sum(it.count for it in token.damage))

    @cached_property
    def unused(self) -> list[NewToken]:
        from toktrace.explain.reach.census import unreachable
        from toktrace.explain.reach.search import search_for

        new, pipeline = self._new, self._pipeline
        ids = sorted(new.keys() - {token.id for token in self.used})
        if len(ids) > _MAX_SEARCHED_ALONE:
            obstacles = list(map(unreachable(pipeline, self._parse_special).get, ids))
        else:
            obstacles = [search_for(pipeline, self._parse_special).outcome(i).obstacle for i in ids]
        return [
            NewToken(id_, new[id_], obstacle=None if id_ in pipeline.special_ids else obstacle)
            for id_, obstacle in zip(ids, obstacles, strict=True)
        ]

    def to_dict(self) -> dict[str, Any]:
        return {
            "count": self.count,
            "tokens": dict(zip("ab", self.token_counts, strict=True)),
            "net_change": self.net_change,
            "other_change": self.other_change,
            "unused": [token.piece for token in self.unused],
            "saving": [token.piece for token in self.saving],
            "damaging": [token.piece for token in self.damaging],
            "entries": [token.to_dict() for token in (*self.used, *self.unused)],
        }


@cached_on_owner
def new_pieces(pair: ModelPair) -> dict[int, str]:
    """By B's id. Empty unless B is an extension of A: it has all of A's pieces.

    It may have pruned a few, if its stages are A's.
    """
    a, b = pair.pipelines
    if not pair.spellings[0].is_like(pair.spellings[1]):
        return {}
    old, new = _pieces(a), _pieces(b)
    lost = old - new - {a.piece(id_) for id_ in a.special_ids}
    if len(lost) > (_MAX_PRUNED_SHARE * len(old) if _has_same_stages(pair) else 0):
        return {}
    found = {b.id_of(piece): piece for piece in (new - old) | (_matched(b) - _matched(a))}
    kinds = b.model.vocabulary.kinds  # A GGUF fills up its vocabulary with unused entries.
    return {
        id_: piece
        for id_, piece in found.items()
        if id_ is not None
        and kinds.get(id_) != "unused"
        and not (piece in old and id_ in b.special_ids)
    }


def _has_same_stages(pair: ModelPair) -> bool:
    a, b = pair.pipelines
    return (a.normalizer, a.pre_tokenizer) == (b.normalizer, b.pre_tokenizer)


@cached_on_owner
def _without_new_tokens(pair: ModelPair) -> Pipeline | None:
    """A's vocabulary behind B's stages, if those differ: they are not the new tokens' doing."""
    a, b = pair.pipelines
    if _has_same_stages(pair) or a.origin.engine != b.origin.engine:
        return None
    return replace(a, normalizer=b.normalizer, pre_tokenizer=b.pre_tokenizer)


def _pieces(pipeline: Pipeline) -> set[str]:
    return {*pipeline.model.vocabulary.ids, *(t.content for t in pipeline.added_tokens.tokens)}


@cached_on_owner
def _matched(pipeline: Pipeline) -> set[str]:
    """The pieces that are found whole in a text, wherever they stand."""
    vocabulary = pipeline.model.vocabulary
    defined = (
        vocabulary.pieces[i] for i, kind in vocabulary.kinds.items() if kind == "user_defined"
    )
    return {*defined, *(token.content for token in pipeline.added_tokens.tokens)}


def new_token_effects(
    pair: ModelPair, text: str, a: TextTokens, b: TextTokens, parse_special: bool
) -> NewTokens | None:
    """None if B has no new token, or is no extension of A."""
    if not (new := new_pieces(pair)):
        return None
    stand_in = _without_new_tokens(pair)
    old = a if stand_in is None else text_tokens(stand_in, text, parse_special)
    used = sorted(_Tally(pair, text.encode(), old, b).tokens(), key=lambda it: (-it.saved, it.id))
    return NewTokens((len(a.ids), len(b.ids)), used, new, pair.pipelines[1], parse_special)


class _Use(NamedTuple):
    """Indexes of tokens: the new one in B, and those that it owns in each model."""

    at: int
    a: range
    b: range


class _Tally:
    def __init__(self, pair: ModelPair, data: bytes, a: TextTokens, b: TextTokens) -> None:
        self._pair, self._data, self._a, self._b = pair, data, a, b
        self._new, self._bytes_of = new_pieces(pair), pair.spellings[1].bytes_of
        self._matched = _matched(pair.pipelines[1])
        spans = a.byte_spans
        self._starts: Sequence[int] = getattr(spans, "starts", None) or [*map(itemgetter(0), spans)]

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
                for kind in self._damage(use, saved):
                    self._add_damage(token, kind, use)
        return list(found.values())

    def _add_damage(self, token: NewToken, kind: DamageKind, use: _Use) -> None:
        if known := next((it for it in token.damage if it.kind == kind), None):
            known.count += 1
        else:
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
                leads_to_new = last + 1 < size and ids[last + 1] in new
                if (twin := self._twin(last)) is not None or (
                    leads_to_new and self._is_space(last)
                ):
                    break
                last += 1
            a_done, b_done = max(a_first, self._index_in_a(last) if twin is None else twin), last
            yield _Use(at, range(a_first, a_done), range(first, last))

    def _index_in_a(self, at: int) -> int:
        """Of the first token of A that starts with or after this one of B."""
        if at == len(self._b.ids):
            return len(self._starts)
        return bisect_left(self._starts, self._b.byte_spans[at][0])

    def _twin(self, at: int) -> int | None:
        """The index in A of the same token over the same bytes."""
        span, starts, a = self._b.byte_spans[at], self._starts, self._a
        index = bisect_left(starts, span[0])
        while index < len(starts) and starts[index] == span[0]:
            if a.byte_spans[index] == span and self._pair.same[a.ids[index], self._b.ids[at]]:
                return index
            index += 1
        return None

    def _is_space(self, at: int) -> bool:
        return set(self._bytes_of(self._b.ids[at])) == {ord(" ")}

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
        start = self._b.byte_spans[at][0]
        return self._is_in_word(start) or not self._is_edge(start)


def _is_letter(char: str) -> bool:
    """A vowel sign or an accent is part of its word too."""
    return bool(char) and category(char)[0] in "LMN"
