"""CSV in which no cell is a formula or holds a control character."""

from __future__ import annotations

import csv
import io
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache

from toktrace.export.shown import ShownModel
from toktrace.text.visible import message
from toktrace.tracefile.records import Json

SPREADSHEET_MARK = "\ufeff"
"""Starts a file. Without it, Excel reads in the system's code page and garbles every `Ġ`."""
# Spreadsheets skip leading spaces, and East Asian ones take the full-width signs too.
_FORMULA_SIGNS = ("=", "+", "-", "@", "＝", "＋", "－", "＠")
Cell = str | bytes | int | float | None


def safe_cell(value: Cell) -> Cell:
    """Text that a spreadsheet would run gets the apostrophe that marks it as text."""
    return _as_text(value) if isinstance(value, (str, bytes)) else value


@lru_cache(maxsize=1 << 16)  # Most of a long text's tokens are repeats.
def _as_text(value: str | bytes) -> str:
    shown = message(value)
    return "'" + shown if shown.lstrip().startswith(_FORMULA_SIGNS) else shown


def csv_text(header: Sequence[str], rows: Iterable[Iterable[Cell]]) -> str:
    """Text is always quoted, so that a `;` starts no cell where that is the separator."""
    out = io.StringIO()
    csv.writer(out, lineterminator="\n").writerow(header)
    writer = csv.writer(out, lineterminator="\n", quoting=csv.QUOTE_NONNUMERIC)
    writer.writerows(map(safe_cell, row) for row in rows)
    return out.getvalue()


def trace_csv(document: Json) -> str:
    """A row for each token of each model."""
    header = ["model", "index", "id", "piece", "byte_start", "byte_end", "text", "changed_by"]
    return csv_text(header + ["origin"] * document["options"]["chat"], _rows(document))


def _rows(document: Json) -> Iterator[list[Cell]]:
    for model in ShownModel.all_of(document):
        for index, token in enumerate(model.tokens):
            start, end = token["byte_span"] or (None, None)
            text, settings = model.source_bytes(token), model.changed_by(index)
            row = [model.label, index, token["id"], token["piece"], start, end, text, settings]
            yield [*row, model.origin(token)] if "origin" in token else row
