"""The outcome of replaying one model of a saved trace."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from toktrace.base.wording import counted, span_label
from toktrace.report.blocks import (
    FAIL,
    PASS,
    Block,
    Entry,
    Fields,
    Joined,
    Paragraph,
    Run,
    Text,
    dim,
    literal,
    phrase,
    pieces,
)

if TYPE_CHECKING:
    from toktrace.pipeline.tokens import Token
    from toktrace.tracefile.replay import Replay


def replay_entry(name: str, token_count: int, replay: Replay, window_count: int = 0) -> Entry:
    drift, notes = replay.drift, [Paragraph(dim(note)) for note in replay.notes]
    if drift is None:
        unchanged = f": unchanged, {counted(token_count, 'token')}"
        unchanged += f" in {counted(window_count, 'window')}" if window_count else ""
        return Entry(phrase(PASS, Run(name, "bold"), unchanged), notes)
    rows: list[tuple[Text, Text]] = [
        (dim(f"{drift.phase} {when}"), pieces(map(literal, output)))
        for when, output in zip(("was", "now"), drift.outputs or (), strict=False)
    ]
    if drift.was or drift.now:
        rows += [(dim("was"), _side(drift.was)), (dim("now"), _side(drift.now))]
    body: list[Block] = [Paragraph(drift.summary), Fields(rows)]
    body += (Paragraph(Run(setting, "warning")) for setting in replay.settings)
    verdict = ": the first phase that differs is "
    return Entry(
        phrase(FAIL, Run(name, "bold"), verdict, Run(drift.phase, "error")), [*body, *notes]
    )


def _side(content: Sequence[Token] | str) -> Text:
    if isinstance(content, str):
        return literal(content)
    tokens = (
        phrase(
            literal(piece),
            Run(f" {id_}", "accent"),
            dim(f" {span_label(span) if span else 'added'}"),
        )
        for id_, piece, span in content
    )
    return Joined(tuple(tokens), "  ")
