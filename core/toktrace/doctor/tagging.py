"""The chat template with generation tags put in, and what those then mark."""

from __future__ import annotations

from difflib import unified_diff
from typing import NamedTuple

from toktrace.chat import Chat, Prompt, has_generation_tags, template_for, try_render
from toktrace.chat.generation_tags import with_generation_tags
from toktrace.chat.samples import SUITE, TURNS
from toktrace.doctor.chat_checks.renderer import ChatRenderer
from toktrace.doctor.subject import Subject
from toktrace.pipeline.pipeline import Pipeline


class Tagging(NamedTuple):
    source: str | None
    """The new template. None if there is none to save."""
    reason: str | None
    is_tagged_already: bool = False
    chats_checked: int = 0
    patch: str = ""
    """From the old template to the new one, as a unified diff without file names."""
    example: Prompt | None = None
    """A chat as the new template renders it, with its mask."""

    @property
    def has_failed(self) -> bool:
        return self.source is None and not self.is_tagged_already


def tagging(pipeline: Pipeline, chat: Chat | None) -> Tagging:
    """Add generation tags to the template that a chat uses, and check them on that chat too."""
    old = template_for(pipeline, chat or TURNS.chat)
    renderer = ChatRenderer(Subject(pipeline), old)
    chats = [*(renderer.adapted(sample.chat) for sample in SUITE), *filter(None, [chat])]
    new, reason, count = with_generation_tags(pipeline, old, chats)
    if new is None:
        return Tagging(None, reason, has_generation_tags(old))
    _, _, *patch = unified_diff(old.split("\n"), new.split("\n"), n=1, lineterm="")
    turns = renderer.adapted(TURNS.chat)
    example = try_render(pipeline, Chat(turns.messages, {"chat_template": new}), masks=True)
    return Tagging(new, None, False, count, "\n".join(patch), example)
