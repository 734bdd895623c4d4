"""A chat's prompt as its tokens, with those that the assistant writes marked."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from toktrace.base.wording import counted
from toktrace.report.blocks import (
    Block,
    Column,
    LabelledChip,
    LabelStrip,
    Paragraph,
    Passage,
    Run,
    Section,
    Table,
    Text,
    dim,
    literal,
    plain,
)
from toktrace.report.limits import DisplayLimits, left_out
from toktrace.report.tokens import model_title, token_label, token_table

if TYPE_CHECKING:
    from toktrace.chat import Mask
    from toktrace.tracefile.trace import ModelTrace

_MASK_SOURCES = {
    "tags": "what the template's generation tags mark",
    "derived": "what the assistant writes, through the token that ends its turn",
}


def chat_report(
    trace: ModelTrace,
    mask: Mask,
    is_trained: Sequence[bool] | None,
    remarks: Sequence[Block],
    limits: DisplayLimits,
) -> Iterator[Block]:
    facts = [counted(len(trace.tokens), "token")]
    facts += [] if is_trained is None else [f"{sum(is_trained):,} in the mask"]
    yield Paragraph(model_title(trace.model, *facts))
    chips = list(_chips(trace, is_trained, limits.tokens))
    yield from (LabelStrip(chips), *left_out(len(trace.tokens) - len(chips), "token"))
    if is_trained is None:
        yield Paragraph(Run(f"The mask is unknown: {mask.reason}.", "warning"))
    else:
        marked = "Green" if limits.is_page else "⟦ ⟧"
        caveat = f" But {mask.reason}." if mask.reason else ""
        yield Paragraph(dim(f"{marked} is the mask: {_MASK_SOURCES[mask.source]}.{caveat}"))
    yield from remarks
    if limits.is_page:
        yield Section("The prompt", [Passage(trace.text)])
        table, *rest = token_table(trace, limit=limits.rows) or [Table([])]
        assert isinstance(table, Table)
        marks = ["✓" if each else "" for each in (is_trained or ())[: limits.rows]]
        columns = [*table.columns, Column("mask", marks, "good")]
        yield Section("Tokens, origins and mask", [Table(columns), *rest])


def _chips(
    trace: ModelTrace, is_trained: Sequence[bool] | None, limit: int
) -> Iterator[LabelledChip]:
    for index, (id_, piece, _) in enumerate(trace.tokens[:limit]):
        label = token_label(trace.model, id_)
        details: list[tuple[str, Text]] = [
            ("piece", literal(piece)),
            ("id", str(id_)),
            ("index", str(index)),
            ("origin", trace.origins[index].label if trace.origins else ""),
        ]
        ends_line = plain(label).endswith(("\n", "<0x0A>"))
        is_in_mask = bool(is_trained and is_trained[index])
        yield LabelledChip(label, is_in_mask, details=details, ends_line=ends_line)
