"""Matches of added tokens in this text that a flag has made, or prevented."""

from __future__ import annotations

from collections.abc import Iterator

from toktrace.doctor.codes import report
from toktrace.doctor.finding import Finding
from toktrace.doctor.of_file.added_tokens import flag_name, flags_set
from toktrace.doctor.of_text.reading import Reading
from toktrace.doctor.of_text.special_tokens import unmatched_spans
from toktrace.doctor.wording import counted, listed, quoted, quoted_list, setting

_FIRST_UNSPACED_SCRIPT = "\u0e00"


def _joins(left: str, right: str) -> bool:
    """Whether two characters are parts of one word, in a script that puts spaces between words."""
    return all(char.isalnum() and char < _FIRST_UNSPACED_SCRIPT for char in (left, right))


def added_inside_word(reading: Reading) -> Iterator[Finding]:
    subject = reading.subject
    inside = [
        (subject.added[token.piece], span)
        for token, span in reading.matched
        if _joins(reading.before(span), reading.at(span)[:1])
        or _joins(reading.at(span)[-1:], reading.after(span))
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
        settings=[flag_name(token, "single_word") for token in tokens],
        tokens=[token.content for token in tokens],
        ids=[token.id for token in tokens],
        example=example,
        byte_spans=[span for _, span in inside],
        options=options,
    )


def added_not_matched(reading: Reading) -> Iterator[Finding]:
    subject = reading.subject
    flagged = [
        piece
        for piece, token in subject.added.items()
        if (token.single_word or token.normalized) and (reading.parse_special or not token.special)
    ]
    found = unmatched_spans(reading, flagged)
    for flag, cause in (
        ("single_word", "a letter, digit or underscore touches it"),
        ("normalized", "it is looked for in its normalized form, which the text lacks there"),
    ):
        missed = {}
        for piece, spans in found.items():
            token = subject.added[piece]
            if flag == "single_word" and not token.special:  # Staying out of words is its purpose.
                spans = [
                    span
                    for span in spans
                    if not (
                        _joins(reading.before(span), piece[0])
                        or _joins(piece[-1], reading.after(span))
                    )
                ]
            if spans and getattr(token, flag) and (flag == "single_word" or not token.single_word):
                missed[token] = spans
        if not missed:
            continue
        first = next(iter(missed))
        example = reading.around(missed[first][0])
        count = subject.ids(example).count(first.id)
        options = subject.cure(
            [flags_set(list(missed), flag, False)],
            lambda c, a=(example, first.id, count): c.ids(a[0]).count(a[1]) > a[2],  # type: ignore[misc]
        )
        yield report(
            "added-not-matched",
            f"{quoted_list(token.content for token in missed)} is typed in the text but encoded "
            f"as ordinary text: {flag} is true, and {cause}.",
            setting(options) if options else f"Set {flag} to false on the token.",
            settings=[flag_name(token, flag) for token in missed],
            tokens=[token.content for token in missed],
            ids=[token.id for token in missed],
            example=example,
            byte_spans=sorted(span for spans in missed.values() for span in spans),
            options=options,
        )


def added_matched_loosely(reading: Reading) -> Iterator[Finding]:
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
        settings=[flag_name(token, "normalized") for token in tokens],
        tokens=[token.content for token in tokens],
        ids=[token.id for token in tokens],
        example=typed,
        byte_spans=[span for _, span in loose],
        options=options,
    )
