"""Values in the configs at which transformers 4, 5 or both stop with an error."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

from toktrace.base.wording import listed
from toktrace.doctor.codes import report
from toktrace.doctor.finding import Finding
from toktrace.doctor.subject import CONFIG, Subject
from toktrace.formats.classes.settings import ROLES
from toktrace.stages.values import format_value_short


class _Rule(NamedTuple):
    key: str
    versions: tuple[int, ...]
    """The major versions that fail where `is_accepted` is false."""
    is_accepted: Callable[[Any], bool]
    fix: str


def _is_token(value: Any) -> bool:
    is_tagged = isinstance(value, dict) and value.get("__type") == "AddedToken"
    return isinstance(value, str) or is_tagged


def _is_token_list(value: Any) -> bool:
    return value is None or (isinstance(value, list) and all(map(_is_token, value)))


def _is_token_list_or_map(value: Any) -> bool:
    return _is_token_list(list(value.values()) if isinstance(value, dict) else value)


def _is_token_table(value: Any) -> bool:
    return isinstance(value, dict) and all(
        id_.isdecimal() and isinstance(entry, dict) for id_, entry in value.items()
    )


def _is_template(value: Any) -> bool:
    return not isinstance(value, list) or all(
        isinstance(each, dict) and {"name", "template"} <= each.keys() for each in value
    )


_AS_TEXT = 'as text, or as an object with "__type": "AddedToken"'
_TOKEN_LIST = f"Make it a list of tokens, each {_AS_TEXT}."
_RULES = (
    _Rule("extra_special_tokens", (4, 5), _is_token_list_or_map, "Map names to tokens in it."),
    _Rule(
        "extra_special_tokens",
        (4,),
        lambda value: isinstance(value, dict),
        "Rename it to additional_special_tokens, which both versions read as a list.",
    ),
    _Rule("additional_special_tokens", (4, 5), _is_token_list_or_map, _TOKEN_LIST),
    _Rule("additional_special_tokens", (4,), _is_token_list, _TOKEN_LIST),
    *(
        _Rule(role, (4, 5), lambda v: v is None or _is_token(v), f"Give it {_AS_TEXT}.")
        for role in ROLES
    ),
    _Rule("added_tokens_decoder", (4, 5), _is_token_table, "Map each id to an object in it."),
    _Rule(
        "add_special_tokens", (4, 5), lambda _: False, "Remove it: it is an argument of each call."
    ),
    _Rule(
        "model_max_length",
        (4, 5),
        lambda value: value is None or isinstance(value, int | float),
        "Write it as a number, without quotes.",
    ),
    *(
        _Rule(key, (4, 5), lambda value: value in ("left", "right"), 'Write "left" or "right".')
        for key in ("padding_side", "truncation_side")
    ),
    _Rule("chat_template", (4, 5), _is_template, "Give each entry a name and a template."),
    _Rule("auto_map", (4, 5), lambda value: isinstance(value, dict | list), "Remove it."),
)
"""The first rule that a key breaks is reported."""
_WHOLE_NUMBERS = (
    *("vocab_size", "max_position_embeddings", "n_positions"),
    *("bos_token_id", "eos_token_id", "pad_token_id"),
)


def _tagged(token: Any) -> Any:
    is_object = isinstance(token, dict) and isinstance(token.get("content"), str)
    return {"__type": "AddedToken", **token} if is_object else token


def _mended(key: str, config: Mapping[str, Any]) -> dict[str, Any]:
    """The same meaning in a form that both versions take, where the meaning is plain."""
    value = config[key]
    if key == "add_special_tokens" or (key == "auto_map" and not value):
        return {key: None}
    if key == "extra_special_tokens" and isinstance(value, list):
        others = config.get("additional_special_tokens") or []
        if not isinstance(others, list):
            return {}
        joined = [*others, *(each for each in map(_tagged, value) if each not in others)]
        is_sound = _is_token_list(joined)
        return {key: None, "additional_special_tokens": joined or None} if is_sound else {}
    if isinstance(value, list):
        value = list(map(_tagged, value))
    elif isinstance(value, str):
        value = int(value) if re.fullmatch("[0-9]{1,40}", value) else value.strip().lower()
    value = _tagged(value)
    return {key: value} if all(r.is_accepted(value) for r in _RULES if r.key == key) else {}


def config_refused(subject: Subject) -> Iterator[Finding]:
    config, seen = subject.config, set()
    for key, versions, is_accepted, fix in _RULES if subject.is_for_transformers else ():
        if key in config and key not in seen and not is_accepted(config[key]):
            seen.add(key)
            others = "" if 5 in versions else " Version 5 takes this form."
            yield report(
                "config-refused",
                f"{key} in {CONFIG} is {format_value_short(config[key])}, at which transformers "
                f"{listed(versions)} {'stop' if len(versions) > 1 else 'stops'} with an error."
                + others,
                fix,
                "error" if 5 in versions else "warning",
                settings=(key,),
                options={f"tokenizer_config.{k}": v for k, v in _mended(key, config).items()},
                fix_kind="repair",
            )


def model_config_refused(subject: Subject) -> Iterator[Finding]:
    config = subject.origin.configs.get("config.json", {}) if subject.is_for_transformers else {}
    if keys := [key for key in _WHOLE_NUMBERS if isinstance(config.get(key), str | float)]:
        yield report(
            "config-refused",
            f"config.json has {listed(f'{key} {config[key]!r:.40}' for key in keys)}, where a "
            "whole number belongs. transformers 5 stops with an error, even for the tokenizer "
            "alone, if the model's class has such a field.",
            "Write whole numbers without quotes or a decimal point.",
            "warning",
            settings=keys,
        )


def config_unreadable(subject: Subject) -> Iterator[Finding]:
    for name, reason in subject.origin.facts.get("unreadable_files", {}).items():
        yield report(
            "config-unreadable",
            f"{name} could not be read, so nothing in it was checked: {reason}.",
            "Correct the file, or fetch it again.",
            settings=(name,),
        )
