"""`parse_ids`: telling what kind of paste this is, and reading it as that."""

from __future__ import annotations

from toktrace.base.errors import TokenizerError
from toktrace.base.wording import listed, quoted
from toktrace.explain.pasted_ids.documents import read_document
from toktrace.explain.pasted_ids.free_text import holds_ids, read_free_text
from toktrace.explain.pasted_ids.pieces import find_piece_lists, read_pieces, without_lists
from toktrace.explain.pasted_ids.rows import IdRow, PastedId, PastedIds
from toktrace.explain.pasted_ids.table_columns import read_tables
from toktrace.pipeline.pipeline import Pipeline
from toktrace.text.alignment import utf8_len


def parse_ids(text: str, pipeline: Pipeline | None = None, column: str | None = None) -> PastedIds:
    """Raises TokenizerError if there are no ids, or if any could only be guessed at.

    `pipeline` is needed to look pieces up, and to pick its own ids from a trace of several models.
    `column` names the column of a table to read.
    """
    plain = " " + text[1:] if text.startswith("\ufeff") else text
    found = read_document(plain, pipeline, column) or read_tables(plain, pipeline, column)
    if found is None and column is not None:
        raise TokenizerError(f"there is no table here, so no column {quoted(column)}")
    if found is None:
        lists = find_piece_lists(plain)
        if pipeline and lists and not holds_ids(without_lists(plain, lists)):
            found = read_pieces(lists, pipeline)
        else:
            found = read_free_text(plain)
    found = _of_one_model(found, pipeline)
    return PastedIds(_in_bytes(text, found.rows), found.notes)


def _of_one_model(found: PastedIds, pipeline: Pipeline | None) -> PastedIds:
    """A trace may hold several models' ids, of which only one's mean anything to this model."""
    models = list(dict.fromkeys(row.model for row in found.rows if row.model is not None))
    if len(models) < 2:
        return found
    if pipeline and pipeline.label in models:
        rows = [row for row in found.rows if row.model == pipeline.label]
        note = f"not read: the ids of {listed(name for name in models if name != pipeline.label)}"
    else:
        rows = [row._replace(name=row.model or row.name) for row in found.rows]
        note = f"these are the ids of several models, a row each: {listed(models)}"
    return PastedIds(rows, [*found.notes, note])


def _in_bytes(text: str, rows: list[IdRow]) -> list[IdRow]:
    if text.isascii():
        return rows
    offsets, done, byte_index = {}, 0, 0
    for edge in sorted({edge for row in rows for item in row.ids for edge in item.byte_span}):
        offsets[edge] = byte_index = byte_index + utf8_len(text[done:edge])
        done = edge
    return [
        row._replace(ids=[PastedId(id_, (offsets[a], offsets[b])) for id_, (a, b) in row.ids])
        for row in rows
    ]
