"""The causes of faults in a row's text, and in what the template and the tokenizer make of it."""

from __future__ import annotations

import re

from toktrace.base.wording import listed, quoted, quoted_list
from toktrace.chat import Chat, html_escapes, with_parsed_arguments
from toktrace.corpus.audit.case import (
    EXCERPT_CHARS,
    Case,
    Explanation,
    TemplateLine,
    excerpt,
    line_of,
    writer,
)
from toktrace.corpus.audit.chat_format import history_change
from toktrace.corpus.audit.contents import contents
from toktrace.corpus.audit.faults import Fault
from toktrace.corpus.audit.message_checks import ROLE_SYNONYMS, ROLES
from toktrace.corpus.shapes import Shape

_TOOL_PARTS = {"tools": "the list of tools", "tool_calls": "the tool calls"}


def _at_message(case: Case) -> range | None:
    start, _ = case.message_span(case.symptom.message_index) or (0, 0)
    return case.seq.tokens_at(start, start)


def unknown_role(case: Case) -> Explanation:
    seq, roles = case.seq, case.group.subjects
    meant = {
        role: name
        for role in roles
        if (name := ROLE_SYNONYMS.get(role.lower(), role.lower().strip())) in ROLES
    }
    index = case.symptom.message_index
    texts = [each.text.strip() for each in contents(seq.messages) if each.message_index == index]
    is_dropped = seq.prompt and not all(text in seq.prompt.text for text in texts)
    message = (
        f"In {case.rows}, a message has an unknown role: {case.subjects}. The template "
        f"{'drops it' if is_dropped else 'has no rule for it'}"
    )
    is_untrained = not seq.trained_count(seq.body)
    if is_untrained:
        message += ", and with no assistant's turn, nothing is trained"
    if case.options.trainer == "trl" and case.checker.labeller.shape is Shape.SHAREGPT:
        message += ". TRL renames ShareGPT's keys, but not its roles"
    changes = listed(f"{quoted(old)} to {quoted(new)}" for old, new in meant.items())
    fix = f"Rename {changes}." if meant else f"Use the roles {listed(ROLES[:4])}."
    start, _ = case.message_span(index) or (0, 0)
    role = case.symptom.subject.encode()
    at = seq.prompt.data.rfind(role, max(0, start - len(role) - 32), start) if seq.prompt else -1
    tokens = seq.tokens_at(at, at + len(role)) if at >= 0 else seq.tokens_at(start, start)
    return Explanation(f"{message}.", fix, tokens, severity="error" if is_untrained else None)


def no_answer(case: Case) -> Explanation:
    outcome = "only the prompt" if case.seq.trained_count(case.seq.body) else "nothing"
    return Explanation(
        f"In {case.rows}, there is no assistant's message to learn from, so {outcome} is trained.",
        "Add the answers, or remove such rows.",
    )


def empty_answer(case: Case) -> Explanation:
    where = f": {case.message}" if case.symptom.message_index is not None else ""
    hint = (
        ""
        if case.seq.prompt or not case.seq.format.separator
        else (
            " A chat that was rendered with add_generation_prompt=True ends so."
            if case.seq.format.separator.places(case.seq.ids)
            else ""
        )
    )
    return Explanation(
        f"In {case.rows}, an answer is empty{where}. The model learns to stop at once.{hint}",
        "Fill in or remove such answers.",
    )


def control_in_content(case: Case) -> Explanation:
    piece = case.symptom.subject
    return Explanation(
        f"In {case.rows}, the content holds a control token: {case.subjects}. In {case.message}, "
        f"{quoted(piece) if case.group.subjects[1:] else 'it'} is encoded as the special token "
        f"{case.checker.pipeline.id_of(piece)}, not as text, so it can end a turn or pose as one.",
        "Remove it from the content. If the rows are formatted already, give them as 'text'.",
        case.find(piece, case.symptom.message_index),
    )


def content_dropped(case: Case) -> Explanation:
    symptom, template = case.symptom, case.seq.prompt.template if case.seq.prompt else ""
    fix = "Use a template that writes it, with --chat-template"
    if symptom.variant == "tools":
        what = listed(_TOOL_PARTS[key] for key in case.group.subjects)
        fix += ", or write them into the messages' content."
    elif symptom.variant == "reasoning":
        what = f"the reasoning in {quoted(symptom.subject)} of {case.message}"
        fix += "." if symptom.subject == "content" else ", or move it into 'content'."
    else:
        parts = contents(case.seq.messages)
        texts = (each.text for each in parts if each.message_index == symptom.message_index)
        what = f"the content of {case.message}, {quoted(max(texts, key=len), EXCERPT_CHARS)}"
        fix += ", or merge that content into a message that the template writes."
    keys = case.group.subjects if symptom.variant != "content" else []
    unread = quoted_list(key for key in keys if key not in template)
    return Explanation(
        f"In {case.rows}, the chat template drops content, which the model never sees: {what}."
        f"{f' It never reads {unread}.' if unread else ''}",
        fix,
        _at_message(case),
        None if unread else _line_that_names(case, template),
    )


def _line_that_names(case: Case, template: str) -> TemplateLine | None:
    """The first line of the template that tests for what is dropped."""
    subject = case.symptom.subject
    sought = "</think>" if subject == "content" else re.escape(subject)
    sought = f"['\"]{sought}['\"]" if case.symptom.variant == "content" else sought
    matches = re.finditer(rf"(?s)\{{#.*?#\}}|({sought})", template)
    found = next((match for match in matches if match[1]), None)
    return found and line_of(template, template.count("\n", 0, found.start()) + 1, found[0])


def content_as_repr(case: Case) -> Explanation:
    tokens = case.find("[{")
    line = case.line_at(case.byte_at(tokens.stop - 1)) if tokens else None
    return Explanation(
        f"In {case.rows}, content is a list of parts, which {writer(line)} prints as a Python "
        f"repr, brackets and keys included: {case.message}.",
        "Join the parts into one string, or use a template that takes lists.",
        tokens,
        line,
    )


def content_escaped(case: Case) -> Explanation:
    found = html_escapes.html_escape(case.seq.prompt) if case.seq.prompt else None
    assert found is not None
    line = case.line_at(found.byte)
    return Explanation(
        f"In {case.rows}, {writer(line)} escapes text as for HTML, so the model learns "
        f"{found.written} in place of {found.character}.",
        html_escapes.FIX,
        case.find(found.written),
        line,
    )


def arguments_quoted(case: Case) -> Explanation:
    prompt, tokens = case.seq.prompt, case.find('"{')
    assert prompt is not None
    line = case.line_at(case.byte_at(tokens.stop - 1)) if tokens else None
    parsed = case.render(with_parsed_arguments(prompt.chat))
    fix = "Use a template that writes such text as it is."
    return Explanation(
        f"In {case.rows}, a tool call's arguments are JSON text, which {writer(line)} encodes as "
        "JSON again. The model learns an escaped string where a server expects an object.",
        "Store arguments as objects." if parsed and parsed.text != prompt.text else fix,
        tokens,
        line,
    )


def null_padding(case: Case) -> Explanation:
    return Explanation(
        f"In {case.rows}, tools have keys that are null and that belong to other tools: "
        f"{case.subjects}. Arrow and Parquet give every object the keys of all, and the template "
        "writes them into the prompt.",
        "Store tools as JSON text, or remove the nulls before the template sees them.",
        case.find(f'"{case.symptom.subject}": null'),
    )


def history_rewritten(case: Case) -> Explanation:
    prompt, index = case.seq.prompt, case.symptom.message_index or 0
    assert prompt is not None
    short = case.render(Chat(prompt.chat.messages[: index + 1], prompt.chat.variables))
    message = f"In {case.rows}, history renders differently as the chat goes on"
    if case.symptom.fault is Fault.HISTORY_LOSES_TEXT:
        message += ": the template drops part of earlier answers, such as their reasoning"
    tokens = line = None
    if short and (at := history_change(short, prompt)) is not None:
        at = case.token_start(at)
        tokens, line = case.seq.tokens_at(at, at), case.line_at(at, short)
        message += (
            f". While {case.message} is the last, {writer(line)} writes "
            f"{excerpt(short.data, at)}; later {excerpt(prompt.data, at)} stands there"
        )
    fix = "Split each chat into one row for each answer, with only that answer trained"
    return Explanation(
        f"{message}. So earlier answers are trained in a form that the model does not generate.",
        f"{fix} (--train-on last)." if case.is_cured(train_on="last") else f"{fix} as completion.",
        tokens,
        line,
    )
