"""Ids as a model reads them: the text, and each token with its bytes."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cache

from toktrace.explain.pasted_ids import DecodedIds
from toktrace_app.terminal import terminal_text
from toktrace_app.terminal.columns import Column, table
from toktrace_app.terminal.lines import Line, paragraph

_STATUSES = {
    "token": ("", ""),
    "special": ("special", "mark"),
    "broken": ("! part of a broken character", "warning"),
    "ignored": ("! ignored label", "dim"),
    "out of range": ("✗ out of range", "error"),
    "omitted": ("! left out of the printout", "warning"),
}


def reading_lines(reading: DecodedIds, width: int) -> Iterator[Line]:
    if reading.text:
        yield from paragraph(reading.text, width)
        yield Line()
    tokens, visible = reading.tokens, cache(terminal_text.visible)
    notes = [_STATUSES[token.status] for token in tokens]
    for indexes, _, canonical in reading.non_canonical:
        notes[indexes.start : indexes.stop] = [("│", "warning")] * len(indexes)
        instead = " ".join(map(str, canonical)) or "nothing"
        notes[indexes.start] = (f"! not canonical: {terminal_text.clip(instead, 40)}", "warning")
    room = max((width - 44) // 3, 12)
    yield from table(
        [
            Column("#", list(map(str, range(len(tokens)))), "dim", right=True),
            Column("id", ["…" if t.id is None else str(t.id) for t in tokens], "accent", True, 64),
            Column("piece", [visible(t.piece or "") for t in tokens], "bold", most_width=room + 6),
            Column("bytes", [t.data.hex(" ").upper() for t in tokens], "dim", most_width=room + 8),
            Column("text", [visible(token.data) for token in tokens], most_width=room),
            Column("", [note for note, _ in notes], lambda index: notes[index][1]),
        ]
    )
