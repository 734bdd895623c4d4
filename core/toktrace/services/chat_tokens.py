"""A chat's prompt, tokens, origins and mask, as `apply_chat_template` gives them."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

from toktrace.base.errors import TokenizerError
from toktrace.chat import Chat, Mask, TokenOrigin, render_chat, with_parsed_arguments
from toktrace.chat.arguments import argument_notes
from toktrace.chat.messages import chat_of
from toktrace.corpus.labels.encoded import TrainingEncoder
from toktrace.engines.base import engine_errors, require
from toktrace.engines.mistral_chat import is_mistral_file
from toktrace.engines.quiet import quietly
from toktrace.pipeline.flags import EncodeFlags
from toktrace.pipeline.pipeline import Pipeline
from toktrace.services.traces import ChatWarning, LiveTrace, chat_warnings


class ChatTokens(NamedTuple):
    trace: LiveTrace
    origins: list[TokenOrigin]
    mask: Mask
    is_trained: list[bool] | None
    """For each token. None if the mask is unknown."""
    warnings: list[ChatWarning]
    unapplied: tuple[str, ...]
    """What transformers would do with the arguments, and is not done here."""


def chat_with(messages: Any, arguments: Mapping[str, Any]) -> Chat:
    """`messages` may be a dataset's row. A function among the tools becomes its JSON schema."""
    chat = chat_of(messages)
    variables = {**chat.variables, **arguments}
    if isinstance(tools := variables.get("tools"), list | tuple) and any(map(callable, tools)):
        with quietly(), engine_errors("a function among the tools has no schema: "):
            schema_of = require("transformers.utils", "transformers").get_json_schema
            variables["tools"] = [schema_of(tool) if callable(tool) else tool for tool in tools]
    return Chat(chat.messages, variables)


def chat_tokens(pipeline: Pipeline, chat: Chat, flags: EncodeFlags) -> ChatTokens:
    """transformers turns off stored truncation and padding, and so does this."""
    if any(limit and limit.enabled for limit in (pipeline.truncation, pipeline.padding)):
        pipeline = replace(pipeline, truncation=None, padding=None)
    if not pipeline.origin.chat_templates and not chat.variables.get("chat_template"):
        advice = "give one as chat_template=, or load a folder or an object that has one"
        if is_mistral_file(pipeline):
            advice = "mistral-common encodes chats in code, which only `compare` can call"
        raise TokenizerError(f"{pipeline.label} has no chat template; {advice}")
    encoder = TrainingEncoder(pipeline, flags.parse_special)
    prompt = render_chat(pipeline, chat, masks=True)
    flags = flags._replace(parse_special=encoder.parse_special)
    trace = LiveTrace(pipeline, prompt.text, flags, prompt)
    mask, is_trained = prompt.mask or Mask("unknown"), None
    if mask.source != "unknown":
        encoded = encoder.encode(prompt.text, add_special=flags.add_special)
        is_trained = [False] * len(encoded.ids)
        for span in mask.spans:
            for index in encoder.masked_tokens(encoded, span.byte_span):
                is_trained[index] = True
    unapplied = argument_notes(pipeline, with_parsed_arguments(chat))
    warnings = list(chat_warnings(trace))
    return ChatTokens(trace, trace.origins or [], mask, is_trained, warnings, unapplied)
