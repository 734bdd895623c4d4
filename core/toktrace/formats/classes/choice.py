"""Which class AutoTokenizer takes for a folder, from the tables in transformers.json."""

from __future__ import annotations

import json
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any

from toktrace.formats.companions import content_of, joined_settings
from toktrace.pipeline.config_keys import Configs

GENERIC = "TokenizersBackend"
"""The class with no pipeline of its own, once called PreTrainedTokenizerFast."""
_GENERIC_NAMES = (GENERIC, "PythonBackend", "MistralCommonBackend", "AutoTokenizer")
_COMMON_ROLES = {f"{role}_token" for role in ("bos", "eos", "unk", "sep", "pad", "cls", "mask")}


@cache
def table() -> Mapping[str, Any]:
    """Written by scripts/transformers_classes.py."""
    return dict(json.loads(Path(__file__).with_name("transformers.json").read_bytes()))


def chosen_class(configs: Configs) -> str | None:
    """As `AutoTokenizer.from_pretrained` chooses, or None if the configs give it nothing to go by.

    The declared class usually wins over the model type's, but not for every type: a `phi3` or a
    `mistral` that declares LlamaTokenizer gets the generic class. A declared name that transformers
    does not have, such as that of a model's own code, is returned as it is.
    """
    declared, registered = declared_class(configs), registered_class(configs)
    if declared is None or registered is None:
        return declared or registered or (GENERIC if _model_type(configs) else None)
    if not is_known(declared):
        return declared
    if registered == GENERIC:
        return declared if has_own_code(configs) else GENERIC
    is_distrusted = _model_type(configs) in table()["distrusted"].split()
    return registered if is_distrusted and not has_own_code(configs) else declared


def declared_class(configs: Configs) -> str | None:
    for file in ("tokenizer_config.json", "config.json"):
        if name := configs.get(file, {}).get("tokenizer_class"):
            return _canonical(str(name))
    return None


def registered_class(configs: Configs) -> str | None:
    """The class that transformers keeps for the `model_type` of config.json."""
    if model_type := _model_type(configs):
        for name, types in table()["model_types"].items():
            if model_type in types.split():
                return _canonical(name)
    return None


def is_known(name: str) -> bool:
    return name == GENERIC or name in table()["tokens"]


def default_tokens(name: str | None) -> Mapping[str, str]:
    """The class's special tokens by role, where no config names others."""
    tokens: Mapping[str, str] = table()["tokens"].get(name, {}) if name else {}
    return tokens


def named_tokens(configs: Configs) -> dict[str, str]:
    """The special tokens by role: the class's defaults, unless a config names or unsets one."""
    settings = {
        **default_tokens(chosen_class(configs)),
        **configs.get("special_tokens_map.json", {}),
        **joined_settings(configs),
    }
    roles = {role: value for role, value in settings.items() if role.endswith("_token")}
    if isinstance(extra := settings.get("extra_special_tokens"), dict):
        roles |= extra
    explicit = settings.get("model_specific_special_tokens")
    has_own_roles = any(content_of(roles[role]) for role in roles.keys() - _COMMON_ROLES)
    if isinstance(explicit, dict) and not has_own_roles:  # Those would replace it whole.
        roles |= explicit
    return {role: piece for role, value in roles.items() if (piece := content_of(value))}


def _canonical(name: str) -> str:
    name = name.removesuffix("Fast")
    return GENERIC if name in _GENERIC_NAMES else str(table()["aliases"].get(name, name))


def _model_type(configs: Configs) -> str:
    return str(configs.get("config.json", {}).get("model_type") or "")


def has_own_code(configs: Configs) -> bool:
    """Whether the config names a class for AutoTokenizer in code that comes with the model."""
    classes = configs.get("tokenizer_config.json", {}).get("auto_map")
    return bool(classes.get("AutoTokenizer") if isinstance(classes, dict) else classes)
