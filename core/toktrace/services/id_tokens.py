"""Pasted ids as tokens. Each one's span is the place where its number is written."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from toktrace.explain import pasted_ids
from toktrace.explain.pasted_ids import DecodedIds, PastedIds
from toktrace.report.blocks import Run, plain
from toktrace.report.pasted_ids import NOT_CANONICAL, STATUS_LABELS
from toktrace.services.open_models import LiveModel
from toktrace.services.token_window import OMITTED_ID, Annotation, TokenKey, TokenWindow


class IdsReading(NamedTuple):
    pasted: PastedIds
    decoded: list[DecodedIds]
    """One for each of the pasted rows."""
    all_tokens: TokenWindow
    annotations: dict[TokenKey, Annotation]
    """Each token's bytes, and what is wrong with it."""
    verdict: Run


def read_pasted(model: LiveModel, data: bytes) -> IdsReading:
    pipeline = model.pipeline
    pasted = pasted_ids.parse_ids(data.decode(), pipeline) if data.strip() else PastedIds([], [])
    decoded = [pasted_ids.read_ids(pipeline, [item.id for item in row.ids]) for row in pasted.rows]
    tokens = [
        ((item.byte_span, OMITTED_ID if item.id is None else item.id), annotation)
        for row, reading in zip(pasted.rows, decoded, strict=True)
        for item, annotation in zip(row.ids, _annotations(reading), strict=True)
    ]
    keys = sorted((key for key, _ in tokens), key=lambda key: key[0])
    window = TokenWindow(data, (0, len(data)), [id_ for _, id_ in keys], [span for span, _ in keys])
    return IdsReading(pasted, decoded, window, dict(tokens), _verdict(decoded))


def _annotations(reading: DecodedIds) -> Iterator[Annotation]:
    odd = {index for stretch in reading.non_canonical for index in stretch.indexes}
    for index, token in enumerate(reading.tokens):
        labels = [NOT_CANONICAL] if index in odd else []
        if token.status not in ("token", "special"):
            labels.append(STATUS_LABELS[token.status])
        words = filter(None, [token.data.hex(" ").upper(), *map(plain, labels)])
        label = Run("  ".join(words), labels[-1].role if labels else "dim")
        yield Annotation(label, "differs" if index in odd else "token")


def _verdict(decoded: list[DecodedIds]) -> Run:
    statuses = {token.status for reading in decoded for token in reading.tokens}
    faults = [
        plain(it) for key, it in STATUS_LABELS.items() if key in statuses and it.role == "error"
    ]
    if any(reading.non_canonical for reading in decoded):
        faults.append(plain(NOT_CANONICAL))
    if faults:
        return Run(f"✗ {', '.join(faults)}", "error")
    return Run("✓ the canonical encoding" if decoded else "", "good")
