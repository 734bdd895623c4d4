"""The chat template against the tokenizer that encodes its output."""

from __future__ import annotations

import re
from collections.abc import Iterator

from toktrace.base.wording import listed, quoted, quoted_list
from toktrace.doctor.codes import report
from toktrace.doctor.finding import Finding
from toktrace.doctor.subject import Subject

MARKER = re.compile(r"<[|｜][^\s<>|｜]+[|｜]>|<(?:start|end)_of_\w+>")
"""Spellings that no one means as ordinary text."""


def template_fails(subject: Subject) -> Iterator[Finding]:
    if isinstance(error := subject.chat_outcome, Exception):
        yield report(
            "template-fails",
            f"A user's message and an assistant's answer cannot be rendered: {error}.",
            "Correct the template, unless it needs messages of another shape.",
            settings=("chat_template",),
        )


def template_repeats_bos(subject: Subject) -> Iterator[Finding]:
    from toktrace.chat import doubled_bos

    if (prompt := subject.chat) is None:
        return
    pipeline = subject.pipeline
    if (id_ := doubled_bos(pipeline, prompt, pipeline.tokenize(prompt.text))) is not None:
        yield report(
            "template-repeats-bos",
            f"Both the chat template and post_processor write the BOS token (id {id_}), so a "
            "rendered prompt starts with two if it is encoded in the default way.",
            "Encode rendered prompts with add_special_tokens=False, as apply_chat_template does.",
            settings=("chat_template", "post_processor"),
            ids=(id_,),
        )


def _stop_ids(subject: Subject) -> set[int]:
    """The ids besides eos_token that end a generation."""
    if subject.origin.format == "gguf":
        return set(subject.origin.facts["stop_ids"])
    configs = subject.origin.configs
    stated = configs.get("generation_config.json", configs.get("config.json", {}))
    ids = stated.get("eos_token_id")
    return {id_ for id_ in (ids if isinstance(ids, list) else [ids]) if type(id_) is int}


def eos_not_in_template(subject: Subject) -> Iterator[Finding]:
    prompt, eos = subject.chat, subject.role("eos")
    answers = [part for part in prompt.parts if part.role == "assistant"] if prompt else []
    if prompt is None or eos is None or not answers or subject.origin.engine == "tiktoken":
        return  # A rank file's EOS is its preset's, which knows nothing of this template.
    tail = prompt.data[answers[-1].byte_span[1] :].decode()
    if eos in tail:
        return
    ids = subject.ids(tail)
    closers = [id_ for id_ in ids if subject.pipeline.piece(id_) in subject.added]
    pieces = [subject.pipeline.piece(id_) or "" for id_ in closers]
    closer = next((piece for piece in pieces if piece.strip()), None)
    is_covered = not _stop_ids(subject).isdisjoint(ids)
    ending = quoted(closer) if closer else quoted(tail) if tail.strip() else "nothing"
    outcome = "A model that is tuned on it never emits EOS, so generation runs on."
    if is_covered:
        outcome = "That token is also set to stop generation, but a tool may go by eos_token alone."
    yield report(
        "eos-not-in-template",
        f"eos_token is {quoted(eos)}, but chat_template never emits it after an answer: it ends "
        f"the assistant's turn with {ending}. {outcome}",
        f"Set eos_token to {quoted(closer)}, or add that token to the ids that stop generation."
        if closer
        else "End each assistant's turn with {{ eos_token }}.",
        "note" if is_covered else "warning",
        settings=("eos_token", "chat_template"),
        tokens=[eos, *filter(None, [closer])],
        example=prompt.text,
    )


def template_marker_missing(subject: Subject) -> Iterator[Finding]:
    written = dict.fromkeys(MARKER.findall(subject.chat.text)) if subject.chat else {}
    ordinary = [marker for marker in written if subject.pipeline.id_of(marker) is None]
    # Some families, such as Zephyr, were tuned on markers that are plain text throughout.
    is_mixed = any(marker in subject.added and marker != subject.role("eos") for marker in written)
    if ordinary and subject.origin.engine in ("tokenizers", "llama.cpp"):
        yield report(
            "template-marker-missing",
            f"chat_template writes {quoted_list(ordinary)}, which the vocabulary lacks, so "
            f"{quoted(ordinary[0])} is spelled {listed(map(quoted, subject.pieces(ordinary[0])))}.",
            "If the model was not tuned on them as plain text, use its own template.",
            "warning" if is_mixed or subject.role("eos") in ordinary else "note",
            settings=("chat_template",),
            tokens=ordinary,
            example=ordinary[0],
        )
