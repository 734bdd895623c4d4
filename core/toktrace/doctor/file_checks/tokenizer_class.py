"""A `tokenizer_class` that a version of transformers lacks, or that replaces the file's stages."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from toktrace.base.wording import listed, quoted
from toktrace.doctor.codes import report
from toktrace.doctor.finding import Finding, Severity
from toktrace.doctor.other_readers import first_mismatch
from toktrace.doctor.subject import CONFIG, Options, Subject
from toktrace.doctor.transformers_classes import built_by, named_class, versions_with_class
from toktrace.doctor.wording import described
from toktrace.formats.classes.choice import (
    GENERIC,
    chosen_class,
    declared_class,
    has_own_code,
    named_tokens,
)
from toktrace.stages.normalizers import Precompiled
from toktrace.stages.registry import write_stages

_FIX = (
    f"Set tokenizer_class to PreTrainedTokenizerFast in {CONFIG}. With that, transformers 4 and 5 "
    "both load tokenizer.json as it is."
)
_GENERIC_NAME = "PreTrainedTokenizerFast"


def class_unknown(subject: Subject) -> Iterator[Finding]:
    name = named_class(subject)
    if name is None or not subject.is_for_transformers:
        return
    versions = versions_with_class(name)
    is_json = subject.origin.format == "tokenizer.json"
    lead = f"tokenizer_class is {quoted(name)}"
    refusal = "AutoTokenizer in 4 raises 'Tokenizer class … does not exist'"
    fallback = "5 takes its generic class instead, which lacks this one's own rules"
    if versions == [5]:
        message = f"{lead}, a name that only transformers 5 has, so {refusal}."
    elif versions == [4]:
        message = f"{lead}, a name that only transformers 4 has. Version {fallback}."
    elif not versions:
        message = f"{lead}, which neither transformers 4 nor 5 has: {refusal}, and {fallback}."
    else:
        return
    yield report(
        "class-unknown",
        message,
        _FIX if is_json else "Name a class that your version has, or save a tokenizer.json.",
        "note" if versions == [4] and is_json else "warning",
        settings=("tokenizer_class",),
        options=_generic_options(subject) if is_json else {},
        # Version 5 gives the generic class already. Any other name may stand for rules of its own.
        fix_kind="repair" if declared_class(subject.origin.configs) == GENERIC else "guess",
    )


def rebuilt_as(subject: Subject, built: dict[str, Any]) -> Subject:
    """The file's vocabulary under the stages that a class builds."""
    options = {slot: built[slot] for slot in ("normalizer", "pre_tokenizer", "decoder")}
    if any(isinstance(stage, Precompiled) for stage in subject.pipeline.normalizer):
        del options["normalizer"]  # The classes carry the file's table over.
    if subject.is_clip:
        del options["decoder"]
    known = subject.model.settings()
    return subject.changed(
        options | {f"model.{key}": value for key, value in built["model"].items() if key in known}
    )


def class_rebuilds_pipeline(subject: Subject) -> Iterator[Finding]:
    if subject.origin.format != "tokenizer.json" or has_own_code(subject.origin.configs):
        return
    name = chosen_class(subject.origin.configs)
    if name is None or (built := built_by(name, subject)) is None:
        return
    lead, fix = _why_chosen(subject, name), _FIX
    if not (options := _generic_options(subject)):
        fix = "Load it with PreTrainedTokenizerFast.from_pretrained, and not with AutoTokenizer."
    lead += ", and in transformers 5 that class keeps the vocabulary but"
    if (kind := built["model"]["type"]) != subject.model.kind:
        message = f"{lead} builds a {kind} model from it, where the file has {subject.model.kind}."
        yield report(
            "class-rebuilds-pipeline",
            message,
            fix,
            settings=("tokenizer_class",),
            options=options,
            fix_kind="repair",
        )
        return
    rebuilt, caveat = rebuilt_as(subject, built), ""
    if name == "LlamaTokenizer" and subject.spelling.is_byte_level:
        caveat = " AutoTokenizer 5.27 makes an exception for this pair, but the class does not."
    severity: Severity
    if garbled := _garbled(subject, rebuilt):
        text, outcome, severity = subject.sentence, garbled, "error"
    elif mismatch := first_mismatch(subject, rebuilt):
        text, is_ordinary, outcome = mismatch
        severity = "warning" if is_ordinary else "note"
    else:
        return
    yield report(
        "class-rebuilds-pipeline",
        f"{lead} rebuilds the pipeline, with {_replaced(subject, built)}. Loaded by that class, "
        f"{outcome}.{caveat}",
        fix,
        severity,
        settings=("tokenizer_class",),
        example=text,
        options=options,
        # Short of garbling, the model may have been trained with either set of ids.
        fix_kind="repair" if garbled else "guess",
    )


def _why_chosen(subject: Subject, name: str) -> str:
    configs = subject.origin.configs
    if declared_class(configs) == name:
        return f"tokenizer_class is {named_class(subject)}"
    model_type = quoted(str(configs.get("config.json", {}).get("model_type")))
    how = "whatever tokenizer_class says" if named_class(subject) else "with no tokenizer_class"
    return f"model_type {model_type} in config.json gives {name}, {how}"


def _generic_options(subject: Subject) -> Options:
    """The options that name the generic class, or none if the model's type would overrule it.

    That class has no special tokens of its own, so the old class's defaults are named too.
    """
    configs = subject.origin.configs
    renamed = {**configs, CONFIG: {**subject.config, "tokenizer_class": _GENERIC_NAME}}
    if chosen_class(renamed) != GENERIC:
        return {}
    kept = named_tokens(renamed)
    lost = {
        f"tokenizer_config.{role}": piece
        for role, piece in named_tokens(configs).items()
        if role not in kept and subject.pipeline.id_of(piece) is not None
    }
    return {"tokenizer_config.tokenizer_class": _GENERIC_NAME, **lost}


def _garbled(subject: Subject, rebuilt: Subject) -> str | None:
    """What becomes of the ordinary sentence, if only the file's own stages give it back."""
    text = subject.sentence
    if not subject.covers(text) or not subject.round_trips(text):
        return None
    is_kept = rebuilt.covers(text) and rebuilt.round_trips(text)
    return None if is_kept else rebuilt.outcome(text)


def _replaced(subject: Subject, built: dict[str, Any]) -> str:
    replaced = [
        f"{slot} {described(built[slot])} in place of {was}"
        for slot in ("normalizer", "pre_tokenizer", "decoder")
        if (was := described(write_stages(slot, getattr(subject.pipeline, slot))))
        != described(built[slot])
    ]
    if getattr(subject.model, "ignore_merges", False) and not built["model"].get("ignore_merges"):
        replaced.append("ignore_merges false")
    return listed(replaced) or "its own settings"
