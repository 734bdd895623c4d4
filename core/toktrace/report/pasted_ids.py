"""Ids as a model reads them: the text, and each token with its bytes and what is odd about it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from toktrace.base.wording import clipped, counted
from toktrace.report.blocks import (
    Block,
    Column,
    Paragraph,
    Passage,
    Run,
    Section,
    Table,
    literal,
)
from toktrace.report.tokens import model_title

if TYPE_CHECKING:
    from toktrace.explain.pasted_ids import DecodedIds, IdRow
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
        count = counted(sum(item.id is not None for item in row.ids), "id")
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
    notes = [
        Run(f"{_MARKS.get(it.role, '')}{it.content!s}", it.role) if it else "" for it in labels
    ]
    return Table(
        [
            Column("#", list(map(str, range(len(tokens)))), "dim", is_numeric=True),
            Column("id", ["…" if t.id is None else str(t.id) for t in tokens], "accent", True),
            Column("piece", [literal(t.piece, "bold") if t.piece else "" for t in tokens]),
            Column("bytes", [token.data.hex(" ").upper() for token in tokens], "dim"),
            Column("text", [literal(token.data) if token.data else "" for token in tokens]),
            Column("", notes),
        ]
    )
