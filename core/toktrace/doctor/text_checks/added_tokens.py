"""Matches of added tokens in this text that a flag has made, or prevented."""

from __future__ import annotations

from collections.abc import Iterator

from toktrace.base.wording import counted, listed, quoted, quoted_list
from toktrace.doctor.codes import report
from toktrace.doctor.file_checks.added_tokens import flag_evidence, flags_set
from toktrace.doctor.finding import Finding
from toktrace.doctor.text_checks.context import TextContext
from toktrace.doctor.text_checks.special_tokens import unmatched_spans
from toktrace.doctor.wording import setting
from toktrace.stages.added_tokens import AddedToken
from toktrace.text.alignment import Span

_FIRST_UNSPACED_SCRIPT = "\u0e00"


def _joins(left: str, right: str) -> bool:
    """Whether two characters are parts of one word, in a script that puts spaces between words."""
    return all(char.isalnum() and char < _FIRST_UNSPACED_SCRIPT for char in (left, right))


def _is_in_word(context: TextContext, span: Span) -> bool:
    text = context.at(span)
    return _joins(context.before(span), text[:1]) or _joins(text[-1:], context.after(span))


def added_inside_word(context: TextContext) -> Iterator[Finding]:
    subject = context.subject
    inside = [
        (subject.added[token.piece], span)
        for token, span in context.added_matches
        if _is_in_word(context, span)
    ]
    if not inside:
        return
    tokens = list(dict.fromkeys(token for token, _ in inside))
    example = context.around(inside[0][1])
    count = subject.ids(example).count(tokens[0].id)
    options = subject.first_working_fix(
        [flags_set(tokens, "single_word", True)],
        lambda changed: changed.ids(example).count(tokens[0].id) < count,
    )
    yield report(
        "added-inside-word",
        f"The added token {quoted_list(token.content for token in tokens)} has single_word false, "
        f"so it matches inside a word and cuts it ({counted(len(inside), 'place')}), as in "
        f"{quoted(example)}.",
        setting(options) if options else "Set single_word to true on the token, or remove it.",
        example=example,
        byte_spans=[span for _, span in inside],
        options=options,
        **flag_evidence(tokens, "single_word"),
    )


def added_not_matched(context: TextContext) -> Iterator[Finding]:
    subject = context.subject
    flagged = [
        piece
        for piece, token in subject.added.items()
        if (token.single_word or token.normalized)
        and (context.flags.parse_special or not token.special)
    ]
    found = {subject.added[piece]: at for piece, at in unmatched_spans(context, flagged).items()}
    touched = {
        token: spans
        for token, all_spans in found.items()
        if token.single_word
        # Staying out of words is what the flag is for, unless the token is a control token.
        if (spans := [s for s in all_spans if token.special or not _is_in_word(context, s)])
    }
    late = {token: spans for token, spans in found.items() if not token.single_word}
    yield from _missed(context, touched, "single_word", "a letter, digit or underscore touches it")
    yield from _missed(context, late, "normalized", "the text lacks its normalized form there")


def _missed(
    context: TextContext, missed: dict[AddedToken, list[Span]], flag: str, cause: str
) -> Iterator[Finding]:
    if not missed:
        return
    first = next(iter(missed))
    example = context.around(missed[first][0])
    count = context.subject.ids(example).count(first.id)
    options = context.subject.first_working_fix(
        [flags_set(list(missed), flag, False)],
        lambda changed: changed.ids(example).count(first.id) > count,
    )
    yield report(
        "added-not-matched",
        f"{quoted_list(token.content for token in missed)} is typed in the text but encoded as "
        f"ordinary text: {flag} is true, and {cause}.",
        setting(options) if options else f"Set {flag} to false on the token.",
        example=example,
        byte_spans=sorted(span for spans in missed.values() for span in spans),
        options=options,
        **flag_evidence(missed, flag),
    )


def added_matched_loosely(context: TextContext) -> Iterator[Finding]:
    subject = context.subject
    loose = [
        (added, span)
        for token, span in context.added_matches
        if (added := subject.added[token.piece]).normalized
        and context.at(span).strip() != token.piece.strip().replace("▁", " ").strip()
        and context.at(span).strip() != token.piece.strip()
    ]
    if not loose:
        return
    tokens = list(dict.fromkeys(token for token, _ in loose))
    typed = context.at(loose[0][1])
    options = subject.first_working_fix(
        [flags_set(tokens, "normalized", False)], lambda c: tokens[0].id not in c.ids(typed)
    )
    pairs = listed(f"{quoted(context.at(s))} as {quoted(t.content)}" for t, s in loose[:100])
    yield report(
        "added-matched-loosely",
        f"Because normalized is true, other spellings match an added token: {pairs}.",
        f"If only the exact spelling should match: {setting(options)}"
        if options
        else "Set normalized to false on the token if only the exact spelling should match.",
        "warning" if any(token.special for token in tokens) else "note",
        example=typed,
        byte_spans=[span for _, span in loose],
        options=options,
        **flag_evidence(tokens, "normalized"),
    )
