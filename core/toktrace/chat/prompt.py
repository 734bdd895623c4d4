"""Render a chat as `apply_chat_template` does, and tell which message each token came from."""

from __future__ import annotations

import copy
import re
from bisect import bisect_right
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from toktrace.base.errors import TokenizerError
from toktrace.chat.messages import Chat

if TYPE_CHECKING:
    from toktrace.pipeline.pipeline import Pipeline
    from toktrace.text.alignment import Span

_REASONING_KEYS = ("reasoning_content", "thinking", "reasoning")
_CONTINUE_TAG = "CONTINUE_FINAL_MESSAGE_TAG "
_NOT_SPACE = re.compile(rb"\S(?:.*\S)?", re.DOTALL)


class MessagePart(NamedTuple):
    """Bytes of the prompt that come from `chat.messages[message_index]`."""

    byte_span: Span
    message_index: int
    role: str


class TokenOrigin(NamedTuple):
    kind: Literal["template", "message", "post-processor"]
    message_index: int | None = None
    role: str | None = None

    @property
    def label(self) -> str:
        """For people, who count messages from 1."""
        if self.message_index is None:
            return self.kind
        return f"message {self.message_index + 1} ({self.role})"


@dataclass(frozen=True)
class Prompt:
    chat: Chat
    template: str
    text: str
    parts: tuple[MessagePart, ...]
    """In order. Everything between them is the template's."""
    is_exact: bool = True
    """False if the template defeated tracking, so that `parts` is a guess. The text is exact."""

    @property
    def caveat(self) -> str | None:
        """The warning to show beside the tokens' origins, if they need one."""
        if self.is_exact:
            return None
        return "token origins are approximate: the template rewrites messages in an untraceable way"

    def origin(self, byte_span: Span | None) -> TokenOrigin:
        """Where a token came from. If any of its text is a message's, it is that message's.

        Whitespace at its ends does not count, since a template's token may have absorbed that.
        """
        if byte_span is None:
            return TokenOrigin("post-processor")
        core = _NOT_SPACE.search(self.data, *byte_span)
        start, end = core.span() if core else byte_span
        at = bisect_right(self.parts, start, key=lambda part: part.byte_span[1])
        if at < len(self.parts) and self.parts[at].byte_span[0] < max(end, start + 1):
            return TokenOrigin("message", self.parts[at].message_index, self.parts[at].role)
        return TokenOrigin("template")

    @cached_property
    def data(self) -> bytes:
        return self.text.encode()


def render_chat(pipeline: Pipeline, chat: Chat) -> Prompt:
    """Raises TokenizerError if there is no template, or if it fails or runs past a limit."""
    from toktrace.chat.worker import render
    from toktrace.pipeline.pipeline import check_text

    variables = {
        "tools": None,
        "documents": None,
        "add_generation_prompt": False,
        **pipeline.origin.named_tokens,
        **chat.variables,
    }
    template = _template(pipeline, variables.pop("chat_template", None), variables["tools"])
    messages = [_prepared(dict(message)) for message in chat.messages]
    continues = variables.pop("continue_final_message", False)
    if continues:
        if variables["add_generation_prompt"]:
            raise TokenizerError(
                "continue_final_message and add_generation_prompt exclude each other"
            )
        messages[-1] = _tagged(messages[-1], "content" if continues is True else str(continues))
    try:
        text, runs, is_exact = render(template, messages, variables)
    except TokenizerError as error:
        raise TokenizerError(f"{pipeline.origin.name}: the chat template {error}") from None
    if continues:
        text = _before_tag(text)
    check_text(text)
    parts, char_index, byte_index = [], 0, 0
    for start, end, index in runs:
        first = byte_index + len(text[char_index:start].encode())
        char_index, byte_index = end, first + len(text[start:end].encode())
        if first < byte_index:
            parts.append(MessagePart((first, byte_index), index, str(messages[index].get("role"))))
    return Prompt(chat, template, text, tuple(parts), is_exact)


def _template(pipeline: Pipeline, asked: object, tools: object) -> str:
    """Choose the template as `get_chat_template` does: `asked` is a name, or else a source."""
    templates, name = pipeline.origin.chat_templates, pipeline.origin.name
    if isinstance(asked, str):
        return templates.get(asked, asked)
    if tools is not None and "tool_use" in templates:
        return templates["tool_use"]
    if "default" in templates:
        return templates["default"]
    if templates:
        raise TokenizerError(
            f'{name} has no default chat template; beside "messages", set "chat_template" to '
            f"one of {', '.join(sorted(templates))}"
        )
    raise TokenizerError(
        f"{name} has no chat template: none is in its metadata, or in a tokenizer_config.json "
        "or chat_template.jinja beside it"
    )


def _prepared(message: dict[str, Any]) -> dict[str, Any]:
    """Drop nulls and copy the reasoning: `_normalize_chat_messages`, `_alias_reasoning_fields`."""
    message = {key: value for key, value in message.items() if value is not None}
    key = next((key for key in _REASONING_KEYS if key in message), None)
    if key is None:
        return message
    return {"thinking": message[key], **message, "reasoning_content": message[key]}


def _tagged(message: dict[str, Any], key: str) -> dict[str, Any]:
    """The last message with a tag at its end, where the prompt is then cut."""
    message, value = copy.deepcopy(message), message.get(key)
    if isinstance(value, str):
        for name in _REASONING_KEYS if key in _REASONING_KEYS else (key,):
            if message.get(name) == value:
                message[name] += _CONTINUE_TAG
        return message
    for block in reversed(message[key] if isinstance(value, list) else []):
        if isinstance(block, dict) and isinstance(block.get("text"), str):
            block["text"] += _CONTINUE_TAG
            return message
    raise TokenizerError(f"continue_final_message is set, but the last message has no {key} text")


def _before_tag(text: str) -> str:
    at = text.rfind(_CONTINUE_TAG.strip())
    if at < 0:
        raise TokenizerError("continue_final_message is set, but the template drops that message")
    return text[:at] if text.startswith(_CONTINUE_TAG, at) else text[:at].rstrip()
