"""Chats on which the template raises an error, and tool arguments in either of their forms."""

from __future__ import annotations

import json
from collections.abc import Iterator

from toktrace.chat import Chat, ChatFailure, Prompt, with_parsed_arguments
from toktrace.chat.editing import first_messages, with_message
from toktrace.chat.samples import EXCHANGE, SampleChat
from toktrace.doctor.chat_checks.prefixes import first_divergence
from toktrace.doctor.chat_checks.renderer import ChatRenderer, Observation, message_label
from toktrace.doctor.finding import Severity

_WHO_PARSES = (
    "transformers and the trainers built on it pass such text on as it is, as is done here; "
    "vLLM and llama-server parse it first."
)


def plain_failure(renderer: ChatRenderer) -> Observation | None:
    """Report a template that cannot render one exchange, which leaves nothing more to check."""
    chat = renderer.adapted(EXCHANGE.chat)
    if isinstance(failure := renderer.outcome(chat), Prompt):
        return None
    return Observation(
        "template-fails",
        "warning",
        f"A user's message and an assistant's answer cannot be rendered: {_sentence(failure)}",
        "Correct the template, unless it needs messages of another shape.",
        chat,
        line=failure.line,
    )


def failures(renderer: ChatRenderer) -> Iterator[Observation]:
    for sample in renderer.samples:
        failure = renderer.outcome(sample.chat)
        if isinstance(failure, Prompt) or not failure.is_template_fault:
            continue
        if _is_for_text_arguments(renderer, sample.chat):
            continue
        if found := _empty_field(renderer, sample, failure) or _failure(renderer, sample, failure):
            yield found


def _failure(
    renderer: ChatRenderer, sample: SampleChat, failure: ChatFailure
) -> Observation | None:
    is_supported, is_refusal = renderer.is_supported(sample), failure.kind == "refused"
    if is_refusal and (sample.is_unusual or not is_supported):
        return None
    severity: Severity = "note" if is_refusal else renderer.severity(sample)
    fix = f"Correct the template{f' at line {failure.line}' if failure.line else ''}."
    if failure.message_index is not None:
        fix = f"Divergence {_culprit(sample.chat, failure)}, or make the template take it."
    if is_refusal:
        fix = f"The template means to refuse it, so change {_culprit(sample.chat, failure)}."
    elif not is_supported:
        fix = "Convert such chats to a form that it reads, or use another template."
    return Observation(
        "chat-refused" if is_refusal else "chat-fails",
        "error" if renderer.has_given_chat else severity,
        _message(renderer, sample, failure),
        fix,
        _shortest(renderer, sample.chat, failure),
        sample.description,
        kind=(failure.line, failure.cause) if severity == "warning" else is_supported,
        line=failure.line,
    )


def _empty_field(
    renderer: ChatRenderer, sample: SampleChat, failure: ChatFailure
) -> Observation | None:
    """Blame a field such as `"tool_calls": []`, if the chat renders without it."""
    index, key, chat = failure.message_index, failure.key, sample.chat
    if index is None or key is None or not renderer.is_supported(sample):
        return None
    if key not in (message := chat.messages[index]) or message[key]:
        return None
    others = {name: value for name, value in message.items() if name != key}
    mended, change = others, f"Leave {key} out where it is empty"
    if key == "content":
        mended, change = {**others, key: ""}, 'Write "" for null content'
    if renderer.outcome(with_message(chat, index, mended)) == failure:
        return None
    return Observation(
        "empty-field-fails",
        "error" if renderer.has_given_chat else "note",
        f"{_message(renderer, sample, failure)} There {key} is {json.dumps(message[key])}, as many "
        "clients and datasets write it.",
        f"{change}, or make the template test its value first: {{% if message.{key} %}}.",
        _shortest(renderer, chat, failure),
        sample.description,
        kind=key,
        line=failure.line,
    )


def _message(renderer: ChatRenderer, sample: SampleChat, failure: ChatFailure) -> str:
    if renderer.has_given_chat:
        return f"There is no prompt, since {_sentence(failure)}"
    excuse = renderer.excuse(sample.chat, sample.feature)
    lead = f"{excuse}On such a chat," if excuse else f"For {sample.description},"
    return f"{lead} {_sentence(failure)}"


def _sentence(failure: ChatFailure) -> str:
    return failure.description.rstrip(". ") + "."


def _culprit(chat: Chat, failure: ChatFailure) -> str:
    if failure.message_index is None:
        return failure.key or "the chat"
    label = message_label(chat, failure.message_index)
    return f"{failure.key} in {label}" if failure.key else label


def _shortest(renderer: ChatRenderer, chat: Chat, failure: ChatFailure) -> Chat:
    if failure.message_index is None:
        return chat
    start = first_messages(chat, failure.message_index + 1)
    return start if renderer.outcome(start) == failure else chat


def _is_for_text_arguments(renderer: ChatRenderer, chat: Chat) -> bool:
    parsed = with_parsed_arguments(chat)
    return parsed is not chat and renderer.prompt(parsed) is not None


def text_arguments(renderer: ChatRenderer) -> Iterator[Observation]:
    """Whether a call's arguments give one prompt as JSON text and as an object."""
    for sample in renderer.samples:
        chat, parsed = sample.chat, with_parsed_arguments(sample.chat)
        if parsed is chat or not renderer.is_supported(sample):
            continue
        as_text, as_object = renderer.outcome(chat), renderer.outcome(parsed)
        severity: Severity = "warning"
        fix, line, place = "Parse the arguments into an object before rendering.", None, None
        if isinstance(as_object, ChatFailure):
            if isinstance(as_text, ChatFailure):
                continue
            severity, line = "note", as_object.line
            effect = f"it needs them so, and as an object {_sentence(as_object)}"
            fix = "Keep them as text, or make the template write an object with tojson."
        elif isinstance(as_text, ChatFailure):
            severity, line, effect = "error", as_text.line, _sentence(as_text)
        elif as_text.text == as_object.text:
            continue
        else:
            change = first_divergence(renderer, as_text, as_object)
            effect = f"the prompt has {change.old}, where an object gives {change.new}."
            place = as_text, change.byte_index
            if "".join(as_text.text.split()) == "".join(as_object.text.split()):
                severity = "note"
        yield Observation(
            "arguments-as-text",
            severity if renderer.has_given_chat else "note",
            f"When a tool call's arguments reach the template as JSON text, {effect} {_WHO_PARSES}",
            fix,
            chat,
            line=line,
            place=place,
        )
