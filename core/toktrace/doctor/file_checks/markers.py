"""Word markers: whether the settings, the vocabulary and the decoder agree on them."""

from __future__ import annotations

from collections.abc import Iterator

from toktrace.base.errors import TokenizerError
from toktrace.base.wording import listed, quoted, quoted_list
from toktrace.doctor.codes import report
from toktrace.doctor.file_checks.decoding import (
    BYTE_LEVEL,
    RETRAIN,
    decoder_mismatch,
    decoders_for,
    decoding_probe,
    metaspace,
)
from toktrace.doctor.finding import Finding
from toktrace.doctor.lexicon import MARKER_SIDES, MODEL_MARKER_FIELDS, Marker
from toktrace.doctor.subject import Options, Subject
from toktrace.doctor.wording import setting
from toktrace.pipeline.options import Option
from toktrace.stages.values import format_value

_MODEL_OPTION = {side: f"model.{field}" for side, field in MODEL_MARKER_FIELDS.items()}


def word_markers(subject: Subject) -> Iterator[Finding]:
    """Report only the first of these faults, since it would set off the later checks too."""
    if subject.words:
        for check in (_marker_unused, _marker_untrained, _space_mark_unknown, decoder_mismatch):
            if found := list(check(subject)):
                yield from found
                return


def _marker_unused(subject: Subject) -> Iterator[Finding]:
    """The vocabulary has a marker that encoding never asks for."""
    for marker in subject.lexicon.markers:
        if _uses(subject, marker):
            continue
        carriers = [p for p in subject.lexicon.sample if marker.is_on(p) and len(p) > 2][:3]
        options = _with_decoder(subject, _ways_to_use(subject, marker), marker)
        name, cause = _why_unused(subject, marker)
        # Only the mended model can spell a word that needs the marker.
        example = (subject.changed(options) if options else subject).sentence
        yield report(
            "marker-unused",
            f"The vocabulary was trained with the {marker.side} {quoted(marker.text)}, as in "
            f"{quoted_list(carriers)}, but {cause}, so those tokens are never produced. "
            f"{_outcome(subject, example)}",
            setting(options) if options else f"Restore the {name} that it was trained with.",
            settings=(name,),
            tokens=carriers,
            example=example,
            options=options,
            # The vocabulary shows its marker, but not how a whole pre_tokenizer split the text.
            fix_kind="guess" if "pre_tokenizer" in options else "repair",
        )
        return


def _why_unused(subject: Subject, marker: Marker) -> tuple[str, str]:
    """The setting that should write the marker, and what it says instead."""
    name = _MODEL_OPTION[marker.side]
    if marker != ("prefix", "Ġ") and marker.side == "prefix" and len(marker.text) == 1:
        for option in _replacements(subject):
            return option.name, f"{option.name} is {format_value(option.value)}"
    if not marker.is_space:
        return name, f"{name} is {format_value(subject.model_marker(marker.side))}"
    kinds = listed(stage.kind for stage in subject.pipeline.pre_tokenizer) or "null"
    needed = "ByteLevel" if marker.text == "Ġ" else "Metaspace"
    return "pre_tokenizer", f"pre_tokenizer is {kinds} and never writes it as {needed} does"


def _uses(subject: Subject, marker: Marker) -> bool:
    """Whether any ordinary text gives a token with this marker."""
    if subject.model_marker(marker.side) == marker.text:
        return True
    lexicon = subject.lexicon
    carriers = [p for p in lexicon.sample if marker.is_on(p) and lexicon.text_of(p).isalpha()]
    words = [lexicon.text_of(piece) for piece in carriers[:: len(carriers) // 12 + 1]]
    for word in words:
        try:
            if any(map(marker.is_on, subject.pieces(f"{word} {word} {word}"))):
                return True
        except TokenizerError:
            continue
    return not words


def _replacements(subject: Subject) -> list[Option]:
    return subject.options("replacement", slot="pre_tokenizer")


def _ways_to_use(subject: Subject, marker: Marker) -> Iterator[Options]:
    if marker == ("prefix", "Ġ"):
        yield {"pre_tokenizer": BYTE_LEVEL}
        return
    yield from ({option.name: marker.text} for option in _replacements(subject))
    if marker.is_space:
        yield {"pre_tokenizer": metaspace("▁")}
    else:
        yield {_MODEL_OPTION[marker.side]: marker.text}


def _with_decoder(subject: Subject, ways: Iterator[Options], marker: Marker) -> Options:
    """The first way that brings the marker into use, with a new decoder if it needs one."""

    def is_fixed(changed: Subject) -> bool:
        return _uses(changed, marker) and changed.round_trips(decoding_probe(changed))

    for way in ways:
        try:
            decoders = list(decoders_for(subject.changed(way)))
        except TokenizerError:
            continue
        if options := subject.first_working_fix(
            ({**way, **more} for more in ({}, *decoders)), is_fixed
        ):
            return options
    return {}


def _marker_untrained(subject: Subject) -> Iterator[Finding]:
    """A setting names a marker that the vocabulary does not have."""
    fields = ("continuing_subword_prefix", "end_of_word_suffix", "prefix", "suffix")
    for option in subject.options(*fields):
        side = MARKER_SIDES[option.field.name]
        if not isinstance(option.value, str) or not option.value:
            continue
        if subject.lexicon.carries(Marker(side, option.value)):
            continue
        text, mark, name = subject.sentence, quoted(option.value), _MODEL_OPTION[side]
        if option.slot == "model":
            text = text if side == "suffix" else f"{text} {subject.word * 2}"
            cause = (
                f"{name} is {mark}, but no vocabulary entry carries it, so "
                f"{'the last piece' if side == 'suffix' else 'any later piece'} of a word is "
                "never found."
            )
        elif subject.lexicon.markers or subject.round_trips(text):
            continue  # Harmless, or only the decoder is wrong.
        elif subject.first_working_fix(
            decoders_for(subject), lambda c: c.round_trips(subject.sentence)
        ):
            continue
        else:
            value = format_value(subject.model_marker(side))
            cause = (
                f"The decoder ({option.stage.kind}) waits for the {side} {mark}, but {name} is "
                f"{value} and no token carries it: a marker that is given only to the model is "
                "erased by training."
            )
        undo = subject.first_working_fix([{name: None}], lambda c: c.round_trips(subject.sentence))
        retrain = RETRAIN.format(mark)
        if side == "prefix":
            retrain = f"Retrain with continuing_subword_prefix={mark} given to the trainer."
        elif option.slot == "model":
            retrain = f"Retrain with BpeTrainer(end_of_word_suffix={mark})."
        if option.slot == "model" and not undo:
            retrain += " A marker cannot be added after training."
        yield report(
            "marker-untrained",
            f"{cause} {_outcome(subject, text)}",
            f"{setting(undo)} To have the marker, retrain with it." if undo else retrain,
            settings=tuple(dict.fromkeys((name, option.name))),
            example=text,
            options=undo,
            fix_kind="repair",
        )
        return


def _space_mark_unknown(subject: Subject) -> Iterator[Finding]:
    """The pipeline writes spaces in a way that the vocabulary has never seen."""
    marks = {option.name: option.value for option in _replacements(subject)}
    marks |= {"pre_tokenizer": "Ġ"} if subject.spelling.is_byte_level else {}
    text = subject.sentence
    for name, mark in marks.items():
        if subject.model.vocabulary.holds(mark) or subject.lexicon.marker_on("suffix"):
            continue
        if " " in text and not (subject.covers(text) and subject.round_trips(text)):
            writer = "the ByteLevel pre_tokenizer" if mark == "Ġ" else f"Metaspace ({name})"
            yield report(
                "marker-untrained",
                f"Spaces are written as {quoted(mark)} by {writer}, but no vocabulary entry "
                f"holds that mark. {_outcome(subject, text)}",
                "Restore the pre_tokenizer that the model was trained with, or retrain with "
                "this one.",
                settings=(name,),
                example=text,
            )


def _outcome(subject: Subject, text: str) -> str:
    try:
        decoded, pieces = subject.round_trip(text), subject.pieces(text)
    except TokenizerError:
        return f"{quoted(text)} cannot be encoded."
    if decoded.strip(" ") == text:
        return f"{quoted(text)} takes {len(pieces)} tokens."
    return f"{quoted(text)} comes back as {quoted(decoded)}."


def case_mismatch(subject: Subject) -> Iterator[Finding]:
    lexicon = subject.lexicon
    words = [word for word in map(lexicon.text_of, lexicon.sample) if word.isascii()]
    words = [word for word in words if word.isalpha() and len(word) > 1]
    capitals = [word for word in words if not word.islower()]
    flags = subject.options("lowercase", slot="normalizer")
    name = flags[0].name if flags else "normalizer"
    lowercases = subject.pipeline.normalize("A") == subject.pipeline.normalize("a")
    if lowercases and len(capitals) > max(3, len(words) / 50):
        text = capitals[0]
        message = (
            f"The text is lowercased ({name}), but {len(capitals) / len(words):.0%} of the "
            f"vocabulary's words have capitals, such as {quoted_list(capitals[:3])}. Those "
            "tokens are never produced."
        )
    elif not lowercases and len(words) > 1000 and not capitals:
        text = subject.word.capitalize()
        if subject.covers(text):
            return
        message = (
            f"The vocabulary has no capitals, but the text is not lowercased ({name}). "
            f"{_outcome(subject, text)}"
        )
    else:
        return
    options = subject.first_working_fix(
        ({flag.name: not lowercases} for flag in flags),
        lambda changed: changed.covers(text) and changed.ids(text) != subject.ids(text),
    )
    yield report(
        "case-mismatch",
        message,
        f"{setting(options) if options else 'Use the normalizer that it was trained with.'} "
        "In a config, this is do_lower_case.",
        settings=(name,),
        example=text,
        options=options,
    )
