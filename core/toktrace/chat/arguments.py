"""Turn a chat into what `apply_chat_template` hands to the template."""

from __future__ import annotations

import dataclasses
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from toktrace.base.errors import TokenizerError
from toktrace.base.wording import listed
from toktrace.chat.messages import REASONING_KEYS, Chat, with_parsed_arguments

if TYPE_CHECKING:
    from toktrace.pipeline.pipeline import Pipeline

_CONTINUE_TAG = "CONTINUE_FINAL_MESSAGE_TAG "
_SCALARS = (str, int, float, bool, type(None))
# Parameters of `apply_chat_template` that no template ever sees.
_NOT_VARIABLES = frozenset({
    "chat_template", "continue_final_message", "tokenize", "sanitize_control_tokens", "padding",
    "truncation", "max_length", "return_tensors", "return_dict", "return_assistant_tokens_mask",
    "tokenizer_kwargs",
})  # fmt: skip
_TEXT_ARGUMENTS_NOTE = (
    "a tool call's arguments are JSON text, and reach the template as text, as in transformers; "
    "servers such as vLLM and llama-server parse them first, and may build another prompt"
)


def template_for(pipeline: Pipeline, chat: Chat) -> str:
    """The source, chosen as `get_chat_template` does: `chat_template` is a name, or a source."""
    templates, name = pipeline.origin.chat_templates, pipeline.origin.name
    if isinstance(asked := chat.variables.get("chat_template"), str):
        return templates.get(asked, asked)
    if chat.variables.get("tools") is not None and "tool_use" in templates:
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


def template_input(pipeline: Pipeline, chat: Chat) -> tuple[list[Any], dict[str, Any]]:
    """The messages and variables. Raises TokenizerError for arguments that transformers refuses."""
    variables = {
        "tools": None,
        "documents": None,
        "add_generation_prompt": False,
        **pipeline.origin.named_tokens,
        **{k: _plain(v) for k, v in chat.variables.items() if k not in _NOT_VARIABLES},
    }
    for name in ("tools", "documents"):
        items = variables[name] or ()
        if not isinstance(items, list | tuple) or any(type(item) is not dict for item in items):
            raise TokenizerError(f"the chat's {name} must be a list of objects")
    if not chat.messages:
        raise TokenizerError("the chat has no messages")
    messages = [_prepared(message) for message in chat.messages]
    if continues := chat.variables.get("continue_final_message"):
        if variables["add_generation_prompt"]:
            raise TokenizerError(
                "continue_final_message and add_generation_prompt exclude each other"
            )
        _with_continue_tag(messages[-1], continues if isinstance(continues, str) else "content")
    return messages, variables


def argument_notes(pipeline: Pipeline, chat: Chat) -> tuple[str, ...]:
    """What would change the ids in transformers or a server, and does not here."""
    notes, given = [], chat.variables
    config = pipeline.origin.configs.get("tokenizer_config.json", {})
    sanitizes = given.get("sanitize_control_tokens")
    if config.get("sanitize_control_tokens") if sanitizes is None else sanitizes:
        notes.append(
            "sanitize_control_tokens is not applied: a control token that is typed in a message "
            "is shown as that token, and transformers would encode it as plain text"
        )
    names = ("truncation", "max_length", "padding", "tokenizer_kwargs")
    if unused := [name for name in names if given.get(name)]:
        verb = "are" if len(unused) > 1 else "is"
        notes.append(f"{listed(unused)} {verb} not applied: the whole prompt is encoded as it is")
    if with_parsed_arguments(chat) is not chat:
        notes.append(_TEXT_ARGUMENTS_NOTE)
    return tuple(notes)


def _plain(value: Any) -> Any:
    """A copy made of JSON's types, with `<bytes>` and such for the rest: `_plain_template_data`."""
    if type(value) in _SCALARS:
        return value
    if isinstance(value, Mapping):
        return {_plain(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return (list if isinstance(value, list) else tuple)(map(_plain, value))
    if isinstance(value, str):
        return str.__str__(value)
    if isinstance(value, int | float):
        return int(value) if isinstance(value, int) else float(value)
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return {f.name: _plain(getattr(value, f.name)) for f in dataclasses.fields(value)}
    if callable(getattr(value, "model_dump", None)):
        return _plain(value.model_dump())
    if type(value).__module__ == "numpy" and not hasattr(value, "__len__"):
        return _plain(value.item())
    return f"<{type(value).__name__}>"


def _prepared(given: Mapping[str, Any]) -> dict[str, Any]:
    """Drop nulls and copy the reasoning: `_normalize_chat_messages`, `_alias_reasoning_fields`."""
    message = {k: v if type(v) is str else _plain(v) for k, v in given.items() if v is not None}
    for key in REASONING_KEYS:
        if key in message:
            return {"thinking": message[key], **message, "reasoning_content": message[key]}
    return message


def _with_continue_tag(message: dict[str, Any], key: str) -> None:
    """Put a tag at the end of the last message, where the prompt is then cut."""
    value = message.get(key)
    if isinstance(value, str):
        for name in REASONING_KEYS if key in REASONING_KEYS else (key,):
            if message.get(name) == value:
                message[name] += _CONTINUE_TAG
        return
    for block in reversed(message[key] if isinstance(value, list) else []):
        if isinstance(block, dict) and isinstance(block.get("text"), str):
            block["text"] += _CONTINUE_TAG
            return
    raise TokenizerError(f"continue_final_message is set, but the last message has no {key} text")


def before_continue_tag(text: str) -> str:
    at = text.rfind(_CONTINUE_TAG.strip())
    if at < 0:
        raise TokenizerError("continue_final_message is set, but the template drops that message")
    return text[:at] if text.startswith(_CONTINUE_TAG, at) else text[:at].rstrip()
