"""Read the `special_tokens` argument of a builder, and turn it into added tokens."""

from __future__ import annotations

from typing import Any

from toktrace.base.errors import TokenizerError
from toktrace.models.vocabulary import Vocabulary
from toktrace.stages.added_tokens import AddedToken, AddedTokens
from toktrace.training.arguments import checked_id, checked_list, checked_text

Specials = dict[str, int | None]
"""Texts and their ids. None leaves the id to the vocabulary, or to the trainer."""


def read_specials(*sources: Any) -> Specials:
    """Each source is None, a mapping from text to id, or a list of such pairs or of bare texts."""
    specials: Specials = {}
    for source in sources:
        entries = [] if source is None else source
        for entry in checked_list(entries, "special_tokens", "a mapping from text to id"):
            is_pair = isinstance(entry, list | tuple) and len(entry) == 2
            text, id_ = entry if is_pair else (entry, None)
            known = specials.setdefault(checked_text(text, "a special token"), None)
            if id_ is not None:
                specials[text] = checked_id(id_, text, "special_tokens")
                if known not in (None, id_):
                    raise TokenizerError(f"special_tokens gives {text!r} both {known} and {id_}")
    return specials


def added_tokens(specials: Specials, vocabulary: Vocabulary) -> AddedTokens:
    """A special token may repeat an entry of the vocabulary, or rename a control piece."""
    by_id: dict[int, AddedToken] = {}
    for text, given in specials.items():
        id_ = vocabulary.ids.get(text, given)
        if id_ is None:
            raise TokenizerError(
                f"{text!r} is not in the vocabulary; add it there, or give its id in special_tokens"
            )
        if given not in (None, id_):
            raise TokenizerError(
                f"special_tokens gives {text!r} the id {given}, but the vocabulary gives it {id_}"
            )
        is_spare = vocabulary.kinds.get(id_) in ("control", "unused")
        owner = text if is_spare else vocabulary.pieces.get(id_, text)
        owner = by_id[id_].content if id_ in by_id else owner
        if owner != text:
            raise TokenizerError(f"special_tokens gives {text!r} the id {id_}, which {owner!r} has")
        by_id[id_] = AddedToken(id_, text)
    return AddedTokens(tuple(by_id[id_] for id_ in sorted(by_id)))
