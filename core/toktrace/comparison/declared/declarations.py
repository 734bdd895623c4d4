"""`Declaration`: one thing that a model's files declare, with its value in each of two models."""

from __future__ import annotations

from enum import StrEnum
from typing import Any, NamedTuple

from toktrace.comparison.candidates import ABSENT, SIDES
from toktrace.comparison.differences import DeclaredPhase, Difference
from toktrace.pipeline.declared import TOKEN_FILES, own_configs
from toktrace.pipeline.pipeline import Pipeline

_MAX_LEAD_CHARS = 70
"""Longer values, such as lines of a template, are left out of a cause that has a note."""


class Status(StrEnum):
    SAME = "same"
    DIFFERENT = "different"
    NOT_COMPARED = "not compared"


class Declaration(NamedTuple):
    phase: DeclaredPhase
    setting: str
    status: Status
    a: str
    """Its value in the first model, for people to read."""
    b: str
    note: str = ""
    """What the difference does, why it was not compared, or how far "same" goes."""
    confirmed: bool = False
    """Whether a chat was rendered on which this alone changes the prompt."""
    is_in_pipeline: bool = False
    """Whether it is a setting of the pipeline, which the inventory lists already."""

    def to_difference(self) -> Difference:
        cause = f"{self.setting} is {self.a} in A and {self.b} in B"
        if self.note and len(cause) > _MAX_LEAD_CHARS:
            cause = f"{self.setting} differs"
        cause += f": {self.note}" if self.note else ""
        return Difference(
            "declared", (0, 0), self.phase, cause, self.setting, self.a, self.b, self.confirmed
        )

    def to_dict(self) -> dict[str, Any]:
        values = {"a": self.a, "b": self.b, "note": self.note}
        return {"setting": self.setting, "status": self.status.value, **values}


def compare_values(
    phase: DeclaredPhase,
    setting: str,
    a: str | None,
    b: str | None,
    *,
    absence_counts: bool,
    effect: str = "",
) -> Declaration:
    """Compare two declared values. None is undeclared, which differs only if `absence_counts`."""
    shown = a or ABSENT, b or ABSENT
    if a == b:
        return Declaration(phase, setting, Status.SAME, *shown)
    if absence_counts or None not in (a, b):
        return Declaration(phase, setting, Status.DIFFERENT, *shown, effect)
    note = f"only {SIDES[a is None]} declares this"
    return Declaration(phase, setting, Status.NOT_COMPARED, *shown, note)


def have_like_files(a: Pipeline, b: Pipeline) -> bool:
    """Whether what one declares, the other had the same place to declare.

    Of two folders with configs, or two GGUFs, one that names no pad token has none. A bare
    tokenizer.json names none either, but only because it has nowhere to do so.
    """
    has_config = [any(name in own_configs(side) for name in TOKEN_FILES) for side in (a, b)]
    return a.origin.format == b.origin.format and has_config[0] == has_config[1]
