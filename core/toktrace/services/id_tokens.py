"""Pasted ids as tokens. Each one's span is the place where its number is written."""

from __future__ import annotations

from typing import NamedTuple

from toktrace.explain import pasted_ids
from toktrace.explain.pasted_ids import DecodedIds, PastedIds
from toktrace.report.blocks import Run, dim
from toktrace.services.open_models import LiveModel
from toktrace.services.token_window import OMITTED_ID, TokenKey, TokenWindow

_STATUSES = {
    "out of range": Run("out of range", "error"),
    "ignored": Run("ignored by the loss", "dim"),
    "omitted": Run("left out of the printout", "warning"),
    "broken": Run("an unfinished character", "error"),
}


class IdsReading(NamedTuple):
    pasted: PastedIds
    decoded: list[DecodedIds]
    """One for each of the pasted rows."""
    all_tokens: TokenWindow
    remarks: dict[TokenKey, Run]
    """Each token's bytes, and what is wrong with it."""
    verdict: Run


def read_pasted(model: LiveModel, data: bytes) -> IdsReading:
    pasted = pasted_ids.parse_ids(data.decode()) if data.strip() else PastedIds([], [])
    decoded = [pasted_ids.read_ids(model.pipeline, [i.id for i in row.ids]) for row in pasted.rows]
    remarks: dict[TokenKey, Run] = {}
    for row, reading in zip(pasted.rows, decoded, strict=True):
        for item, remark in zip(row.ids, _remarks(reading), strict=True):
            remarks[item.byte_span, OMITTED_ID if item.id is None else item.id] = remark
    keys = sorted(remarks, key=lambda key: key[0] or (0, 0))
    tokens = TokenWindow(data, (0, len(data)), [id_ for _, id_ in keys], [span for span, _ in keys])
    return IdsReading(pasted, decoded, tokens, remarks, _verdict(decoded))


def _remarks(reading: DecodedIds) -> list[Run]:
    remarks = [dim(token.data.hex(" ").upper()) for token in reading.tokens]

    def add(index: int, fault: Run) -> None:
        remarks[index] = fault._replace(
            content=f"{remarks[index].content!s}  {fault.content!s}".strip()
        )

    for detour in reading.detours:
        for index in detour.indexes:
            add(index, Run("not canonical", "warning"))
    for index, token in enumerate(reading.tokens):
        if status := _STATUSES.get(token.status):
            add(index, status)
    return remarks


def _verdict(decoded: list[DecodedIds]) -> Run:
    statuses = {token.status for reading in decoded for token in reading.tokens}
    faults = [
        str(_STATUSES[each].content) for each in ("out of range", "broken") if each in statuses
    ]
    if any(reading.detours for reading in decoded):
        faults.append("not canonical")
    if faults:
        return Run(f"✗ {', '.join(faults)}", "error")
    return Run("✓ the canonical encoding" if decoded else "", "good")
