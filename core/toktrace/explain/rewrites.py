"""What a normalizer's or pre-tokenizer's change is called, and which option makes it."""

from __future__ import annotations

import unicodedata
from dataclasses import replace
from functools import lru_cache

from toktrace.pipeline.record import Change
from toktrace.stages.base import Rewriter, TextStage


def change_label(before: str, after: str) -> str:
    """A few words, as they would appear in a summary."""
    if not before or (before in after and after.strip() == before.strip()):
        is_space = not after.replace(before, "", 1).strip(" ▁Ġ")
        return "spaces added" if is_space else "text added"
    if not after:
        if before.isspace():
            return "whitespace dropped"
        categories = {unicodedata.category(char)[0] for char in before}
        named = {"M": "accents stripped", "C": "control characters dropped"}
        return named.get("".join(categories), "characters dropped")
    if before.lower() == after:
        return "lowercased"
    if after.isspace() or after == "▁":
        return "whitespace changed" if before.isspace() else "characters made spaces"
    decomposed = unicodedata.normalize("NFD", before)
    if decomposed == unicodedata.normalize("NFD", after):
        return "composed" if len(after) < len(before) else "decomposed"
    if "".join(c for c in decomposed if not unicodedata.combining(c)).lower() == after.lower():
        return "accents stripped"
    return "characters replaced"


def option_behind(stage: TextStage, change: Change, data: bytes) -> str | None:
    """The field of a stage that makes this change to the input `data`, if one does."""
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
    if not change.before:
        return _switch_behind(stage, data[max(0, start - 4) : end + 4].decode(errors="ignore"), "")
    return _switch_behind(stage, left + change.before[:16] + right, change.before[:16])


@lru_cache(maxsize=4096)
def _switch_behind(stage: TextStage, probe: str, changed: str) -> str | None:
    """The switch that, turned off, spares the text; failing that, one that has a say in it."""
    now, with_a_say = _rewritten(stage, probe), None
    for field in stage.option_fields():
        kind = str(field.type).partition(" ")[0]
        if kind in ("bool", "Charsmap") and not field.metadata["marker"]:
            off = replace(stage, **{field.name: False if kind == "bool" else None})
            text = _rewritten(off, probe)
            if text.count(changed) > now.count(changed) if changed else len(text) < len(now):
                return field.name
            if text != now and with_a_say is None:
                with_a_say = field.name
    return with_a_say


def _rewritten(stage: TextStage, text: str) -> str:
    for step in stage.steps:
        if text and isinstance(step, Rewriter) and not step.is_spelling:
            text = step.rewrite(text)[0]
    return text
