"""The types of options, and converting their values from and to JSON or typed text."""

from __future__ import annotations

import base64
import json
import sys
from dataclasses import Field
from functools import cache
from itertools import islice
from types import NoneType, SimpleNamespace, UnionType
from typing import Annotated, Any, Literal, NamedTuple, Union, get_args, get_origin, get_type_hints

from toktrace.base.errors import TokenizerError
from toktrace.text.charsmap import Charsmap
from toktrace.text.patterns import Pattern

Character = Annotated[str, "exactly one character"]
NamedId = tuple[str, int]
"""A token and its id."""
Json = Any
"""Kept as the file has it."""

ValueKind = Literal[
    "bool", "int", "float", "str", "Character", "Pattern", "Charsmap", "NamedId", "Json"
]
_KINDS: dict[Any, ValueKind] = {
    bool: "bool",
    int: "int",
    float: "float",
    str: "str",
    Character: "Character",
    Pattern: "Pattern",
    Charsmap: "Charsmap",
    NamedId: "NamedId",
    Json: "Json",
}
_EXPECTED: dict[ValueKind, str] = {
    "bool": "true or false",
    "int": "a whole number that is not negative",
    "float": "a number",
    "str": "text",
    "Character": "one character",
    "Pattern": 'a pattern, such as {"Regex": "..."} or {"String": "..."}',
    "Charsmap": "a table in base64",
    "NamedId": 'a token and its id, such as ["[SEP]", 102]',
}


Version = Literal["1.0", "2.0"]
"""Of tokenizer.json. `tokenizers` 0.23 reads only 1.0, and `tokenizers` 1.0 writes only 2.0."""
SYNTAXES = {"fancy_regex": "fancy_regex", "fancy_oniguruma": "oniguruma"}
"""The dialects of version 2.0, and the `syntax` that names each."""


class ValueType(NamedTuple):
    kind: ValueKind
    is_nullable: bool


@cache
def value_type(field: Field[Any]) -> ValueType:
    """Resolve a field's annotation: `str | None` and `Optional[str]` give `("str", True)`."""
    holder = SimpleNamespace(__annotations__={field.name: field.type})
    names = vars(sys.modules[field.metadata["module"]])
    annotation = get_type_hints(holder, names, include_extras=True)[field.name]
    members = get_args(annotation) if get_origin(annotation) in (Union, UnionType) else [annotation]
    kinds = [_KINDS.get(member) for member in members if member is not NoneType]
    if len(kinds) != 1 or kinds[0] is None:
        raise TypeError(f"the option {field.name} cannot have the type {annotation}")
    return ValueType(kinds[0], NoneType in members)


def from_json(field: Field[Any], value: Any, name: str, current: Any = None) -> Any:
    """Check and convert a value. A pattern given as a string keeps the `current` one's dialect."""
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
        expected += " or null" if optional else ""
        raise TokenizerError(f"{name} must be {expected}, not {format_value_short(value)}")
    return converted


def _convert(kind: ValueKind, value: Any, current: Any) -> Any:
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
        case "Pattern", {"Regex": {"pattern": str(text), "syntax": syntax}}:
            dialect = next((each for each, name in SYNTAXES.items() if name == syntax), None)
            if dialect is None:
                raise TokenizerError('the syntax must be "oniguruma" or "fancy_regex"')
            return Pattern(text, dialect)
        case "Pattern", {"Regex": str(text)} | str(text):
            same_dialect = isinstance(value, str) and current is not None
            return Pattern(text, current.dialect) if same_dialect else Pattern(text)
        case "Charsmap", str():
            return Charsmap(base64.b64decode(value, validate=True))
    return None


def from_text(field: Field[Any], text: str) -> Any:
    """Turn what a user typed into JSON: `on` is true. Text may be bare, or quoted for escapes."""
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
    if isinstance(value, Pattern) and value.dialect in SYNTAXES:
        return {"Regex": {"pattern": value.source, "syntax": SYNTAXES[value.dialect]}}
    if isinstance(value, Pattern):
        return {"String" if value.dialect == "literal" else "Regex": value.source}
    if isinstance(value, tuple):
        return list(value)
    if isinstance(value, Charsmap):
        return base64.b64encode(value.data).decode()
    return value


def format_value(value: Any) -> str:
    """A value for people to read: JSON, but with a table summed up."""
    if isinstance(value, Charsmap):
        return f"a table of {len(value.data):,} bytes"
    if isinstance(value, Pattern) and value.dialect in SYNTAXES:
        value = {"Regex": value.source}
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
