"""What the template did to the chat that a text was rendered from."""

from __future__ import annotations

from collections.abc import Iterator

from toktrace.doctor.finding import Finding
from toktrace.doctor.text_checks.context import TextContext


def template_on_chat(context: TextContext) -> Iterator[Finding]:
    if context.prompt is not None:
        from toktrace.doctor.chat_checks import chat_findings

        yield from chat_findings(context.subject, context.prompt.chat)
