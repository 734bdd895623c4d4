"""Validate the arguments of `BpeOptions`, `train_bpe` and `SentencePieceTokenizer.create`."""

from __future__ import annotations

import operator
from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any

from toktrace.base.errors import TokenizerError
from toktrace.formats.json_models import MAX_ID, read_vocabulary
from toktrace.stages.values import format_value_short


def checked_text(value: Any, name: str) -> str:
    if not isinstance(value, str) or not value:
        raise TokenizerError(
            f"{name} must be text that is not empty, not {format_value_short(value)}"
        )
    try:
        value.encode()
    except UnicodeEncodeError:
        raise TokenizerError(f"{name} has a lone surrogate, which has no UTF-8 form") from None
    return value


def is_whole(value: Any) -> bool:
    """Whether this is an integer, Python's or NumPy's, and not a bool."""
    return hasattr(value, "__index__") and not isinstance(value, bool)


def checked_id(value: Any, piece: str, name: str) -> int:
    if not is_whole(value) or not 0 <= value <= MAX_ID:
        raise TokenizerError(
            f"{name} gives {piece!r} the id {format_value_short(value)}; "
            f"an id is a whole number from 0 to {MAX_ID:,}"
        )
    return operator.index(value)


def checked_flag(value: Any, name: str) -> bool:
    if value not in (True, False):
        raise TokenizerError(f"{name} must be True or False, not {format_value_short(value)}")
    return bool(value)


def checked_list(value: Any, name: str, of: str) -> list[Any]:
    if isinstance(value, str | bytes) or not isinstance(value, Iterable):
        raise TokenizerError(f"{name} must be {of}, not {format_value_short(value)}")
    if hasattr(value, "tolist"):  # An array, whose rows and items are not Python's own.
        return list(value.tolist())
    return list(value.items() if isinstance(value, Mapping) else value)


def checked_merges(value: Any) -> list[Any]:
    """The merges as a list, without the `#version` line of a merges.txt."""
    merges = checked_list(() if value is None else value, "merges", 'a list of "a b" or of pairs')
    return merges[1:] if merges and str(merges[0]).startswith("#version") else merges


def checked_vocabulary(value: Any) -> dict[str, int]:
    """A copy of a mapping or of pairs, in which no piece and no id comes twice."""
    ids: dict[str, int] = {}
    for entry in checked_list(value, "vocabulary", "a mapping from piece to id, or such pairs"):
        match entry:
            case [str(piece), id_] if piece not in ids:
                ids[piece] = id_ if type(id_) is int else checked_id(id_, piece, "vocabulary")
            case [str(piece), _]:
                raise TokenizerError(f"vocabulary has the piece {piece!r} twice")
            case _:
                raise TokenizerError(
                    f"vocabulary has {format_value_short(entry)}, not a piece and its id"
                )
    if len(set(ids.values())) < len(ids):
        ((shared, _),) = Counter(ids.values()).most_common(1)
        first, second, *_ = (piece for piece, id_ in ids.items() if id_ == shared)
        raise TokenizerError(f"vocabulary gives both {first!r} and {second!r} the id {shared}")
    return read_vocabulary(ids, "vocabulary", lambda _: None).ids
