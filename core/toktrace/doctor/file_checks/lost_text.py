"""Text that is changed or cut on its way through: normalizers, splitters and limits."""

from __future__ import annotations

from collections.abc import Iterator

from toktrace.base.wording import counted, listed, quoted, quoted_list
from toktrace.doctor.codes import report
from toktrace.doctor.finding import Finding, FixKind
from toktrace.doctor.length_limits import declared_limits
from toktrace.doctor.subject import Subject
from toktrace.models.wordpiece import WordPiece
from toktrace.pipeline.trace import PipelineTrace
from toktrace.stages.base import Rewriter
from toktrace.stages.normalizers import Replace
from toktrace.stages.values import format_value
from toktrace.text.tricky_texts import COMPOSES_ACCENTS, LOSSY_REWRITES, STRIPS_ACCENTS

_SPACINGS = (("runs of spaces", "  "), ("newlines", "\n"), ("tabs", "\t"))
_PLAIN = "abcdefghijklmnopqrstuvwxyz ABCXYZ 0123456789 é ж 潮 .,;:!?'\"()-+=/_@#$%&*<>[]{} 🌊"
_USUAL_WORD_LIMIT = 100


def lossy_normalizer(subject: Subject) -> Iterator[Finding]:
    normalize = subject.pipeline.normalize
    found = [each for each in LOSSY_REWRITES if normalize(each.text) == normalize(each.rewritten)]
    if STRIPS_ACCENTS in found and COMPOSES_ACCENTS in found:
        found.remove(COMPOSES_ACCENTS)
    losses = {each.effect: each.text for each in found} | _replacements(subject)
    if not losses:
        return
    members = subject.pipeline.members("normalizer")
    yield report(
        "lossy-normalizer",
        f"The normalizer ({listed(placed.stage.kind for placed in members)}) "
        f"{listed(losses, 10)}, so decoding cannot always return the input.",
        "Keep it, since the model was trained with it. Use the tokens' spans to get the "
        "original text.",
        settings=[placed.name for placed in members],
        example=" ".join(losses.values()),
    )


def _replacements(subject: Subject) -> dict[str, str]:
    """What each Replace stage does to visible text, with a text that it does that to."""
    normalize, found = subject.pipeline.normalize, {}
    for stage in subject.pipeline.normalizer:
        if isinstance(stage, Replace):
            (step,) = stage.steps
            assert isinstance(step, Rewriter)
            for text in filter(str.strip, (*_PLAIN, stage.pattern.source)):
                now = step.rewrite(text)[0]
                if now != text and normalize(now) == normalize(text):
                    found[f"replaces {quoted(text)} with {quoted(now)}"] = text
                    break
    return found


def whitespace_lost(subject: Subject) -> Iterator[Finding]:
    def seen(space: str) -> list[str]:
        tracing = PipelineTrace(subject.pipeline, f"{subject.word}{space}{subject.word}")
        return [piece.text for piece in tracing.model_input]

    lost = {name: space for name, space in _SPACINGS if seen(space) == seen(" ")}
    if lost:
        yield report(
            "whitespace-lost",
            f"The model cannot tell {listed(lost)} from a single space, so layout and "
            "indentation do not come back.",
            "Nothing, for prose. Code needs a model that keeps whitespace.",
            example=subject.word.join(["", *lost.values(), ""]),
        )


def visible_text_deleted(subject: Subject) -> Iterator[Finding]:
    for stage in PipelineTrace(subject.pipeline, _PLAIN).stages:
        deleted = "".join(change.before for change in stage.changes if change.kind == "deleted")
        if chars := [char for char in deleted if char in _PLAIN and char != " "]:
            yield report(
                "stage-deletes-text",
                f"{stage.name} ({stage.kind}) deletes {quoted_list(chars, 8)} before the model "
                "sees the text.",
                "If that is not meant, make its pattern cover every character, or keep what it "
                "splits on with the behavior Isolated.",
                settings=(stage.name,),
                example=f"{subject.word}{chars[0]}{subject.word}",
            )


def word_length_limit(subject: Subject) -> Iterator[Finding]:
    model = subject.model
    if not isinstance(model, WordPiece) or model.max_chars > 1000:
        return
    name, limit = "model.max_input_chars_per_word", model.max_input_chars_per_word
    known, prefix = model.vocabulary.ids, model.continuing_subword_prefix
    letters = subject.word + "aeinost"
    letter = next((char for char in letters if char in known and prefix + char in known), "a")
    text = letter * (limit + 1)
    is_low = limit < _USUAL_WORD_LIMIT
    raised = [{name: _USUAL_WORD_LIMIT}] if is_low else []
    yield report(
        "word-limit-low" if is_low else "word-limit",
        f"{name} is {limit}, so a word of more than {counted(limit, 'character')} becomes one "
        f"{quoted(model.unk_token)}, even if the vocabulary can spell it.",
        f"Set {name} to {_USUAL_WORD_LIMIT}, the usual value."
        if is_low
        else "Raise it if long words matter.",
        settings=(name,),
        example=text,
        options=subject.first_working_fix(raised, lambda changed: changed.covers(text)),
    )


def truncation_fix_kind(subject: Subject) -> FixKind:
    """Removing stored truncation is only a guess if the configs declare the same length."""
    declared = [limit.tokens for limit in declared_limits(subject.origin)]
    stored = subject.stored.truncation
    return "guess" if stored and stored.max_length in declared else "repair"


def stored_truncation(subject: Subject) -> Iterator[Finding]:
    if limit := subject.stored.truncation:
        count = limit.max_length + 1
        yield report(
            "stored-truncation",
            f"The file stores truncation with max_length {limit.max_length}, so tokenizers "
            f"silently cuts every longer input on the {limit.direction.lower()}. One truncating "
            "call before saving leaves this behind.",
            "Set truncation to null, or call no_truncation() before saving.",
            settings=("truncation", "truncation.max_length"),
            example=" ".join([subject.word] * count) if count <= 64 else None,
            options=subject.first_working_fix(
                [{"truncation": None}], lambda c: not c.stored.truncation
            ),
            fix_kind=truncation_fix_kind(subject),
        )


def stored_padding(subject: Subject) -> Iterator[Finding]:
    if padding := subject.stored.padding:
        length = "the longest of its batch"
        if isinstance(padding.strategy, dict):
            length = counted(padding.strategy["Fixed"], "token")
        if padding.pad_to_multiple_of:
            length += f", rounded up to a multiple of {padding.pad_to_multiple_of}"
        yield report(
            "stored-padding",
            f"The file stores padding (strategy {format_value(padding.strategy)}), so tokenizers "
            "pads "
            f"every input with id {padding.pad_id} to {length}.",
            "Set padding to null, or call no_padding() before saving.",
            settings=("padding", "padding.strategy"),
            ids=(padding.pad_id,),
            example=subject.word,
            options=subject.first_working_fix([{"padding": None}], lambda c: not c.stored.padding),
            fix_kind="repair",
        )


def stored_dropout(subject: Subject) -> Iterator[Finding]:
    for option in subject.options("dropout"):
        if option.value:
            yield report(
                "stored-dropout",
                f"model.dropout is {option.value}, so the engine skips merges at random and one "
                "text gives different ids from call to call.",
                "Set model.dropout to null, unless this file is only for training.",
                settings=(option.name,),
                options={option.name: None},
            )
