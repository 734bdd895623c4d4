"""From a GGUF's metadata to a pipeline."""

from __future__ import annotations

import re
from typing import Any

from toktrace.base.errors import TokenizerError
from toktrace.formats.file import ModelFile
from toktrace.formats.gguf.metadata import Metadata, read_metadata
from toktrace.formats.gguf.token_table import BYTE, NORMAL, PREFIX, UNUSED, TokenTable
from toktrace.formats.gguf.vocabulary_types import VOCABULARY_TYPES, Plan
from toktrace.pipeline.origin import Origin
from toktrace.pipeline.pipeline import Pipeline
from toktrace.stages.added_tokens import AddedToken
from toktrace.stages.byte_decoders import Detokenizer
from toktrace.stages.post_processors import AddSpecial, NamedId
from toktrace.stages.token_matching import LongestFirstTokens

_TEMPLATE_KEY = "tokenizer.chat_template"
_NAMED_ROLES = ("bos", "eos", "eot", "eom", "unk", "sep", "pad", "mask")
_HEX_DIGITS = re.compile(rb"[0-9A-Fa-f]*")


def read(file: ModelFile) -> Pipeline:
    with file.open() as stream:
        metadata = read_metadata(stream, file.size)
    if metadata.big_endian:
        file.warn("is big-endian, which llama.cpp loads only on a big-endian machine")
    plan = VOCABULARY_TYPES[_vocabulary_type(metadata)](metadata)
    table = plan.table
    post_processor = _post_processor(plan)
    for warning in table.warnings:
        file.warn(warning)
    roles = {role: table.roles[role] for role in _NAMED_ROLES if role in table.roles}
    origin = Origin(
        sha256=file.sha256_of_start(metadata.byte_count),
        format="gguf",
        engine="llama.cpp",
        named_tokens={
            f"{role}_token": table.pieces[token_id]
            for role, token_id in roles.items()
            if role not in plan.guessed_roles
        },
        chat_templates=_chat_templates(metadata),
        facts=_facts(metadata) | {"made_control": _made_control(table)},
    )
    decoder = Detokenizer(
        plan.add_space_prefix, plan.clean_spaces, plan.byte_level, _fixed_pieces(table)
    )
    return Pipeline(
        plan.model,
        _added_tokens(table),
        plan.normalizer,
        plan.pre_tokenizer,
        (post_processor,),
        (decoder,),
        origin=origin,
    )


def _vocabulary_type(metadata: Metadata) -> str:
    name = metadata.text(PREFIX + "model")
    if name is None and metadata.number("split.no", "uint16"):
        raise TokenizerError(
            "is a later part of a split model; the tokenizer is in the part named -00001-of-"
        )
    if name in (None, "none", "no_vocab"):
        raise TokenizerError(
            f"holds no tokenizer ({PREFIX}model is {name or 'missing'}); if it is an adapter or a "
            "vision projector, open the language model that it belongs to"
        )
    if name not in VOCABULARY_TYPES:
        raise TokenizerError(
            f"{PREFIX}model is {name!r:.80}, a type of vocabulary that toktrace cannot follow; "
            f"it reads {', '.join(VOCABULARY_TYPES)}. Open the model's own tokenizer file instead"
        )
    return name


def _added_tokens(table: TokenTable) -> LongestFirstTokens:
    return LongestFirstTokens(
        tuple(
            AddedToken(
                token_id,
                table.pieces[token_id],
                lstrip=token_id in table.lstrip,
                rstrip=token_id in table.rstrip,
                special=token_id in table.control,
            )
            for token_id in sorted(table.control | table.user_defined)
        )
    )


def _post_processor(plan: Plan) -> AddSpecial:
    def named(role: str, is_added: bool) -> NamedId | None:
        token_id = plan.table.roles.get(role)
        if token_id is None and is_added:
            plan.table.warnings.append(
                f"asks for a {role.upper()} token to be added but names none, which makes "
                "llama.cpp abort; none is added here"
            )
        elif is_added and token_id == plan.guessed_roles.get(role):
            plan.table.warnings.append(
                f"has no {PREFIX}{role}_token_id, so llama.cpp adds its default, id {token_id}"
            )
        return None if token_id is None else (plan.table.pieces[token_id], token_id)

    first, last = named("bos", plan.add_bos), named(plan.last_role, plan.add_eos)
    return AddSpecial(first, last, plan.add_bos, plan.add_eos)


def _fixed_pieces(table: TokenTable) -> dict[str, bytes]:
    """`token_to_piece`: special tokens are their own text, and unused ones are nothing."""
    special = table.control | table.user_defined
    fixed = {}
    for token_id in {*table.not_normal, *special, *table.raw_pieces} - table.made_normal:
        piece = table.pieces[token_id]
        data = table.raw_pieces.get(token_id, piece.encode())
        if token_id in special:
            fixed[piece] = data
        elif table.types[token_id] == NORMAL:
            fixed[piece] = data.replace("▁".encode(), b" ")
        elif table.types[token_id] == BYTE:
            digits = _HEX_DIGITS.findall(data[3:5])[0]
            fixed[piece] = bytes([int(digits or b"0", 16)])
        else:
            fixed[piece] = b""
    return fixed


def _made_control(table: TokenTable) -> list[str]:
    """Tokens that are plain text by the file, and control tokens to llama.cpp by their spelling."""
    return [table.pieces[i] for i in sorted(table.control) if table.types[i] in (NORMAL, UNUSED)]


def _chat_templates(metadata: Metadata) -> dict[str, str]:
    return {
        key[len(_TEMPLATE_KEY) + 1 :] or "default": metadata.text(key) or ""
        for key, (type_name, _) in metadata.entries.items()
        if type_name == "string" and f"{key}.".startswith(f"{_TEMPLATE_KEY}.")
    }


def _facts(metadata: Metadata) -> dict[str, Any]:
    """The tokenizer's single values, and those of the model's that bear on it."""
    facts = {
        key: metadata.text(key) if type_name == "string" else value
        for key, (type_name, value) in metadata.entries.items()
        if type_name in ("string", "bool", "uint32")
        and (
            key.startswith(PREFIX)
            or key.endswith((".vocab_size", ".context_length"))
            or key in ("general.name", "general.architecture")
        )
    }
    type_name, merges = metadata.entries.get(PREFIX + "merges", ("", None))
    return facts | ({"merge_count": len(merges)} if type_name == "string[]" else {})
