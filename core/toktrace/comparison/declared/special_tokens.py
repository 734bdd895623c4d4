"""Comparing the tokens that two models name for a role: `bos_token`, `eos_token` and the rest."""

from __future__ import annotations

from collections.abc import Iterator

from toktrace.base.wording import quoted, quoted_list
from toktrace.comparison.candidates import SIDES
from toktrace.comparison.declared.declarations import (
    Declaration,
    Status,
    compare_values,
    have_like_files,
)
from toktrace.formats.companions import content_of
from toktrace.pipeline.declared import (
    TOKEN_FILES,
    TOKEN_LIST_KEYS,
    gguf_role_key,
    is_gguf,
    own_configs,
)
from toktrace.pipeline.pipeline import Pipeline


def special_tokens(a: Pipeline, b: Pipeline) -> Iterator[Declaration]:
    mine, theirs = _named_tokens(a), _named_tokens(b)
    absence_counts = have_like_files(a, b)
    for role in mine | theirs:
        values = mine.get(role), theirs.get(role)
        yield compare_values("special_tokens", role, *values, absence_counts=absence_counts)
    yield from _listed_tokens(a, b)


def _named_tokens(pipeline: Pipeline) -> dict[str, str]:
    """Each role's token, quoted. A GGUF's come from its own keys, not from configs beside it."""
    return {
        role: repr(piece)
        for role, piece in pipeline.origin.named_tokens.items()
        if not is_gguf(pipeline)
        or f"tokenizer.ggml.{gguf_role_key(role.removesuffix('_token'))}" in pipeline.origin.facts
    }


def _listed_tokens(a: Pipeline, b: Pipeline) -> Iterator[Declaration]:
    """The special tokens with no role, which a config lists."""
    lists = _token_list(a), _token_list(b)
    mine, theirs = map(set, lists)
    # transformers numbers the tokens that a model lacks in the order of the list.
    new = [
        [t for t in own if side.id_of(t) is None] for side, own in zip((a, b), lists, strict=True)
    ]
    if new[0] != new[1] and set(new[0]) == set(new[1]):
        first, second = map(quoted_list, new)
        effect = "transformers gives the new tokens their ids in this order"
        yield Declaration(
            "special_tokens", TOKEN_LIST_KEYS[0], Status.DIFFERENT, first, second, effect
        )
        return
    only = sorted(mine - theirs), sorted(theirs - mine)
    if not (mine or theirs):
        return
    if mine and theirs and any(only):
        first, second = (f"with {quoted_list(own)}" if own else "without those" for own in only)
        yield Declaration("special_tokens", TOKEN_LIST_KEYS[0], Status.DIFFERENT, first, second)
        return
    # A list on one side alone changes nothing if its tokens are special in both all the same.
    plain = [
        f"{quoted(token)} is not special in {SIDES[side]}"
        for side, pipeline in enumerate((a, b))
        for token in only[1 - side]
        if pipeline.id_of(token) not in pipeline.special_ids
    ]
    yield compare_values(
        "special_tokens",
        TOKEN_LIST_KEYS[0],
        *(quoted_list(sorted(own)) or None for own in (mine, theirs)),
        absence_counts=bool(plain) and have_like_files(a, b),
        effect="".join(plain[:1]),
    )


def _token_list(pipeline: Pipeline) -> list[str]:
    configs = own_configs(pipeline)
    lists = (configs.get(name, {}).get(key) for name in TOKEN_FILES for key in TOKEN_LIST_KEYS)
    tokens = next((found for found in lists if found and isinstance(found, list)), [])
    return list(dict.fromkeys(filter(None, map(content_of, tokens))))
