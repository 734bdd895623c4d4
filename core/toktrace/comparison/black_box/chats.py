"""A known model's chat template against a server's, allowing for what the server documents."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

from toktrace.base.wording import listed
from toktrace.chat import Chat, ChatError, Prompt, render_chat, with_parsed_arguments
from toktrace.chat.editing import with_text_arguments, with_variables
from toktrace.chat.messages import REASONING_KEYS
from toktrace.chat.samples import SUITE
from toktrace.comparison import prompt_places
from toktrace.comparison.black_box.alignment import Place, differing_places
from toktrace.comparison.black_box.box_pair import BoxPair
from toktrace.comparison.differences import Difference
from toktrace.comparison.search.id_stretches import Stretch
from toktrace.engines.black_boxes.base import ChatBox, ChatReply, ChatRules, RefusedError
from toktrace.pipeline.flags import TEXT_ONLY
from toktrace.pipeline.tokens import Tokens
from toktrace.stages.values import format_value

_TEMPLATE = "chat_template"
_PROMPT_SWITCH = "add_generation_prompt"
_CONTINUE = "continue_final_message"


class ChatOutcome(NamedTuple):
    prompt: Prompt
    """The known model's."""
    tokens: Tokens
    reply: ChatReply
    notes: list[str]

    @property
    def is_same(self) -> bool:
        return self.tokens.ids == self.reply.ids


def ask_chat(pair: BoxPair, box: ChatBox, chat: Chat) -> ChatOutcome:
    """Encode a chat with the known model and with the server.

    Raises RefusedError if the server will not take it, and ChatError if the model will not.
    """
    served, allowed = _as_served(chat, box.chat_rules)
    prompt = render_chat(pair.known.pipeline, served)
    tokens = _chat_tokens(pair, box.chat_rules, prompt.text)
    # It is told what it would otherwise decide by itself, but not its other defaults.
    told = {name: served.variables.get(name, False) for name in (_PROMPT_SWITCH, _CONTINUE)}
    variables = {**chat.variables, **{k: v for k, v in told.items() if v or k == _PROMPT_SWITCH}}
    messages = list(map(with_text_arguments, chat.messages))
    reply = pair.evidence.call("a chat", lambda: box.encode_chat(messages, variables))
    if None in tokens.byte_spans:
        added = (token.piece for token in tokens if token.byte_span is None)
        allowed.append(f"adds {listed(added)} (apply_chat_template does not)")
    allowed += [
        f"sets {name} to {format_value(value)}"
        for name, value in box.chat_rules.variables.items()
        if served.variables[name] == value != chat.variables.get(name) and name in prompt.template
    ]
    known, other = pair.letters
    notes = [f"{other} {listed(allowed)}, so the same was done for {known}."] if allowed else []
    return ChatOutcome(prompt, tokens, reply, notes)


def _as_served(chat: Chat, rules: ChatRules) -> tuple[Chat, list[str]]:
    """The chat with which `apply_chat_template` does what the server does, and what that took."""
    parsed, allowed = with_parsed_arguments(chat), []
    messages, variables = parsed.messages, {**rules.variables, **chat.variables}
    if parsed is not chat:
        allowed.append("parses the arguments of tool calls")
    if rules.joins_parts and (joined := tuple(map(_with_joined_parts, messages))) != messages:
        messages = joined
        allowed.append("joins the parts of a message with newlines")
    is_answer = messages[-1].get("role") == "assistant"
    if rules.continues_answer and is_answer and not variables.get(_CONTINUE):
        variables[_CONTINUE] = True
        allowed.append("leaves a last assistant message open")
    if variables.get(_CONTINUE):
        variables[_PROMPT_SWITCH] = False
    elif rules.always_prompts:
        variables[_PROMPT_SWITCH] = True
    return Chat(messages, variables), allowed


def _with_joined_parts(message: Mapping[str, Any]) -> Mapping[str, Any]:
    parts = message.get("content")
    if not isinstance(parts, list):
        return message
    texts = [part.get("text") if isinstance(part, dict) else None for part in parts]
    is_text = all(isinstance(text, str) for text in texts)
    return {**message, "content": "\n".join(map(str, texts))} if is_text else message


def _chat_tokens(pair: BoxPair, rules: ChatRules, prompt: str) -> Tokens:
    """As `apply_chat_template` encodes a prompt, with a BOS or EOS that the server would add."""
    pipeline = pair.known.pipeline
    tokens = pipeline.tokenize(prompt, TEXT_ONLY)
    first, last = pipeline.added_around(rules.adds_special)
    first = [] if tokens.ids[: len(first)] == first else first
    last = [] if tokens.ids[len(tokens) - len(last) :] == last else last
    spans = [*[None] * len(first), *tokens.byte_spans, *[None] * len(last)]
    return Tokens([*first, *tokens.ids, *last], spans, pipeline.piece)


def has_other_prompt(pair: BoxPair, box: ChatBox, outcome: ChatOutcome) -> bool:
    """Whether the server rendered another prompt, and did not just encode ours differently."""
    return not _gives_reply(pair, box, outcome.prompt.text, outcome.reply)


def _gives_reply(pair: BoxPair, box: ChatBox, prompt: str, reply: ChatReply) -> bool:
    if reply.prompt is not None:
        return _restored(pair, box, reply.prompt, prompt) == prompt
    return pair.evidence.call("a prompt", lambda: box.encode(prompt, TEXT_ONLY)) == reply.ids


def _restored(pair: BoxPair, box: ChatBox, theirs: str, ours: str) -> str:
    """Put back the BOS and EOS that a server takes out of its prompt to add them as tokens."""
    named = pair.known.pipeline.origin.named_tokens if box.chat_rules.adds_special else {}
    bos, eos = named.get("bos_token", ""), named.get("eos_token", "")
    first = bos if ours.startswith(bos) and not theirs.startswith(bos) else ""
    last = eos if ours.endswith(eos) and not theirs.endswith(eos) else ""
    return first + theirs + last


def prompt_differences(pair: BoxPair, box: ChatBox, outcome: ChatOutcome) -> list[Difference]:
    """List where the server's prompt differs, with the cause. Spans are in the known prompt."""
    found = next(_reproducing(pair, box, outcome), None)
    setting, values, clause = found or (_TEMPLATE, ("unknown", "unknown"), "the prompts differ")
    return [
        pair.difference(
            place,
            "prompt",
            "chat_template",
            setting,
            f"{clause}: {prompt_places.what_each_writes(*pair.in_order(written))}",
            values,
            confirmed=found is not None,
        )
        for place, written in _prompt_places(pair, box, outcome)
    ]


def _prompt_places(
    pair: BoxPair, box: ChatBox, outcome: ChatOutcome
) -> Iterator[tuple[Place, tuple[bytes, bytes]]]:
    """Each place, with what the two write there: by the prompts, or else by what the ids spell."""
    ours, text = outcome.prompt, outcome.reply.prompt
    if text is None:
        for place in chat_places(pair, outcome):
            mine, other = ([token.id for token in side] for side in (place.ours, place.theirs))
            yield place, (pair.spelling.joined(mine), pair.spelling.joined(other))
        return
    theirs = Prompt(ours.chat, "", _restored(pair, box, text, ours.text), ())
    for a, b in prompt_places.differing_places(ours, theirs):
        place = Place(Stretch(range(0), range(0)), a, (), ())
        yield place, (ours.data[slice(*a)], theirs.data[slice(*b)])


def chat_places(pair: BoxPair, outcome: ChatOutcome) -> Iterator[Place]:
    data = outcome.prompt.data
    return differing_places(pair.spelling, data, outcome.tokens, outcome.reply.ids)


def _reproducing(
    pair: BoxPair, box: ChatBox, outcome: ChatOutcome
) -> Iterator[tuple[str, tuple[str, str], str]]:
    """Each change to the chat with which the known model renders the server's prompt."""
    chat, pipeline, letter = outcome.prompt.chat, pair.known.pipeline, pair.letters[1]
    behaves = f"{letter} behaves as if"
    if outcome.reply.prompt is None and pipeline.encode(outcome.prompt.text) == outcome.reply.ids:
        yield "add_special", ("false", "true"), f"{behaves} add_special were true for the prompt"
    tries: list[tuple[str, Any]] = [(_PROMPT_SWITCH, not chat.variables.get(_PROMPT_SWITCH))]
    tries += [("enable_thinking", False), ("enable_thinking", True), ("tools", None)]
    if source := pair.evidence.call("its template", box.chat_template):
        tries.append((_TEMPLATE, source))
    for name, value in tries:
        try:
            prompt = render_chat(pipeline, with_variables(chat, **{name: value}))
        except ChatError:
            continue  # So this change does not give the server's prompt.
        if not _gives_reply(pair, box, prompt.text, outcome.reply):
            continue
        if name == _TEMPLATE:
            yield name, ("its own", "another"), f"{letter} has another chat template"
        else:
            values = format_value(chat.variables.get(name)), format_value(value)
            yield name, values, f"{behaves} {name} were {values[1]}"


def hunt_chats(pair: BoxPair, box: ChatBox) -> tuple[list[Difference], list[str], bool]:
    """The first sample chat that is rendered differently, notes, and whether any was compared."""
    refused, count = {}, 0
    for about, chat in _requests().items():
        try:
            outcome = ask_chat(pair, box, chat)
            is_other = not outcome.is_same and has_other_prompt(pair, box, outcome)
        except RefusedError as error:
            refused[about] = str(error)
            continue
        except ChatError:
            continue  # The known template does not take this kind of chat.
        count += 1
        if is_other:
            first = prompt_differences(pair, box, outcome)[0]
            cause = f"for {about}, {first.cause}"
            return (
                [
                    replace(
                        first,
                        kind="declared",
                        byte_span=(0, 0),
                        cause=cause,
                        a_tokens=(),
                        b_tokens=(),
                    )
                ],
                outcome.notes,
                True,
            )
        if not outcome.is_same:  # The tokenizers differ, so the prompt is a text worth trying.
            pair.evidence.ids(outcome.prompt.text)
    notes = []
    if refused:
        letter, reason = pair.letters[1], next(iter(refused.values()))
        notes.append(f"Not compared, since {letter} refused them: {listed(refused)} ({reason}).")
    return [], notes, count > 0


def _requests() -> dict[str, Chat]:
    """The usual sample chats as a client sends them: of text alone, and waiting for an answer."""
    chats: dict[str, Chat] = {}
    for about, chat, _, is_unusual in SUITE:
        messages = chat.messages[:-1] if chat.messages[-1]["role"] == "assistant" else chat.messages
        asked = Chat(messages, {**chat.variables, _PROMPT_SWITCH: True})
        if not is_unusual and is_plain(asked) and asked not in chats.values():
            chats[about] = asked
    return chats


def is_plain(chat: Chat) -> bool:
    """Whether it has only text: no image for a server to fetch, and no template for it to run."""
    known_keys = {"role", "content", "name", "tool_calls", "tool_call_id", *REASONING_KEYS}
    return _TEMPLATE not in chat.variables and all(
        message.keys() <= known_keys and isinstance(message.get("content"), str | None)
        for message in chat.messages
    )
