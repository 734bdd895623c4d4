"""A vocabulary as JSON or CSV. Cells are made a column at a time, for speed."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, Any

from toktrace.export.csv_table import quoted_cell
from toktrace.export.json_text import json_string, json_text

if TYPE_CHECKING:
    from toktrace.corpus.vocabulary.selection import Selection

_BATCH_ROWS = 8192


def vocabulary_document(selection: Selection) -> dict[str, Any]:
    columns = _exported_columns(selection)
    rows = zip(*columns.values(), strict=True)
    return _head(selection, ()) | {"entries": [dict(zip(columns, r, strict=True)) for r in rows]}


def vocabulary_json(selection: Selection, skipped: Sequence[str] = ()) -> Iterator[str]:
    """The text of `vocabulary_document`, with one entry a line."""
    columns = _exported_columns(selection)
    head = _head(selection, skipped)
    yield json_text(head).removesuffix("\n}\n") + ',\n "entries": ['
    template = "\n  {" + ", ".join(f'"{name}": %s' for name in columns) + "}"
    for index, rows in enumerate(_batches(columns, json_string, "null")):
        yield ("," if index else "") + ",".join(map(template.__mod__, rows))
    yield "\n ]\n}\n"


def vocabulary_csv(selection: Selection) -> Iterator[str]:
    columns = _exported_columns(selection)
    yield ",".join(columns) + "\n"
    for rows in _batches(columns, quoted_cell, '""'):
        yield "\n".join(map(",".join, rows)) + "\n"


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


def _batches(
    columns: dict[str, Sequence[Any]], quote: Callable[[str], str], nothing: str
) -> Iterator[Iterator[tuple[str, ...]]]:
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

    for start in range(0, len(columns["id"]), _BATCH_ROWS):
        batch = (cells(name, each[start : start + _BATCH_ROWS]) for name, each in columns.items())
        yield zip(*batch, strict=True)
