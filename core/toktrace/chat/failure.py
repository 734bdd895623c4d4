"""Why a chat has no prompt."""

from __future__ import annotations

from typing import Literal, NamedTuple

from toktrace.base.errors import TokenizerError


class ChatFailure(NamedTuple):
    kind: Literal["no template", "input", "syntax", "refused", "error", "limit"]
    """`input` is a fault of the chat's own, and `refused` is the template's `raise_exception`."""
    cause: str
    line: int | None = None
    """Of the template, from 1."""
    message_index: int | None = None
    role: str | None = None
    key: str | None = None
    """A key of that message, or else a variable, such that changing it lets the chat render."""

    @property
    def is_template_fault(self) -> bool:
        return self.kind not in ("no template", "input")

    @property
    def description(self) -> str:
        """`the chat template fails at line 3: 'x' is undefined; the cause is …`."""
        if not self.is_template_fault:
            return self.cause
        if self.kind == "limit":
            return f"the chat template {self.cause}"
        line = f" at line {self.line}" if self.line else ""
        verb = {"syntax": "has a syntax error", "refused": "refuses this chat", "error": "fails"}
        culprit = f"the variable {self.key}" if self.key else ""
        if self.message_index is not None:
            culprit = f"message {self.message_index + 1} ({self.role})"
            culprit = f"{self.key} in {culprit}" if self.key else culprit
        blame = f"; the cause is {culprit}" if culprit else ""
        cause = self.cause.rstrip(". ") if blame else self.cause
        return f"the chat template {verb[self.kind]}{line}: {cause}{blame}"


class ChatError(TokenizerError):
    """A `ChatFailure`, raised."""

    failure: ChatFailure
