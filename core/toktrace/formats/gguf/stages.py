"""The stages that every type of GGUF vocabulary has: special tokens, BOS and EOS, and decoding."""

from __future__ import annotations

import re

from toktrace.formats.gguf.contents import BYTE, NORMAL, Contents
from toktrace.formats.gguf.keys import PREFIX, or_default
from toktrace.formats.gguf.pre_table import PreSpelling
from toktrace.formats.gguf.token_table import TokenTable
from toktrace.formats.gguf.vocabulary_types import Plan
from toktrace.pipeline.pipeline import Pipeline
from toktrace.stages.added_tokens import AddedToken
from toktrace.stages.byte_decoders import Detokenizer
from toktrace.stages.post_processors import AddSpecial
from toktrace.stages.token_matching import LongestFirstTokens
from toktrace.stages.values import NamedId

_HEX_DIGITS = re.compile(rb"[0-9A-Fa-f]*")


def make_stages(contents: Contents, plan: Plan) -> Pipeline:
    keys = contents.keys
    decoder = Detokenizer(
        # Only llama and t5 add this space, but decoding drops one for the key in every type.
        or_default(keys.add_space_prefix, plan.add_space_prefix),
        or_default(keys.clean_spaces, plan.clean_spaces),
        plan.spelling in (PreSpelling.BYTES, PreSpelling.RAW),
        _fixed_pieces(contents, plan),
        keeps_marks=plan.spelling is PreSpelling.VERBATIM,
        drops_first_shown_space=plan.prepends_first,
    )
    return Pipeline(
        plan.model,
        _added_tokens(plan.table),
        plan.normalizer,
        plan.pre_tokenizer,
        (_post_processor(contents, plan),),
        (decoder,),
    )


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


def _post_processor(contents: Contents, plan: Plan) -> AddSpecial:
    table = plan.table

    def named(role: str, is_added: bool) -> NamedId | None:
        token_id = table.roles.get(role)
        if token_id is None and is_added:
            table.refusals.append(
                f"asks for a {role.upper()} token to be added but names none, which makes "
                "llama.cpp abort; none is added here"
            )
        elif is_added and token_id == plan.guessed_roles.get(role):
            table.warnings.append(
                f"has no {PREFIX}{role}_token_id, so llama.cpp adds its default, id {token_id}"
            )
        return None if token_id is None else (table.pieces[token_id], token_id)

    add_bos = plan.forces_bos or or_default(contents.keys.add_bos_token, plan.add_bos)
    add_eos = plan.forces_eos or or_default(contents.keys.add_eos_token, plan.add_eos)
    ends = named("bos", add_bos), named(plan.last_role, add_eos), add_bos, add_eos
    if plan.last_role == "sep":  # A GGUF has no rule for a pair, so these are BERT's and RoBERTa's.
        return AddSpecial(*ends, pair="bos A eos B:1 eos:1")
    if add_bos and add_eos and "sep" in table.roles:
        return AddSpecial(*ends, pair="bos A eos eos B eos")
    return AddSpecial(*ends)


def _fixed_pieces(contents: Contents, plan: Plan) -> dict[str, bytes]:
    """`token_to_piece`: special tokens are their own text, and unused ones are nothing."""
    table = plan.table
    special = table.control | table.user_defined
    fixed = {}
    for token_id in {*table.not_normal, *special, *contents.raw_pieces} - table.made_normal:
        piece = table.pieces[token_id]
        data = contents.raw_pieces.get(token_id, piece.encode())
        if token_id in special:
            fixed[piece] = data
        elif table.types[token_id] == BYTE:
            digits = _HEX_DIGITS.findall(data[3:5])[0]
            fixed[piece] = bytes([int(digits or b"0", 16)])
        elif table.types[token_id] == NORMAL or plan.decodes_unused:
            is_verbatim = plan.spelling is PreSpelling.VERBATIM
            fixed[piece] = data if is_verbatim else data.replace("▁".encode(), b" ")
        else:
            fixed[piece] = b""
    return fixed
