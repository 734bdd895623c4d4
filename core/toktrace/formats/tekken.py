"""Reading Mistral's tekken.json, as mistral-common's `Tekkenizer` does.

The file lists tiktoken ranks. The special tokens take the first ids, so with 1,000 of them rank 0
is id 1000, and ranks past `default_vocab_size` are cut off.
"""

from __future__ import annotations

from binascii import a2b_base64
from collections import Counter
from itertools import count
from typing import Any, TypeVar

from toktrace.base.errors import TokenizerError
from toktrace.formats.file import ModelFile
from toktrace.formats.ranks import byte_level_split
from toktrace.models.bpe import Bpe
from toktrace.models.merging import Merges
from toktrace.models.vocabulary import Vocabulary
from toktrace.pipeline.origin import Origin
from toktrace.pipeline.pipeline import Pipeline
from toktrace.stages.added_tokens import AddedToken
from toktrace.stages.byte_decoders import ByteRunsDecoder
from toktrace.stages.post_processors import AddSpecial
from toktrace.stages.token_matching import NeverMatchedTokens
from toktrace.stages.values import format_value_short
from toktrace.text.byte_alphabet import ALPHABET, spell

MAX_SPECIAL_TOKENS = 100_000

_EARLY_VERSIONS = ("v1", "v2", "v3", "v7")
"""The versions whose files may leave out `special_tokens`."""
_VERSIONS = (*_EARLY_VERSIONS, "v11", "v13", "v15")
_EARLY_SPECIAL_TOKENS = (
    *("<unk>", "<s>", "</s>", "[INST]", "[/INST]", "[AVAILABLE_TOOLS]", "[/AVAILABLE_TOOLS]"),
    *("[TOOL_RESULTS]", "[/TOOL_RESULTS]", "[TOOL_CALLS]", "[IMG]", "<pad>", "[IMG_BREAK]"),
    *("[IMG_END]", "[PREFIX]", "[MIDDLE]", "[SUFFIX]", "[SYSTEM_PROMPT]", "[/SYSTEM_PROMPT]"),
    "[TOOL_CONTENT]",
)
_ROLES = {"bos_token": "<s>", "eos_token": "</s>", "unk_token": "<unk>", "pad_token": "<pad>"}
_EXPECTED = {dict: "an object", list: "a list", str: "text", int: "a whole number, not negative"}
_Value = TypeVar("_Value")


def read(file: ModelFile) -> Pipeline:
    document = file.json
    config = _get(document, "config", dict)
    version = _get(config, "version", str, "config.")
    if version not in _VERSIONS:
        file.warn(
            f"config.version is {format_value_short(version)}, which mistral-common 1.13.1 "
            f"refuses; it was read as {_VERSIONS[-1]}"
        )
    size = _get(config, "default_vocab_size", int, "config.")
    special_count = _get(config, "default_num_special_tokens", int, "config.")
    if special_count > MAX_SPECIAL_TOKENS:
        raise TokenizerError(
            f"config.default_num_special_tokens is past the limit of {MAX_SPECIAL_TOKENS:,}"
        )
    specials, typed_ids = _special_tokens(document, version, special_count, file)
    entries = _get(document, "vocab", list)
    if not 256 <= size - special_count <= len(entries):
        raise TokenizerError(
            f"config.default_vocab_size leaves {format_value_short(size - special_count)} ids "
            "after the special tokens, but it must leave between 256 and the "
            f"{len(entries):,} that vocab lists"
        )
    pieces = _pieces(entries[: size - special_count])
    ids = dict(zip(pieces, count(special_count)))
    if len(ids) < len(pieces):
        piece = Counter(pieces).most_common(1)[0][0]
        raise TokenizerError(f"vocab lists the token {format_value_short(piece)} twice; remove one")
    vocabulary = Vocabulary(ids, kinds=dict.fromkeys(range(special_count), "control"))
    bos, eos = ((name, typed_ids[name]) if name in typed_ids else None for name in ("<s>", "</s>"))
    if bos is None:
        file.warn("has no special token <s>, so mistral-common fails to add BOS; none is added")
    return Pipeline(
        Bpe(vocabulary, Merges("result rank", dict(zip(pieces, count()))), ignore_merges=True),
        NeverMatchedTokens(tuple(AddedToken(*special) for special in enumerate(specials))),
        pre_tokenizer=byte_level_split(_get(config, "pattern", str, "config.")),
        post_processor=(AddSpecial(bos, eos, add_bos_token=bos is not None),),
        decoder=(ByteRunsDecoder(verbatim=frozenset(specials)),),
        origin=Origin(
            format="tekken",
            engine="mistral-common",
            named_tokens={role: name for role, name in _ROLES.items() if name in typed_ids},
            facts={"version": version, "ranks_cut_off": len(entries) - len(pieces)},
        ),
    )


def _get(parent: Any, key: str, expected: type[_Value], place: str = "") -> _Value:
    if not isinstance(parent, dict):
        name = place.rstrip(".") or "the file"
        raise TokenizerError(f"{name} must be an object, not {format_value_short(parent)}")
    if key not in parent:
        raise TokenizerError(f"{place}{key} is missing")
    value = parent[key]
    is_negative = type(value) is int and value < 0
    has_surrogate = type(value) is str and value.encode(errors="replace").decode() != value
    if type(value) is not expected or is_negative or has_surrogate:
        raise TokenizerError(
            f"{place}{key} must be {_EXPECTED[expected]}, not {format_value_short(value)}"
        )
    return value


def _special_tokens(
    document: dict[str, Any], version: str, special_count: int, file: ModelFile
) -> tuple[list[str], dict[str, int]]:
    """The special tokens in the order of the list, and each one's rank.

    mistral-common decodes by the first and encodes by the second. In a sound file they agree.
    """
    if document.get("special_tokens") is not None:
        ranked = [
            (_get(entry, "token_str", str, place), _get(entry, "rank", int, place))
            for index, entry in enumerate(_get(document, "special_tokens", list))
            for place in [f"special_tokens[{index}]."]
        ]
    elif version in _EARLY_VERSIONS:
        ranked = list(zip(_EARLY_SPECIAL_TOKENS, count()))
    else:
        raise TokenizerError(
            "special_tokens is missing, which only versions up to v7 may leave out"
        )
    if len(ranked) > special_count:
        raise TokenizerError(
            f"has {len(ranked):,} special tokens, but config.default_num_special_tokens is "
            f"{special_count}"
        )
    for index, (_, rank) in enumerate(ranked):
        if rank >= special_count:
            raise TokenizerError(
                f"special_tokens[{index}].rank is {format_value_short(rank)}, but the special "
                f"tokens end at {special_count - 1}"
            )
    ranked += [(f"<SPECIAL_{rank}>", rank) for rank in range(len(ranked), special_count)]
    names, ids = [name for name, _ in ranked], dict(ranked)
    if len(ids) < len(names):
        name = Counter(names).most_common(1)[0][0]
        raise TokenizerError(f"special_tokens has {format_value_short(name)} twice; rename one")
    if misplaced := next(((i, *pair) for i, pair in enumerate(ranked) if pair[1] != i), None):
        index, name, rank = misplaced
        file.warn(
            f"special_tokens[{index}], {format_value_short(name)}, has the rank "
            f"{format_value_short(rank)}; mistral-common adds a special token by its rank but "
            "decodes it by its place in the list"
        )
    return names, ids


def _pieces(entries: list[Any]) -> list[str]:
    try:
        pieces = [spell(a2b_base64(entry["token_bytes"])) for entry in entries]
        is_sound = [entry["rank"] for entry in entries] == list(range(len(entries)))
    except (KeyError, TypeError, ValueError):
        is_sound = False
    if not is_sound:  # Read each entry again, to name the one at fault.
        pieces = [_piece(entry, index) for index, entry in enumerate(entries)]
    for byte, char in enumerate(ALPHABET):
        if pieces[byte] != char:
            raise TokenizerError(f"vocab[{byte}] must be the single byte 0x{byte:02X}")
    return pieces


def _piece(entry: Any, index: int) -> str:
    place = f"vocab[{index}]."
    if (rank := _get(entry, "rank", int, place)) != index:
        raise TokenizerError(
            f"{place}rank is {format_value_short(rank)}, but ranks must count up from 0"
        )
    encoded = _get(entry, "token_bytes", str, place)
    try:
        return spell(a2b_base64(encoded))
    except ValueError:
        raise TokenizerError(
            f"{place}token_bytes is {format_value_short(encoded)}, not base64"
        ) from None
