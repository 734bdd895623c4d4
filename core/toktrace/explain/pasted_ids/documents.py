"""JSON in which the ids have a known place: our own output, and pandas' `split` layout."""

from __future__ import annotations

import json
import re
from typing import Any

from toktrace.base.errors import TokenizerError
from toktrace.explain.pasted_ids.names import role_of
from toktrace.explain.pasted_ids.rows import IdRow, PastedId, PastedIds
from toktrace.explain.pasted_ids.table_columns import read_columns
from toktrace.explain.pasted_ids.table_layouts import PastedTable, TableCell
from toktrace.pipeline.pipeline import Pipeline

_TELLING_KEY = re.compile(r'"(?:byte_span|not_canonical|columns|toktrace-trace)"|"ids": \[\]')
_INTEGER = re.compile(r'"(?>[^"\\]|\\.)*+"|(-?\d++)(?![.eE])|[-+.\deE]+')


def read_document(text: str, pipeline: Pipeline | None, column: str | None) -> PastedIds | None:
    """None for anything else, which is read as free text."""
    if not text.lstrip().startswith("{") or not _TELLING_KEY.search(text):
        return None
    # The parser meets the integers in the order of the text, which gives each its place.
    spans = (found.span() for found in _INTEGER.finditer(text) if found[1])
    try:
        document = json.loads(text, parse_int=lambda it: PastedId(int(it), next(spans, (0, 0))))
    except (ValueError, RecursionError) as error:
        if '"toktrace-trace"' in text[:200]:
            raise TokenizerError(f"this trace is not valid JSON: {error}") from None
        return None
    match document:
        case {"columns": list(names), "data": list(data)}:
            return _read_split_layout(text, names, data, pipeline, column)
        case {"format": "toktrace-trace", "models": list(models)}:
            rows = [_row(model, is_model=True) for model in models]
        case {"model": str(), "rows": list(decoded)}:
            rows = [_row(row, is_model=False) for row in decoded]
        case {"model": str(), "ids": list(ids), "tokens": list()}:
            rows = [IdRow("ids", ids) if all(type(it) is PastedId for it in ids) else None]
        case _:
            return None
    return None if None in rows or column else PastedIds(list(filter(None, rows)), [])


def _row(record: Any, *, is_model: bool) -> IdRow | None:
    match record:
        case {"name": str(name), "tokens": list(tokens)}:
            ids: list[PastedId] = []
            for token in tokens:
                match token:
                    case {"id": PastedId() as found}:
                        ids.append(found)
                    case {"id": None}:
                        end = ids[-1].byte_span[1] if ids else 0
                        ids.append(PastedId(None, (end, end)))
                    case _:
                        return None
            is_labels = role_of(name) == "labels"
            return IdRow("", ids, model=name) if is_model else IdRow(name, ids, is_labels)
    return None


def _read_split_layout(
    text: str, names: list[Any], data: list[Any], pipeline: Pipeline | None, column: str | None
) -> PastedIds | None:
    def cell(value: Any) -> TableCell:
        if type(value) is PastedId:
            return TableCell(str(value.id), value.byte_span[0])
        if type(value) is list and value and all(type(item) is PastedId for item in value):
            start = text.rindex("[", 0, value[0].byte_span[0])
            return TableCell(text[start : text.index("]", start) + 1], start)
        return TableCell("" if value == [] else json.dumps(value, ensure_ascii=False), 0)

    if not data or not all(type(row) is list and len(row) == len(names) for row in data):
        return None
    header = [str(name.id if type(name) is PastedId else name) for name in names]
    table = PastedTable(header, [list(map(cell, row)) for row in data], (0, len(text)))
    return read_columns(text, [table], pipeline, column)
