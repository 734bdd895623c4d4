"""The texts and tool calls of a chat's messages, and the search for them in its rendering."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from toktrace.chat.messages import REASONING_KEYS

_PLAIN_RUN = re.compile(r"[^\W_]+(?:[ ,.]+[^\W_]+)*")
_REASONING_END = re.compile(r"</think>|\[/THINK\]|</seed:think>|<channel\|>")
_TAG = re.compile(r"</?[\w:|]+>|\[/?[A-Z_]+\]|/(?:no_?)?think|/system_override")


class Content(NamedTuple):
    """A stretch of a message's text."""

    message_index: int
    role: str
    key: str
    text: str
    is_reasoning: bool = False


def contents(messages: Sequence[Mapping[str, Any]]) -> Iterator[Content]:
    """Yield each text of the messages, with reasoning apart from its answer."""
    for index, message in enumerate(messages):
        role, content = str(message.get("role")), message.get("content")
        for part in content if isinstance(content, list | tuple) else [content]:
            text = part.get("text") if isinstance(part, Mapping) else part
            if not isinstance(text, str):
                continue
            if role == "assistant" and (end := _REASONING_END.search(text)):
                yield Content(index, role, "content", text[: end.start()], is_reasoning=True)
                text = text[end.end() :]
            yield Content(index, role, "content", text)
        if len(message) > 2 and role == "assistant":
            key = next((k for k in REASONING_KEYS if isinstance(message.get(k), str)), None)
            yield from [Content(index, role, key, message[key], is_reasoning=True)] if key else []


def sample_of(text: str) -> str:
    """The longest run of words, which survives a template's trimming and escaping."""
    return max(_PLAIN_RUN.findall(_TAG.sub("\n", text)), key=len, default="")


class Rendered:
    """A text in which messages are sought. Seeking them in order takes one pass over it."""

    def __init__(self, text: str) -> None:
        self._text, self._position = text, 0

    def __contains__(self, part: str) -> bool:
        """Whether a text is there whole, or else as its runs of words in order."""
        return self._has([part.strip()], self._position) or (
            self._has(runs := _PLAIN_RUN.findall(_TAG.sub("\n", part)), self._position)
            or self._has(runs, 0)
        )

    def _has(self, runs: Sequence[str], at: int) -> bool:
        if not all((at := self._text.find(run, at)) >= 0 for run in runs):
            return False
        self._position = at
        return True


def calls_of(message: Mapping[str, Any]) -> list[Mapping[str, Any]]:
    calls = message.get("tool_calls") or message.get("function_call")
    return functions_of(calls if isinstance(calls, list | tuple) else [calls]) if calls else []


def functions_of(items: Sequence[Any]) -> list[Mapping[str, Any]]:
    """Tools or calls, with or without OpenAI's wrapper."""
    inner = (each.get("function") or each for each in items if isinstance(each, Mapping))
    return [each for each in inner if isinstance(each, Mapping)]
