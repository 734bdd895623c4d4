"""Ids as a model reads them: the text, and each token with its bytes and what is odd about it."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING

from toktrace.base.memo import map_distinct
from toktrace.base.sequences import LazySequence
from toktrace.base.wording import clipped, counted
from toktrace.report.blocks import (
    Block,
    Column,
    Paragraph,
    Passage,
    Role,
    Run,
    Section,
    Table,
    Text,
    literal,
)
from toktrace.report.tokens import model_title

if TYPE_CHECKING:
    from toktrace.explain.pasted_ids import DecodedIds, IdRow, ReadToken
    from toktrace.explain.pasted_ids.decoding import TokenStatus
    from toktrace.pipeline.info import ModelInfo

STATUS_LABELS: dict[TokenStatus, Run] = {
    "special": Run("special", "mark"),
    "broken": Run("part of a broken character", "error"),
    "ignored": Run("ignored label", "warning"),
    "out of range": Run("out of range", "error"),
    "omitted": Run("left out of the printout", "warning"),
}
NOT_CANONICAL = Run("not canonical", "warning")
_GAPS = {"ignored": "‹{:,} masked›", "out of range": "‹{:,} out of range›", "omitted": "‹…›"}
_MARKS = {"error": "✗ ", "warning": "! "}


def text_with_gaps(reading: DecodedIds) -> str:
    """`‹5 masked›Blue.‹2 masked›Yes.`: the text, and where ids without any stood."""
    parts = (
        part if isinstance(part, str) else _GAPS[part.status].format(part.length)
        for part in reading.stretches
    )
    return "".join(parts) or reading.text


def decoding_report(
    model: ModelInfo, rows: Sequence[IdRow], decoded: Sequence[DecodedIds]
) -> Iterator[Block]:
    for index, (row, reading) in enumerate(zip(rows, decoded, strict=True)):
        facts = [f"row {index}" if len(rows) > 1 else "", row.name]
        count = counted(sum(token.id is not None for token in reading.tokens), "id")
        title = Paragraph(model_title(model, *filter(None, facts), count))
        if reading.text:
            yield Section(
                "", [title, Passage(text_with_gaps(reading)), Section("", [_table(reading)])]
            )
        else:
            yield Section("", [title, _table(reading)])


def _table(reading: DecodedIds) -> Table:
    tokens = reading.tokens
    labels = [STATUS_LABELS.get(token.status) for token in tokens]
    for indexes, _, canonical in reading.non_canonical:
        instead = clipped(" ".join(map(str, canonical)), 40) or "nothing"
        labels[indexes.start : indexes.stop] = [NOT_CANONICAL] * len(indexes)
        labels[indexes.start] = Run(f"{NOT_CANONICAL.content!s}: {instead}", "warning")
    notes = map_distinct(
        lambda it: Run(f"{_MARKS.get(it.role, '')}{it.content!s}", it.role) if it else "", labels
    )
    distinct, indexes = set(tokens), range(len(tokens))

    def column(title: str, cell: Callable[[ReadToken], Text], role: Role = "") -> Column:
        known = {token: cell(token) for token in distinct}
        cells = LazySequence(len(tokens), lambda at: map(known.__getitem__, tokens[at]))
        return Column(title, cells, role, title == "id", list(known.values()))

    numbers = LazySequence(len(tokens), lambda at: map(str, indexes[at]))
    return Table(
        [
            Column("#", numbers, "dim", is_numeric=True, widest=numbers[-1:]),
            column("id", lambda it: "…" if it.id is None else str(it.id), "accent"),
            column("piece", lambda it: literal(it.piece, "bold") if it.piece else ""),
            column("bytes", lambda it: it.data.hex(" ").upper(), "dim"),
            column("text", lambda it: literal(it.data) if it.data else ""),
            Column("", notes),
        ]
    )
