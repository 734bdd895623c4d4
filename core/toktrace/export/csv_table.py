"""CSV in which no cell is a formula or holds a control character."""

from __future__ import annotations

import csv
import io
from collections.abc import Iterable, Sequence
from functools import lru_cache

from toktrace.text.visible import visible_prose

SPREADSHEET_MARK = "\ufeff"
"""Starts a file. Without it, Excel reads in the system's code page and garbles every `Ġ`."""
# Spreadsheets skip leading spaces, and East Asian ones take the full-width signs too.
_FORMULA_SIGNS = ("=", "+", "-", "@", "＝", "＋", "－", "＠")
Cell = str | bytes | int | float | None


def safe_cell(value: Cell) -> Cell:
    """Text that a spreadsheet would run gets the apostrophe that marks it as text."""
    return _as_text(value) if isinstance(value, (str, bytes)) else value


def quoted_cell(text: str) -> str:
    """As `csv_text` writes it."""
    return '"' + _safe_text(text).replace('"', '""') + '"'


def _safe_text(value: str | bytes) -> str:
    shown = visible_prose(value)
    return "'" + shown if shown.lstrip().startswith(_FORMULA_SIGNS) else shown


_as_text = lru_cache(maxsize=1 << 16)(_safe_text)  # Most of a long text's tokens are repeats.


def csv_text(header: Sequence[str], rows: Iterable[Iterable[Cell]]) -> str:
    """Text is always quoted, so that a `;` starts no cell where that is the separator."""
    out = io.StringIO()
    csv.writer(out, lineterminator="\n").writerow(header)
    writer = csv.writer(out, lineterminator="\n", quoting=csv.QUOTE_NONNUMERIC)
    writer.writerows(map(safe_cell, row) for row in rows)
    return out.getvalue()
