"""A training row as its tokens, with those that are trained marked."""

from __future__ import annotations

import json
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from toktrace.base.cancellation import checkpoint
from toktrace.base.sequences import common_prefix_length
from toktrace.base.wording import clipped, counted
from toktrace.corpus.labels import IGNORED
from toktrace.report.blocks import (
    Block,
    Column,
    LabelledChip,
    LabelStrip,
    Paragraph,
    Run,
    Table,
    Text,
    dim,
    literal,
    phrase,
    plain,
)
from toktrace.report.tokens import token_label

if TYPE_CHECKING:
    from toktrace.corpus.audit.checker import CheckedRow
    from toktrace.corpus.audit.findings import ShownRow
    from toktrace.corpus.labels import LabelledSequence
    from toktrace.pipeline.info import ModelInfo

_TOKENS_BEFORE, _TOKENS_AFTER, _MAX_FLAGGED = 14, 12, 10
_WHOLE_ROW_TOKENS, _TOKENS_AT_CUT = 40, 6
_MAX_VALUE_CHARS = 240
_SIDES = ("chosen", "rejected")


def row_title(checked: CheckedRow, side: int = 0) -> Text:
    """`row 3 · train.jsonl:3 · 88 tokens, 8 trained`."""
    row, labelled = checked.row, checked.labelled
    facts = [row.place] if row.file else []
    facts += [_SIDES[side]] if labelled.sequences[1:] else []
    for sequence in labelled.sequences[side : side + 1]:
        size = counted(len(sequence.full_ids), "token")
        size += f", cut to {len(sequence.input_ids):,}" if sequence.is_cut else ""
        size += f", {sequence.trained_count:,} trained"
        seq = checked.sequences[side]
        if seq.cut and not sequence.is_cut:
            size += f" ({seq.trained_count(range(seq.cut.start)):,} within {seq.cut.start:,})"
        facts.append(size)
        facts += ["dropped"] if labelled.dropped else []
    return phrase(Run(f"row {row.number}", "accent"), dim("".join(f" · {f}" for f in facts)))


def excerpt(model: ModelInfo, shown: ShownRow) -> Iterator[Block]:
    """The tokens around the place that matters or, with no such place, at the row's end."""
    checked, side, flagged = shown
    if not checked.labelled.sequences:
        yield from stored_value(checked, _MAX_VALUE_CHARS, narrows=True)
        return
    sequence = checked.labelled.sequences[side]
    length = len(sequence.full_ids)
    flagged = flagged[:_MAX_FLAGGED] if flagged else range(length, length)
    stop = min(length, max(flagged.stop + _TOKENS_AFTER, _TOKENS_BEFORE + _TOKENS_AFTER))
    start = max(0, min(flagged.start - _TOKENS_BEFORE, stop - _TOKENS_BEFORE - _TOKENS_AFTER))
    cut = checked.sequences[side].cut
    window = range(length) if length <= _WHOLE_ROW_TOKENS else range(start, stop)
    if cut and cut.start <= window.start:  # The cut is shown too.
        around = range(max(0, cut.start - _TOKENS_AT_CUT), cut.start + _TOKENS_AT_CUT)
        if around.stop < window.start:
            yield label_strip(model, sequence, around, [], cut)
        else:
            window = range(around.start, window.stop)
    if window:
        yield label_strip(model, sequence, window, [flagged], cut)


def stored_value(checked: CheckedRow, limit: int, *, narrows: bool = False) -> Iterator[Block]:
    """A row that has no tokens, as it is stored. If it `narrows`, only the message at fault."""
    value, problem = checked.row.value, checked.labelled.problem
    index = problem.failure.message_index if problem and problem.failure else None
    messages = checked.row.data.get("messages")
    if index is not None and isinstance(messages, list) and narrows:
        value = messages[index]
    if value is not None:
        try:
            text = json.dumps(value, ensure_ascii=False, default=repr, skipkeys=True)
        except (ValueError, RecursionError):
            text = "(it nests too deeply to be shown)"
        yield Paragraph(dim(clipped(text, limit)))


def label_strip(
    model: ModelInfo,
    sequence: LabelledSequence,
    window: range,
    flagged: Sequence[range],
    cut: range,
    *,
    breaks_lines: bool = False,
) -> LabelStrip:
    chips, labels = [], labels_of(sequence)
    for index in window:
        checkpoint()
        id_ = sequence.full_ids[index]
        label = token_label(model, id_)
        details: list[tuple[str, Text]] = [
            ("piece", literal(model.piece(id_) or "")),
            ("index", str(index)),
            ("id", str(id_)),
            ("label", str(labels[index])),
        ]
        chips.append(
            LabelledChip(
                label,
                labels[index] != IGNORED,
                index in cut,
                any(index in each for each in flagged),
                details,
                breaks_lines and plain(label).endswith(("\n", "<0x0A>")),
            )
        )
    return LabelStrip(chips, window.start, len(sequence.full_ids) - window.stop)


def labels_of(sequence: LabelledSequence) -> list[int]:
    """One for each id: what the trainer gets and, past the cut, what it would have got."""
    length = len(sequence.full_ids)
    kept = common_prefix_length(sequence.input_ids, sequence.full_ids)
    lost = sequence.full_labels[kept : kept + length - len(sequence.input_ids)]
    labels = [*sequence.labels[:kept], *lost, *sequence.labels[kept:]]
    return (labels + [IGNORED] * (length - len(labels)))[:length]


def label_table(model: ModelInfo, sequence: LabelledSequence, cut: range) -> Table:
    ids, labels = sequence.full_ids, labels_of(sequence)
    cells: list[Text] = [
        dim(str(label))
        if label == IGNORED
        else Run(str(label), "good" if label == id_ else "error")
        for id_, label in zip(ids, labels, strict=True)
    ]
    columns = [
        Column("#", list(map(str, range(len(ids)))), "dim", is_numeric=True),
        Column("id", list(map(str, ids)), "accent", is_numeric=True),
        Column("label", cells, is_numeric=True),
        Column("token", [token_label(model, id_) for id_ in ids]),
    ]
    heading = Run(f"✂ truncation removes {counted(len(cut), 'token')}", "warning")
    return Table(columns, {cut.start: heading} if cut else {})
