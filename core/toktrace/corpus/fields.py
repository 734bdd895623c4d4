"""What `stats` counts of a row: the text in one field, or a chat."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

from toktrace.base.errors import TokenizerError
from toktrace.base.wording import listed
from toktrace.chat.messages import Chat
from toktrace.corpus.cells import parse_cell
from toktrace.corpus.rows import Row, is_message_list
from toktrace.corpus.shapes import (
    ChatExample,
    CompletionExample,
    PreferenceExample,
    checked_text,
    column_key,
    columns_of,
    describe_columns,
    example_of,
    messages_of,
    template_variables,
)


def content_of(row: Row, field: str | None, *, as_chat: bool) -> str | Chat:
    """A field that holds messages is a chat, even unasked. Raises TokenizerError."""
    if row.problem is not None:
        raise TokenizerError(row.problem)
    if field is None:
        if as_chat:
            return _whole_chat(row)
        if "text" not in map(column_key, row.data):
            raise TokenizerError(f"{describe_columns(row.data)}; give --field, or --chat")
        field = "text"
    value = field_value(row.value, field)
    if value in ("", []):
        return ""
    if as_chat or is_message_list(value):
        return Chat(messages_of(value, field), template_variables(columns_of(row)))
    return checked_text(value, field)


def message_texts(chat: Chat) -> Iterator[str]:
    """What the messages say, with no template. Content in parts gives its texts."""
    for message in chat.messages:
        content = message.get("content")
        for part in content if isinstance(content, list) else [content]:
            text = part.get("text") if isinstance(part, Mapping) else part
            if text and isinstance(text, str):
                yield text


def field_value(value: Any, field: str) -> Any:
    """`a.b.0` reaches inside, unless a column has that very name. Letter case need not match."""
    is_column = isinstance(value, Mapping) and _key_in(value, field) is not None
    for name in [field] if is_column else field.split("."):
        value = parse_cell(value) if isinstance(value, str) else value
        if isinstance(value, list) and name.isdecimal() and int(name) < len(value):
            value = value[int(name)]
        elif isinstance(value, Mapping) and (key := _key_in(value, name)) is not None:
            value = value[key]
        else:
            names = listed(value, 8) if isinstance(value, Mapping) else ""
            raise TokenizerError(f"no field {field!r}" + (f" (there is {names})" if names else ""))
    return value


def _key_in(columns: Mapping[str, Any], name: str) -> str | None:
    if name in columns:
        return name
    return next((key for key in columns if column_key(key) == column_key(name)), None)


def _whole_chat(row: Row) -> Chat:
    match example_of(row):
        case ChatExample(chat):
            return chat
        case CompletionExample(tuple(prompt), tuple(completion), variables):
            return Chat(prompt + completion, variables)
        case PreferenceExample(chosen=tuple()):
            raise TokenizerError("has two chats; name one with --field, such as chosen")
    raise TokenizerError(f"is not a chat: {describe_columns(row.data)}")
