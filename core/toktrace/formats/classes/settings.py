"""The arguments that a class gets from its folder's configs, as `_from_pretrained` joins them."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

from toktrace.base.errors import TokenizerError
from toktrace.base.wording import quoted
from toktrace.formats.companions import content_of, joined_settings
from toktrace.formats.tokenizer_json import NO_ID
from toktrace.pipeline.config_keys import Configs
from toktrace.stages.added_tokens import AddedToken
from toktrace.stages.values import format_value_short
from toktrace.text.charsmap import Charsmap

Entry = str | Mapping[str, Any]
"""A token as a config writes it: its text, or an object with `content` and flags."""

ROLES = tuple(f"{role}_token" for role in ("bos", "eos", "unk", "sep", "pad", "cls", "mask"))
MAX_COUNT = 100_000
_EXTRA, _ADDITIONAL = "extra_special_tokens", "additional_special_tokens"


class Settings:
    def __init__(self, configs: Configs, defaults: Mapping[str, Any]) -> None:
        self.config = config = configs.get("tokenizer_config.json", {})
        is_current = "added_tokens_decoder" in config  # It replaces the two older files.
        tokens_map = {} if is_current else configs.get("special_tokens_map.json", {})
        self.given = joined_settings(configs)
        self.values = {**defaults, **self.given}
        roles = dict.fromkeys(ROLES) | {
            k: v for k, v in self.values.items() if k.endswith("_token")
        }
        for each in (config, tokens_map):
            if isinstance(each.get(_EXTRA), dict):
                roles |= each[_EXTRA]
        self.roles: dict[str, Entry] = {k: v for k, v in roles.items() if v and content_of(v)}
        """In the order in which transformers numbers those that the vocabulary lacks."""
        self.extras = _extra_tokens(config, tokens_map)
        """Special tokens without a role. Even an empty list replaces the class's own."""
        self.fallback_extras = _entries(tokens_map.get(_ADDITIONAL))
        """The older list of special_tokens_map.json, which counts only as the class's own."""
        listed = _numbered_tokens(config) if is_current else _older_tokens(configs)
        self.listed = dict(sorted(listed, key=lambda pair: pair[0]))
        """The added tokens by the ids that the configs declare."""
        self.charsmap: Charsmap | None = None
        """The .model file's table of replacements, which reaches the class as one more argument."""

    @property
    def named(self) -> dict[str, str]:
        return {role: text_of(entry) for role, entry in self.roles.items()}

    def token(self, role: str) -> str:
        """The text of a token that the class cannot do without."""
        if role not in self.roles:
            raise TokenizerError(f"the config beside it unsets {role}, which its class needs")
        return text_of(self.roles[role])

    def flag(self, name: str, default: bool = False) -> bool:
        """A flag that is null is false, as it is to Python."""
        return _flag(self.values, name) if name in self.values else default

    def text(self, name: str, default: str = "") -> str:
        value = self.values.get(name)
        if value is not None and content_of(value) is None:
            raise wrong_value(name, "text", value)
        return default if value is None else text_of(value)

    def count(self, name: str, default: int) -> int:
        value = self.values.get(name, default)
        if type(value) is not int or not 0 <= value <= MAX_COUNT:
            raise wrong_value(name, f"a number from 0 to {MAX_COUNT:,}", value)
        return value


def text_of(entry: Entry) -> str:
    return content_of(entry) or ""


def added_token(entry: Entry, *, special: bool, id_: int = NO_ID) -> AddedToken:
    flags = {} if isinstance(entry, str) else entry
    special = special or _flag(flags, "special")
    return AddedToken(
        id_,
        text_of(entry),
        single_word=_flag(flags, "single_word"),
        lstrip=_flag(flags, "lstrip"),
        rstrip=_flag(flags, "rstrip"),
        normalized=_flag(flags, "normalized", not special),
        special=special,
    )


def wrong_value(name: str, wanted: str, value: Any) -> TokenizerError:
    return TokenizerError(
        f"{name} in the tokenizer_config.json beside it must be {wanted}, "
        f"not {format_value_short(value)}"
    )


def _flag(values: Mapping[str, Any], name: str, default: bool = False) -> bool:
    value = values.get(name)
    if value is not None and not isinstance(value, bool):
        raise wrong_value(name, "true or false", value)
    return default if value is None else value


def _entries(value: Any) -> list[Entry]:
    return [entry for entry in value if content_of(entry)] if isinstance(value, list) else []


def _own_extras(config: Mapping[str, Any]) -> list[Entry] | None:
    key = _ADDITIONAL if _ADDITIONAL in config and not config.get(_EXTRA) else _EXTRA
    return _entries(config[key]) if key in config and not isinstance(config[key], dict) else None


def _extra_tokens(config: Mapping[str, Any], tokens_map: Mapping[str, Any]) -> list[Entry] | None:
    own, more = _own_extras(config), tokens_map.get(_EXTRA)
    if isinstance(more, dict):
        return None
    if not isinstance(more, list):
        return own
    special = (it if isinstance(it, str) else {**it, "special": True} for it in _entries(more))
    return [*(own or ()), *special]


def _numbered_tokens(config: Mapping[str, Any]) -> Iterator[tuple[int, Mapping[str, Any]]]:
    decoder = config["added_tokens_decoder"]
    for key, entry in decoder.items() if isinstance(decoder, dict) else ():
        if not (key.isascii() and key.isdigit() and len(key) < 10 and isinstance(entry, dict)):
            raise wrong_value("added_tokens_decoder", "ids mapped to objects", {key: entry})
        if content_of(entry):
            yield int(key), entry


def _older_tokens(configs: Configs) -> Iterator[tuple[int, Mapping[str, Any]]]:
    """From added_tokens.json, which has no flags: a token is special if a config names it."""
    config = configs.get("tokenizer_config.json", {})
    tokens_map = configs.get("special_tokens_map.json", {})
    # `_from_pretrained` has not yet read tokenizer_config.json's objects as tokens at this point.
    own = [config.get(role) for role in ROLES if role not in tokens_map]
    extras = [] if isinstance(tokens_map.get(_EXTRA), dict) else _own_extras(config) or []
    special: set[str | None] = {entry for entry in (*own, *extras) if isinstance(entry, str)}
    special.update(
        map(content_of, [*map(tokens_map.get, ROLES), *_entries(tokens_map.get(_EXTRA))])
    )
    for piece, id_ in configs.get("added_tokens.json", {}).items():
        if type(id_) is not int or not 0 <= id_ < 10**9:
            raise TokenizerError(
                f"the added_tokens.json beside it gives {quoted(piece)} the id "
                f"{format_value_short(id_)}, which is not a number that an id can be"
            )
        if content_of(piece):
            is_special = piece in special
            yield id_, {"content": piece, "special": is_special, "normalized": not is_special}
