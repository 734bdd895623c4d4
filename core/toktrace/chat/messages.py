"""Reading a chat from JSON."""

from __future__ import annotations

import json
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from toktrace.base.errors import TokenizerError

MAX_MESSAGES = 50_000
REASONING_KEYS = ("reasoning_content", "thinking", "reasoning")
_EXAMPLE = '[{"role": "user", "content": "Hello"}]'


@dataclass(frozen=True)
class Chat:
    messages: tuple[Mapping[str, Any], ...]
    variables: Mapping[str, Any] = field(default_factory=dict)
    """The other arguments of `apply_chat_template`, such as `tools` or `add_generation_prompt`."""


def sample_chat(**variables: Any) -> Chat:
    """One exchange, which nearly every template accepts."""
    turns = ("user", "Hello"), ("assistant", "Hi there")
    return Chat(tuple({"role": role, "content": text} for role, text in turns), variables)


def with_parsed_arguments(chat: Chat) -> Chat:
    """The chat as a server renders it, with tool calls' `arguments` parsed from JSON text.

    It is the same object if there is nothing to parse.
    """
    messages = tuple(
        {**message, "tool_calls": [_parsed_call(call) for call in message["tool_calls"]]}
        if isinstance(message.get("tool_calls"), list)
        else message
        for message in chat.messages
    )
    return chat if messages == tuple(chat.messages) else Chat(messages, chat.variables)


def _parsed_call(call: Any) -> Any:
    if not isinstance(call, Mapping):
        return call
    if isinstance(call.get("function"), Mapping):
        return {**call, "function": _parsed_call(call["function"])}
    with suppress(KeyError, RecursionError, TypeError, ValueError):  # Not text, or not JSON.
        return {**call, "arguments": json.loads(call["arguments"])}
    return call


def read_chat(text: str) -> Chat:
    """From a list of messages, or from an object that has `messages` beside other arguments."""
    try:
        value = json.loads(text.removeprefix("\ufeff"))
    except json.JSONDecodeError as error:
        raise TokenizerError(
            f"the chat is not valid JSON at line {error.lineno}, column {error.colno}: "
            f"{error.msg}; it should look like {_EXAMPLE}"
        ) from None
    except (RecursionError, ValueError):
        raise TokenizerError("the chat's JSON nests too deeply, or has a huge number") from None
    return chat_of(value)


def chat_of(value: Any) -> Chat:
    """The same from Python's values."""
    variables: dict[str, Any] = {}
    if isinstance(value, Mapping) and "messages" in value:
        variables = dict(value)
        if isinstance(variables.get("chat_template_kwargs"), dict):  # As servers take them.
            variables |= variables.pop("chat_template_kwargs")
        value = variables.pop("messages")
    elif isinstance(value, Mapping) and "role" in value:
        value = [value]
    if not isinstance(value, list | tuple) or not value:
        raise TokenizerError(f"the chat must be a list of one or more messages, like {_EXAMPLE}")
    if len(value) > MAX_MESSAGES:
        raise TokenizerError(f"the chat is past the limit of {MAX_MESSAGES:,} messages")
    for index, message in enumerate(value):
        if not isinstance(message, Mapping) or not isinstance(message.get("role"), str):
            raise TokenizerError(
                f'the chat\'s messages[{index}] must be an object with a "role", as in {_EXAMPLE}'
            )
    return Chat(tuple(value), variables)
