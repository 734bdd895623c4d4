"""What each token that was added to a tokenizer does to a text."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from toktrace.base.memo import cached_on_owner
from toktrace.comparison.new_token_uses import NewToken, Tally
from toktrace.comparison.pair import ModelPair, TextTokens, text_tokens
from toktrace.pipeline.pipeline import Pipeline

_MAX_PRUNED_SHARE = 0.1
_MAX_SEARCHED_ALONE = 2000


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
    tally = Tally(pair, text.encode(), old, b, new, _matched(pair.pipelines[1]))
    used = sorted(tally.tokens(), key=lambda it: (-it.saved, it.id))
    return NewTokens((len(a.ids), len(b.ids)), used, new, pair.pipelines[1], parse_special)
