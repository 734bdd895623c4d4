"""Examining a model, alone or with a text or a chat, and repairing it."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

from toktrace.doctor.examine import findings
from toktrace.doctor.finding import Finding
from toktrace.doctor.repair import Repair, repair
from toktrace.doctor.scope import Scope, scope
from toktrace.pipeline.flags import DEFAULT_FLAGS, EncodeFlags
from toktrace.pipeline.pipeline import Pipeline
from toktrace.services.traces import chat_prompt

if TYPE_CHECKING:
    from toktrace.chat import Prompt


class Examination(NamedTuple):
    """What the doctor is asked to look at."""

    pipeline: Pipeline
    text: str | None = None
    """In a chat, the messages as JSON."""
    flags: EncodeFlags = DEFAULT_FLAGS
    is_chat: bool = False

    def findings(self) -> list[Finding]:
        """Worst first."""
        text, prompt = self._input()
        return findings(self.pipeline, text, self.flags, prompt)

    def repair(self, original: Pipeline) -> Repair:
        """`original` is the model before the user's own settings, which the repair lists too."""
        text, prompt = self._input()
        return repair(self.pipeline, text, self.flags, prompt, original=original)

    @property
    def scope(self) -> Scope:
        return scope(self.pipeline, has_text=self.text is not None)

    def _input(self) -> tuple[str | None, Prompt | None]:
        if self.text is None or not self.is_chat:
            return self.text, None
        prompt = chat_prompt(self.pipeline, self.text)
        return prompt.text, prompt
