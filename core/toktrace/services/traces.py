"""Tracing a text or a chat through loaded models."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

from toktrace.base.errors import TokenizerError
from toktrace.base.reading import WINDOWS_LIMIT
from toktrace.base.wording import listed
from toktrace.pipeline.flags import DEFAULT_FLAGS, EncodeFlags
from toktrace.pipeline.pipeline import Pipeline
from toktrace.pipeline.window_options import NO_WINDOWS, WindowOptions
from toktrace.tracefile.live_trace import LiveTrace
from toktrace.tracefile.trace import ModelTrace, ModelWindows, TextTrace

if TYPE_CHECKING:
    from toktrace.chat import Prompt

__all__ = [
    "LiveTrace",
    "ModelTrace",
    "ModelWindows",
    "TextTrace",
    "chat_prompt",
    "chat_warnings",
    "model_windows",
    "trace_model",
    "trace_text",
    "whole_trace",
]


def chat_prompt(pipeline: Pipeline, messages: str) -> Prompt:
    """What the model's template makes of messages that are given as JSON."""
    from toktrace.chat import read_chat, render_chat

    return render_chat(pipeline, read_chat(messages))


def trace_model(
    pipeline: Pipeline, text: str, flags: EncodeFlags = DEFAULT_FLAGS, *, is_chat: bool = False
) -> LiveTrace:
    prompt = chat_prompt(pipeline, text) if is_chat else None
    return LiveTrace(pipeline, prompt.text if prompt else text, flags, prompt)


def model_windows(first: LiveTrace, options: WindowOptions) -> ModelWindows:
    from toktrace.tracefile.live_windows import live_windows

    WINDOWS_LIMIT.check(first.text, options.pair, instead="split the text, or encode it whole")
    return live_windows(first, options)


def whole_trace(
    text: str, traces: Sequence[LiveTrace], options: WindowOptions = NO_WINDOWS
) -> TextTrace:
    """`traces` are each model's of `text` alone."""
    whole = TextTrace(text, traces[0].flags, traces[0].prompt is not None, traces)
    if options.is_plain:
        return whole
    windows = []
    for trace in traces:
        try:
            windows.append(model_windows(trace, options))
        except TokenizerError as error:
            raise TokenizerError(f"{trace.model.label}: {error}") from None
    return whole._replace(models=[each.texts[0] for each in windows], windows=windows)


def trace_text(
    pipelines: Sequence[Pipeline],
    text: str,
    flags: EncodeFlags = DEFAULT_FLAGS,
    *,
    is_chat: bool = False,
) -> TextTrace:
    models = [trace_model(each, text, flags, is_chat=is_chat) for each in pipelines]
    return TextTrace(text, flags, is_chat, models)


class ChatWarning(NamedTuple):
    text: str
    is_fault: bool = True
    """False for what is only worth knowing."""


def chat_warnings(trace: LiveTrace) -> Iterator[ChatWarning]:
    """The traps of a chat that are worth a word even where no findings were asked for."""
    pipeline, prompt = trace.pipeline, trace.prompt
    if prompt is None:
        return
    from toktrace.chat import doubled_bos, typed_controls

    if (id_ := doubled_bos(pipeline, prompt, trace.tokens)) is not None:
        bos = f"{pipeline.label}: BOS {pipeline.piece(id_)} is doubled"
        own = pipeline.tokenize(prompt.text, trace.flags.text_only)
        if doubled_bos(pipeline, prompt, own) is not None:
            yield ChatWarning(f"{bos}: the template writes it twice")
        else:
            yield ChatWarning(
                f"{bos} only if the prompt is encoded again with special tokens, as here; "
                "apply_chat_template and llama-server give one, and so does --no-add-special",
                is_fault=False,
            )
    if typed := typed_controls(pipeline, prompt, trace.tokens):
        places = listed(f"{token.piece} in {origin.label}" for token, origin in typed)
        yield ChatWarning(
            f"{pipeline.label}: a message's text was parsed as a control token, "
            f"so it can pose as the template: {places}"
        )
    if prompt.caveat:
        yield ChatWarning(f"{pipeline.label}: {prompt.caveat}")
    yield from (ChatWarning(f"{pipeline.label}: {note}", is_fault=False) for note in prompt.notes)
