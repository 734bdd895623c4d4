"""Findings on what is lost from a text: dropped, changed, joined, cut off or too long."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any

from toktrace.base.wording import character, counted, listed, quoted
from toktrace.doctor.codes import report
from toktrace.doctor.file_checks.added_tokens import flag_name
from toktrace.doctor.file_checks.coverage import unknown_token_options
from toktrace.doctor.file_checks.decoding import is_cleanup_applied
from toktrace.doctor.file_checks.lost_text import truncation_fix_kind
from toktrace.doctor.finding import Finding
from toktrace.doctor.joined_words import joined_words_finding
from toktrace.doctor.length_limits import too_long_finding
from toktrace.doctor.offsets import offsets_finding
from toktrace.doctor.text_checks.context import TextContext
from toktrace.doctor.wording import setting
from toktrace.explain.loss_causes import LossKind
from toktrace.explain.round_trip import Loss
from toktrace.text.spans import compact

_LIMIT = "model.max_input_chars_per_word"
_CODES_BY_KIND = {
    LossKind.ABSORBED: "space-absorbed",
    LossKind.TOO_LONG: "word-too-long",
    LossKind.UNKNOWN: "text-unknown",
}
_CLEANED_SPACE = re.compile(rb" (?=[.?!,]|' |n't|'[ms]|'[vr]e)")


def _code(loss: Loss) -> str:
    cause = loss.cause
    is_spacing = "".join(loss.original.split()) == "".join(loss.decoded.split())
    if loss.kind in _CODES_BY_KIND:
        return _CODES_BY_KIND[loss.kind]
    if cause.phase == "model" or (cause.phase == "pre_tokenizer" and loss.original.strip()):
        return "text-dropped"
    if is_spacing:
        return "text-respaced"
    is_garbled = cause.phase == "decoder" and loss.original.lower() != loss.decoded.lower()
    return "text-garbled" if is_garbled else "text-normalized"


def losses(context: TextContext) -> Iterator[Finding]:
    for code, (group, spans) in context.round_trip.grouped(_code).items():
        evidence: dict[str, Any] = {
            "settings": dict.fromkeys(loss.cause.setting or loss.cause.stage for loss in group),
            "byte_spans": spans,
            "example": context.around(group[0].byte_span),
        }
        message, fix = _DESCRIPTIONS[code](context, group, evidence)
        yield report(code, message, fix, **evidence)


def _places(evidence: dict[str, Any]) -> str:
    return counted(len(evidence["byte_spans"]), "place")


def _causes(group: list[Loss]) -> str:
    return listed(loss.cause.culprit for loss in group)


def _originals(group: list[Loss]) -> str:
    return listed(map(character, dict.fromkeys(loss.original for loss in group)))


def _changes(group: list[Loss]) -> str:
    pairs = dict.fromkeys((loss.original, loss.decoded) for loss in group)
    return listed(
        f"{character(was)} to {quoted(now)}"
        if was and now
        else f"{character(was or now)} is {'removed' if was else 'added'}"
        for was, now in pairs
    )


def _dropped(context: TextContext, group: list[Loss], evidence: dict[str, Any]) -> tuple[str, str]:
    subject, lost = context.subject, group[0].original
    if group[0].cause.phase != "model":
        message = f"{_causes(group)} deletes {_originals(group)} before the model sees the text."
        return message, "Make the pattern cover every character, or keep what it splits on."
    lacks = "a byte symbol" if subject.spelling.is_byte_level else "a token"
    example = evidence["example"]
    options = evidence["options"] = subject.first_working_fix(
        unknown_token_options(subject), lambda changed: lost[0] not in changed.dropped(example)
    )
    return (
        f"The model drops {_originals(group)} without an error ({_places(evidence)}): "
        f"the vocabulary lacks {lacks} for that, and there is no unk_token.",
        f"{setting(options)} That makes the loss visible."
        if options
        else "Add what is missing to the vocabulary, or take those characters out of the text.",
    )


def _unknown(context: TextContext, group: list[Loss], evidence: dict[str, Any]) -> tuple[str, str]:
    id_ = context.subject.model.unknown_id or 0
    piece = context.subject.pipeline.piece(id_) or ""
    evidence.update(tokens=(piece,), ids=(id_,))
    return (
        f"The vocabulary cannot spell {_originals(group)}, so the model sees only the unknown "
        f"token {quoted(piece)} ({_places(evidence)}).",
        "Use a model that covers these characters, or one with byte fallback.",
    )


def _too_long(context: TextContext, group: list[Loss], evidence: dict[str, Any]) -> tuple[str, str]:
    word = max((loss.original for loss in group), key=len)
    limit = context.subject.model.settings()["max_input_chars_per_word"]
    # WordPiece takes quadratic time in a word's length, which is why there is a limit.
    raised = [{_LIMIT: max(100, len(word))}] if len(word) <= 1000 else []
    options = evidence["options"] = context.subject.first_working_fix(
        raised, lambda c: c.covers(word)
    )
    return (
        f"{quoted(word)} has {len(word):,} characters, more than {_LIMIT} ({limit}), so the whole "
        f"word becomes the unknown token ({_places(evidence)}).",
        setting(options) if options else "Break the word up before encoding it.",
    )


def _absorbed(context: TextContext, group: list[Loss], evidence: dict[str, Any]) -> tuple[str, str]:
    example = evidence["example"]
    flags = dict.fromkeys(evidence["settings"], False)
    spaces = sum(map(str.isspace, context.subject.round_trip(example)))
    options = evidence["options"] = context.subject.first_working_fix(
        [flags], lambda changed: sum(map(str.isspace, changed.round_trip(example))) >= spaces
    )
    # A mask stands for a word with its leading space, so absorbing that is its job.
    masks = [token for piece, token in context.subject.added.items() if "mask" in piece.lower()]
    if flags.keys() <= {flag_name(token, "lstrip") for token in masks}:
        evidence["severity"] = "note"
    # A template's own whitespace was absorbed in training too.
    prompt = context.prompt
    if prompt and all(prompt.origin(span).kind == "template" for span in evidence["byte_spans"]):
        evidence["severity"] = "note"
    return (
        f"{_causes(group)} is true, so the token absorbs the whitespace beside it: "
        f"{_originals(group)} never reaches the model ({_places(evidence)}).",
        f"Keep it if the model was trained so. Otherwise: {setting(options or flags)}",
    )


def _normalized(_: TextContext, group: list[Loss], evidence: dict[str, Any]) -> tuple[str, str]:
    labels = listed(loss.cause.label for loss in group)
    return (
        f"Normalizing by {_causes(group)} changes the text in {_places(evidence)} "
        f"({labels}), so decoding cannot return it: {_changes(group)}.",
        "Keep the normalizer if the model was trained with it, and use the tokens' spans to get "
        "the original. For exact text, train without it (in SentencePiece, the identity rule).",
    )


def _respaced(_: TextContext, group: list[Loss], evidence: dict[str, Any]) -> tuple[str, str]:
    labels = listed(f"{loss.cause.label} by {loss.cause.culprit}" for loss in group)
    return (
        f"The spacing comes back changed in {_places(evidence)}: {labels}.",
        "Where spacing matters, use the tokens' spans to get the original text.",
    )


def _garbled(_: TextContext, group: list[Loss], evidence: dict[str, Any]) -> tuple[str, str]:
    return (
        f"{_causes(group)} garbles the text in {_places(evidence)}: {_changes(group)}.",
        "Use a decoder that undoes this encoding, and keep its markers out of the text.",
    )


_DESCRIPTIONS = {
    "text-dropped": _dropped,
    "text-unknown": _unknown,
    "word-too-long": _too_long,
    "space-absorbed": _absorbed,
    "text-normalized": _normalized,
    "text-respaced": _respaced,
    "text-garbled": _garbled,
}


def words_joined(context: TextContext) -> Iterator[Finding]:
    if not context.round_trip.is_exact:
        yield from joined_words_finding(context.subject, context.text)


def text_too_long(context: TextContext) -> Iterator[Finding]:
    return too_long_finding(context.subject.origin, context.tokens)


def text_truncated(context: TextContext) -> Iterator[Finding]:
    limit = context.subject.stored.truncation
    if limit is None or len(context.tokens) <= limit.max_length:
        return
    spans = context.text_tokens.byte_spans
    count = min(len(context.tokens) - limit.max_length, len(spans))
    lost = spans[-count:] if limit.direction == "Right" else spans[:count]
    if lost:
        yield report(
            "text-truncated",
            f"This text has {len(context.tokens):,} tokens, and the stored truncation "
            f"(max_length {limit.max_length}) makes the engine drop {count:,} of them.",
            "Set truncation to null.",
            settings=("truncation",),
            byte_spans=[(lost[0][0], lost[-1][1])],
            options={"truncation": None},
            fix_kind=truncation_fix_kind(context.subject),
        )


def text_cleaned_up(context: TextContext) -> Iterator[Finding]:
    if not is_cleanup_applied(context.subject):
        return
    if spans := compact(found.span() for found in _CLEANED_SPACE.finditer(context.data)):
        yield report(
            "text-cleaned-up",
            f"transformers removes {counted(len(spans), 'space')} of this text when it decodes, "
            "because clean_up_tokenization_spaces is true.",
            "Set clean_up_tokenization_spaces to false.",
            settings=("clean_up_tokenization_spaces",),
            example=context.around(spans[0]),
            byte_spans=spans,
        )


def nul_in_text(context: TextContext) -> Iterator[Finding]:
    if spans := compact(found.span() for found in re.finditer(b"\0", context.data)):
        at = spans[0][0]
        held = [
            id_ for id_, (start, end) in zip(*context.text_tokens, strict=True) if start <= at < end
        ]
        pieces = [context.subject.pipeline.piece(id_) or "" for id_ in held]
        fate = f"encodes it as {listed(map(quoted, pieces))}" if held else "drops it"
        yield report(
            "nul-in-text",
            f"The text holds a NUL (U+0000) at byte {at:,}. The tokenizer {fate}, but any caller "
            "that passes C strings stops there, and loses "
            f"{counted(len(context.data) - at, 'byte')}.",
            "Pass the text with an explicit byte length, or remove the NUL.",
            tokens=pieces,
            ids=held,
            example=context.around(spans[0]),
            byte_spans=spans,
        )


def text_offsets_cut(context: TextContext) -> Iterator[Finding]:
    return offsets_finding(
        context.subject, context.text, context.flags.parse_special, has_spans=True
    )
