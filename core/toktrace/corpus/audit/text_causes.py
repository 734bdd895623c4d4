"""The causes of faults in a row's text, and in what the template and the tokenizer make of it."""

from __future__ import annotations

import re

from toktrace.base.sequences import common_prefix_length
from toktrace.base.wording import listed, quoted
from toktrace.chat import Chat, Prompt, render_chats, with_parsed_arguments
from toktrace.corpus.audit.case import Case, Explanation, TemplateLine, line_of, writer
from toktrace.corpus.audit.chat_format import history_change
from toktrace.corpus.audit.faults import Fault
from toktrace.corpus.audit.message_checks import ROLE_SYNONYMS, ROLES, contents
from toktrace.corpus.shapes import CompletionExample, PreferenceExample, Shape

_EXCERPT_CHARS = 32


def _render(case: Case, chat: Chat) -> Prompt | None:
    (prompt,) = render_chats(case.checker.pipeline, [chat])
    return prompt if isinstance(prompt, Prompt) else None


def _excerpt(data: bytes, at: int) -> str:
    return quoted(data[at : at + 4 * _EXCERPT_CHARS].decode(errors="ignore"), _EXCERPT_CHARS)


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
        what, fix = "the list of tools", f"{fix}, or describe the tools in a system message."
    elif symptom.variant == "tool_calls":
        what, fix = f"the tool call in {case.message}", f"{fix}, or write the call into 'content'."
    elif symptom.variant == "reasoning":
        what = f"the reasoning in {quoted(symptom.subject)} of {case.message}"
        fix += "." if symptom.subject == "content" else ", or move it into 'content'."
    else:
        parts = contents(case.seq.messages)
        texts = (each.text for each in parts if each.message_index == symptom.message_index)
        what = f"the content of {case.message}, {quoted(max(texts, key=len), _EXCERPT_CHARS)}"
        fix += ", or merge that content into a message that the template writes."
    key = {"content": None, "reasoning": symptom.subject}.get(symptom.variant, symptom.variant)
    unread = f" It never reads {quoted(key)}." if key and key not in template else ""
    return Explanation(
        f"In {case.rows}, the chat template drops content, which the model never sees: {what}."
        f"{unread}",
        fix,
        _at_message(case),
        None if unread else _line_that_names(case, template),
    )


def _line_that_names(case: Case, template: str) -> TemplateLine | None:
    """No line writes what is dropped. The first that tests for it is where to look."""
    variant, subject = case.symptom.variant, case.symptom.subject
    sought = {"content": f"['\"]{re.escape(subject)}['\"]", "reasoning": subject}.get(
        variant, variant
    )
    found = re.search("</think>" if sought == "content" else sought, template)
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


def arguments_quoted(case: Case) -> Explanation:
    prompt, tokens = case.seq.prompt, case.find('"{')
    assert prompt is not None
    line = case.line_at(case.byte_at(tokens.stop - 1)) if tokens else None
    parsed = _render(case, with_parsed_arguments(prompt.chat))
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
    short = _render(case, Chat(prompt.chat.messages[: index + 1], prompt.chat.variables))
    message = f"In {case.rows}, history renders differently as the chat goes on"
    if case.symptom.fault is Fault.HISTORY_LOSES_TEXT:
        message += ": the template drops part of earlier answers, such as their reasoning"
    tokens = line = None
    if short and (at := history_change(short, prompt)) is not None:
        at = _token_start(case, at)
        tokens, line = case.seq.tokens_at(at, at), case.line_at(at, short)
        message += (
            f". While {case.message} is the last, {writer(line)} writes "
            f"{_excerpt(short.data, at)}; later {_excerpt(prompt.data, at)} stands there"
        )
    fix = "Split each chat into one row for each answer, with only that answer trained"
    return Explanation(
        f"{message}. So earlier answers are trained in a form that the model does not generate.",
        f"{fix} (--train-on last)." if case.is_cured(train_on="last") else f"{fix} as completion.",
        tokens,
        line,
    )


def _token_start(case: Case, byte_index: int) -> int:
    tokens = case.seq.tokens_at(byte_index, byte_index)
    return min(byte_index, case.byte_at(tokens.start)) if tokens else byte_index


def boundary_merge(case: Case) -> Explanation:
    seq, at, labelled = case.seq, case.at, case.seq.labelled
    if labelled.prompt_end:
        prompt = labelled.prompt_end.encoded
        end, alone = len(prompt.text.encode()), prompt.ids[at:]
    else:
        spans = (each.byte_span for each in labelled.answers if each.tokens.start == at)
        end, alone = (next(spans) or (0, 0))[0], seq.format.prompt_tail[1][-1:]
        at -= case.byte_at(at) == end
    across = seq.tokens_at(end, end) or range(at, at + 1)
    tokens = range(at, max(across.stop, at + 1))
    cause = case.merge_across(end) or "the text is split differently when more follows"
    line = case.line_at(end - 1)
    message = (
        f"In {case.rows}, tokens merge across the prompt's end, so the model is trained on a "
        f"boundary that it does not get at inference. Alone, the prompt of {case.row} ends in "
        f"{case.pieces(alone)}; with the answer it has {case.pieces(seq.ids[at : tokens.stop])}: "
        f"{cause}."
    )
    return Explanation(message, _boundary_fix(case, end), tokens, line)


def _boundary_fix(case: Case, end: int) -> str:
    example, row = case.seq.example, case.checked.row
    if (prompt := case.seq.prompt) is not None:
        if prompt.data[end : end + 1].isspace():
            return "Strip the whitespace from the start of such answers."
        return "End the template's generation prompt in a line end or a special token."
    assert isinstance(example, CompletionExample | PreferenceExample)
    text, data = str(example.prompt), row.data
    names = [n for n in ("completion", "chosen", "rejected") if isinstance(data.get(n), str)]
    space = text[len(text.rstrip()) :]
    moved = {"prompt": text.rstrip()} | {name: space + data[name] for name in names}
    spaced = {name: f" {data[name]}" for name in names}
    for changes, fix in (
        (moved, f"Move {quoted(space)} from the prompt's end to the completion's start."),
        ({n: data[n].lstrip() for n in names}, "Strip the whitespace from the completion's start."),
        (spaced, "Start the completion with a space."),
    ):
        if "prompt" in data and case.is_cured(row._replace(value={**data, **changes})):
            return fix
    return "End the prompt where a token ends, such as before a space or after a special token."


def prompt_not_prefix(case: Case) -> Explanation:
    labelled = case.seq.labelled
    assert labelled.prompt_end and labelled.encoded
    alone = labelled.prompt_end.encoded
    lead = f"In {case.rows}, the prompt's ids are not a prefix of those of prompt and completion"
    if case.symptom.variant:
        return Explanation(
            f"{lead}: post_processor ends the prompt with "
            f"{case.pieces(alone.ids[alone.own.stop :])} when it is encoded alone.",
            "Set add_eos_token to false, and end each completion with EOS yourself.",
        )
    asked, whole = alone.text.encode(), labelled.encoded.text.encode()
    at = _token_start(case, common_prefix_length(asked, whole))
    line = None
    if case.seq.prompt and isinstance(
        example := case.seq.example, CompletionExample | PreferenceExample
    ):
        variables = {**example.variables, "add_generation_prompt": True}
        messages = case.seq.messages[: len(example.prompt or ())]
        line = case.line_at(at, _render(case, Chat(tuple(messages), variables)))
    return Explanation(
        f"{lead}. For the prompt of {case.row}, {writer(line)} writes {_excerpt(asked, at)}; with "
        f"the answer, {_excerpt(whole, at)} stands there. The model is trained on a prompt that "
        "it does not get at inference.",
        "Write the answers as the model would go on from that prompt, or change the template so "
        "that both agree.",
        line=line,
    )


def bos_doubled(case: Case) -> Explanation:
    seq, bos, encoded = case.seq, case.piece(case.at), case.seq.labelled.encoded
    lead = f"In {case.rows}, the BOS token {bos} is doubled"
    if seq.prompt:
        line = case.line_at(case.byte_at((case.symptom.tokens or range(1))[-1]))
        message = f"{lead}: {writer(line)} writes it a second time."
        return Explanation(message, "Write bos_token once in the template.", line=line)
    if encoded is None:
        return Explanation(
            f"{lead}, as when a rendered chat is encoded with special tokens.",
            "Encode rendered text with add_special_tokens=False.",
        )
    if not encoded.own.start:
        return Explanation(f"{lead}: the text starts with two.", "Remove one.")
    fix = f"Remove {bos} from the start of the text"
    if case.options.trainer is None and case.is_cured(flags=case.options.flags.text_only):
        fix += ", or encode it with add_special_tokens=False (--no-add-special)"
    return Explanation(
        f"{lead}: the text starts with it, and post_processor adds another.", f"{fix}."
    )


def eos_doubled(case: Case) -> Explanation:
    return Explanation(
        f"In {case.rows}, the ids end with the stop "
        f"token {case.piece(case.at)} twice. A trainer or post_processor adds one to a text that "
        "does not end exactly in it.",
        "Strip the stop token, or the whitespace after it, from the end of the text.",
    )
