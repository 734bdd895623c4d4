"""What a chat holds and its prompt lacks, or shows as Python or HTML would write it."""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from toktrace.base.sequences import common_prefix_length
from toktrace.base.wording import quoted
from toktrace.chat import Chat, Prompt, html_escapes
from toktrace.chat.editing import first_messages, with_message
from toktrace.chat.messages import REASONING_KEYS
from toktrace.chat.samples import EXCHANGE, Feature, SampleChat
from toktrace.doctor.chat_checks.renderer import ChatRenderer, Observation, message_label

_Path = tuple[str | int, ...]
_THINK_START, _THINK_END = "<think>", "</think>"
_NAMES = {"system": "a system message", "user": "a user's text", "tool": "a tool's result"}
_MAX_SUSPECTS = 20


class Field(NamedTuple):
    """A text that the model is meant to read."""

    text: str
    path: _Path
    """From the chat as JSON: `("messages", 1, "content")`, or `("tools", 0, "name")`."""
    label: str
    topic: str
    feature: Feature | None = None

    @property
    def message_index(self) -> int | None:
        return int(self.path[1]) if self.path[0] == "messages" else None


def fields_of(chat: Chat) -> Iterator[Field]:
    for index, message in enumerate(chat.messages):
        role, label = str(message.get("role")), message_label(chat, index)
        for key in ("content", *REASONING_KEYS, "tool_calls"):
            for path, text in _texts(message.get(key), ("messages", index, key)):
                thought, end, answer = text.rpartition(_THINK_END)
                if key == "tool_calls":
                    call = f"the tool call of {label}"
                    yield Field(text, path, call, "tool calls", Feature.TOOL_CALLS)
                elif key != "content" or path[-1] == "thinking":
                    yield Field(text, path, f"the {key} of {label}", "reasoning", Feature.REASONING)
                else:
                    if end and role == "assistant":
                        block, text = f"the {_THINK_START} block of {label}", answer
                        thought = thought.rpartition(_THINK_START)[2]
                        yield Field(thought, path, block, "reasoning", Feature.REASONING)
                    topic = "text beside a tool call" if message.get("tool_calls") else "an answer"
                    topic = _NAMES.get(role, topic) + (" in parts" if path[3:] else "")
                    yield Field(text, path, f"the content of {label}", topic)
    for name, feature in (("tools", Feature.TOOLS), ("documents", Feature.DOCUMENTS)):
        for path, text in _texts(chat.variables.get(name), (name,)):
            yield Field(text, path, f"the list of {name}", f"the list of {name}", feature)


def _texts(value: Any, path: _Path) -> Iterator[tuple[_Path, str]]:
    """The texts in a value that a prompt should hold: not ids, types, URLs or schemas."""
    if isinstance(value, str):
        yield path, value
    elif isinstance(value, list | tuple):
        for index, item in enumerate(value):
            yield from _texts(item, (*path, index))
    elif isinstance(value, Mapping):
        for key, item in value.items():
            if "arguments" in path or key in ("text", "thinking", "function", "name", "arguments"):
                yield from _texts(item, (*path, key))


def is_written(text: str, prompt: Prompt) -> bool:
    text = text.strip()
    escaped = (json.dumps(text, ensure_ascii=is_ascii)[1:-1] for is_ascii in (False, True))
    return text in prompt.text or any(form in prompt.text for form in escaped)


def _replaced(value: Any, path: _Path, old: str) -> Any:
    if not path:
        return value.replace(old, f"{old}changed")
    copy: Any = dict(value) if isinstance(value, Mapping) else list(value)
    copy[path[0]] = _replaced(value[path[0]], path[1:], old)
    return copy


def _has_no_effect(renderer: ChatRenderer, chat: Chat, field: Field, prompt: Prompt) -> bool:
    """Whether changing a text leaves the prompt as it is, so that it is dropped, not rewritten."""
    variables = _replaced({"messages": chat.messages, **chat.variables}, field.path, field.text)
    other = renderer.prompt(Chat(tuple(variables.pop("messages")), variables))
    return other is not None and other.text == prompt.text


def dropped(renderer: ChatRenderer) -> Iterator[Observation]:
    if not renderer.has_given_chat and renderer.needs_parts:
        yield Observation(
            "content-dropped",
            "note",
            "The template reads content only as a list of parts, and not as a string.",
            'Give content as [{"type": "text", "text": …}].',
            EXCHANGE.chat,
            kind="strings",
        )
    for sample, prompt in renderer.rendered():
        chat = sample.chat
        suspects = [field for field in fields_of(chat) if not is_written(field.text, prompt)]
        for field in suspects[:_MAX_SUSPECTS]:
            if _has_no_effect(renderer, chat, field, prompt) and not _was_written(
                renderer, chat, field
            ):
                yield _dropped(renderer, sample, field)


def _was_written(renderer: ChatRenderer, chat: Chat, field: Field) -> bool:
    """Whether reasoning is written while its turn is the last. That is a rewritten history."""
    if field.feature is not Feature.REASONING or field.message_index is None:
        return False
    prompt = renderer.prompt(first_messages(chat, field.message_index + 1))
    return prompt is not None and is_written(field.text, prompt)


def _dropped(renderer: ChatRenderer, sample: SampleChat, field: Field) -> Observation:
    chat = sample.chat
    excuse = renderer.excuse(chat, field.feature, sample.feature)
    is_usual = not excuse and field.feature is not Feature.REASONING
    place = None
    if field.message_index is not None:
        start = first_messages(chat, field.message_index + 1)
        through, before = (
            renderer.prompt(start),
            renderer.prompt(first_messages(chat, field.message_index)),
        )
        if through and not is_written(field.text, through):
            chat = start
            if before and len(through.data) > len(before.data):
                place = through, common_prefix_length(before.data, through.data)
    return Observation(
        "content-dropped",
        "warning" if renderer.has_given_chat else renderer.severity(sample) if is_usual else "note",
        f"{excuse}The prompt silently lacks {field.label}: {quoted(field.text.strip(), 40)}.",
        "Put it where the template reads it, or use a template that writes it.",
        chat,
        field.label if renderer.has_given_chat else field.topic,
        place=None if excuse else place,
    )


def _objects(value: Any) -> Iterator[Any]:
    """Each object within a value, the outermost first, and each list of objects."""
    items = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    if items and (isinstance(value, dict) or isinstance(value[0], dict)):
        yield value
    for item in items:
        yield from _objects(item)


def reprs(renderer: ChatRenderer) -> Iterator[Observation]:
    for sample, prompt in renderer.rendered():
        chat = sample.chat
        values = [
            (f"the {key} of {message_label(chat, index)}", value)
            for index, message in enumerate(chat.messages)
            for key, value in message.items()
        ]
        values += [(f"the {name}", chat.variables.get(name)) for name in ("tools", "documents")]
        typed = json.dumps([field.text for field in fields_of(chat)], ensure_ascii=False)
        for label, value in values if "{'" in prompt.text else ():
            forms = (form for form in map(repr, _objects(value)) if form in prompt.text)
            if shown := next((form for form in forms if form not in typed), None):
                yield _repr(renderer, sample, label, shown, prompt.data.index(shown.encode()))
        for index, message in enumerate(chat.messages) if "None" in prompt.text else ():
            if message.get("content") is None:
                other = renderer.prompt(with_message(chat, index, {**message, "content": ""}))
                if other and other.text.count("None") < prompt.text.count("None"):
                    label = f"the null content of {message_label(chat, index)}"
                    at = common_prefix_length(prompt.data, other.data)
                    yield _repr(renderer, sample, label, "None", at)


def _repr(
    renderer: ChatRenderer, sample: SampleChat, label: str, shown: str, at: int
) -> Observation:
    prompt = renderer.prompt(sample.chat)
    excuse = renderer.excuse(sample.chat, sample.feature)
    return Observation(
        "content-as-repr",
        renderer.severity(sample),
        f"{excuse}The prompt has {label} as Python prints it: {quoted(shown)}.",
        "Give it as a string, or make the template write it: a part by its text, an object with "
        "tojson, and nothing for null.",
        sample.chat,
        label if renderer.has_given_chat else sample.description,
        place=(prompt, at) if prompt else None,
    )


def escapes(renderer: ChatRenderer) -> Iterator[Observation]:
    for sample, prompt in renderer.rendered():
        if found := html_escapes.html_escape(prompt):
            yield Observation(
                "content-escaped",
                renderer.severity(sample),
                f"For {sample.description}, the template escapes text as for HTML: the prompt has "
                f"{found.written} in place of {found.character}.",
                html_escapes.FIX,
                sample.chat,
                sample.description,
                place=(prompt, found.byte),
            )
