"""Whether a chat's ids only grow at their end, as trainers, rollouts and prompt caches assume.

    asked      <user>Hi<end><bot>                 the generation prompt
    answered   <user>Hi<end><bot>Yes<end>         must start with the ids of the line above,
    continued  <user>Hi<end><bot>Yes<end><user>   and so must this

What each line adds must also give the same ids when it is encoded alone.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from toktrace.base.sequences import common_prefix_length
from toktrace.base.wording import quoted
from toktrace.chat import Chat, Prompt
from toktrace.chat.editing import first_messages
from toktrace.chat.samples import EXCHANGE
from toktrace.doctor.chat_checks.content import fields_of, is_written
from toktrace.doctor.chat_checks.renderer import ChatRenderer, Observation, message_label
from toktrace.doctor.finding import Severity
from toktrace.doctor.wording import split_as
from toktrace.pipeline.tokens import Tokens

_QUOTED_CHARS, _QUOTED_TOKENS, _MARKER_BYTES = 40, 3, 12
_REASONING_MARKER = re.compile(r"think|thought|reason|analysis", re.IGNORECASE)
_GATHERED = "Ids that are gathered turn by turn, as in a rollout, differ from the whole chat's."


class Divergence(NamedTuple):
    """Where two prompts' ids part, with what each has from there, quoted."""

    byte_index: int
    old: str
    new: str
    is_in_text: bool
    """False if the second text starts with the first, and only a token spans the join."""


class _Step(NamedTuple):
    """From one prompt to the next. `answer` is the index of the one that it adds or follows."""

    answer: int
    before: Prompt
    after: Prompt
    chat: Chat
    adds_answer: bool


def first_divergence(renderer: ChatRenderer, old: Prompt, new: Prompt) -> Divergence:
    tokens = renderer.tokens(old.text), renderer.tokens(new.text)
    byte_index = common_prefix_length(old.data, new.data)
    if new.text.startswith(old.text):
        at = common_prefix_length(tokens[0].ids, tokens[1].ids)
        rows = _pieces(tokens[0], at), _pieces(tokens[1], at)
        return Divergence(max(byte_index - 1, 0), *rows, is_in_text=False)
    # Quoting from the start of a token keeps markers and words whole.
    spans = filter(None, tokens[0].byte_spans)
    start = next((start for start, end in spans if start <= byte_index < end), byte_index)
    first, second = (side.data[start:].decode(errors="ignore") for side in (old, new))
    return Divergence(byte_index, _quoted(first), _quoted(second), is_in_text=True)


def _pieces(tokens: Tokens, start: int) -> str:
    return split_as(token.piece for token in tokens[start : start + _QUOTED_TOKENS])


def _quoted(text: str) -> str:
    return quoted(text, _QUOTED_CHARS) if text else "nothing"


def _steps(renderer: ChatRenderer) -> Iterator[_Step]:
    for sample, _ in renderer.rendered():
        if sample.is_unusual or not renderer.is_supported(sample):
            continue
        whole = sample.chat
        answers = [at for at, each in enumerate(whole.messages) if each.get("role") == "assistant"]
        for index, end in zip(answers, [*answers[1:], len(whole.messages)], strict=False):
            asked = first_messages(whole, index, asks=True)
            answered = first_messages(whole, index + 1)
            pairs = [(asked, answered)] if index and index - 1 not in answers else []
            pairs += [(answered, first_messages(whole, end, asks=True))] if end > index + 1 else []
            for shorter, longer in pairs:
                if (before := renderer.prompt(shorter)) and (after := renderer.prompt(longer)):
                    yield _Step(index, before, after, longer, longer is answered)


def _is_prefix(renderer: ChatRenderer, step: _Step) -> bool:
    ids = renderer.tokens(step.before.text).ids
    return renderer.tokens(step.after.text).ids[: len(ids)] == ids


def prefix_breaks(renderer: ChatRenderer) -> Iterator[Observation]:
    """Report each step at which a chat's ids change, with those that lose text first."""
    broken = [(step, _lost(step)) for step in _steps(renderer) if not _is_prefix(renderer, step)]
    for step, lost in sorted(broken, key=lambda pair: pair[1] is None):
        change = first_divergence(renderer, step.before, step.after)
        if step.adds_answer and not lost:
            yield _prompt_differs(renderer, step, change)
        else:
            yield _rewritten(renderer, step, change, lost)


def _lost(step: _Step) -> str | None:
    """The first text of a message that the shorter prompt has, and the longer one lacks."""
    for field in fields_of(step.before.chat):
        if is_written(field.text, step.before) and not is_written(field.text, step.after):
            return field.label
    return None


def _is_about_reasoning(step: _Step, change: Divergence) -> bool:
    lead = step.before.data[max(0, change.byte_index - _MARKER_BYTES) : change.byte_index]
    near = lead.decode(errors="ignore") + change.old + change.new
    return _REASONING_MARKER.search(near) is not None


def _rewritten(
    renderer: ChatRenderer, step: _Step, change: Divergence, lost: str | None
) -> Observation:
    is_reasoning = _is_about_reasoning(step, change)
    cause = f"the template removes {lost}" if lost else "the template rewrites what it had written"
    fix = "Encode the whole chat anew at each turn, or make the template leave earlier turns alone."
    if not change.is_in_text:
        cause = "a token spans the end of the turn"
    elif is_reasoning:
        fix = (
            "That is usual for a model that thinks. To train every answer as it was generated, "
            "make a row of each, or use a template that keeps earlier turns as they were."
        )
    added = message_label(step.chat, step.answer + (not step.adds_answer))
    return Observation(
        "history-rewritten",
        "warning" if renderer.has_given_chat and lost else "note",
        f"Once {added} is added, {cause}: {change.old} becomes {change.new}. {_GATHERED}",
        fix,
        step.chat,
        kind=None if renderer.has_given_chat else is_reasoning,
        place=(step.after, change.byte_index),
    )


def _prompt_differs(renderer: ChatRenderer, step: _Step, change: Divergence) -> Observation:
    is_reasoning = _is_about_reasoning(step, change)
    is_plain = step.chat == renderer.adapted(EXCHANGE.chat) and not renderer.has_given_chat
    severity: Severity = "warning" if is_plain and not is_reasoning else "note"
    fix = "Make the generation prompt write just what an answer starts with."
    if is_reasoning:
        fix = "Give answers in the form that the prompt opens: with reasoning if it opens a block."
    elif not change.is_in_text:
        fix = "End the generation prompt where a token ends, and leave any space to the answer."
    return Observation(
        "generation-prompt-differs",
        severity,
        f"The generation prompt has {change.old} where the chat with "
        f"{message_label(step.chat, step.answer)} has {change.new}, so the model is asked with "
        "other ids than it is trained on.",
        fix,
        step.chat,
        place=(step.before, change.byte_index),
    )


def no_generation_prompt(renderer: ChatRenderer) -> Iterator[Observation]:
    chat = renderer.adapted(EXCHANGE.chat)
    asking = first_messages(chat, 1, asks=True)
    asked, unasked, answered = map(renderer.prompt, (asking, first_messages(chat, 1), chat))
    if not (asked and unasked and answered) or asked.text != unasked.text:
        return
    lead, found, _ = answered.text.partition(EXCHANGE.chat.messages[-1]["content"])
    header = lead.removeprefix(asked.text)
    if found and header != lead and header.strip() and not _REASONING_MARKER.search(header):
        yield Observation(
            "no-generation-prompt",
            "note",
            f"add_generation_prompt adds nothing, though an answer starts with {quoted(header)}. "
            "The model has to write that itself, and may go on as the user instead.",
            "End the template with that text, inside {% if add_generation_prompt %}.",
            asking,
            place=(answered, len(asked.data)),
        )


def unasked_generation_prompt(renderer: ChatRenderer) -> Iterator[Observation]:
    """An answered chat that ends in an answer's header, which a further question replaces."""
    chat = renderer.adapted(EXCHANGE.chat)
    longer = replace(chat, messages=(*chat.messages, chat.messages[0]))
    answered, continued = renderer.prompt(chat), renderer.prompt(longer)
    if not (answered and continued):
        return
    lead, found, tail = answered.text.partition(EXCHANGE.chat.messages[-1]["content"])
    replaced = answered.text[common_prefix_length(answered.text, continued.text) :].strip()
    if found and replaced and len(replaced) <= len(tail) and lead.rstrip().endswith(replaced):
        yield Observation(
            "generation-prompt-unasked",
            "warning",
            "The template opens another answer though add_generation_prompt is false: the last "
            f"answer is followed by {_quoted(tail)}. A model that is trained on whole chats "
            "learns to answer again.",
            "Put that header inside {% if add_generation_prompt %}.",
            chat,
            place=(answered, len(answered.data.rstrip()) - 1),
        )


def turns_alone(renderer: ChatRenderer) -> Iterator[Observation]:
    """Report a turn that has other ids when it is encoded alone, as some trainers do."""
    bos = renderer.subject.role("bos")
    opening = first_messages(renderer.samples[0].chat, 1)
    if bos and (first := renderer.prompt(opening)) and first.text.startswith(bos):
        yield from _alone(renderer, bos, first, opening, 0)
    for step in _steps(renderer):
        if step.after.text.startswith(step.before.text):
            index = step.answer + (not step.adds_answer)
            yield from _alone(renderer, step.before.text, step.after, step.chat, index)


def _alone(
    renderer: ChatRenderer, before: str, prompt: Prompt, chat: Chat, index: int
) -> Iterator[Observation]:
    earlier, whole = renderer.tokens(before).ids, renderer.tokens(prompt.text)
    turn = prompt.text[len(before) :]
    inside, alone = whole[len(earlier) :], renderer.tokens(turn)
    if whole.ids[: len(earlier)] != earlier or inside.ids == alone.ids:
        return
    at = common_prefix_length(inside.ids, alone.ids)
    rows = _pieces(inside, at), _pieces(alone, at)
    cause, fix = "", "Encode the whole chat at once, and take each turn's ids out of that."
    if renderer.tokens(f"{before} {turn}").ids[len(earlier) :] == alone.ids:
        last = whole[len(earlier) - 1].piece
        cause = f" Alone it gets a prefix space, and the template writes none after {quoted(last)}."
        fix = "If the model was trained on turns encoded apart, make the template write that space."
    yield Observation(
        "turn-ids-differ",
        "note",
        f"The turn of {message_label(chat, index)} has {rows[0]} in the chat, but {rows[1]} when "
        f"it is encoded alone, as mistral-common and some trainers do.{cause}",
        fix,
        chat,
        place=(prompt, len(before.encode())),
    )
