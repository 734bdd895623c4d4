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


def _is_in_word(reading: TextContext, span: Span) -> bool:
    text = reading.at(span)
    return _joins(reading.before(span), text[:1]) or _joins(text[-1:], reading.after(span))


def added_inside_word(reading: TextContext) -> Iterator[Finding]:
    subject = reading.subject
    inside = [
        (subject.added[token.piece], span)
        for token, span in reading.matched
        if _is_in_word(reading, span)
    ]
    if not inside:
        return
    tokens = list(dict.fromkeys(token for token, _ in inside))
    example = reading.around(inside[0][1])
    count = subject.ids(example).count(tokens[0].id)
    options = subject.cure(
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


def added_not_matched(reading: TextContext) -> Iterator[Finding]:
    subject = reading.subject
    flagged = [
        piece
        for piece, token in subject.added.items()
        if (token.single_word or token.normalized)
        and (reading.flags.parse_special or not token.special)
    ]
    found = {subject.added[piece]: at for piece, at in unmatched_spans(reading, flagged).items()}
    touched = {
        token: spans
        for token, all_spans in found.items()
        if token.single_word
        # Staying out of words is what the flag is for, unless the token is a control token.
        if (spans := [s for s in all_spans if token.special or not _is_in_word(reading, s)])
    }
    late = {token: spans for token, spans in found.items() if not token.single_word}
    yield from _missed(reading, touched, "single_word", "a letter, digit or underscore touches it")
    yield from _missed(reading, late, "normalized", "the text lacks its normalized form there")


def _missed(
    reading: TextContext, missed: dict[AddedToken, list[Span]], flag: str, cause: str
) -> Iterator[Finding]:
    if not missed:
        return
    first = next(iter(missed))
    example = reading.around(missed[first][0])
    count = reading.subject.ids(example).count(first.id)
    options = reading.subject.cure(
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


def added_matched_loosely(reading: TextContext) -> Iterator[Finding]:
    subject = reading.subject
    loose = [
        (added, span)
        for token, span in reading.matched
        if (added := subject.added[token.piece]).normalized
        and reading.at(span).strip() != token.piece.strip().replace("▁", " ").strip()
        and reading.at(span).strip() != token.piece.strip()
    ]
    if not loose:
        return
    tokens = list(dict.fromkeys(token for token, _ in loose))
    typed = reading.at(loose[0][1])
    options = subject.cure(
        [flags_set(tokens, "normalized", False)], lambda c: tokens[0].id not in c.ids(typed)
    )
    pairs = listed(f"{quoted(reading.at(s))} as {quoted(t.content)}" for t, s in loose[:100])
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
