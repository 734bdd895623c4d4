"""Comparing the settings of tokenizer_config.json that change ids or decodes in transformers."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from toktrace.base.wording import clipped, listed
from toktrace.comparison.candidates import ABSENT, SIDES
from toktrace.comparison.declared.declarations import Declaration, Status, compare_values
from toktrace.formats.classes.choice import chosen_class, declared_class
from toktrace.pipeline.declared import (
    ADDED_TOKENS_FILE,
    TOKENIZER_CONFIG,
    configured_tokens,
    own_configs,
)
from toktrace.pipeline.pipeline import Pipeline
from toktrace.stages.added_tokens import MATCHING_FLAGS

_NO_LIMIT = 10**20
"""transformers writes a `model_max_length` past this for none."""
_GENERIC_CLASS = "TokenizersBackend"
_VALUE_CHARS = 60
_DECODER_KEY = "added_tokens_decoder"
_ELSEWHERE = re.compile(
    r"\w+_token|\w*special_tokens|added_tokens_decoder|chat_template"
    r"|_\w+|name_or_path|\w+_file|is_local|local_files_only|backend|max_len"
)
"""Keys that are compared apart from the settings, and those that only tell where a file was."""


class _Setting(NamedTuple):
    effect: str
    default: str | None = None
    """As JSON. None if it depends on the class or on the version of transformers."""


_CLASS_EFFECT = (
    "a class may rebuild the pipeline; to see, compare transformers:A with transformers:B"
)
_REBUILDS = _Setting("some classes rebuild the pipeline by it")
_ADDS = _Setting("transformers 4 follows it, and 5 does where there is no tokenizer.json")
_SETTINGS = {
    "tokenizer_class": _Setting(_CLASS_EFFECT),
    "split_special_tokens": _Setting("it encodes special tokens as plain text", "false"),
    "clean_up_tokenization_spaces": _Setting("it deletes spaces before punctuation in decodes"),
    "model_max_length": _Setting("truncation=True cuts a text there", "null"),
    "truncation_side": _Setting("truncation cuts that end", '"right"'),
    "padding_side": _Setting("a batch is padded at that end"),
    "fix_mistral_regex": _Setting("it replaces the split pattern", "false"),
    "add_bos_token": _ADDS,
    "add_eos_token": _ADDS,
    **dict.fromkeys(("add_prefix_space", "legacy", "do_lower_case", "strip_accents"), _REBUILDS),
    **dict.fromkeys(("tokenize_chinese_chars", "keep_accents", "remove_space"), _REBUILDS),
    **dict.fromkeys(("src_lang", "tgt_lang", "language", "task"), _Setting("it picks added ids")),
}


def config_settings(a: Pipeline, b: Pipeline) -> Iterator[Declaration]:
    yield from _tokenizer_config(a, b)
    yield from _listed_tokens(a, b)
    yield from _class_by_model_type(a, b)


def _class_by_model_type(a: Pipeline, b: Pipeline) -> Iterator[Declaration]:
    """config.json's `model_type` can make AutoTokenizer take another class than is declared."""
    configs = own_configs(a), own_configs(b)
    first, second = map(chosen_class, configs)
    declared = set(map(declared_class, configs))
    if first and second and first != second and (len(declared) == 1 or None in declared):
        types = (each.get("config.json", {}) for each in configs)
        mine, theirs = (_value(each, "model_type") or ABSENT for each in types)
        effect = f"AutoTokenizer takes {first} for A and {second} for B, and {_CLASS_EFFECT}"
        yield Declaration("config", "model_type", Status.DIFFERENT, mine, theirs, effect)


def _tokenizer_config(a: Pipeline, b: Pipeline) -> Iterator[Declaration]:
    mine, theirs = (own_configs(side).get(TOKENIZER_CONFIG) for side in (a, b))
    if mine is None or theirs is None:
        if mine or theirs:
            values = (None if config is None else "present" for config in (mine, theirs))
            yield compare_values("config", TOKENIZER_CONFIG, *values, absence_counts=False)
        return
    for key, (effect, default) in _SETTINGS.items():
        first, second = _value(mine, key), _value(theirs, key)
        if first or second:
            both = first or default, second or default
            yield compare_values("config", key, *both, absence_counts=False, effect=effect)
    for key in {**mine, **theirs}:
        first, second = _value(mine, key), _value(theirs, key)
        if first != second and key not in _SETTINGS and not _ELSEWHERE.fullmatch(key):
            shown = (clipped(value or ABSENT, _VALUE_CHARS) for value in (first, second))
            note = "the values differ, to an effect that toktrace does not know"
            yield Declaration("config", key, Status.NOT_COMPARED, next(shown), next(shown), note)


def _listed_tokens(a: Pipeline, b: Pipeline) -> Iterator[Declaration]:
    """The tokens that transformers puts over each model's file."""
    if not (own_configs(a) and own_configs(b)):
        return
    overrides = _token_overrides(a), _token_overrides(b)
    only = overrides[0] - overrides[1], overrides[1] - overrides[0]
    if any(only):
        first, second = (listed(sorted(own)) or "without that" for own in only)
        sides = " and ".join(letter for letter, own in zip(SIDES, only, strict=True) if own)
        effect = f"transformers applies it over the model file of {sides}"
        setting = _token_list_name(b if only[1] else a)
        yield Declaration("config", setting, Status.DIFFERENT, first, second, effect)


def stated_value(config: Mapping[str, Any], key: str) -> Any:
    """Older configs have `max_len`, which transformers still reads as `model_max_length`."""
    return config.get(key, config.get("max_len") if key == "model_max_length" else None)


def _value(config: Mapping[str, Any], key: str) -> str | None:
    """A config's value as JSON, with one spelling for those that mean the same. None if unset."""
    value = stated_value(config, key)
    if key == "tokenizer_class" and isinstance(value, str):
        value = _GENERIC_CLASS if value == "PreTrainedTokenizerFast" else value.removesuffix("Fast")
    if key == "model_max_length" and isinstance(value, int | float):
        value = int(value) if abs(value) < _NO_LIMIT else None
    return None if value is None else json.dumps(value, ensure_ascii=False)


def _token_list_name(pipeline: Pipeline) -> str:
    """transformers reads the older file only if the config has no list of its own."""
    has_own = _DECODER_KEY in own_configs(pipeline).get(TOKENIZER_CONFIG, {})
    return _DECODER_KEY if has_own else ADDED_TOKENS_FILE


def _token_overrides(pipeline: Pipeline) -> set[str]:
    """What the configs' list of tokens says beyond the model's file: `'<x>' with lstrip=True`."""
    configs = own_configs(pipeline)
    entries = list(configured_tokens(configs.get(TOKENIZER_CONFIG, {})))
    if _token_list_name(pipeline) == ADDED_TOKENS_FILE:
        entries = [(id_, text, {}) for text, id_ in configs.get(ADDED_TOKENS_FILE, {}).items()]
    own = {token.content: token for token in pipeline.added_tokens.tokens}
    found = set()
    for stated_id, content, entry in entries:
        if (token := own.get(content)) is None:
            id_ = pipeline.id_of(content)
            if id_ is None or (
                id_ not in pipeline.special_ids and id_ != pipeline.model.unknown_id
            ):
                found.add(f"{content!r} as the new token {stated_id}")
            continue
        changed = (
            f for f in (*MATCHING_FLAGS, "special") if entry.get(f) not in (None, getattr(token, f))
        )
        found.update(f"{content!r} with {flag}={entry[flag]}" for flag in changed)
    return found
