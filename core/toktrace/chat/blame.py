"""Explain a template's error: its line, and the message and key that set it off.

The message is the last of the shortest start of the chat that fails in the same way. The key is
one which, taken out or given a plain value, lets that start render.
"""

from __future__ import annotations

import time
import traceback
from bisect import bisect_left
from collections.abc import Iterator
from typing import Any

import jinja2

from toktrace.base.wording import clipped
from toktrace.chat.editing import with_text_arguments
from toktrace.chat.failure import ChatFailure
from toktrace.chat.messages import REASONING_KEYS, Chat, with_parsed_arguments
from toktrace.chat.sandbox import PastLimit, TemplateRefusal
from toktrace.chat.template import TEMPLATE_ERRORS, Messages, Template, Variables

MAX_MEMORY_BYTES = 1 << 30
_MAX_CAUSE_CHARS = 800
_SEARCH_SECONDS = 1.0


def failure_of(error: Exception) -> ChatFailure:
    if isinstance(error, PastLimit):
        return ChatFailure("limit", str(error))
    if isinstance(error, MemoryError):
        megabytes = MAX_MEMORY_BYTES >> 20
        return ChatFailure("limit", f"needs more than the limit of {megabytes} MB of memory")
    if isinstance(error, RecursionError):
        return ChatFailure("limit", "nests or recurses past the limit")
    if isinstance(error, jinja2.TemplateSyntaxError):
        return ChatFailure("syntax", clipped(str(error.message), _MAX_CAUSE_CHARS), error.lineno)
    frames = traceback.walk_tb(error.__traceback__)
    lines = [line for frame, line in frames if frame.f_code.co_filename == "<template>"]
    kind: Any = "refused" if isinstance(error, TemplateRefusal) else "error"
    return ChatFailure(kind, clipped(str(error), _MAX_CAUSE_CHARS), lines[-1] if lines else None)


def blamed(
    failure: ChatFailure, template: Template, messages: Messages, variables: Variables
) -> ChatFailure:
    """The failure with its message and key, as far as a second's search finds them."""
    deadline = time.process_time() + _SEARCH_SECONDS

    def outcome(messages: Messages, variables: Variables = variables) -> ChatFailure | None:
        if time.process_time() > deadline:
            raise TimeoutError
        try:
            template.render(messages, variables)
        except TEMPLATE_ERRORS as error:
            return failure_of(error)
        return None

    found = failure
    try:
        lengths = range(1, len(messages))
        index = bisect_left(lengths, True, key=lambda end: outcome(messages[:end]) == failure)
        earlier, message = messages[:index], messages[index]
        at_message = failure._replace(message_index=index, role=str(message.get("role")))
        if index and outcome(earlier) is None:
            found = at_message
        for name, value in variables.items():
            without = {key: other for key, other in variables.items() if key != name}
            is_suspect = found is failure and value and name in template.names
            if is_suspect and outcome(messages, without) is None:
                return failure._replace(key=name)
        for key, changed in _changes(message):
            if outcome([*earlier, changed]) is None:
                return at_message._replace(key=key)
    except TimeoutError:
        pass
    return found


def _changes(message: dict[str, Any]) -> Iterator[tuple[str, dict[str, Any]]]:
    """The message with one key changed, the narrowest changes first."""
    if isinstance(calls := message.get("tool_calls"), list) and calls:
        yield "tool_calls[].arguments", dict(with_parsed_arguments(Chat((message,))).messages[0])
        yield "tool_calls[].arguments", dict(with_text_arguments(message))
    yield "content", {**message, "content": "text"}
    for key in sorted(message.keys() - {"role"}, key=str):
        gone = REASONING_KEYS if key in REASONING_KEYS else (key,)  # They are copies of one.
        yield str(key), {name: value for name, value in message.items() if name not in gone}
    yield "content", {**message, "content": [{"type": "text", "text": "text"}]}
    for role in ("user", "assistant"):
        yield "role", {**message, "role": role}
