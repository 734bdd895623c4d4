"""The checks of a row's own text: what it holds, and whether the template writes it."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from toktrace.chat import Chat, Prompt
from toktrace.chat.html_escapes import html_escape
from toktrace.corpus.audit.contents import Content, Rendered, calls_of, contents, functions_of
from toktrace.corpus.audit.faults import Fault, Symptom
from toktrace.corpus.audit.sequence import CheckedSequence
from toktrace.corpus.shapes import CompletionExample, PreferenceExample, TextExample

ROLES = ("system", "user", "assistant", "tool", "developer")
ROLE_SYNONYMS = {
    **dict.fromkeys(("gpt", "chatgpt", "bot", "ai", "model", "chatbot", "agent"), "assistant"),
    **dict.fromkeys(("human", "prompter"), "user"),
}
_MEDIA = re.compile(r"image|img|video|audio|vision|box|ref_|quad", re.IGNORECASE)
_ASSISTANTS_OWN = re.compile(r"think|thought|reason|channel|tool.?call|function|python_tag", re.I)


def unknown_roles(messages: Sequence[Mapping[str, Any]], template: str) -> Iterator[Symptom]:
    """Find roles that the template does not name, or that are other words for the usual ones."""
    for index, message in enumerate(messages):
        if (role := str(message.get("role"))) in ROLES:
            continue
        is_named = f"'{role}'" in template or f'"{role}"' in template
        if not is_named or role.lower() in (*ROLES, *ROLE_SYNONYMS):
            yield Symptom(Fault.UNKNOWN_ROLE, subject=role, message_index=index)


def chat(seq: CheckedSequence) -> Iterator[Symptom]:
    if (prompt := seq.prompt) is None:
        return
    parts = list(contents(seq.messages))
    first = _first_trained_message(seq)
    yield from unknown_roles(seq.messages, prompt.template)
    yield from _answers(seq, parts, first)
    yield from _dropped(seq, prompt, parts, first)
    yield from _tools(prompt)
    if html_escape(prompt):
        yield Symptom(Fault.CONTENT_ESCAPED)
    yield from _controls(seq, parts)
    if prompt.mask and prompt.mask.source != "unknown":
        yield from _mask(seq, prompt, parts, first)
    roles = [message.get("role") for message in seq.messages]
    if "assistant" in roles[first:] and "user" in roles[(at := roles.index("assistant", first)) :]:
        is_answered = "assistant" in roles[roles.index("user", at) :]
        if is_answered and seq.format.rewrites_history[roles[0] == "system"]:
            yield Symptom(Fault.HISTORY_DIFFERS, message_index=at)


def _first_trained_message(seq: CheckedSequence) -> int:
    """The index of the first message that is meant to be trained. The rest is the prompt."""
    example, end = seq.example, seq.labelled.prompt_end
    if seq.is_last_only:
        return max((i for i, m in enumerate(seq.messages) if m["role"] == "assistant"), default=0)
    if end and isinstance(example, CompletionExample | PreferenceExample):
        return 0 if seq.trained_count(range(end.shared)) else len(example.prompt or ())
    return 0


def _answers(seq: CheckedSequence, parts: list[Content], first: int) -> Iterator[Symptom]:
    answered = {part.message_index for part in parts if not part.is_reasoning and part.text.strip()}
    indexes = [i for i, m in enumerate(seq.messages) if i >= first and m["role"] == "assistant"]
    if not indexes:
        yield Symptom(Fault.NO_ANSWER)
    for index in indexes:
        message = seq.messages[index]
        content = message.get("content")
        has_media = isinstance(content, list) and any(
            isinstance(part, Mapping) and part.get("type", "text") != "text" for part in content
        )
        is_other = content and not isinstance(content, str | list | tuple)
        if index not in answered and not (calls_of(message) or has_media or is_other):
            spans = (a.tokens for a in seq.labelled.answers if a.message_index == index)
            yield Symptom(Fault.EMPTY_ANSWER, next(spans, None), message_index=index)


def _dropped(
    seq: CheckedSequence, prompt: Prompt, parts: list[Content], first: int
) -> Iterator[Symptom]:
    text, rendered = prompt.text, Rendered(prompt.text)
    reported = set()
    for part in parts:
        index = part.message_index
        if part.is_reasoning and index < first:
            continue  # A prompt without its earlier reasoning is what inference has too.
        kind = part.role, part.is_reasoning, index < first, index + 1 == len(seq.messages)
        if kind in reported or part.text in rendered:
            continue
        reported.add(kind)
        if _is_kept_while_last(seq, prompt, part):
            is_trained = index >= first
            yield from (
                [Symptom(Fault.HISTORY_LOSES_TEXT, message_index=index)] if is_trained else []
            )
        elif part.is_reasoning:
            yield Symptom(Fault.CONTENT_DROPPED, None, part.key, "reasoning", index)
        else:
            yield Symptom(Fault.CONTENT_DROPPED, None, part.role, "content", index)
    for index, message in enumerate(seq.messages):
        content = message.get("content")
        if isinstance(content, list) and content and message["role"] != "tool":
            is_printed = isinstance(content[0], Mapping) and repr(dict(content[0]))[:40] in text
            yield from [Symptom(Fault.CONTENT_AS_REPR, message_index=index)] if is_printed else []


def _is_kept_while_last(seq: CheckedSequence, prompt: Prompt, part: Content) -> bool:
    if part.role != "assistant" or part.message_index + 1 == len(seq.messages):
        return False
    if part.is_reasoning:  # This is so common that it is not rendered for each row.
        return seq.format.keeps_reasoning(part.key)
    shorter = Chat(prompt.chat.messages[: part.message_index + 1], prompt.chat.variables)
    return part.text in Rendered(seq.format.text_of(shorter))


def _tools(prompt: Prompt) -> Iterator[Symptom]:
    text, tools = prompt.text, functions_of(prompt.chat.variables.get("tools") or ())
    rendered = Rendered(text)
    declared: dict[str, set[str]] = {}
    for tool in tools:
        schema = tool.get("parameters")
        properties = schema.get("properties") if isinstance(schema, Mapping) else None
        if isinstance(properties, Mapping):
            declared[str(tool.get("name"))] = {k for k, v in properties.items() if v is not None}
            for key in (key for key, value in properties.items() if value is None and key in text):
                yield Symptom(Fault.NULL_PADDING, subject=key)
    about = str(tools[0].get("description") or tools[0].get("name") or "") if tools else ""
    if about not in rendered and (
        "tools" not in prompt.template or str(tools[0].get("name")) not in text
    ):
        yield Symptom(Fault.CONTENT_DROPPED, subject="tools", variant="tools")
    for index, message in enumerate(prompt.chat.messages):
        for call in calls_of(message):
            name, arguments = str(call.get("name") or ""), call.get("arguments")
            if isinstance(arguments, str) and '"' in arguments:
                if json.dumps(arguments, ensure_ascii=False) in text:
                    yield Symptom(Fault.ARGUMENTS_QUOTED, message_index=index)
            elif isinstance(arguments, Mapping) and name in declared:
                for key in (k for k, v in arguments.items() if v is None and k in text):
                    if key not in declared[name]:
                        yield Symptom(Fault.NULL_PADDING, subject=key, message_index=index)
            if name not in text or not _has_values(arguments, rendered):
                yield Symptom(Fault.CONTENT_DROPPED, None, "tool_calls", "tools", index)


def _has_values(arguments: object, rendered: Rendered) -> bool:
    values = arguments.values() if isinstance(arguments, Mapping) else ()
    return all(value in rendered for value in values if isinstance(value, str))


def _controls(seq: CheckedSequence, parts: Sequence[Content]) -> Iterator[Symptom]:
    """Find control tokens typed in messages. Answers and system messages may hold their tags."""
    for id_ in sorted(seq.controls.controls.intersection(seq.ids)):
        piece = seq.controls.piece(id_)
        for part in parts:
            if piece not in part.text or not piece.strip() or _MEDIA.search(piece):
                continue
            if part.role not in ("assistant", "system") or not _ASSISTANTS_OWN.search(piece):
                yield Symptom(Fault.CONTROL_IN_CONTENT, None, piece, "", part.message_index)


def _mask(
    seq: CheckedSequence, prompt: Prompt, parts: list[Content], first: int
) -> Iterator[Symptom]:
    """Check that the assistant's words are in the trained text, and everyone else's are not."""
    encoded = seq.labelled.encoded
    if seq.rule == "all" or encoded is None:
        yield Symptom(Fault.EVERYTHING_TRAINED)
        return
    if prompt.mask and prompt.mask.reason and seq.rule != "completion":
        yield Symptom(Fault.MASK_APPROXIMATE, subject=prompt.mask.reason)
    if seq.rule == "completion":
        return
    edges = [edge for tokens in seq.trained() for edge in encoded.byte_span(tokens)]
    cuts = zip([0, *edges], [*edges, len(prompt.data)], strict=True)
    stretches = [prompt.data[start:end].decode(errors="replace") for start, end in cuts]
    untrained, trained = (Rendered("\0".join(stretches[side::2])) for side in (0, 1))
    whole, reported = Rendered(prompt.text), set()
    for part in parts:
        is_answer = part.role == "assistant"
        if is_answer and part.message_index < first:
            continue
        proper = trained if is_answer else untrained
        kind = part.role, part.is_reasoning
        if kind not in reported and part.text not in proper and part.text in whole:
            reported.add(kind)
            fault = Fault.ANSWER_UNTRAINED if is_answer else Fault.PROMPT_TRAINED
            yield Symptom(fault, None, part.role, message_index=part.message_index)
    for index, message in enumerate(seq.messages[first:], first):
        for name in (str(call.get("name") or "") for call in calls_of(message)):
            if name not in trained and name in untrained:
                yield Symptom(Fault.ANSWER_UNTRAINED, None, name, message_index=index)


def strings(seq: CheckedSequence, side: int) -> Iterator[Symptom]:
    """Check a row of plain text for an empty answer, or a stop token in the wrong place."""
    example, controls = seq.example, seq.controls
    if isinstance(example, TextExample):
        answer: object = example.text
    elif isinstance(example, CompletionExample):
        answer = example.completion
    else:
        answer = (
            (example.chosen, example.rejected)[side]
            if isinstance(example, PreferenceExample)
            else None
        )
    if not isinstance(answer, str):
        return
    stops = [controls.piece(id_) for id_ in controls.declared_stops]
    while ending := next(filter((answer := answer.rstrip()).endswith, stops), None):
        answer = answer.removesuffix(ending)
    if not answer:
        yield Symptom(Fault.EMPTY_ANSWER, range(max(len(seq.ids) - 1, 0), len(seq.ids)))
    if isinstance(example, CompletionExample | PreferenceExample):
        separator = seq.format.separator
        if not (separator and separator.places(seq.ids)):
            texts = [answer, str(example.prompt)] if separator else [answer]
            for piece in (piece for piece in stops if any(piece in text for text in texts)):
                yield Symptom(Fault.CONTROL_IN_CONTENT, subject=piece)
