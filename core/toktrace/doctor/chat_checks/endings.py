"""The tokens at a chat's two ends: BOS, and the one that ends an answer and must stop the model."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from toktrace.base.wording import listed, quoted
from toktrace.chat import Chat, Prompt, doubled_bos
from toktrace.chat.editing import first_messages
from toktrace.chat.samples import TOOL_USE, TURNS
from toktrace.doctor.chat_checks.content import fields_of
from toktrace.doctor.chat_checks.renderer import ChatRenderer, Observation
from toktrace.pipeline.config_keys import ConfigKey
from toktrace.pipeline.declared import stop_ids, stop_ids_by_file
from toktrace.pipeline.tokens import Token


class _Ending(NamedTuple):
    """What follows the last word of an answer."""

    chat: Chat
    place: tuple[Prompt, int]
    text: str
    ids: list[int]
    markers: list[Token]
    """The added tokens in it. A stop token that opens the next turn counts, as in GLM."""


def _ending(renderer: ChatRenderer, whole: Chat) -> _Ending | None:
    """What the template writes after a chat's second message, which is an answer."""
    chat = first_messages(whole, 2)
    texts = " ".join(field.text for field in fields_of(chat) if field.message_index == 1)
    last = re.findall(r"\w+\.?", texts)[-1]
    if (prompt := renderer.prompt(chat)) is None or last not in prompt.text:
        return None
    start = prompt.data.rindex(last.encode()) + len(last.encode())

    def after(prompt: Prompt, start: int) -> list[Token]:
        tokens = renderer.tokens(prompt.text)
        return [t for t in tokens if t.byte_span and t.byte_span[1] > start and t.piece.strip()]

    tokens, special = after(prompt, start), renderer.pipeline.special_ids
    following = renderer.prompt(first_messages(whole, 3))
    stops = {renderer.subject.role_id("eos")}.union(*stop_ids_by_file(renderer.pipeline).values())
    is_open = special.isdisjoint(token.id for token in tokens)
    if is_open and following and following.text.startswith(prompt.text):
        tokens += [t for t in after(following, len(prompt.data))[:1] if t.id in stops]
    markers = [token for token in tokens if token.piece in renderer.subject.added]
    text = prompt.data[start:].decode()
    return _Ending(chat, (prompt, start), text, [token.id for token in tokens], markers)


def stop_tokens(renderer: ChatRenderer) -> Iterator[Observation]:
    if renderer.subject.origin.engine == "tiktoken":
        return  # A rank file's EOS is its preset's, which knows nothing of this template.
    if (answer := _ending(renderer, renderer.adapted(TURNS.chat))) is None:
        return
    if (lacks_eos := _eos_not_in_template(renderer, answer)) is not None:
        yield lacks_eos
        if lacks_eos.severity != "note":
            return
    if answer.markers:
        yield from _stop_id_missing(renderer, answer, answer.markers[0], "An answer")
    call = _ending(renderer, renderer.adapted(TOOL_USE.chat))
    special = [t for t in call.markers if t.id in renderer.pipeline.special_ids] if call else []
    if call and special and set(answer.ids).isdisjoint(token.id for token in special):
        yield from _stop_id_missing(renderer, call, special[-1], "A tool call")


def _eos_not_in_template(renderer: ChatRenderer, ending: _Ending) -> Observation | None:
    eos = renderer.subject.role("eos")
    if eos is None or eos in ending.text or eos in (token.piece for token in ending.markers):
        return None
    closer = ending.markers[0].piece if ending.markers else None
    stops = stop_ids(renderer.pipeline)
    is_covered = not stops.isdisjoint(ending.ids)
    shown = quoted(closer) if closer else quoted(ending.text) if ending.text.strip() else "nothing"
    outcome = "A model that is tuned on it never emits EOS, so generation runs on."
    if is_covered:
        outcome = "That token is also set to stop generation, but a tool may go by eos_token alone."
    return Observation(
        "eos-not-in-template",
        "note" if is_covered else "warning",
        f"eos_token is {quoted(eos)}, but chat_template never emits it after an answer: it ends "
        f"the assistant's turn with {shown}. {outcome}",
        f"Set eos_token to {quoted(closer)}, or add that token to the ids that stop generation."
        if closer
        else "End each assistant's turn with {{ eos_token }}.",
        ending.chat,
        place=ending.place,
        tokens=[eos, *filter(None, [closer])],
        settings=["eos_token"],
    )


def _stop_id_missing(
    renderer: ChatRenderer, ending: _Ending, closer: Token, what: str
) -> Iterator[Observation]:
    """Report each file whose stop ids lack the token that ends a turn.

    Only the first of the files decides where `generate` stops. Converters read the others.
    """
    files = stop_ids_by_file(renderer.pipeline)
    lacking = {name: ids for name, ids in files.items() if closer.id not in ids}
    if not lacking:
        return
    deciding, stops = next(iter(files.items()))
    runs_on = stops.isdisjoint(ending.ids)
    outcome = "Generation runs past it."
    if deciding not in lacking:
        outcome = f"{deciding} has it, but a program that reads only config.json runs past it."
    elif not runs_on:
        outcome = "Generation stops only if the model also writes what follows it in a last turn."
    stated = listed(f"{name} stops at {listed(sorted(ids))}" for name, ids in lacking.items())
    is_gguf = renderer.subject.origin.format == "gguf"
    setting = "tokenizer.ggml.eot_token_id" if is_gguf else "eos_token_id"
    added = {
        ConfigKey(name, setting).name: [*sorted(ids), closer.id] for name, ids in lacking.items()
    }
    options = renderer.subject.first_working_fix(
        [{setting: closer.id} if is_gguf else added] if runs_on and not renderer.template else [],
        lambda changed: all(
            ids >= files[name] | {closer.id}
            for name, ids in stop_ids_by_file(changed.pipeline).items()
        ),
    )
    yield Observation(
        "stop-id-missing",
        "warning" if runs_on else "note",
        f"{what} ends with {quoted(closer.piece)} (id {closer.id}), but {stated}. {outcome}",
        f"Set {setting} to {closer.id}."
        if is_gguf
        else f"Add {closer.id} to {setting} in {listed(lacking)}.",
        ending.chat,
        kind=closer.id,
        place=ending.place,
        tokens=[closer.piece],
        ids=[closer.id],
        settings=[setting],
        options=options,
        fix_kind="repair",
    )


def repeated_bos(renderer: ChatRenderer) -> Iterator[Observation]:
    chat = renderer.samples[0].chat
    if (prompt := renderer.prompt(chat)) is None:
        return
    pipeline = renderer.pipeline
    own = doubled_bos(pipeline, prompt, renderer.tokens(prompt.text))
    id_ = own if own is not None else doubled_bos(pipeline, prompt, pipeline.tokenize(prompt.text))
    if id_ is None:
        return
    bos = f"the BOS token {quoted(pipeline.piece(id_) or '')} (id {id_})"
    message = (
        f"Both the chat template and post_processor write {bos}. apply_chat_template and "
        "llama-server give one; there are two only if the prompt is encoded again with special "
        "tokens."
    )
    fix = "Encode rendered prompts with add_special_tokens=False, as apply_chat_template does."
    if own is not None:
        message, fix = f"The chat template writes {bos} twice.", "Remove one of them."
    yield Observation(
        "template-repeats-bos",
        "note" if own is None else "warning",
        message,
        fix,
        chat,
        place=(prompt, 0),
        ids=[id_],
        settings=["post_processor"] if own is None else [],
    )
