"""Chats that reach the usual branches of a chat template, the simplest first."""

from __future__ import annotations

from typing import Any

from toktrace.chat import Chat

_SYSTEM = {"role": "system", "content": "Be brief."}
_USER = {"role": "user", "content": "When is high tide?"}
_ANSWER = {"role": "assistant", "content": "At noon."}
_FOLLOW_UP = {"role": "user", "content": "And low tide?"}
_FUNCTION = {
    "name": "tide_table",
    "description": "The tides of a port.",
    "parameters": {
        "type": "object",
        "properties": {"port": {"type": "string", "description": "Its name."}},
        "required": ["port"],
    },
}
_TOOLS = [{"type": "function", "function": _FUNCTION}]
_CALL = {
    "id": "call12345",
    "type": "function",
    "function": {"name": "tide_table", "arguments": {"port": "Tromsø"}},
}
_CALLING = {"role": "assistant", "content": "", "tool_calls": [_CALL]}
_RESULT = {"role": "tool", "name": "tide_table", "tool_call_id": "call12345", "content": "12:04"}
_REASONED = {**_ANSWER, "reasoning_content": "The table says so."}
_THINKING = {"role": "assistant", "content": "<think>\nThe table says so.\n</think>\n\nAt noon."}
_PARTS = {"role": "user", "content": [{"type": "image"}, {"type": "text", "text": "What is it?"}]}


def _chat(*messages: dict[str, Any], **variables: Any) -> Chat:
    return Chat(messages, variables)


def _padded(message: dict[str, str]) -> dict[str, str]:
    return {**message, "content": f" {message['content']}\n"}


PROBE_CHATS = {
    "one user message": _chat(_USER),
    "a user message and add_generation_prompt": _chat(_USER, add_generation_prompt=True),
    "a user message and its answer": _chat(_USER, _ANSWER),
    "a chat with a system message": _chat(_SYSTEM, _USER, _ANSWER),
    "a chat of several turns": _chat(_USER, _ANSWER, _FOLLOW_UP, _ANSWER),
    "messages with whitespace at their ends": _chat(_padded(_USER), _padded(_ANSWER)),
    "a chat with tools": _chat(_USER, tools=_TOOLS, add_generation_prompt=True),
    "a tool call and its result": _chat(_USER, _CALLING, _RESULT, _ANSWER, tools=_TOOLS),
    "answers with reasoning_content": _chat(_USER, _REASONED, _FOLLOW_UP, _REASONED),
    "answers with <think> tags": _chat(_USER, _THINKING, _FOLLOW_UP, _THINKING),
    "enable_thinking=true": _chat(_USER, add_generation_prompt=True, enable_thinking=True),
    "enable_thinking=false": _chat(_USER, add_generation_prompt=True, enable_thinking=False),
    "a chat with documents": _chat(_USER, documents=[{"title": "Tides", "text": "High at noon."}]),
    "a message of an image and text": _chat(_PARTS),
    "two user messages in a row": _chat(_USER, _FOLLOW_UP),
}
"""By a description that follows "for"."""
