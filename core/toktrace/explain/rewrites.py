"""Classify a change that a stage made to the text, and find the option that causes it."""

from __future__ import annotations

import unicodedata
from collections.abc import Callable
from dataclasses import replace
from enum import Enum
from functools import lru_cache, partial

from toktrace.base.memo import cached_on_owner
from toktrace.pipeline.record import Change
from toktrace.stages.base import Rewriter, TextStage
from toktrace.stages.values import value_type


class Rewrite(Enum):
    """The kinds of change. Each value is its wording in a summary."""

    SPACES_ADDED = "spaces added"
    TEXT_ADDED = "text added"
    WHITESPACE_DROPPED = "whitespace dropped"
    CONTROLS_DROPPED = "control characters dropped"
    CHARACTERS_DROPPED = "characters dropped"
    ACCENTS_STRIPPED = "accents stripped"
    LOWERCASED = "lowercased"
    WHITESPACE_CHANGED = "whitespace changed"
    MADE_SPACES = "characters made spaces"
    COMPOSED = "composed"
    DECOMPOSED = "decomposed"
    REPLACED = "characters replaced"


def classify(before: str, after: str) -> Rewrite:
    if not before or (before in after and after.strip() == before.strip()):
        is_space = not after.replace(before, "", 1).strip(" ▁Ġ")
        return Rewrite.SPACES_ADDED if is_space else Rewrite.TEXT_ADDED
    if not after:
        if before.isspace():
            return Rewrite.WHITESPACE_DROPPED
        categories = {unicodedata.category(char)[0] for char in before}
        named = {"M": Rewrite.ACCENTS_STRIPPED, "C": Rewrite.CONTROLS_DROPPED}
        return named.get("".join(categories), Rewrite.CHARACTERS_DROPPED)
    if before.lower() == after:
        return Rewrite.LOWERCASED
    if after.isspace() or after == "▁":
        return Rewrite.WHITESPACE_CHANGED if before.isspace() else Rewrite.MADE_SPACES
    decomposed = unicodedata.normalize("NFD", before)
    if decomposed == unicodedata.normalize("NFD", after):
        return Rewrite.COMPOSED if len(after) < len(before) else Rewrite.DECOMPOSED
    if "".join(c for c in decomposed if not unicodedata.combining(c)).lower() == after.lower():
        return Rewrite.ACCENTS_STRIPPED
    return Rewrite.REPLACED


def option_behind(stage: TextStage, change: Change, data: bytes) -> str | None:
    """The name of the stage's option that makes this change to the input `data`, if any."""
    fields = stage.option_fields()
    if not change.before:
        marker = next((f.name for f in fields if f.metadata["marker"]), None)
        if marker:
            return marker
    if "pattern" in stage.settings():
        return "pattern"
    start, end = change.byte_span
    left, right = (
        "" if not side else " " if side == b" " else "x"
        for side in (data[max(0, start - 1) : start], data[end : end + 1])
    )
    find_switch = _switch_finder(stage)
    if not change.before:
        return find_switch(data[max(0, start - 4) : end + 4].decode(errors="ignore"), "")
    return find_switch(left + change.before[:16] + right, change.before[:16])


@cached_on_owner
def _switch_finder(stage: TextStage) -> Callable[[str, str], str | None]:
    return lru_cache(maxsize=4096)(partial(_switch_behind, stage))


def _switch_behind(stage: TextStage, probe: str, changed: str) -> str | None:
    """Find the on/off option that causes this rewrite: `lowercase` for 'A' → 'a'.

    That is the one without which `changed` survives in `probe`, or else the first that makes any
    difference to `probe`.
    """
    now, fallback = _rewritten(stage, probe), None
    for field in stage.option_fields():
        kind = value_type(field).kind
        if kind in ("bool", "Charsmap") and not field.metadata["marker"]:
            off = replace(stage, **{field.name: False if kind == "bool" else None})
            text = _rewritten(off, probe)
            if text.count(changed) > now.count(changed) if changed else len(text) < len(now):
                return field.name
            if text != now and fallback is None:
                fallback = field.name
    return fallback


def _rewritten(stage: TextStage, text: str) -> str:
    for step in stage.steps:
        if text and isinstance(step, Rewriter) and not step.is_spelling:
            text = step.rewrite(text)[0]
    return text
