"""Pasted ids as tokens. Each one's span is the place where its number is written."""

from __future__ import annotations

from dataclasses import dataclass

from toktrace.explain import pasted_ids
from toktrace.explain.pasted_ids import DecodedIds, PastedIds
from toktrace.pipeline.pipeline import Pipeline
from toktrace.text.alignment import Span
from toktrace_app.terminal.tokens import OMITTED_ID
from toktrace_app.tui.buffer import Buffer
from toktrace_app.tui.notes import Notes, Remark
from toktrace_app.tui.sight import Sight, TokenKey
from toktrace_app.tui.state import Slot, State

_STATUSES = {
    "out of range": Remark("out of range", "error"),
    "ignored": Remark("ignored by the loss", "dim"),
    "omitted": Remark("left out of the printout", "warning"),
    "broken": Remark("an unfinished character", "error"),
}


@dataclass(frozen=True, eq=False)
class IdsReading:
    pasted: PastedIds
    readings: list[DecodedIds]
    """One for each of the pasted rows."""
    sight: Sight
    by_token: dict[TokenKey, Remark]
    summary: Remark | None

    def remarks(self, slot: Slot) -> Notes:
        return Notes(len(self.sight.data), self.by_token)

    def verdict(self, state: State, slot: Slot) -> Remark | None:
        return self.summary


def read_ids(pipeline: Pipeline, buffer: Buffer) -> IdsReading:
    pasted = pasted_ids.parse_ids(buffer.text) if buffer.data.strip() else PastedIds([], [])
    readings = [pasted_ids.read_ids(pipeline, [i.id for i in row.ids]) for row in pasted.rows]
    by_token: dict[TokenKey, Remark] = {}
    for row, reading in zip(pasted.rows, readings, strict=True):
        for item, remark in zip(row.ids, _remarks(reading), strict=True):
            by_token[item.byte_span, OMITTED_ID if item.id is None else item.id] = remark
    keys = sorted(by_token, key=lambda key: key[0] or (0, 0))
    spans: list[Span | None] = [span for span, _ in keys]
    sight = Sight(buffer.data, (0, len(buffer.data)), [id_ for _, id_ in keys], spans)
    return IdsReading(pasted, readings, sight.indexed(), by_token, _summary(readings))


def _remarks(reading: DecodedIds) -> list[Remark]:
    remarks = [Remark(token.data.hex(" ").upper(), "dim") for token in reading.tokens]
    for detour in reading.detours:
        for index in detour.indexes:
            remarks[index] = Remark(f"{remarks[index].text}  not canonical", "warning", "differs")
    for index, token in enumerate(reading.tokens):
        if status := _STATUSES.get(token.status):
            remarks[index] = Remark(f"{remarks[index].text}  {status.text}".strip(), status.role)
    return remarks


def _summary(readings: list[DecodedIds]) -> Remark | None:
    statuses = {token.status for reading in readings for token in reading.tokens}
    faults = [_STATUSES[status].text for status in ("out of range", "broken") if status in statuses]
    faults += ["not canonical"] * any(reading.detours for reading in readings)
    if faults:
        return Remark(f"✗ {', '.join(faults)}", "error")
    return Remark("✓ the canonical encoding", "good") if readings else None
