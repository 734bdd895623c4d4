"""A vocabulary as JSON or CSV. Cells are made a column at a time, for speed."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, Any

from toktrace.base.cancellation import batches
from toktrace.export.csv_table import quoted_cell
from toktrace.export.json_text import JsonRows, json_parts, json_string

if TYPE_CHECKING:
    from toktrace.corpus.vocabulary.selection import Selection


def vocabulary_document(selection: Selection) -> dict[str, Any]:
    columns = _exported_columns(selection)
    rows = zip(*columns.values(), strict=True)
    return _head(selection, ()) | {"entries": [dict(zip(columns, r, strict=True)) for r in rows]}


def vocabulary_json(selection: Selection, skipped: Sequence[str] = ()) -> Iterator[str]:
    """The text of `vocabulary_document`, with one entry a line."""
    columns = _exported_columns(selection)
    template = "{" + ", ".join(f'"{name}": %s' for name in columns) + "}"

    def entries(rows: slice) -> Iterator[str]:
        return map(template.__mod__, _cells(columns, rows, json_string, "null"))

    head = _head(selection, skipped)
    return json_parts(head | {"entries": JsonRows(len(selection.rows), entries)})


def vocabulary_csv(selection: Selection) -> Iterator[str]:
    columns = _exported_columns(selection)
    yield ",".join(columns) + "\n"
    for rows in batches(len(selection.rows), "writing the rows"):
        yield "\n".join(map(",".join, _cells(columns, rows, quoted_cell, '""'))) + "\n"


def _head(selection: Selection, skipped: Sequence[str]) -> dict[str, Any]:
    head = {"format": "toktrace-vocab", "version": 1, **selection.summary()}
    return head | ({"skipped": list(skipped)} if selection.usage else {})


def _exported_columns(selection: Selection) -> dict[str, Sequence[Any]]:
    """An entry that holds part of a character has no text. Every entry has bytes, in hex."""
    columns = selection.columns()
    texts = columns["text"]
    columns["text"] = [text if type(text) is str else None for text in texts]
    columns["bytes"] = [(text.encode() if type(text) is str else text).hex() for text in texts]
    if "score" in columns:
        columns["score"] = [
            s if s is not None and math.isfinite(s) else None for s in columns["score"]
        ]
    return columns


def _cells(
    columns: dict[str, Sequence[Any]], rows: slice, quote: Callable[[str], str], nothing: str
) -> Iterator[tuple[str, ...]]:
    def cell(value: Any) -> str:
        return nothing if value is None else quote(value) if type(value) is str else repr(value)

    def cells(name: str, values: Sequence[Any]) -> Sequence[str]:
        if name == "id":
            return list(map(str, values))
        if name == "bytes":
            return [f'"{value}"' for value in values]
        if name in ("piece", "text"):
            return [nothing if value is None else quote(value) for value in values]
        return list(map({value: cell(value) for value in set(values)}.__getitem__, values))

    return zip(*(cells(name, each[rows]) for name, each in columns.items()), strict=True)
