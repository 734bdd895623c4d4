"""Build messages, and make changed copies of a chat."""

from __future__ import annotations

import json
from collections.abc import Callable, Mapping
from typing import Any

from toktrace.chat.messages import Chat

Message = Mapping[str, Any]


def new_message(role: str, content: Any, **fields: Any) -> Message:
    return {"role": role, "content": content, **fields}


def in_parts(message: Message) -> Message:
    """The message with its text as a list of one part, the form of multimodal chats."""
    content = message.get("content")
    parts = [{"type": "text", "text": content}] if isinstance(content, str) else content
    return {**message, "content": parts}


def with_text_arguments(message: Message) -> Message:
    """The message with its tool calls' arguments as JSON text, the form of OpenAI's API."""

    def as_text(call: Any) -> Any:
        match call:
            case {"function": function}:
                return {**call, "function": as_text(function)}
            case {"arguments": dict(arguments)}:
                return {**call, "arguments": json.dumps(arguments)}
        return call

    calls = message.get("tool_calls")
    return {**message, "tool_calls": [*map(as_text, calls)]} if isinstance(calls, list) else message


def each_message(chat: Chat, change: Callable[[Message], Message]) -> Chat:
    return Chat(tuple(map(change, chat.messages)), chat.variables)


def with_message(chat: Chat, index: int, message: Message) -> Chat:
    return Chat((*chat.messages[:index], message, *chat.messages[index + 1 :]), chat.variables)


def with_variables(chat: Chat, /, **variables: Any) -> Chat:
    return Chat(chat.messages, {**chat.variables, **variables})


def first_messages(chat: Chat, count: int, *, asks: bool = False) -> Chat:
    """The start of a chat, with the generation prompt if it `asks`."""
    ends = ("add_generation_prompt", "continue_final_message")
    variables = {name: value for name, value in chat.variables.items() if name not in ends}
    start = Chat(chat.messages[:count], variables)
    return with_variables(start, add_generation_prompt=True) if asks else start


def chat_document(chat: Chat) -> dict[str, Any]:
    """The chat as the JSON that `--chat` reads."""
    return {"messages": [dict(message) for message in chat.messages], **chat.variables}
