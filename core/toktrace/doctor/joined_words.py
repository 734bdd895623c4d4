"""Characters between two words that vanish, so that the model reads one word."""

from __future__ import annotations

import unicodedata
from collections import defaultdict
from collections.abc import Iterator

import regex

from toktrace.base.cancellation import checkpoint
from toktrace.base.errors import TokenizerError
from toktrace.base.wording import character, counted, listed, quoted
from toktrace.doctor.codes import report
from toktrace.doctor.finding import Finding
from toktrace.doctor.subject import Subject
from toktrace.pipeline.flags import TEXT_ONLY
from toktrace.pipeline.trace import PipelineTrace
from toktrace.text.alignment import Span, utf8_len

_WHITESPACE = {"\n": "line ends", "\r\n": "line ends", "\t": "tabs", " ": "spaces"}
_GAP = regex.compile(r"(?<=[\p{L}\p{N}\p{M}])(?! [\p{L}\p{N}])[^\p{L}\p{N}\p{M}]+(?=[\p{L}\p{N}])")
_ZERO_WIDTH_SPACE = "\u200b"
_UNSPACED = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Line_Break=Complex_Context}]")
_FIX = "Make it a space instead: keep it out of what is deleted, or replace it before encoding."


def _is_spaced_letter(char: str) -> bool:
    """Whether it is a letter or digit of a script that puts spaces between its words."""
    return char.isalnum() and not _UNSPACED.match(char)


def _separates(gap: str) -> bool:
    """Whether a gap parts words. A soft hyphen, a joiner or a direction mark does not."""
    return any(unicodedata.category(char) != "Cf" or char == _ZERO_WIDTH_SPACE for char in gap)


def _joiner(subject: Subject, left: str, gap: str, right: str) -> str | None:
    """The stage in which the gap vanishes, if the model then reads the two words as one."""
    text = left + gap + right
    try:
        decoded = subject.round_trip(text)
        # `a.\nb` is joined too if it is read as `a.b`.
        for rest in {"", "".join(gap.split())} - {gap}:
            joined = left + rest + right
            if decoded != subject.round_trip(joined) or (rest and not subject.covers(joined)):
                continue
            # Where a space would leave no mark either, nothing is amiss with this gap.
            is_space_seen = decoded != subject.round_trip(f"{left}{rest} {right}")
            if is_space_seen or (
                not rest and _words(subject, text) == _words(subject, left + right)
            ):
                return _deleting_stage(subject, text)
    except TokenizerError:
        return None  # The checks of coverage report a text that cannot be encoded.
    return None


def _words(subject: Subject, text: str) -> list[str]:
    return [piece.text for piece in PipelineTrace(subject.pipeline, text, TEXT_ONLY).model_input]


def _deleting_stage(subject: Subject, text: str) -> str:
    for stage in PipelineTrace(subject.pipeline, text, TEXT_ONLY).stages:
        if any(change.before and not change.after for change in stage.changes):
            return stage.name
    return "model"


def _described(subject: Subject, name: str) -> str:
    kinds = (placed.stage.kind for placed in subject.pipeline.text_stages if placed.name == name)
    return f"{name} ({next(kinds, subject.model.kind)})"


def _outcome(subject: Subject, text: str) -> str:
    return f"{quoted(text)} is read as {quoted(subject.round_trip(text).strip(' '))}"


def whitespace_deleted(subject: Subject) -> Iterator[Finding]:
    if not subject.words or not all(map(_is_spaced_letter, subject.word)):
        return
    left, right = subject.words[0], subject.words[-1]
    stages = {gap: stage for gap in _WHITESPACE if (stage := _joiner(subject, left, gap, right))}
    # What the model itself drops is reported with the other characters that it lacks.
    if stages := {gap: stage for gap, stage in stages.items() if stage != "model"}:
        text = left + next(iter(stages)) + right
        yield report(
            "whitespace-deleted",
            f"{listed(_described(subject, name) for name in stages.values())} deletes "
            f"{listed(map(_WHITESPACE.get, stages))}, so the words on each side are joined into "
            f"one: {_outcome(subject, text)}.",
            "Leave them out of what is deleted, or replace them with a space first.",
            settings=dict.fromkeys(stages.values()),
            example=text,
        )


def joined_words_finding(subject: Subject, text: str) -> Iterator[Finding]:
    """Each distinct gap between two words is tried once, between words of the vocabulary."""
    places: defaultdict[str, list[Span]] = defaultdict(list)
    first: dict[str, int] = {}
    char_index = byte_index = 0
    for match in _GAP.finditer(text):
        gap, start = match[0], match.start()
        if not (_UNSPACED.match(text[start - 1]) or _UNSPACED.match(text[match.end()])):
            byte_index += utf8_len(text[char_index:start])
            char_index = start
            places[gap].append((byte_index, byte_index + utf8_len(gap)))
            first.setdefault(gap, start)
    stages = {}
    for gap in filter(_separates, places):
        checkpoint()
        if stage := _joiner(subject, subject.word, gap, subject.word):
            stages[gap] = stage
    if not stages:
        return
    gap = next(iter(stages))
    start, end = first[gap], first[gap] + len(gap)
    example = text[max(0, start - 24) : start].split()[-1] + gap + text[end : end + 24].split()[0]
    spans = sorted(span for each in stages for span in places[each])
    yield report(
        "words-joined",
        f"Words are joined in {counted(len(spans), 'place')}, because "
        f"{listed(_described(subject, name) for name in stages.values())} deletes "
        f"{listed(map(character, stages))} between them: {_outcome(subject, example)}.",
        _FIX,
        settings=dict.fromkeys(stages.values()),
        example=example,
        byte_spans=spans,
    )
