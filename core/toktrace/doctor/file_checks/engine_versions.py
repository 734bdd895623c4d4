"""Where tokenizers 0.23 and 1.0 treat one file differently.

Neither engine is called: the file's own pipeline stands for 0.23, and `as_version_2` for 1.0.
"""

from __future__ import annotations

from collections.abc import Iterator
from itertools import chain, islice

from toktrace.base.errors import TokenizerError
from toktrace.base.sequences import first_difference
from toktrace.base.wording import listed, quoted
from toktrace.doctor.codes import report
from toktrace.doctor.finding import Finding, Severity
from toktrace.doctor.subject import Subject
from toktrace.engines.version_probes import added_token_texts, rare_texts
from toktrace.pipeline.flags import TEXT_ONLY
from toktrace.pipeline.record import record
from toktrace.pipeline.version_2 import NotConvertibleError, as_version_2, model_faults
from toktrace.text.tricky_texts import TRICKY_TEXTS

_CODE = "engine-versions-differ"
_MAX_DECODED_TOKENS = 2000
_PIN = "Pin tokenizers<1 wherever this model is trained or served"
_WORDS = ("café", "Straße", "Привет, мир", "中文字符。", "مرحبا بالعالم", "it’s “so”", "🤗")


def engine_versions_differ(subject: Subject) -> Iterator[Finding]:
    if subject.origin.format != "tokenizer.json":
        return
    if subject.pipeline.json_version == "2.0":
        yield report(
            _CODE,
            "The file has version 2.0, which only tokenizers 1.0 and later read. tokenizers 0.23, "
            "which transformers 5 needs, refuses it.",
            "For those, keep a copy that 0.23 saved: tokenizers 1.0 reads both versions.",
            "note",
            settings=("version",),
        )
        return
    try:
        newer = Subject(as_version_2(subject.pipeline), subject)
    except NotConvertibleError as error:
        yield _refused([error.cause])
    except TokenizerError as error:
        message = f"tokenizers 1.0 has another regex engine, and for that one toktrace {error}."
        yield report(_CODE, message, f"{_PIN}, or compare the two engines on your text.", "note")
    else:
        # A changed pipeline is saved anew, without the spellings of its file.
        spellings = (
            () if subject.pipeline.changes else subject.origin.facts.get("old_spellings", ())
        )
        if causes := [*spellings, *model_faults(newer.model)]:
            yield _refused(causes)
        elif finding := _ids_differ(subject, newer) or _decodes_differ(subject, newer):
            yield finding


def _refused(causes: list[str]) -> Finding:
    message = f"tokenizers 1.0 refuses this file, because {listed(causes)}."
    return report(_CODE, message, f"{_PIN}, or change that and compare the ids.", "warning")


def _ids_differ(old: Subject, new: Subject) -> Finding | None:
    """Report the first text with other ids in 1.0: a warning if it is common, else a note."""
    tricky = list(chain.from_iterable(TRICKY_TEXTS.values()))
    usual = [text for text in tricky if text.isascii() and "".join(text.split()).isprintable()]
    tiers: dict[Severity, list[str]] = {
        "warning": [old.sentence, *usual, *added_token_texts(old.pipeline, old.word), *_WORDS],
        "note": [*rare_texts(old.pipeline), *(text for text in tricky if text not in usual)],
    }
    for severity, texts in tiers.items():
        for text in texts:
            before, after = (
                old.pipeline.try_encode(text, TEXT_ONLY),
                new.pipeline.try_encode(text, TEXT_ONLY),
            )
            if before is None or after is None or before == after:
                continue
            start = max(0, (first_difference(before, after) or 0) - 1)
            was, now = (side.pieces(text)[start : start + 4] for side in (old, new))
            shown = quoted(text) if severity == "warning" else ascii(text)
            place = _first_changed_slot(old, new, text)
            message = (
                f"tokenizers 1.0 gives other ids than 0.23 for {shown}: {now} where 0.23 gives "
                f"{was}. The two first differ in the {place}."
            )
            if severity == "note":
                message += " No ordinary text that was tried differs."
            fix = f"{_PIN}, if such text matters." if severity == "note" else f"{_PIN}."
            return report(_CODE, message, fix, severity, example=text, settings=(place,))
    return None


def _first_changed_slot(old: Subject, new: Subject, text: str) -> str:
    if old.pipeline.normalize(text) != new.pipeline.normalize(text):
        return "normalizer"
    outputs = (record(side.pipeline, text, parse_special=True) for side in (old, new))
    before, after = (stages[-1].pieces if stages else [] for stages in outputs)
    added = [[p.added_id for p in side if p.added_id is not None] for side in (before, after)]
    if added[0] != added[1]:
        return "added_tokens"
    return "model" if [p.text for p in before] == [p.text for p in after] else "pre_tokenizer"


def _decodes_differ(old: Subject, new: Subject) -> Finding | None:
    """Report a text that 1.0 decodes otherwise, as it ignores a byte-level model's decoder."""
    for text in (old.sentence, *islice(old.added, _MAX_DECODED_TOKENS)):
        ids = old.pipeline.try_encode(text, TEXT_ONLY) or []
        before, after = old.pipeline.decode(ids), new.pipeline.decode(ids)
        if before != after:
            is_loss = before == text and after.strip(" ") != text
            message = (
                f"tokenizers 1.0 decodes the ids of {quoted(text)} as {quoted(after)}, where 0.23 "
                f"gives {quoted(before)}."
            )
            if new.model.settings().get("byte_level"):
                message += (
                    " It joins the bytes of a byte-level model's tokens, and runs no decoder."
                )
            fix = f"{_PIN}." if is_loss else "Expect either text, until all use one version."
            severity: Severity = "warning" if is_loss else "note"
            return report(_CODE, message, fix, severity, example=text, settings=("decoder",))
    return None


CHECKS = (engine_versions_differ,)
