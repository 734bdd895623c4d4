"""Examining a model, alone or with a text or a chat, and repairing it."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING

from toktrace.doctor.examine import combined, file_findings, findings
from toktrace.doctor.finding import Finding
from toktrace.doctor.repair import Repair, repair
from toktrace.doctor.scope import Scope, scope
from toktrace.doctor.subject import Subject
from toktrace.pipeline.flags import DEFAULT_FLAGS, EncodeFlags
from toktrace.pipeline.pipeline import Pipeline

if TYPE_CHECKING:
    from toktrace.chat import Chat, Prompt
    from toktrace.doctor.tagging import Tagging


@dataclass(frozen=True)
class Examination:
    """What the doctor is asked to look at."""

    pipeline: Pipeline
    text: str | None = None
    """In a chat, the messages as JSON."""
    flags: EncodeFlags = DEFAULT_FLAGS
    is_chat: bool = False

    def findings(self) -> list[Finding]:
        """Worst first."""
        if failure := self._failure:
            return combined(file_findings(self.pipeline), failure)
        text, prompt = self._input
        return findings(self.pipeline, text, self.flags, prompt)

    def repair(self, original: Pipeline, why_not: Callable[[Pipeline], str | None]) -> Repair:
        """`original` is the model before the user's own settings, which the repair lists too."""
        text, prompt = self._input
        done = repair(self.pipeline, text, self.flags, prompt, original=original, why_not=why_not)
        return replace(done, remaining=combined(done.remaining, self._failure))

    def tagging(self) -> Tagging:
        """The chat template with generation tags put in."""
        from toktrace.doctor.tagging import tagging

        return tagging(self.pipeline, self._chat)

    @property
    def scope(self) -> Scope:
        return scope(self.pipeline, has_text=self._input[0] is not None, chat=self._chat)

    @cached_property
    def _chat(self) -> Chat | None:
        if self.text is None or not self.is_chat:
            return None
        from toktrace.chat import read_chat

        return read_chat(self.text)

    @cached_property
    def _input(self) -> tuple[str | None, Prompt | None]:
        """A chat on which the template fails has no text."""
        if self._chat is None:
            return self.text, None
        from toktrace.chat import ChatError, render_chat

        try:
            prompt = render_chat(self.pipeline, self._chat)
        except ChatError as error:
            if not error.failure.is_template_fault:
                raise
            return None, None
        return prompt.text, prompt

    @cached_property
    def _failure(self) -> list[Finding]:
        """Why the chat has no prompt, if it has none."""
        if self._chat is None or self._input[1] is not None:
            return []
        from toktrace.doctor.chat_checks import chat_findings

        return list(chat_findings(Subject(self.pipeline), self._chat))
