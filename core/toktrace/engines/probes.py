"""Texts on which implementations of a tokenizer tend to differ."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TypeVar

from toktrace.pipeline.pipeline import Pipeline
from toktrace.text.tricky_texts import TRICKY_TEXTS

_Item = TypeVar("_Item")
_ADDED_TOKENS = 12
_VOCABULARY_TEXTS = 20
_PIECES_IN_EACH = 25


def probe_texts(pipeline: Pipeline) -> Iterator[str]:
    """The fixed texts, then some built from this tokenizer's own added tokens and pieces."""
    yield ""
    for texts in TRICKY_TEXTS.values():
        yield from texts
    for token in _spread(pipeline.added_tokens.tokens, _ADDED_TOKENS):
        yield token.content.join(("", " a ", " b", "c\n", "", " "))
    ids = _spread(list(pipeline.model.vocabulary.pieces), _VOCABULARY_TEXTS * _PIECES_IN_EACH)
    for start in range(min(_VOCABULARY_TEXTS, len(ids))):
        yield pipeline.decode(ids[start::_VOCABULARY_TEXTS])


def probe_ids(pipeline: Pipeline) -> list[int]:
    """Ids in an order that no text gives, to try decoding on more than encoding's results."""
    added = [token.id for token in _spread(pipeline.added_tokens.tokens, _ADDED_TOKENS)]
    own = _spread(sorted(pipeline.model.vocabulary.pieces), _VOCABULARY_TEXTS * _PIECES_IN_EACH)
    return [*own[::2], *added, *own[1::2]]


def _spread(items: Sequence[_Item], limit: int) -> Sequence[_Item]:
    return items[:: -(-len(items) // limit) or 1]
