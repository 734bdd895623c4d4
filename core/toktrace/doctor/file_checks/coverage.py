"""Characters that the model has no token for."""

from __future__ import annotations

import re
from collections.abc import Iterator

from toktrace.base.wording import character, counted, listed, quoted, quoted_list
from toktrace.doctor.codes import report
from toktrace.doctor.file_checks.decoding import decoders_for
from toktrace.doctor.finding import Finding
from toktrace.doctor.subject import Options, Subject
from toktrace.doctor.wording import setting
from toktrace.models.vocabulary import BYTE_PIECES
from toktrace.pipeline.flags import TEXT_ONLY
from toktrace.pipeline.trace import PipelineTrace
from toktrace.text.byte_alphabet import ALPHABET

_UNKNOWN = re.compile(r"\W+unk(nown)?\W+", re.IGNORECASE)


def _characters_by_byte() -> dict[int, list[str]]:
    """A few characters for each byte that UTF-8 uses, with the common scripts first."""
    found: dict[int, list[str]] = {}
    codes = (*range(0x80), *range(0xE0, 0x800), *range(0x80, 0xE0), *range(0x915, 0xD800, 0x1000))
    for code in (*codes, 0xE000, 0xFB01, 0x1F600, *range(0x40000, 0x110000, 0x40000)):
        for byte in chr(code).encode():
            found.setdefault(byte, []).append(chr(code))
    return {byte: found[byte][:3] for byte in sorted(found)}


def _is_lost_in_model(subject: Subject, char: str) -> bool:
    """Whether a character reaches the model, and the model has nothing for it."""
    text = f"{subject.word}{char}{subject.word}"
    tracing = PipelineTrace(subject.pipeline, text, TEXT_ONLY)
    changes = (change for stage in tracing.stages for change in stage.changes)
    is_edited = any(c.kind != "spelled" and c.before and char in c.before for c in changes)
    return not is_edited and not (subject.covers(text) and char not in subject.dropped(text))


def _lost_bytes(subject: Subject, symbols: dict[int, list[str]]) -> dict[int, str]:
    """For each byte that lacks one of its symbols, a character that is lost for that reason."""
    known, lost = subject.model.vocabulary.ids, {}
    for byte, chars in _characters_by_byte().items():
        if not all(map(known.__contains__, symbols[byte])):
            lost_chars = (char for char in chars if _is_lost_in_model(subject, char))
            if (char := next(lost_chars, None)) is not None:
                lost[byte] = char
    return lost


def unknown_token_options(subject: Subject) -> Iterator[Options]:
    """Ways to make an entry that is spelled like an unknown token the model's own."""
    known = subject.model.vocabulary.ids
    spelled = (piece for piece in known if "unk" in piece.lower() and _UNKNOWN.fullmatch(piece))
    for piece in (subject.role("unk"), next(spelled, None)):
        if piece is not None and piece in known:
            yield {"model.unk_token": piece}
            yield {"model.unk_id": known[piece]}


def _byte_fallback_fix(subject: Subject, text: str) -> Options:
    on = {"model.byte_fallback": True}
    if not subject.options("byte_fallback") or not subject.model.vocabulary.byte_pieces(text):
        return {}
    decoders = ({}, *decoders_for(subject.changed(on)))
    return subject.first_working_fix(
        ({**on, **more} for more in decoders), lambda c: c.round_trips(text)
    )


def uncovered_characters(subject: Subject) -> Iterator[Finding]:
    if subject.spelling.is_byte_level:
        yield from _byte_symbols_missing(subject)
    elif getattr(subject.model, "byte_fallback", False):
        yield from _byte_fallback_incomplete(subject)
    elif _is_lost_in_model(subject, subject.rare_letter):
        yield from _without_bytes(subject)


def _byte_symbols_missing(subject: Subject) -> Iterator[Finding]:
    if not subject.lexicon.is_byte_level:
        return  # The markers' check says so.
    lost = _lost_bytes(subject, {byte: [symbol] for byte, symbol in enumerate(ALPHABET)})
    if not lost:
        return
    char = next((char for char in lost.values() if char.isprintable()), next(iter(lost.values())))
    text = f"a{char}b" if subject.covers("ab") else f"{subject.word}{char}{subject.word}"
    has_unknown = subject.model.unknown_id is not None
    fate = "becomes the unknown token" if has_unknown else "is dropped, as there is no unk_token"
    if subject.origin.engine in ("tiktoken", "mistral-common"):
        fate = "makes the engine fail"
    is_ordinary = any(c.isprintable() or c in "\n\t" for c in lost.values())
    yield report(
        "byte-symbols-missing",
        f"The ByteLevel vocabulary lacks the symbols of {counted(len(lost), 'byte')} "
        f"({listed((f'0x{byte:02X}' for byte in lost), 8)}). Such a byte {fate}: "
        f"{subject.outcome(text)}.",
        "Train with initial_alphabet=ByteLevel.alphabet(). For a trained model, add the symbols "
        "to the vocabulary and resize the embeddings, or keep those characters out of the input.",
        "error" if is_ordinary and not has_unknown else "warning",
        settings=("model.vocab", "model.unk_token"),
        tokens=[ALPHABET[byte] for byte in lost],
        example=text,
    )


def _byte_fallback_incomplete(subject: Subject) -> Iterator[Finding]:
    lost = _lost_bytes(subject, {byte: [piece] for byte, piece in enumerate(BYTE_PIECES)})
    if not lost:
        return
    char = next((c for c in lost.values() if c.isalpha()), next(iter(lost.values())))
    text = f"{subject.word}{char} {subject.word}"
    missing = [piece for piece in BYTE_PIECES if piece not in subject.model.vocabulary.ids]
    amount = "all" if len(missing) == 256 else len(missing)
    no_unknown = "" if subject.model.unknown_id is not None else " There is no unk token either."
    yield report(
        "byte-fallback-incomplete",
        f"model.byte_fallback is true, but the vocabulary lacks {amount} of the 256 byte tokens "
        f"({listed(BYTE_PIECES[byte] for byte in lost)}), so {character(char)} cannot be spelled: "
        f"{subject.outcome(text)}.{no_unknown}",
        "Add the tokens <0x00> to <0xFF> to model.vocab itself, since added tokens do not count, "
        "and resize the embeddings.",
        settings=("model.byte_fallback",),
        tokens=missing,
        example=text,
    )


def _without_bytes(subject: Subject) -> Iterator[Finding]:
    char = subject.rare_letter
    text = f"{subject.word}{char} {subject.word}"
    outcome = subject.outcome(text)
    names = tuple(option.name for option in subject.options("unk_token", "unk_id"))
    if options := _byte_fallback_fix(subject, text):
        yield report(
            "byte-fallback-off",
            "The vocabulary has the byte tokens <0x00> to <0xFF>, but model.byte_fallback is "
            f"false, so {character(char)} is lost or unknown: {outcome}.",
            setting(options),
            settings=("model.byte_fallback", *names),
            example=text,
            options=options,
            fix_kind="repair",
        )
        return
    if (unknown_id := subject.model.unknown_id) is not None:
        unknown = subject.pipeline.piece(unknown_id) or ""
        reach = "word" if subject.model.kind in ("WordPiece", "WordLevel") else "character"
        yield report(
            "unknown-characters",
            f"A {reach} that the vocabulary cannot spell becomes {quoted(unknown)}: {outcome}.",
            "Where every text must come back, train with byte fallback or at byte level.",
            tokens=(unknown,),
            ids=(unknown_id,),
            example=text,
        )
        return
    options = subject.first_working_fix(
        unknown_token_options(subject), lambda c: char not in c.dropped(text)
    )
    first = f"{setting(options)} That makes the loss visible." if options else "Add an unk token."
    fix = (
        f"{first} To lose nothing, turn on byte_fallback and add the tokens <0x00> to <0xFF> and "
        "a ByteFallback decoder."
    )
    declared = getattr(subject.model, "unk_token", None)
    if declared is None and subject.model.kind == "BPE":
        code = "characters-dropped"
        cause = "model.unk_token is null and byte_fallback is off, so a character outside the "
        cause += f"vocabulary, such as {character(char)}, is dropped without an error"
    else:
        code = "unknown-token-missing"
        cause = "model.unk_id is null"
        if declared is not None:
            cause = f"model.unk_token is {quoted_list([declared])}, which model.vocab lacks"
        cause += ", so the engine raises an error on any text that needs the unknown token"
    # An entry that is merely spelled like an unknown token may never have been trained as one.
    is_named = options and subject.changed(options).model.unknown_id == subject.role_id("unk")
    yield report(
        code,
        f"{cause}: {outcome}.",
        fix,
        settings=names,
        example=text,
        options=options,
        fix_kind="repair" if is_named else "guess",
    )
