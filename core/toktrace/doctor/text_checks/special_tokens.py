"""Special tokens in this text: doubled, parsed, not parsed, or followed by a space."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any, Literal

from toktrace.base.cancellation import checkpoint
from toktrace.base.wording import counted, listed, quoted, quoted_list
from toktrace.doctor.codes import report
from toktrace.doctor.file_checks.decoding import metaspace
from toktrace.doctor.finding import Finding
from toktrace.doctor.subject import Options, Subject
from toktrace.doctor.text_checks.context import TextContext
from toktrace.doctor.wording import setting
from toktrace.explain.doubled_tokens import doubled_token
from toktrace.pipeline.flags import PLAIN_TEXT
from toktrace.pipeline.trace import PipelineTrace
from toktrace.stages.values import format_value
from toktrace.text.alignment import Span

_GGUF_PREFIX_KEY = "tokenizer.ggml.add_space_prefix"
_EDGES: dict[Literal["bos", "eos"], str] = {"bos": "starts", "eos": "ends"}
_PREFIX_SPACE_FIELDS = (
    *("prepend_scheme", "prepend", "add_prefix_space", "add_dummy_prefix", "add_space_prefix"),
)


def special_doubled(context: TextContext) -> Iterator[Finding]:
    """Report a doubled BOS or EOS. In a chat, one that the post-processor adds is only a note."""
    pipeline, is_chat = context.subject.pipeline, context.prompt is not None
    for role, end in _EDGES.items():
        if (pair := doubled_token(pipeline, context.tokens, role)) is None:
            continue
        if is_chat and pair[0].byte_span is None:
            own = pipeline.tokenize(context.text, context.flags.text_only)
            pair = doubled_token(pipeline, own, role) or pair
        (id_, piece, outer_span), inner = pair
        is_added, name = outer_span is None, f"{role.upper()} (id {id_})"
        writer = "The rendered chat" if is_chat else "The text"
        cause = f"{writer} already {end} with {quoted(piece)}, and post_processor adds another"
        fix = "Encode it with add_special_tokens=False (--no-add-special)."
        if not is_added:
            cause, fix = f"{writer} {end} with {quoted(piece)} twice", "Remove one of them."
        message = f"{cause}, so the model sees {name} twice."
        if is_chat and is_added:
            message = (
                f"{cause}. apply_chat_template and llama-server give one {name}: it is doubled "
                "only if the prompt is encoded again with special tokens, as it is here."
            )
        yield report(
            f"{role}-doubled",
            message,
            fix,
            "note" if is_chat and is_added else "warning",
            settings=("add_special", "post_processor") if is_added else (),
            tokens=(piece,),
            ids=(id_,),
            byte_spans=sorted(filter(None, (outer_span, inner.byte_span))),
            arguments={"add_special": False} if is_added else {},
        )


def _as_plain_text(context: TextContext, piece: str) -> dict[str, bool]:
    pipeline = context.subject.pipeline
    is_plain = pipeline.id_of(piece) not in pipeline.encode(piece, PLAIN_TEXT)
    return {"parse_special": False} if is_plain else {}


def control_parsed(context: TextContext) -> Iterator[Finding]:
    special, bos = context.subject.pipeline.special_ids, context.subject.role("bos")
    typed = [
        (token, span)
        for token, span in context.added_matches
        if token.id in special and not (token.piece == bos and span[0] == 0)
    ]
    if typed and context.prompt is None:
        yield report(
            "control-parsed",
            f"{quoted_list(token.piece for token, _ in typed)} in the text is parsed as a control "
            f"token ({counted(len(typed), 'place')}), and not as the characters that spell it.",
            "That is right for a prompt of your own. Encode other people's text with "
            "--no-parse-special (split_special_tokens=True), or it can forge a turn.",
            settings=("parse_special",),
            tokens=dict.fromkeys(token.piece for token, _ in typed),
            ids=dict.fromkeys(token.id for token, _ in typed),
            byte_spans=[span for _, span in typed],
            arguments=_as_plain_text(context, typed[0][0].piece),
        )


def control_in_message(context: TextContext) -> Iterator[Finding]:
    if context.prompt is None:
        return
    from toktrace.chat import typed_controls

    if typed := typed_controls(context.subject.pipeline, context.prompt, context.tokens):
        places = listed(f"{quoted(token.piece)} in {origin.label}" for token, origin in typed)
        yield report(
            "control-in-message",
            f"A message's own text is parsed as a control token: {places}. Whoever writes it can "
            "end the turn and speak as another role.",
            "Remove or escape such spellings in messages, or encode their text apart from the "
            "template's, without parsing special tokens.",
            tokens=dict.fromkeys(token.piece for token, _ in typed),
            ids=dict.fromkeys(token.id for token, _ in typed),
            byte_spans=filter(None, (token.byte_span for token, _ in typed)),
        )


def unmatched_spans(context: TextContext, pieces: list[str]) -> dict[str, list[Span]]:
    """Where these pieces are typed in the text, but no added token was matched."""
    taken = bytearray(len(context.data))
    for _, (start, end) in context.added_matches:
        taken[start:end] = b"\1" * (end - start)
    chars, found = set(context.text), {}
    for piece in pieces:
        if piece.strip() and chars.issuperset(piece) and piece in context.text:
            checkpoint()
            spans = (each.span() for each in re.finditer(re.escape(piece.encode()), context.data))
            if free := [span for span in spans if taken.find(1, *span) < 0]:
                found[piece] = free
    return found


def control_not_parsed(context: TextContext) -> Iterator[Finding]:
    pipeline = context.subject.pipeline
    controls = [pipeline.piece(id_) or "" for id_ in sorted(pipeline.special_ids)]
    can_match = any(placed.phase == "added_tokens" for placed in pipeline.text_stages)
    matchable = context.subject.added if can_match else {}
    spans = unmatched_spans(
        context, [p for p in controls if p not in matchable or not context.flags.parse_special]
    )
    if not spans:
        return
    first = next(iter(spans))
    evidence: dict[str, Any] = {
        "tokens": spans,
        "ids": map(pipeline.id_of, spans),
        "byte_spans": sorted(span for each in spans.values() for span in each),
    }
    spelled = pipeline.tokenize(first, PLAIN_TEXT)
    outcome = (
        f"{quoted(first)} is spelled with {counted(len(spelled), 'ordinary token')}, and never "
        f"gives id {pipeline.id_of(first)}"
    )
    if first in matchable:
        yield report(
            "control-not-parsed",
            f"parse_special is off, so the control token {outcome}.",
            "That is right for other people's text. Parse special tokens in a prompt of your own.",
            "note",
            settings=("parse_special",),
            arguments={"parse_special": True} if first in context.subject.pieces(first) else {},
            **evidence,
        )
        return
    fix = "Encode the text on each side of it, and put its id between them."
    if pipeline.origin.engine == "sentencepiece":
        fix += f" Or train with user_defined_symbols=[{quoted(first)}]."
    yield report(
        "control-not-parsed",
        f"{quoted_list(spans)} is typed in the text, but {pipeline.origin.engine} never matches a "
        f"control token (a CONTROL piece) in its input: {outcome}.",
        fix,
        **evidence,
    )


def _inserted_after(subject: Subject, piece: str, following: str) -> str | None:
    """The name of the stage that puts a space between an added token and this character."""
    at = len(piece.encode())
    for stage in PipelineTrace(subject.pipeline, piece + following).stages:
        for change in stage.changes:
            if change.byte_span == (at, at) and change.after and not change.before:
                return stage.name
    return None


def _ways_to_prefix_once(subject: Subject) -> Iterator[Options]:
    if subject.origin.format == "gguf":
        yield {_GGUF_PREFIX_KEY: False}
        return
    for option in subject.options("prepend_scheme", "prepend", slot="pre_tokenizer"):
        yield {option.name: "first"}
    kinds = [stage.kind for stage in subject.pipeline.normalizer]
    if kinds == ["Prepend", "Replace"] and not subject.pipeline.pre_tokenizer:
        yield {"normalizer": None, "pre_tokenizer": metaspace("▁", "first", split=False)}
    for option in subject.options("add_prefix_space", slot="pre_tokenizer"):
        yield {option.name: False}


def space_after_special(context: TextContext) -> Iterator[Finding]:
    subject, pipeline = context.subject, context.subject.pipeline
    if subject.model.kind == "WordPiece":
        return  # Every word starts anew there, with or without a space.
    starts = {span[0] for _, span in context.added_matches}
    stages: dict[tuple[str, str], str | None] = {}
    spans = []
    for token, span in context.added_matches:
        following = context.after(span)
        if following and span[1] not in starts and not context.at(span)[-1:].isspace():
            key = token.piece, following
            if key not in stages:
                stages[key] = _inserted_after(subject, *key)
            spans += [(span[0], span[1] + len(following.encode()))] if stages[key] else []
    if not spans:
        return
    (piece, following), name = next(item for item in stages.items() if item[1])
    stage = next(placed.stage for placed in pipeline.text_stages if placed.name == name)
    flags = [option for option in subject.options(*_PREFIX_SPACE_FIELDS) if option.stage is stage]
    cause = (
        listed(f"{option.name} is {format_value(option.value)}" for option in flags)
        or f"{name} runs on each part of a text"
    )
    settings = [option.name for option in flags] or [str(name)]
    if pipeline.origin.format == "gguf":
        cause, settings = f"{_GGUF_PREFIX_KEY} is true", [_GGUF_PREFIX_KEY]
    options = subject.first_working_fix(
        _ways_to_prefix_once(subject), lambda c: not _inserted_after(c, piece, following)
    )
    example = context.around(spans[0])
    yield report(
        "space-after-special",
        f"{cause}, so a prefix space is put before every stretch of text, also the one after "
        f"{quoted(piece)}. The model sees a space that nobody typed "
        f"({counted(len(spans), 'place')}).",
        f"{setting(options)} Keep it if the model was trained so (legacy=True in transformers)."
        if options
        else "Check whether the model was trained so. If not, join the ids of the parts yourself.",
        settings=settings,
        tokens=dict.fromkeys(piece for (piece, _), name in stages.items() if name),
        example=example,
        byte_spans=spans,
        options=options,
    )
