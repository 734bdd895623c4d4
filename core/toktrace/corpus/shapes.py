"""The shapes that training rows come in, and the example that each row stands for."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from enum import Enum
from typing import Any

from toktrace.base.errors import TokenizerError
from toktrace.base.wording import quoted_list
from toktrace.chat.messages import MAX_MESSAGES, Chat
from toktrace.corpus.cells import parse_cell
from toktrace.corpus.rows import Row, is_message_list

Messages = tuple[Mapping[str, Any], ...]


class Shape(Enum):
    """A row that fits several shapes has the first."""

    IDS = "input_ids"
    PREFERENCE = "chosen/rejected"
    PROMPT_COMPLETION = "prompt/completion"
    MESSAGES = "messages"
    SHAREGPT = "ShareGPT"
    TEXT = "text"
    ALPACA = "Alpaca"


REQUIRED_COLUMNS = {
    Shape.IDS: ("input_ids",),
    Shape.PREFERENCE: ("chosen", "rejected"),
    Shape.PROMPT_COMPLETION: ("prompt", "completion"),
    Shape.MESSAGES: ("messages",),
    Shape.SHAREGPT: ("conversations",),
    Shape.TEXT: ("text",),
    Shape.ALPACA: ("instruction", "output"),
}
SHAPE_COLUMNS = frozenset(name for names in REQUIRED_COLUMNS.values() for name in names)
_ID_COLUMNS = ("input_ids", "labels", "attention_mask", "completion_mask", "assistant_masks")
_TEMPLATE_COLUMNS = ("tools", "documents", "chat_template_kwargs")
NESTED_COLUMNS = frozenset(("messages", "conversations", *_ID_COLUMNS, *_TEMPLATE_COLUMNS))
"""The columns that never hold plain text."""
_SHAREGPT_ROLES = {"human": "user", "gpt": "assistant", "observation": "tool"}


@dataclass(frozen=True)
class TextExample:
    text: str


@dataclass(frozen=True)
class ChatExample:
    """From `messages`, ShareGPT or Alpaca."""

    chat: Chat


@dataclass(frozen=True)
class CompletionExample:
    """Both parts are strings, or both are messages."""

    prompt: str | Messages
    completion: str | Messages
    variables: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class PreferenceExample:
    """All parts are strings, or all are messages. Without a prompt, both answers start with it."""

    prompt: str | Messages | None
    chosen: str | Messages
    rejected: str | Messages
    variables: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class IdsExample:
    """The lists are as the row has them, so their lengths may differ."""

    input_ids: list[int]
    labels: list[int] | None = None
    attention_mask: list[int] | None = None
    completion_mask: list[int] | None = None
    assistant_masks: list[int] | None = None


Example = TextExample | ChatExample | CompletionExample | PreferenceExample | IdsExample


def column_key(name: object) -> str:
    """A column's name, whatever its letter case and the spaces around it."""
    return str(name).strip().lower()


def columns_of(row: Row) -> dict[str, Any]:
    """The columns that are not null, by `column_key`. Of `Text` and `text`, `text` is taken."""
    found: dict[str, Any] = {}
    for name, value in row.data.items():
        value = value.tolist() if hasattr(value, "tolist") else value  # An array or a tensor.
        is_null = value is None or (isinstance(value, float) and math.isnan(value))  # As in pandas.
        if not is_null and ((key := column_key(name)) == name or key not in found):
            found[key] = value
    return found


def shape_of(row: Row) -> Shape:
    """Raises TokenizerError for a bad row or an unknown shape; the message omits the place."""
    if row.problem is not None:
        raise TokenizerError(row.problem)
    for names in (columns_of(row).keys(), set(map(column_key, row.data))):
        for shape, required in REQUIRED_COLUMNS.items():
            if names >= set(required):
                return shape
    if not isinstance(row.value, Mapping):
        raise TokenizerError(f"is {_kind(row.value)}, not an object with columns")
    known = "; ".join(" and ".join(names) for names in REQUIRED_COLUMNS.values())
    raise TokenizerError(f"has no known shape: {describe_columns(row.data)}; it needs {known}")


def describe_columns(names: Iterable[object]) -> str:
    listing = quoted_list(map(str, names), 12)
    return f"its columns are {listing}" if listing else "it has no columns"


def example_of(row: Row, shape: Shape | None = None) -> Example:
    """The row read in `shape`, or in its own. Raises TokenizerError as `shape_of` does."""
    if shape is None or not row.data:
        shape = shape_of(row)
    columns = columns_of(row)
    for name in REQUIRED_COLUMNS[shape]:
        if name in columns:
            continue
        if name in map(column_key, row.data):
            raise TokenizerError(f"{name!r} is null")
        raise TokenizerError(f"has no {name!r}: {describe_columns(row.data)}")
    match shape:
        case Shape.IDS:
            return IdsExample(**{n: _ids(columns[n], n) for n in _ID_COLUMNS if n in columns})
        case Shape.TEXT:
            return TextExample(checked_text(columns["text"], "text"))
        case Shape.MESSAGES | Shape.SHAREGPT:
            (name,) = REQUIRED_COLUMNS[shape]
            messages = messages_of(columns[name], name)
            if shape is Shape.SHAREGPT and messages[0]["role"] != "system":
                messages = _system_message(columns) + messages
            return ChatExample(Chat(messages, template_variables(columns)))
        case Shape.ALPACA:
            return ChatExample(Chat(_alpaca_messages(columns), template_variables(columns)))
        case Shape.PROMPT_COMPLETION:
            prompt, completion = _parts(columns, "prompt", "completion")
            return CompletionExample(prompt, completion, template_variables(columns))
        case Shape.PREFERENCE:
            return _preference(columns)


def checked_text(value: object, name: str) -> str:
    if not isinstance(value, str):
        raise TokenizerError(f"{name!r} is {_kind(value)}, not text")
    try:
        value.encode()
    except UnicodeError:
        raise TokenizerError(f"{name!r} has a lone surrogate") from None
    return value


def messages_of(value: object, name: str) -> Messages:
    """The messages in the column `name`. Only ShareGPT's `from` and `value` are respelled."""
    messages = _list(value, name, "messages")
    if not messages:
        raise TokenizerError(f"{name!r} has no messages")
    if len(messages) > MAX_MESSAGES:
        raise TokenizerError(f"{name!r} is past the limit of {MAX_MESSAGES:,} messages")
    return tuple(_message(each, name, index) for index, each in enumerate(messages))


def _message(message: object, name: str, index: int) -> Mapping[str, Any]:
    if not isinstance(message, Mapping):
        raise TokenizerError(f"{name}[{index}] is {_kind(message)}, not a message")
    if isinstance(message.get("role"), str):
        return message
    if not isinstance(speaker := message.get("from"), str):
        keys = quoted_list(map(str, message), 8) or "none"
        raise TokenizerError(f"{name}[{index}] has no 'role' that is text; its keys are {keys}")
    rest = {key: value for key, value in message.items() if key not in ("from", "value")}
    return rest | {"role": _SHAREGPT_ROLES.get(speaker, speaker), "content": message.get("value")}


def template_variables(columns: Mapping[str, Any]) -> dict[str, Any]:
    """What a row gives the chat template beside its messages."""
    variables: dict[str, Any] = {}
    for name in ("tools", "documents"):
        if columns.get(name, "") != "":
            variables[name] = _list(columns[name], name, name)
    arguments = _nested(columns.get("chat_template_kwargs") or {})
    if not isinstance(arguments, Mapping):
        raise TokenizerError(f"'chat_template_kwargs' is {_kind(arguments)}, not an object")
    return variables | dict(arguments)


def _system_message(columns: Mapping[str, Any]) -> Messages:
    system = checked_text(columns.get("system", ""), "system")
    return ({"role": "system", "content": system},) if system else ()


def _alpaca_messages(columns: Mapping[str, Any]) -> Messages:
    instruction, given, output = (
        checked_text(columns.get(name, ""), name) for name in ("instruction", "input", "output")
    )
    history = _list(columns.get("history") or [], "history", "pairs")
    messages = list(_system_message(columns))
    for pair in [*history, ["\n\n".join(filter(None, [instruction, given])), output]]:
        if not isinstance(pair, list | tuple) or len(pair) != 2:
            raise TokenizerError("'history' is not a list of pairs of a question and its answer")
        for role, text in zip(("user", "assistant"), pair, strict=True):
            messages.append({"role": role, "content": checked_text(text, "history")})
    return tuple(messages)


def _parts(columns: Mapping[str, Any], *names: str) -> list[str | Messages]:
    texts = [name for name in names if isinstance(columns[name], str)]
    if not any(isinstance(columns[name], list | tuple | Mapping) for name in names):
        return [checked_text(columns[name], name) for name in names]
    if texts:
        other = next(name for name in names if name not in texts)
        raise TokenizerError(f"{texts[0]!r} is text, but {other!r} is {_kind(columns[other])}")
    values = ((columns[name], name) for name in names)
    return [messages_of([v] if is_message_list([v]) else v, name) for v, name in values]


def _preference(columns: Mapping[str, Any]) -> PreferenceExample:
    variables = template_variables(columns)
    chosen, rejected = _parts(columns, "chosen", "rejected")
    names = ("prompt",) if isinstance(chosen, str) else ("prompt", "conversations")
    name = next((name for name in names if name in columns), None)
    if name is None:
        return PreferenceExample(None, chosen, rejected, variables)
    if not isinstance(chosen, str) and isinstance(columns[name], str):
        # Whole conversations often have a copy of their question beside them.
        question = ({"role": "user", "content": checked_text(columns[name], name)},)
        prompt = question if chosen[0]["role"] == "assistant" else None
        return PreferenceExample(prompt, chosen, rejected, variables)
    return PreferenceExample(_parts(columns, name, "chosen")[0], chosen, rejected, variables)


def _ids(value: object, name: str) -> list[int]:
    ids = _list(value, name, "integers")
    if set(map(type, ids)) <= {int}:
        return ids
    for index, each in enumerate(ids):
        if not isinstance(each, int) and not (isinstance(each, float) and each.is_integer()):
            raise TokenizerError(f"{name}[{index}] is {_kind(each)}, not an integer")
    return list(map(int, ids))


def _list(value: object, name: str, items: str) -> list[Any]:
    value = _nested(value)
    if not isinstance(value, list | tuple):
        raise TokenizerError(f"{name!r} is {_kind(value)}, not a list of {items}")
    return list(value)


def _nested(value: Any) -> Any:
    return parse_cell(value) if isinstance(value, str) else value


def _kind(value: object) -> str:
    kinds = {str: "text", bool: "a boolean", int: "a number", float: "a number", list: "a list"}
    if isinstance(value, Mapping):
        return "an object"
    return "null" if value is None else kinds.get(type(value), f"of type {type(value).__name__}")
