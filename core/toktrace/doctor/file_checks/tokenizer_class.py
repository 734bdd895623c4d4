"""A `tokenizer_class` that throws the file's pipeline away and builds its own."""

from __future__ import annotations

import json
from collections.abc import Iterator
from functools import cache
from importlib.resources import files
from typing import Any

from toktrace.base.errors import TokenizerError
from toktrace.base.wording import listed, quoted
from toktrace.doctor.codes import report
from toktrace.doctor.finding import Finding
from toktrace.doctor.subject import CONFIG, Subject
from toktrace.doctor.wording import described
from toktrace.stages.normalizers import Precompiled
from toktrace.stages.registry import write_stages

_SLOTS = ("normalizer", "pre_tokenizer", "model", "decoder")
_PROSE = "It's 1234567 o'clock, isn't it? (Yes.)\n\nCafé"
_RARE_TEXTS = ("cafe\u0301", "ﬁ ²", "中文", "a\tb\r\n")
_FIX = f"Set tokenizer_class to PreTrainedTokenizerFast in {CONFIG}, which loads the file as it is."


@cache
def _table() -> dict[str, Any]:
    """Made by scripts/tokenizer_classes.py."""
    text = files("toktrace.doctor").joinpath("tokenizer_classes.json").read_text(encoding="utf-8")
    return dict(json.loads(text))


def built_by(name: str, subject: Subject) -> dict[str, Any] | None:
    row = _table()["classes"].get(name.removesuffix("Fast"))
    if row is None:
        return None
    given = ((switch, subject.config.get(switch)) for switch in row["switches"])
    key = ",".join(f"{s}={json.dumps(value)}" for s, value in given if isinstance(value, bool))
    parts = row["builds"].get(key, row["builds"][""])
    return {slot: _table()["parts"][part] for slot, part in zip(_SLOTS, parts, strict=True)}


def rebuilt_as(subject: Subject, built: dict[str, Any]) -> Subject:
    options = {slot: built[slot] for slot in ("normalizer", "pre_tokenizer", "decoder")}
    if any(isinstance(stage, Precompiled) for stage in subject.pipeline.normalizer):
        del options["normalizer"]  # The classes carry the file's table over.
    if subject.is_clip:
        del options["decoder"]
    known = subject.model.settings()
    return subject.changed(
        options | {f"model.{key}": value for key, value in built["model"].items() if key in known}
    )


def _outcome(subject: Subject, text: str) -> tuple[list[int], str] | None:
    try:
        return subject.ids(text), subject.round_trip(text).strip(" ")
    except TokenizerError:
        return None


def class_rebuilds_pipeline(subject: Subject) -> Iterator[Finding]:
    name = subject.config.get("tokenizer_class")
    if subject.origin.format != "tokenizer.json" or not isinstance(name, str):
        return
    if subject.config.get("auto_map") or (built := built_by(name, subject)) is None:
        return  # With remote code, the file is loaded as it is.
    lead = f"tokenizer_class is {name}, and in transformers 5 that class keeps the vocabulary but"
    if (kind := built["model"]["type"]) != subject.model.kind:
        message = f"{lead} builds a {kind} model from it, where the file has {subject.model.kind}."
        yield report("class-rebuilds-pipeline", message, _FIX, settings=("tokenizer_class",))
        return
    rebuilt, word = rebuilt_as(subject, built), subject.word
    special = next((piece for piece, token in subject.added.items() if token.special), "")
    ordinary = subject.sentence, f"{word} {_PROSE}"
    for text in (*ordinary, f" {word}  {word}", f"{word}{special}{word}", *_RARE_TEXTS):
        own, theirs = _outcome(subject, text), _outcome(rebuilt, text)
        if own is None or (
            theirs and own[0] == theirs[0] and (own == theirs or text != ordinary[0])
        ):
            continue
        replaced = [
            f"{slot} {described(built[slot])} for {was}"
            for slot in ("normalizer", "pre_tokenizer", "decoder")
            if (was := described(write_stages(slot, getattr(subject.pipeline, slot))))
            != described(built[slot])
        ]
        is_garbled = text == ordinary[0] and own[1] == text and (not theirs or theirs[1] != text)
        if theirs is None:
            outcome = "cannot be encoded"
        elif is_garbled:
            outcome = f"comes back as {quoted(theirs[1])}"
        else:
            outcome = f"gives {_difference(rebuilt.pieces(text), subject.pieces(text))}"
        yield report(
            "class-rebuilds-pipeline",
            f"{lead} rebuilds the pipeline, with {listed(replaced) or 'its own settings'}. Loaded "
            f"by that class, {quoted(text)} {outcome}.",
            _FIX,
            "error" if is_garbled else "warning" if text in ordinary else "note",
            settings=("tokenizer_class",),
            example=text,
        )
        return


def _difference(theirs: list[str], own: list[str]) -> str:
    pairs = enumerate(zip(theirs, own, strict=False))
    at = next((index for index, (a, b) in pairs if a != b), max(0, min(len(theirs), len(own)) - 1))
    return f"{theirs[at : at + 3]} where the file gives {own[at : at + 3]}"
