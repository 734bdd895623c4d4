"""Render chats as `apply_chat_template` does, one at a time or in batches."""

from __future__ import annotations

import marshal
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any

from toktrace.base.errors import TokenizerError
from toktrace.chat.arguments import (
    argument_notes,
    before_continue_tag,
    template_for,
    template_input,
)
from toktrace.chat.control_tokens import stop_tokens
from toktrace.chat.failure import ChatError, ChatFailure
from toktrace.chat.messages import Chat
from toktrace.chat.prompt import AssistantSpan, Mask, MessagePart, Prompt
from toktrace.pipeline.pipeline import Pipeline, check_text

if TYPE_CHECKING:
    from toktrace.chat.worker import Job
    from toktrace.text.alignment import Span

GENERATION_TAG = re.compile(r"\{%[-+]?\s*generation\s*[-+]?%\}")
_COMMENT = re.compile(r"\{#.*?(?:#\}|\Z)", re.DOTALL)


def has_generation_tags(source: str) -> bool:
    return GENERATION_TAG.search(_COMMENT.sub("", source)) is not None


def render_chat(pipeline: Pipeline, chat: Chat, *, masks: bool = False) -> Prompt:
    """Render one chat, with origins. Raises ChatError if the template is missing or fails."""
    (result,) = render_chats(pipeline, [chat], origins=True, masks=masks)
    if isinstance(result, Prompt):
        return result
    name = f"{pipeline.origin.name}: " if result.is_template_fault else ""
    error = ChatError(name + result.description)
    error.failure = result
    raise error


def try_render(
    pipeline: Pipeline, chat: Chat, *, origins: bool = False, masks: bool = False
) -> Prompt | None:
    """Render one chat, or give None if that fails."""
    (result,) = render_chats(pipeline, [chat], origins=origins, masks=masks)
    return result if isinstance(result, Prompt) else None


def render_chats(
    pipeline: Pipeline, chats: Sequence[Chat], *, origins: bool = False, masks: bool = True
) -> list[Prompt | ChatFailure]:
    """One result for each chat. Origins take a second rendering, which is far slower."""
    wanted = [name for name, is_wanted in (("origins", origins), ("mask", masks)) if is_wanted]
    return [
        reply if isinstance(reply, ChatFailure) else _prompt(pipeline, chat, reply)
        for chat, reply in zip(chats, ask_worker(pipeline, chats, wanted), strict=True)
    ]


def template_line(pipeline: Pipeline, prompt: Prompt, byte_index: int) -> int | None:
    """The line of the template, from 1, that wrote this byte. None if that cannot be traced."""
    (reply,) = ask_worker(pipeline, [prompt.chat], ["lines"])
    if isinstance(reply, ChatFailure) or not reply["text"].startswith(prompt.text):
        return None
    at = len(prompt.data[:byte_index].decode(errors="ignore"))
    return next((line for start, end, line in reply["lines"] if start <= at < end), None)


def ask_worker(
    pipeline: Pipeline, chats: Sequence[Chat], wanted: Sequence[str]
) -> list[dict[str, Any] | ChatFailure]:
    from toktrace.chat import worker

    jobs = [_job(pipeline, chat) for chat in chats]
    end_tokens = None
    if "mask" in wanted or "rules" in wanted:
        specials = filter(None, map(pipeline.piece, sorted(pipeline.special_ids)))
        end_tokens = stop_tokens(pipeline), tuple(specials)
    sound = [job for job in jobs if not isinstance(job, ChatFailure)]
    replies = iter(worker.run(sound, wanted, end_tokens))
    return [job if isinstance(job, ChatFailure) else next(replies) for job in jobs]


def _job(pipeline: Pipeline, chat: Chat) -> Job | ChatFailure:
    from toktrace.chat.worker import Job

    try:
        source = template_for(pipeline, chat)
    except TokenizerError as error:
        return ChatFailure("no template", str(error))
    try:
        return Job(source, marshal.dumps(template_input(pipeline, chat)))
    except TokenizerError as error:
        return ChatFailure("input", str(error))
    except RecursionError:
        return ChatFailure("input", "the chat nests too deeply")


def _prompt(pipeline: Pipeline, chat: Chat, reply: dict[str, Any]) -> Prompt | ChatFailure:
    text = reply["text"]
    try:
        if chat.variables.get("continue_final_message"):
            text = before_continue_tag(text)
        check_text(text)
    except TokenizerError as error:
        return ChatFailure("input", str(error))
    runs, is_exact = reply.get("origins", ((), True))
    parts = tuple(
        MessagePart(span, index, str(chat.messages[index].get("role")))
        for span, index in _in_bytes(text, runs)
        if span[0] < span[1]
    )
    mask = None
    if "mask" in reply:
        source, spans, reason = reply["mask"]
        mask = Mask(source, tuple(map(AssistantSpan._make, _in_bytes(text, spans))), reason)
    notes = argument_notes(pipeline, chat)
    return Prompt(chat, template_for(pipeline, chat), text, parts, is_exact, mask, notes)


def _in_bytes(text: str, runs: Iterable[tuple[int, int, Any]]) -> Iterator[tuple[Span, Any]]:
    """Spans of characters as spans of bytes, cut at the text's end."""
    char_index = byte_index = 0
    for start, end, index in runs:
        if start < char_index:  # Generation tags can nest.
            char_index = byte_index = 0
        first = byte_index + len(text[char_index:start].encode())
        char_index, byte_index = end, first + len(text[start:end].encode())
        yield (first, byte_index), index
