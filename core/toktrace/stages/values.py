"""Option values: from JSON or typed text to what a field holds, and back."""

from __future__ import annotations

import base64
import json
from dataclasses import Field
from itertools import islice
from typing import Any

from toktrace.base.errors import TokenizerError
from toktrace.text.patterns import Pattern

_EXPECTED = {
    "bool": "true or false",
    "int": "a whole number that is not negative",
    "float": "a number",
    "str": "text",
    "Character": "one character",
    "Pattern": 'a pattern, such as {"Regex": "..."} or {"String": "..."}',
    "Charsmap": "a table in base64",
    "NamedId": 'a token and its id, such as ["[SEP]", 102]',
}


def value_type(field: Field[Any]) -> tuple[str, bool]:
    """The name of a field's type, and whether it may also be None."""
    name, _, none = str(field.type).partition(" | ")
    return name, bool(none)


def from_json(field: Field[Any], value: Any, name: str, current: Any = None) -> Any:
    """Check a value against its field. A bare pattern is read as the `current` one is."""
    kind, optional = value_type(field)
    choices = field.metadata.get("choices")
    if kind == "Json" or (value is None and optional):
        return value
    try:
        converted = _convert(kind, value, current)
    except TokenizerError as error:
        raise TokenizerError(f"{name}: {error}") from None
    except ValueError:
        converted = None
    if converted is None or (choices and converted not in choices):
        expected = f"one of {', '.join(choices)}" if choices else _EXPECTED[kind]
        raise TokenizerError(
            f"{name} must be {expected}{' or null' * optional}, not {format_value_short(value)}"
        )
    return converted


def _convert(kind: str, value: Any, current: Any) -> Any:
    match kind, value:
        case ("bool", bool()) | ("Pattern", Pattern()):
            return value
        case _, bool():
            return None
        case "int", int() if value >= 0:
            return value
        case "float", int() | float() if abs(value) < 1e300:
            return float(value)
        case "str", str():
            return value.encode().decode()
        case "Character", str() if len(value) == 1:
            return value.encode().decode()
        case "NamedId", [str(piece), int(id_)] if id_ >= 0:
            return piece, id_
        case "Pattern", {"String": str(text)}:
            return Pattern.literal(text.encode().decode())
        case "Pattern", {"Regex": str(text)} | str(text):
            same_dialect = isinstance(value, str) and current is not None
            return Pattern(text, current.dialect) if same_dialect else Pattern(text)
        case "Charsmap", str():
            from toktrace.text.charsmap import Charsmap

            return Charsmap(base64.b64decode(value, validate=True))
    return None


def from_text(field: Field[Any], text: str) -> Any:
    """What a typed value means as JSON. Text may be bare, or quoted to use escapes."""
    kind, optional = value_type(field)
    if optional and text.lower() in ("null", "none"):
        return None
    if kind == "bool":
        words = {"true": True, "on": True, "1": True, "false": False, "off": False, "0": False}
        return words.get(text.lower(), text)
    is_text = kind in ("str", "Character", "Pattern", "Charsmap")
    if is_text and not text.startswith('{"' if kind == "Pattern" else '"'):
        return text
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return text


def to_json(value: Any) -> Any:
    if isinstance(value, Pattern):
        return {"String" if value.dialect == "literal" else "Regex": value.source}
    if isinstance(value, tuple):
        return list(value)
    if hasattr(value, "longest_matches"):
        return base64.b64encode(value.data).decode()
    return value


def format_value(value: Any) -> str:
    """A value for people to read: JSON, but with a table summed up."""
    if hasattr(value, "longest_matches"):
        return f"a table of {len(value.data):,} bytes"
    return json.dumps(to_json(value), ensure_ascii=False, default=repr)


def format_value_short(value: Any) -> str:
    try:
        if isinstance(value, list | dict):  # A misplaced one may be a whole vocabulary.
            encoder = json.JSONEncoder(ensure_ascii=False, default=repr)
            text = "".join(islice(encoder.iterencode(value), 150))
        else:
            text = format_value(value)
        text = text[:61].encode(errors="backslashreplace").decode()
    except (RecursionError, TypeError, ValueError):
        text = type(value).__name__
    return text if len(text) <= 60 else text[:59] + "…"
