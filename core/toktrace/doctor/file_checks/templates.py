"""The chat templates. Their checks are imported only for a model that has one."""

from __future__ import annotations

from collections.abc import Iterator

from toktrace.doctor.finding import Finding
from toktrace.doctor.subject import Subject


def chat_templates(subject: Subject) -> Iterator[Finding]:
    if subject.origin.chat_templates:
        from toktrace.doctor.chat_checks import every_template

        yield from every_template(subject)
