"""The tokenizer that a GGUF stores, decoded and checked, before any of it is interpreted."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import count
from typing import Any, NamedTuple

from toktrace.base.component import Frozen
from toktrace.base.errors import TokenizerError
from toktrace.base.wording import quoted
from toktrace.formats.gguf.keys import (
    MODELS,
    PREFIX,
    TEMPLATE_KEY,
    TYPE_KEY,
    Keys,
    read_keys,
    unknown_keys,
)
from toktrace.formats.gguf.metadata import Metadata
from toktrace.formats.gguf.pre_table import Pre
from toktrace.models.merging import Merges

TYPE_NAMES = ("UNDEFINED", "NORMAL", "UNKNOWN", "CONTROL", "USER_DEFINED", "UNUSED", "BYTE")
NORMAL, UNKNOWN, CONTROL, USER_DEFINED, UNUSED, BYTE = range(1, 7)
"""The values of `token_type`."""


class OlderRules(NamedTuple):
    """Where an earlier llama.cpp reads the same file otherwise. See b9222.py."""

    pre: Pre | None = None
    """What the file's `pre` means, if not what the table says."""
    keeps_combining_marks: bool = False
    plain_spellings: frozenset[str] = frozenset()
    """Tokens whose spelling means nothing special."""


class Contents(Frozen):
    """It is kept, so that a key can be changed. The pipeline shares its large parts."""

    keys: Keys
    pieces: list[str]
    ids: dict[str, int]
    raw_pieces: dict[int, bytes]
    """The tokens that are not UTF-8, whose `pieces` are only labels."""
    types: Sequence[int]
    scores: Sequence[float] | None
    merges: Merges | None
    charsmap: bytes
    named_templates: Mapping[str, str]
    unknown_keys: tuple[str, ...]
    has_integer_scores: bool
    has_unsigned_types: bool
    older_rules: OlderRules = OlderRules()
    is_for_repair: bool = False
    """Whether an unknown `pre` or missing merges are let through, so that they can be mended."""


def read_contents(metadata: Metadata) -> Contents:
    _check_vocabulary_type(metadata)
    pieces, raw_pieces = _read_pieces(metadata)
    ids = dict(zip(pieces, count()))
    if len(ids) < len(pieces):
        piece = Counter(pieces).most_common(1)[0][0]
        raise TokenizerError(
            f"{PREFIX}tokens holds {quoted(piece)} as both id {pieces.index(piece)} and id "
            f"{ids[piece]}, which makes llama.cpp abort. Rename one and convert the model again."
        )
    types = _per_token(metadata, TYPE_KEY, len(pieces), "int32", "uint32")
    return Contents(
        read_keys(metadata),
        pieces,
        ids,
        raw_pieces,
        types or [NORMAL] * len(pieces),
        _per_token(metadata, PREFIX + "scores", len(pieces), "float32", "int32"),
        _read_merges(metadata),
        bytes(metadata.items(PREFIX + "precompiled_charsmap", "uint8", "int8") or b""),
        {
            key.removeprefix(TEMPLATE_KEY + "."): metadata.text(key) or ""
            for key in metadata.entries
            if key.startswith(TEMPLATE_KEY + ".") and metadata.type_of(key) == "string"
        },
        unknown_keys(metadata),
        has_integer_scores=metadata.type_of(PREFIX + "scores") == "int32[]",
        has_unsigned_types=metadata.type_of(TYPE_KEY) == "uint32[]",
    )


def _check_vocabulary_type(metadata: Metadata) -> None:
    name = metadata.text(PREFIX + "model")
    if name is None and metadata.number("split.no", "uint16"):
        raise TokenizerError(
            "is a later part of a split model; the tokenizer is in the part named -00001-of-"
        )
    if name is None or name in ("none", "no_vocab"):
        raise TokenizerError(
            f"holds no tokenizer ({PREFIX}model is {name or 'missing'}); if it is an adapter or a "
            "vision projector, open the language model that it belongs to"
        )
    if name not in MODELS:
        raise TokenizerError(
            f"{PREFIX}model is {quoted(name)}, a type of vocabulary that toktrace cannot follow; "
            f"it reads {', '.join(MODELS)}. Open the model's own tokenizer file instead"
        )


def _per_token(metadata: Metadata, key: str, token_count: int, *types: str) -> Sequence[Any] | None:
    values = metadata.items(key, *types)
    if values is not None and len(values) < token_count:
        raise TokenizerError(
            f"{key} has {len(values):,} values for {token_count:,} tokens. Convert the model again."
        )
    return None if values is None else values[:token_count]


def _c_strings(items: Sequence[bytes], errors: str) -> list[str]:
    """Decode each item as far as any NUL: llama.cpp takes an array's strings as C strings."""
    strings = b"\0".join(items).decode(errors=errors).split("\0")
    if len(strings) == len(items):
        return strings
    return [item.partition(b"\0")[0].decode(errors=errors) for item in items]


def _read_pieces(metadata: Metadata) -> tuple[list[str], dict[int, bytes]]:
    items = metadata.items(PREFIX + "tokens", "string")
    if not items:
        raise TokenizerError(f"has no tokens in {PREFIX}tokens. Convert the model again.")
    pieces, raw_pieces = _c_strings(items, errors="surrogateescape"), {}
    if not all(pieces):
        pieces = [piece or f"[EMPTY_{token_id}]" for token_id, piece in enumerate(pieces)]
    try:
        "".join(pieces).encode()
    except UnicodeEncodeError:
        for token_id, piece in enumerate(pieces):
            raw = piece.encode(errors="surrogateescape")
            if raw.decode(errors="replace") != piece:
                raw_pieces[token_id] = raw
                pieces[token_id] = f"[NOT_UTF8_{raw.hex().upper()}]"
    return pieces, raw_pieces


def _read_merges(metadata: Metadata) -> Merges | None:
    listed = metadata.items(PREFIX + "merges", "string")
    if listed is None:
        return None
    pairs = _c_strings(listed, errors="backslashreplace")
    # Of two equal merges the first counts, so the later ones are entered first.
    ranks = dict(zip(reversed(pairs), reversed(range(len(pairs))), strict=True))
    return Merges("pair rank", ranks, " ")
