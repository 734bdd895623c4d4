"""What a paste is read into: rows of ids, each id with the place where it is written."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

from toktrace.text.alignment import Span

_MAX_LEFT_OUT = 6
ROWS_OMITTED = "the printout leaves out whole rows, at `...`"


class PastedId(NamedTuple):
    id: int | None
    """None for `...`, where the printout leaves ids out."""
    byte_span: Span
    """Where it is written in the paste. It counts characters until `parse_ids` converts it."""


class IdRow(NamedTuple):
    """One sequence: a list, a column, or one row of a batch."""

    name: str
    """What it was printed under, such as `input_ids`, or nothing."""
    ids: list[PastedId]
    is_labels: bool = False
    model: str | None = None
    """The name of the model that gave the ids, where a trace says so."""


@dataclass(frozen=True)
class PastedIds:
    rows: list[IdRow]
    notes: list[str]
    """What was left out, or could be read in two ways. They quote the paste unescaped."""


def left_out_note(things: Iterable[str]) -> list[str]:
    """One note, or none if nothing was left out."""
    summary = left_out_summary(things)
    return [f"not read as ids: {summary}"] if summary else []


def left_out_summary(things: Iterable[str]) -> str:
    """Joined by semicolons, since the things themselves hold commas."""
    distinct = list(dict.fromkeys(things))
    more = len(distinct) - _MAX_LEFT_OUT
    return "; ".join(distinct[:_MAX_LEFT_OUT]) + (f"; and {more:,} more" if more > 0 else "")
