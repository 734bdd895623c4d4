"""The stages and added tokens that transformers' classes put around a bare vocabulary."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

from toktrace.base.errors import TokenizerError
from toktrace.formats.companions import Companions, content_of
from toktrace.formats.tokenizer_json import NO_ID, numbered
from toktrace.formats.vocab_recipes import Recipe
from toktrace.models.base import Model
from toktrace.pipeline.origin import Origin
from toktrace.pipeline.pipeline import Pipeline
from toktrace.stages import decoders as de
from toktrace.stages import normalizers as no
from toktrace.stages import pre_tokenizers as pre
from toktrace.stages.added_tokens import AddedToken
from toktrace.stages.post_processors import TemplateProcessing
from toktrace.stages.values import format_value_short
from toktrace.text.patterns import Pattern

_ROLES = tuple(f"{role}_token" for role in ("bos", "eos", "unk", "sep", "pad", "cls", "mask"))
_QWEN2_PATTERN = (
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}| ?[^\s\p{L}\p{N}]+[\r\n]*"
    r"|\s*[\r\n]+|\s+(?!\S)|\s+"
)
_CLIP_PATTERN = (
    r"<\|startoftext\|>|<\|endoftext\|>|'s|'t|'re|'ve|'m|'ll|'d|[\p{L}]+|[\p{N}]|[^\s\p{L}\p{N}]+"
)


def assemble(model: Model, recipe: Recipe, companions: Companions) -> Pipeline:
    settings = {**recipe.defaults, **recipe.tokens, **companions.settings}
    roles = {**dict.fromkeys(_ROLES), **{k: v for k, v in settings.items() if k.endswith("_token")}}
    if isinstance(extra := settings.get("extra_special_tokens"), dict):
        roles |= extra
    roles = {role: token for role, token in roles.items() if content_of(token)}
    named = {role: content_of(token) or "" for role, token in roles.items()}
    added = numbered(_added_tokens(recipe, roles, companions), model.vocabulary)
    ids = {token.content: token.id for token in added.tokens}

    first, last = recipe.around or (
        "bos_token" * _flag(settings, "add_bos_token"),
        "eos_token" * _flag(settings, "add_eos_token"),
    )
    before, after = ([(named[r], ids[named[r]])] if r in named else [] for r in (first, last))
    return Pipeline(
        model,
        added,
        post_processor=(TemplateProcessing.around(before, after),) if before or after else (),
        origin=Origin(named_tokens=named, facts={"tokenizer_class": recipe.name}),
        **_stages(recipe, settings),
    )


def _flag(settings: Mapping[str, Any], name: str, default: bool = False) -> bool:
    value = settings.get(name)
    if value is not None and not isinstance(value, bool):
        raise TokenizerError(
            f"{name} in the tokenizer_config.json beside it must be true or false, "
            f"not {format_value_short(value)}"
        )
    return default if value is None else value


def _stages(recipe: Recipe, settings: Mapping[str, Any]) -> dict[str, Any]:
    prefix_space = _flag(settings, "add_prefix_space")
    normalizer: tuple[Any, ...] = (no.Nfc(),) if "nfc" in recipe.quirks else ()
    pre_tokenizer: tuple[Any, ...] = (pre.ByteLevel(prefix_space),)
    decoder: tuple[Any, ...] = (de.ByteLevelDecoder(),)
    match recipe.splitting:
        case "bert":
            is_set = settings.get("strip_accents") is not None
            bert = no.BertNormalizer(
                handle_chinese_chars=_flag(settings, "tokenize_chinese_chars", True),
                strip_accents=_flag(settings, "strip_accents") if is_set else None,
                lowercase=_flag(settings, "do_lower_case", True),
            )
            normalizer, pre_tokenizer = (bert,), (pre.BertPreTokenizer(),)
            decoder = (de.WordPieceDecoder(),)
        case "qwen2":
            normalizer = (no.Nfc(),)
            split = pre.Split(Pattern(_QWEN2_PATTERN))
            pre_tokenizer = (split, pre.ByteLevel(prefix_space, use_regex=False))
        case "clip":
            normalizer = (no.Nfc(), no.Replace(Pattern(r"\s+"), " "), no.Lowercase())
            split = pre.Split(Pattern(_CLIP_PATTERN), "Removed", invert=True)
            pre_tokenizer = (split, pre.ByteLevel(add_prefix_space=False))
            # CLIPTokenizer does this in Python, around its engine's decode.
            decoder += (
                de.ReplaceDecoder(Pattern.literal("</w>"), " "),
                de.ReplaceDecoder(Pattern(r"\A[\s\x1c-\x1f]+|[\s\x1c-\x1f]+\z"), ""),
            )
        case "metaspace":
            pre_tokenizer, decoder = (pre.Metaspace(),), (de.MetaspaceDecoder(),)
        case "words":
            pre_tokenizer, decoder = (pre.Whitespace(),), (de.Fuse(),)
            if recipe.suffix:
                decoder = (de.BpeDecoder(recipe.suffix),)
            elif recipe.prefix:
                decoder = (de.WordPieceDecoder(recipe.prefix, cleanup=False),)
    return {"normalizer": normalizer, "pre_tokenizer": pre_tokenizer, "decoder": decoder}


def _added_tokens(
    recipe: Recipe, roles: Mapping[str, Any], companions: Companions
) -> Iterator[AddedToken]:
    """In the order of `TokenizersBackend.__init__`, where the last word on a token counts."""
    named = {content_of(token) for token in roles.values()}
    extras = _extra_tokens(companions)
    listed = dict(sorted(_listed_tokens(companions), key=lambda pair: pair[0]))
    for id_, entry in listed.items():
        yield _token(entry, content_of(entry) in named, id_)
    known = {content_of(entry) for entry in listed.values()}
    seen = []
    for role, entry in roles.items():
        if role == "mask_token" and isinstance(entry, str) and "mask_lstrip" in recipe.quirks:
            entry = {"content": entry, "lstrip": True}
        if content_of(entry) not in known and entry not in seen:
            seen.append(entry)
            yield _token(entry, True)
    for entry in extras:
        if content_of(entry) not in known and entry not in seen:
            yield _token(entry, isinstance(entry, str) or "__type" not in entry)
    if "resets_flags" in recipe.quirks:
        yield from (_token(content_of(entry), True) for entry in (*roles.values(), *extras))


def _listed_tokens(companions: Companions) -> Iterator[tuple[int, Any]]:
    """From `added_tokens_decoder`, or else from added_tokens.json, which it replaced."""
    config = companions.configs.get("tokenizer_config.json", {})
    if isinstance(decoder := config.get("added_tokens_decoder"), dict):
        for key, entry in decoder.items():
            if not (key.isascii() and key.isdigit() and len(key) < 11 and isinstance(entry, dict)):
                raise TokenizerError(
                    f"added_tokens_decoder in the tokenizer_config.json beside it must map ids to "
                    f"objects, not {format_value_short(key)} to {format_value_short(entry)}"
                )
            yield int(key), entry
        return
    tokens = companions.configs.get("special_tokens_map.json", {})
    # `_from_pretrained` has not yet read tokenizer_config.json's objects as tokens at this point.
    entries = [*(config.get(role) for role in _ROLES if role not in tokens), *_own_extras(config)]
    special: set[str | None] = {entry for entry in entries if isinstance(entry, str)}
    special.update(
        map(content_of, [*map(tokens.get, _ROLES), *_list(tokens, "extra_special_tokens")])
    )
    for piece, id_ in companions.configs.get("added_tokens.json", {}).items():
        if type(id_) is not int:
            raise TokenizerError(
                f"the added_tokens.json beside it gives {piece!r:.40} the id "
                f"{format_value_short(id_)}, "
                "which is not a number"
            )
        yield (
            id_,
            {"content": piece, "special": piece in special, "normalized": piece not in special},
        )


def _extra_tokens(companions: Companions) -> list[Any]:
    """Special tokens without a role. The map's old key counts only where no other names any."""
    config = companions.configs.get("tokenizer_config.json", {})
    extras = _own_extras(config)
    if "added_tokens_decoder" not in config:
        tokens = companions.configs.get("special_tokens_map.json", {})
        extras += _list(tokens, "extra_special_tokens")
        has_list = isinstance(config.get("extra_special_tokens"), list)
        if not (extras or has_list or "additional_special_tokens" in config):
            extras = _list(tokens, "additional_special_tokens")
    return [entry for entry in extras if content_of(entry)]


def _own_extras(config: Mapping[str, Any]) -> list[Any]:
    is_new = bool(config.get("extra_special_tokens"))
    return _list(config, "extra_special_tokens" if is_new else "additional_special_tokens")


def _list(config: Mapping[str, Any], key: str) -> list[Any]:
    return list(value) if isinstance(value := config.get(key), list) else []


def _token(entry: Any, is_special: bool, id_: int = NO_ID) -> AddedToken:
    flags = entry if isinstance(entry, dict) else {}
    is_special = is_special or _flag(flags, "special")
    return AddedToken(
        id_,
        content_of(entry) or "",
        single_word=_flag(flags, "single_word"),
        lstrip=_flag(flags, "lstrip"),
        rstrip=_flag(flags, "rstrip"),
        normalized=_flag(flags, "normalized", not is_special),
        special=is_special,
    )
