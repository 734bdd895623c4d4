"""Choosing the column of a table that holds the ids, and reading it.

In `,id,input_ids,attention_mask` the first column counts the rows, and the last is known to hold
something else. Of the two that are left, `input_ids` is the more exact name. Where no name
decides, as in `a,b`, the error lists the columns.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from toktrace.base.errors import TokenizerError
from toktrace.base.wording import counted, listed, quoted
from toktrace.explain.pasted_ids import tables
from toktrace.explain.pasted_ids.free_text import read_free_text
from toktrace.explain.pasted_ids.lexer import whole_number
from toktrace.explain.pasted_ids.names import Role, column_role
from toktrace.explain.pasted_ids.pieces import find_piece_lists, read_pieces
from toktrace.explain.pasted_ids.rows import (
    ROWS_OMITTED,
    IdRow,
    PastedId,
    PastedIds,
    left_out_note,
)
from toktrace.explain.pasted_ids.table_layouts import PastedTable, TableCell, html_as_text
from toktrace.pipeline.pipeline import Pipeline

_GROUPED_DIGITS = re.compile(r"\d{1,3}(?:[\s,.'’]\d{3})+(?:[.,]0+)?|\d+,0+")
_EXACT_NAME = re.compile(r"(?:ids|(?:token|input|piece|vocab).?id)$", re.IGNORECASE)
_POSITION_NAMES = ("index", "#", "position", "pos")
_MAX_NAMED_COLUMNS = 12


@dataclass(frozen=True, eq=False)
class _Column:
    name: str
    label: str
    """For messages: the quoted name, or the column's number if it has none."""
    role: Role
    cells: list[TableCell]

    @cached_property
    def has_lists(self) -> bool:
        """A spreadsheet's `15,496` is no list."""
        return any(
            tables.ID_LIST.fullmatch(cell.text) and not _GROUPED_DIGITS.fullmatch(cell.text)
            for cell in self.cells
        )

    @cached_property
    def is_numeric(self) -> bool:
        filled = [cell for cell in self.cells if cell.text]
        return bool(filled) and all(map(tables.holds_ids, filled)) and not self.has_pieces

    @cached_property
    def has_pieces(self) -> bool:
        return any(tables.PIECE_LIST.fullmatch(cell.text) for cell in self.cells)


def read_tables(text: str, pipeline: Pipeline | None, column: str | None) -> PastedIds | None:
    """None if there is no table."""
    is_html = re.search(r"<table[\s>]", text) and text.lstrip().startswith("<")
    found = tables.find_tables(html_as_text(text) if is_html else text)
    return read_columns(text, found, pipeline, column) if found else None


def read_columns(
    text: str, found: list[PastedTable], pipeline: Pipeline | None, asked: str | None
) -> PastedIds:
    rows: list[IdRow] = []
    left_out, notes = [], []
    for table in found:
        transposed = zip(table.names, *table.rows, strict=True)
        filled = [(name, cells) for name, *cells in transposed if any(it.text for it in cells)]
        columns = [
            _Column(name, quoted(name) if name else f"column {number}", column_role(name), cells)
            for number, (name, cells) in enumerate(filled, 1)
        ]
        if asked is None and tables.has_numbered_columns(table.names) and "1" in table.names:
            chosen = [column for column in columns if column.name]  # A batch, a row each.
            left_out.append("the column numbers in the first line")
            batch = zip(*(column.cells for column in chosen), strict=True)
            rows += (IdRow("", _ids(text, cells)) for cells in batch)
        else:
            chosen = _asked_for(columns, asked) if asked is not None else _chosen(columns)
            rows += _rows(text, columns, chosen, pipeline)
        if others := [column for column in columns if column not in chosen]:
            left_out.append(_names(others))
        if any(
            column.has_lists and any(tables.GAP.fullmatch(it.text) for it in column.cells)
            for column in chosen
        ):
            notes = [ROWS_OMITTED]
    edges = [0, *(edge for table in found for edge in table.span), len(text)]
    outside = "\n".join(text[a:b] for a, b in zip(edges[::2], edges[1::2], strict=True))
    if count := len(re.findall(r"(?m)^[^\d\n]*\d", outside)):
        left_out.append(f"{counted(count, 'line')} outside the table")
    return PastedIds(rows, [*left_out_note(left_out), *notes])


def _asked_for(columns: list[_Column], asked: str) -> list[_Column]:
    """By name in any letter case or, failing that, by number from 1."""
    named = [column for column in columns if column.name.lower() == asked.lower()]
    numbered = [column for index, column in enumerate(columns, 1) if str(index) == asked]
    if len(found := named or numbered) == 1:
        return found
    problem = "several columns" if found else "no column"
    raise TokenizerError(f"the table has {problem} {quoted(asked)}; it has {_names(columns)}")


def _chosen(columns: list[_Column]) -> list[_Column]:
    """The ids and any labels. Lists win over single numbers, which are then a record's own."""
    numeric = [column for column in columns if column.is_numeric]
    labels = [column for column in numeric if column.role == "labels"]
    unknown = [it for it in numeric if not it.role and not _is_index(it, columns)]
    # A column that is surely named for ids is chosen even with a bad cell, which is then reported.
    exact = [it for it in columns if it.role == "ids" and _EXACT_NAME.search(it.name)]
    named = [
        it for it in columns if it.role == "ids" and (it.is_numeric or it.name.lower() == "id")
    ]
    if lists := [it for it in exact or named if it.has_lists] or [
        it for it in (*named, *unknown) if it.has_lists
    ]:
        best = [it for it in lists if it.role] or lists
        if best[0].role or len(best) == 1:
            return [*best, *(it for it in labels if it.has_lists)]
    elif not exact and (pieces := _piece_columns(columns)):
        best = pieces
    else:
        best = exact or named or unknown or labels
        if len(best) == 1 and len(best[0].cells) > 1 and tables.counts_rows(best[0].cells):
            best += (it for it in (*named, *unknown) if it is not best[0])
    if not best:
        raise TokenizerError(f"the table has no column of ids; it has {_names(columns)}")
    if len(best) > 1:
        raise TokenizerError(
            f"the table is ambiguous: the ids could be in {_names(best)}; "
            "keep one of those columns, or name it with --column"
        )
    return [*best, *(it for it in labels if it is not best[0] and not best[0].has_pieces)]


def _is_index(column: _Column, columns: list[_Column]) -> bool:
    """pandas writes its index first and unnamed, whatever its numbers."""
    return column is columns[0] and (not column.name or tables.counts_rows(column.cells))


def _piece_columns(columns: list[_Column]) -> list[_Column]:
    return [it for it in columns if it.has_pieces and (it.role == "ids" or it.name == "pieces")]


def _names(columns: list[_Column]) -> str:
    return listed((column.label for column in columns), _MAX_NAMED_COLUMNS)


def _rows(
    text: str, columns: list[_Column], chosen: list[_Column], pipeline: Pipeline | None
) -> Iterator[IdRow]:
    by_name = {column.name.lower(): column.cells for column in columns}
    models = by_name.get("model")
    size = len(chosen[0].cells)
    if chosen[0].has_lists or chosen[0].has_pieces:
        starts = list(range(size))
    else:  # A new sequence starts where the model changes, or the position goes back to 0.
        places = next((by_name[name] for name in _POSITION_NAMES if name in by_name), None)
        starts = [
            at
            for at in range(size)
            if not at
            or (places and places[at].text == "0")
            or (models and models[at].text != models[at - 1].text)
        ]
    for start, stop in zip(starts, [*starts[1:], size], strict=True):
        for column in chosen:
            cells = column.cells[start:stop]
            if column.has_pieces:
                sequences = _pieces(cells[0], pipeline)
            else:
                sequences = _lists(text, cells[0]) if column.has_lists else [_ids(text, cells)]
            name = column.name if column.role in ("ids", "labels") else ""
            model = models[start].text if models else None
            yield from (IdRow(name, ids, column.role == "labels", model) for ids in sequences)


def _ids(text: str, cells: Sequence[TableCell]) -> list[PastedId]:
    """Of cells that hold one id each. An empty cell holds none."""
    ids = []
    for cell in (cell for cell in cells if cell.text):
        span = cell.start, cell.start + len(cell.text)
        try:
            if _GROUPED_DIGITS.fullmatch(cell.text):
                raise TokenizerError(
                    f"{cell.text} could be one id or two; save the ids as plain integers"
                )
            if tables.GAP.fullmatch(cell.text):
                ids.append(PastedId(None, span))
            elif tables.NUMBER.fullmatch(cell.text):
                ids.append(PastedId(whole_number(cell.text), span))
            else:
                raise TokenizerError(f"{quoted(cell.text)} stands among the ids, and is not one")
        except TokenizerError as error:
            raise _at_line(text, cell, error) from None
    return ids


def _lists(text: str, cell: TableCell) -> list[list[PastedId]]:
    if not cell.text or tables.GAP.fullmatch(cell.text):
        return []
    try:
        rows = read_free_text(cell.text).rows
    except TokenizerError as error:
        raise _at_line(text, cell, error) from None
    return [
        [PastedId(id_, (cell.start + a, cell.start + b)) for id_, (a, b) in row.ids] for row in rows
    ]


def _pieces(cell: TableCell, pipeline: Pipeline | None) -> list[list[PastedId]]:
    """CSV doubles the quotes in a cell, so each piece is given the whole cell as its place."""
    if pipeline is None:
        raise TokenizerError("the table holds pieces, which need a model to be read")
    content = cell.text.replace('""', '"')
    span = cell.start, cell.start + len(cell.text)
    rows = read_pieces(find_piece_lists(content), pipeline).rows
    if cell.text and not rows:
        raise TokenizerError(f"{quoted(cell.text)} is no list of pieces")
    return [[PastedId(item.id, span) for item in row.ids] for row in rows]


def _at_line(text: str, cell: TableCell, error: TokenizerError) -> TokenizerError:
    return TokenizerError(f"line {tables.line_number(text, cell.start)}: {error}")
