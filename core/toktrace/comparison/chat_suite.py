"""The sample chats on which `doctor` examines a template and `diff` compares two models."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping
from enum import Enum
from typing import Any, NamedTuple

from toktrace.chat.messages import Chat

Message = Mapping[str, Any]


class Feature(Enum):
    """What a template need not support. The value matches the source of one that means to."""

    TOOLS = r"""(?<![\w.'"])tools\b"""
    TOOL_CALLS = r"\btool_calls\b"
    REASONING = r"think|reasoning"
    PARTS = r"""\.text\b|['"]text['"]"""
    DOCUMENTS = r"\bdocuments\b"

    @property
    def label(self) -> str:
        return "content in parts" if self is Feature.PARTS else self.name.lower().replace("_", " ")

    def is_read_by(self, source: str) -> bool:
        return re.search(self.value, source) is not None


class SampleChat(NamedTuple):
    description: str
    """It follows "for" or "on"."""
    chat: Chat
    feature: Feature | None = None
    is_unusual: bool = False
    """Whether a sound template may well not take it, even one that has the feature."""


def says(role: str, content: Any, **fields: Any) -> Message:
    return {"role": role, "content": content, **fields}


def in_parts(message: Message) -> Message:
    """With its text as a list of one part, the form of multimodal chats."""
    content = message.get("content")
    parts = [{"type": "text", "text": content}] if isinstance(content, str) else content
    return {**message, "content": parts}


def with_text_arguments(message: Message) -> Message:
    """With its calls' arguments as JSON text, the form of OpenAI's API."""

    def as_text(function: Message) -> Message:
        given = function["arguments"]
        return {**function, "arguments": given if isinstance(given, str) else json.dumps(given)}

    if not (calls := message.get("tool_calls")):
        return message
    return {**message, "tool_calls": [{**c, "function": as_text(c["function"])} for c in calls]}


def chat_document(chat: Chat) -> dict[str, Any]:
    """As JSON, which `--chat` reads."""
    return {"messages": [dict(message) for message in chat.messages], **chat.variables}


def _calls(*ports: str, content: str | None = "") -> Message:
    functions = ({"name": "tide_table", "arguments": {"port": port}} for port in ports)
    calls = [
        {"id": f"call0000{number}", "type": "function", "function": function}
        for number, function in enumerate(functions, 1)
    ]
    return says("assistant", content, tool_calls=calls)


def _result(number: int, content: str) -> Message:
    return says("tool", content, name="tide_table", tool_call_id=f"call0000{number}")


def _chat(*messages: Message, **variables: Any) -> Chat:
    return Chat(messages, variables)


def _padded(message: Message) -> Message:
    return {**message, "content": f" {message['content']}\n"}


_SYSTEM, _ASK = says("system", "Be brief."), says("user", "When is high tide?")
_ANSWER, _ASK_AGAIN = says("assistant", "At noon."), says("user", "And low tide?")
_ANSWER_AGAIN = says("assistant", "At dusk.")
_REASONED = says("assistant", "At noon.", reasoning_content="The table says so.")
_THINKING = says("assistant", "<think>\nThe table says so.\n</think>\n\nAt noon.")
_PICTURE = says("user", [{"type": "image"}, {"type": "text", "text": "What is it?"}])
_CALL, _RESULT = _calls("Dover"), _result(1, "High at twelve")
_PORT = {"port": {"type": "string", "description": "Its name."}}
_FUNCTION = {
    "name": "tide_table",
    "description": "The tides of a port.",
    "parameters": {"type": "object", "properties": _PORT, "required": ["port"]},
}
_TOOLS = [{"type": "function", "function": _FUNCTION}]
_DOCUMENTS = [{"title": "Tides", "text": "The moon draws them."}]

EXCHANGE = SampleChat("a user message and its answer", _chat(_ASK, _ANSWER))
TURNS = SampleChat("a chat of several turns", _chat(_ASK, _ANSWER, _ASK_AGAIN, _ANSWER_AGAIN))
TOOL_USE = SampleChat(
    "a tool call and its result",
    _chat(_ASK, _CALL, _RESULT, _ANSWER, tools=_TOOLS),
    Feature.TOOL_CALLS,
)


def _usual(
    description: str, feature: Feature | None, *messages: Message, **more: Any
) -> SampleChat:
    return SampleChat(description, _chat(*messages, **more), feature)


def _unusual(description: str, feature: Feature | None, *chat: Message, **more: Any) -> SampleChat:
    return SampleChat(description, _chat(*chat, **more), feature, is_unusual=True)


_ASKS = {"add_generation_prompt": True}
_CALLS = Feature.TOOL_CALLS
SUITE = (
    _usual("one user message", None, _ASK),
    _usual("a user message and add_generation_prompt", None, _ASK, **_ASKS),
    EXCHANGE,
    _usual("a chat with a system message", None, _SYSTEM, _ASK, _ANSWER),
    TURNS,
    _usual("a system message and several turns", None, _SYSTEM, _ASK, _ANSWER, _ASK_AGAIN, **_ASKS),
    _unusual("messages with whitespace at their ends", None, _padded(_ASK), _padded(_ANSWER)),
    _usual("a chat with tools", Feature.TOOLS, _ASK, tools=_TOOLS, **_ASKS),
    TOOL_USE,
    _usual("answers with reasoning_content", Feature.REASONING, _ASK, _REASONED),
    _usual("earlier reasoning_content", Feature.REASONING, _ASK, _REASONED, _ASK_AGAIN, **_ASKS),
    _usual("answers with <think> tags", Feature.REASONING, _ASK, _THINKING),
    _usual("earlier <think> tags", Feature.REASONING, _ASK, _THINKING, _ASK_AGAIN, **_ASKS),
    _usual("enable_thinking=true", Feature.REASONING, _ASK, _REASONED, enable_thinking=True),
    _usual("enable_thinking=false", Feature.REASONING, _ASK, _ANSWER, enable_thinking=False),
    _usual("a prompt to think", Feature.REASONING, _ASK, enable_thinking=True, **_ASKS),
    _usual("a prompt not to think", Feature.REASONING, _ASK, enable_thinking=False, **_ASKS),
    _usual("a user's content in parts", Feature.PARTS, in_parts(_ASK), **_ASKS),
    _unusual("content in parts", Feature.PARTS, *map(in_parts, (_SYSTEM, _ASK, _ANSWER))),
    _unusual("a message of an image and text", Feature.PARTS, _PICTURE),
    _unusual("a chat with documents", Feature.DOCUMENTS, _ASK, documents=_DOCUMENTS),
    _unusual("an empty tool_calls", None, _ASK, {**_ANSWER, "tool_calls": []}),
    _unusual("null fields", None, _ASK, {**_ANSWER, "tool_calls": None, "reasoning_content": None}),
    _unusual("an empty list of tools", None, _ASK, tools=[]),
    _unusual("an empty answer", None, _ASK, says("assistant", "")),
    _unusual("a call with null content", _CALLS, _ASK, _calls("Dover", content=None), tools=_TOOLS),
    _unusual(
        "a call with text", _CALLS, _ASK, _calls("Dover", content="I will look."), tools=_TOOLS
    ),
    _unusual("arguments as JSON text", _CALLS, _ASK, with_text_arguments(_CALL), tools=_TOOLS),
    _unusual(
        "two tool calls at once",
        _CALLS,
        *(_ASK, _calls("Dover", "Tromsø"), _RESULT, _result(2, "High at three"), _ANSWER),
        tools=_TOOLS,
    ),
    _unusual("two user messages in a row", None, _ASK, _ASK_AGAIN),
)
"""The simplest first."""
