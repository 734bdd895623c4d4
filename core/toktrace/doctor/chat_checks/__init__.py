"""The checks of a chat template: on the suite of sample chats, or on one chat of the user's."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import replace

from toktrace.base.wording import clipped, listed
from toktrace.chat import Chat, ChatFailure, template_line, with_parsed_arguments
from toktrace.chat.arguments import argument_notes
from toktrace.chat.editing import chat_document, first_messages
from toktrace.doctor.chat_checks import content, endings, failures, markers, prefixes
from toktrace.doctor.chat_checks.renderer import ChatRenderer, Observation
from toktrace.doctor.codes import report
from toktrace.doctor.finding import Finding, worst_first
from toktrace.doctor.subject import Subject
from toktrace.pipeline.pipeline import Pipeline

MAX_MESSAGES, MAX_CHARS = 40, 100_000
"""Of a user's chat that is examined turn by turn, which takes time as its length squared."""
_OF_FAILURE = (failures.failures, failures.text_arguments)
_OF_ANY_CHAT = (
    *_OF_FAILURE,
    content.dropped,
    content.reprs,
    content.escapes,
    prefixes.prefix_breaks,
)
_OF_SUITE = (
    *(endings.stop_tokens, markers.markers, *_OF_ANY_CHAT),
    *(prefixes.no_generation_prompt, prefixes.unasked_generation_prompt),
    *(prefixes.turns_alone, endings.repeated_bos),
)
_MAX_LINE_CHARS = 200


def template_findings(pipeline: Pipeline, source: str | None = None) -> list[Finding]:
    """Check this template, or else the model's default one, on the sample chats. Worst first."""
    if source is None and "default" not in pipeline.origin.chat_templates:
        return []
    return worst_first(_on_suite(ChatRenderer(Subject(pipeline), source)))


def every_template(subject: Subject) -> Iterator[Finding]:
    """Check each template of a model. `tool_use` goes with the default, as tools select it."""
    names = subject.origin.chat_templates
    if "default" in names:
        yield from _on_suite(ChatRenderer(subject))
    for name in names:
        if name == "default" or (name == "tool_use" and "default" in names):
            continue
        renderer = ChatRenderer(subject, name)
        outcome = renderer.outcome(renderer.samples[0].chat)
        is_broken = isinstance(outcome, ChatFailure) and outcome.kind == "syntax"
        # It may be meant for chats of one shape, and its notes would repeat the default one's.
        for finding in _on_suite(renderer):
            if finding.is_fault:
                yield replace(
                    finding,
                    severity=finding.severity if is_broken else "note",
                    message=f"In chat_template[{name}]: {finding.message}",
                )


def _on_suite(renderer: ChatRenderer) -> Iterator[Finding]:
    if failure := failures.plain_failure(renderer):
        return _findings(renderer, [failure])
    return _findings(renderer, (each for check in _OF_SUITE for each in check(renderer)))


def chat_findings(subject: Subject, chat: Chat) -> Iterator[Finding]:
    """What the template does to this chat, including any error that it raises."""
    whole = ChatRenderer(subject, chat=chat)
    if whole.prompt(chat) is None:
        yield from _findings(whole, (each for check in _OF_FAILURE for each in check(whole)))
        return
    count = examined_count(chat)
    start = (
        ChatRenderer(subject, chat=first_messages(chat, count))
        if count < len(chat.messages)
        else whole
    )
    yield from _findings(start, (each for check in _OF_ANY_CHAT for each in check(start)))
    for note in argument_notes(subject.pipeline, with_parsed_arguments(chat)):
        yield report(
            "argument-not-applied",
            f"{note}.",
            "Expect other ids from apply_chat_template wherever that argument takes effect.",
        )


def examined_count(chat: Chat) -> int:
    """How many of a chat's first messages are examined turn by turn."""
    size = 0
    for index, message in enumerate(chat.messages):
        size += len(repr(message))
        if index == MAX_MESSAGES or (size > MAX_CHARS and index > 2):
            return index
    return len(chat.messages)


def _findings(renderer: ChatRenderer, observations: Iterable[Observation]) -> Iterator[Finding]:
    groups: dict[object, list[Observation]] = {}
    for each in observations:
        groups.setdefault((each.code, each.severity, each.kind), []).append(each)
    faults = set()
    for first, *others in groups.values():
        topics = [each.topic for each in others if each.topic not in ("", first.topic)]
        line = first.line or (first.place and template_line(renderer.pipeline, *first.place))
        if first.severity != "note":
            faults.add((first.code, line))
        elif line and (first.code, line) in faults:
            continue
        source = renderer.source(first.chat).split("\n")
        finding = report(
            first.code,
            first.message + (f" The same goes for {listed(topics)}." if topics else ""),
            first.fix,
            first.severity,
            options=first.options,
            fix_kind=first.fix_kind,
            settings=(*first.settings, "chat_template"),
            tokens=first.tokens,
            ids=first.ids,
            lines=[line] if line else [],
        )
        shown = source[line - 1].strip() if line and line <= len(source) else None
        yield replace(
            finding,
            chat=chat_document(first.chat),
            template_line=shown and clipped(shown, _MAX_LINE_CHARS),
        )
