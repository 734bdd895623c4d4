"""The sample chats on which templates are examined, compared and given generation tags."""

from __future__ import annotations

import re
from enum import Enum
from functools import partial
from typing import Any, NamedTuple

from toktrace.chat.editing import Message, in_parts, new_message, with_text_arguments
from toktrace.chat.messages import Chat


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


def _calls(*ports: str, content: str | None = "") -> Message:
    functions = ({"name": "tide_table", "arguments": {"port": port}} for port in ports)
    calls = [
        {"id": f"call0000{number}", "type": "function", "function": function}
        for number, function in enumerate(functions, 1)
    ]
    return new_message("assistant", content, tool_calls=calls)


def _result(number: int, content: str) -> Message:
    return new_message("tool", content, name="tide_table", tool_call_id=f"call0000{number}")


def _chat(*messages: Message, **variables: Any) -> Chat:
    return Chat(messages, variables)


def _padded(message: Message) -> Message:
    return {**message, "content": f" {message['content']}\n"}


_SYSTEM, _ASK = new_message("system", "Be brief."), new_message("user", "When is high tide?")
_ANSWER, _ASK_AGAIN = new_message("assistant", "At noon."), new_message("user", "And low tide?")
_ANSWER_AGAIN = new_message("assistant", "At dusk.")
_REASONED = new_message("assistant", "At noon.", reasoning_content="The table says so.")
_THINKING = new_message("assistant", "<think>\nThe table says so.\n</think>\n\nAt noon.")
_PICTURE = new_message("user", [{"type": "image"}, {"type": "text", "text": "What is it?"}])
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
    _usual("a message with <, & and quotes", None, new_message("user", "Is 1 < 2 & 'a' > \"b\"?")),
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
    _unusual("an empty answer", None, _ASK, new_message("assistant", "")),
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


def varied_chats() -> dict[str, Chat]:
    """Chats of the shapes that training data has, for checking masks. No template takes all."""
    user, answer = partial(new_message, "user"), partial(new_message, "assistant")
    ask, again = user("Is it warm?"), user("And in Köln?")
    yes, no = answer("Yes, 25 °C."), answer("No.\n\nTake a coat.")
    thought = answer("Yes.", reasoning_content="It is July.")
    inline = answer("<think>\nIt is July.\n</think>\n\nYes.")
    with_tools = partial(_chat, ask, tools=_TOOLS)
    return {
        "one turn": _chat(ask, yes),
        "system": _chat(_SYSTEM, ask, yes),
        "several turns": _chat(_SYSTEM, ask, yes, again, no, user("Thanks"), answer("好的 🙂")),
        "user last": _chat(ask, yes, again),
        "assistant first": _chat(answer("Hello."), ask, yes),
        "two answers in a row": _chat(ask, yes, no, again, no),
        "padded content": _chat(_padded(ask), answer("\n Yes. \n"), again, no),
        "empty answer": _chat(ask, answer(""), again, no),
        "repeated words": _chat(user("assistant"), answer("assistant"), user("a"), answer("a")),
        "markup": _chat(ask, answer("<b>Yes</b>"), again, answer("[no]")),
        "reasoning": _chat(ask, thought),
        "earlier reasoning": _chat(ask, thought, again, thought),
        "think blocks in content": _chat(ask, inline, again, inline),
        "content parts": _chat(*map(in_parts, (ask, yes, again, no))),
        "tool call": with_tools(_CALL),
        "tool result": with_tools(_CALL, _RESULT, yes, again, no),
        "two calls": with_tools(_calls("Dover", "Hull"), _RESULT, _result(2, "Low"), yes),
        "call after call": with_tools(_CALL, _RESULT, _CALL, _RESULT, yes),
        "call with text": with_tools({**_CALL, "content": "I will look."}, _RESULT, yes),
        "call with reasoning": with_tools(
            {**_CALL, "reasoning_content": "Look."}, _RESULT, thought
        ),
        "arguments as text": with_tools(with_text_arguments(_CALL), _RESULT, yes),
        "generation prompt": _chat(ask, yes, again, **_ASKS),
        "thinking on": _chat(ask, thought, again, thought, enable_thinking=True),
        "thinking off": _chat(ask, yes, again, no, enable_thinking=False),
    }
