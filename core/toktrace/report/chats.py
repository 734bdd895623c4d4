"""A chat in one line: `user 'Hi' → assistant 'Yes', tool_calls=[] · tools=[…]`."""

from __future__ import annotations

import json
from collections.abc import Mapping
from typing import Any

from toktrace.base.wording import clipped, counted, quoted
from toktrace.report.blocks import Joined, Run, Text, dim, phrase

_MAX_MESSAGES, _MAX_VALUE_CHARS = 5, 48
_NOT_SHOWN = ("role", "content", "tool_call_id")


def chat_summary(chat: Mapping[str, Any]) -> Text:
    """Of a chat as JSON. A long one shows its last messages."""
    messages = chat["messages"]
    shown = [_message(each) for each in messages[-_MAX_MESSAGES:]]
    if hidden := len(messages) - len(shown):
        shown.insert(0, dim(counted(hidden, "earlier message")))
    arguments = [dim(_setting(key, value)) for key, value in chat.items() if key != "messages"]
    return Joined((Joined(tuple(shown), " → "), *arguments), " · ")


def _message(message: Mapping[str, Any]) -> Text:
    content = message.get("content")
    text = quoted(content, _MAX_VALUE_CHARS) if isinstance(content, str) else _json(content)
    fields = [_setting(key, value) for key, value in message.items() if key not in _NOT_SHOWN]
    return phrase(Run(f"{message.get('role')} ", "accent"), ", ".join([text, *fields]))


def _setting(key: str, value: Any) -> str:
    """Tools are shown by their names, and calls with their arguments."""
    if key in ("tools", "tool_calls") and isinstance(value, list):
        return f"{key}=[{clipped(', '.join(map(_function, value)), _MAX_VALUE_CHARS)}]"
    return f"{key}={_json(value)}"


def _function(item: Any) -> str:
    function = item.get("function", item) if isinstance(item, Mapping) else None
    if not isinstance(function, Mapping) or "name" not in function:
        return _json(item)
    arguments = f"({_json(function['arguments'])})" if "arguments" in function else ""
    return f"{function['name']}{arguments}"


def _json(value: Any) -> str:
    return clipped(json.dumps(value, ensure_ascii=False, default=repr), _MAX_VALUE_CHARS)
