"""What the files beside a model hold, as options: a config's keys and the chat templates.

`tokenizer_config.pad_token` is the key `pad_token` of tokenizer_config.json. `chat_template` is
the default template wherever the model keeps it, and `chat_template.tool_use` is a named one.
`processor.chat_template` is the one that a multimodal processor reads.
"""

from __future__ import annotations

import json
import re
from collections.abc import Mapping
from typing import Any, NamedTuple

from toktrace.base.errors import TokenizerError

Configs = Mapping[str, Mapping[str, Any]]
"""The JSON files of a folder, by file name."""

_KEY = re.compile(
    r"(tokenizer_config|special_tokens_map|generation_config|config)(?:\.json)?[.:](\w+)", re.ASCII
)
_TEMPLATE = re.compile(r"chat_template(?:\.(\w[\w-]*))?", re.ASCII)
PROCESSOR_OPTION = "processor.chat_template"


class ConfigKey(NamedTuple):
    file: str
    key: str

    @property
    def name(self) -> str:
        if self in PROCESSOR_TEMPLATES:
            return PROCESSOR_OPTION
        return f"{self.file.removesuffix('.json')}.{self.key}"

    def set_in(self, configs: Configs, value: Any) -> Configs:
        """A copy of the configs with this value. None takes the key out."""
        if self.key == "chat_template" and self not in PROCESSOR_TEMPLATES:
            raise TokenizerError(f"{self.name} is set as chat_template, wherever the model has it")
        if self in PROCESSOR_TEMPLATES and not isinstance(value, str):
            raise TokenizerError(f"{self.name} takes text")
        try:
            value = json.loads(json.dumps(value))
        except (TypeError, ValueError, RecursionError):
            raise TokenizerError(f"{self.name} takes a value that JSON can hold") from None
        if value is None and self.file not in configs:
            return configs
        config = {**configs.get(self.file, {}), self.key: value}
        if value is None:
            del config[self.key]
        return {**configs, self.file: config}


PROCESSOR_TEMPLATES = (
    ConfigKey("processor_config.json", "chat_template"),
    ConfigKey("chat_template.json", "chat_template"),
)
"""Where a processor looks for its template, in order, before it takes chat_template.jinja."""


def processor_key(configs: Configs) -> ConfigKey:
    """The key that holds a processor's own template, or the one to put it in."""
    held = (key for key in PROCESSOR_TEMPLATES if configs.get(key.file, {}).get(key.key))
    return next(held, PROCESSOR_TEMPLATES[-1])


def config_key(name: str, configs: Configs) -> ConfigKey | None:
    if name == PROCESSOR_OPTION:
        return processor_key(configs)
    found = _KEY.fullmatch(name)
    return ConfigKey(f"{found[1]}.json", found[2]) if found else None


def template_name(name: str) -> str | None:
    """`default` for the option `chat_template`. None if the option is not a template."""
    found = _TEMPLATE.fullmatch(name)
    return found[1] or "default" if found else None


def template_option(name: str) -> str:
    return "chat_template" if name == "default" else f"chat_template.{name}"


def is_beside_model(name: str) -> bool:
    """Whether an option is stored in a file beside the model, and not in the model's own."""
    return bool(config_key(name, {}) or template_name(name))


def role_options(configs: Configs, role: str, piece: Any) -> dict[str, Any]:
    """The options that name a special token. The older file may overrule the newer one."""
    has_map = role in configs.get("special_tokens_map.json", {})
    files = ("tokenizer_config", "special_tokens_map") if has_map else ("tokenizer_config",)
    return {f"{file}.{role}": piece for file in files}


def typed_value(name: str, text: str) -> Any:
    """JSON if it is that, and else the text itself. A template is text unless quoted or null."""
    try:
        value = json.loads(text)
    except (ValueError, RecursionError):
        return text
    return text if template_name(name) and not isinstance(value, str | None) else value


def setting_text(name: str, value: Any) -> str:
    """What to type after `--set NAME=` for a value that is given as JSON."""
    if isinstance(value, str) and not (is_beside_model(name) and typed_value(name, value) != value):
        is_plain = value.isprintable() and value.lower() not in ("null", "none")
        if name.endswith(".pattern") or (is_plain and not value.startswith('"')):
            return value
    return json.dumps(value)
