"""The outcome of replaying one model of a saved trace."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from toktrace.base.wording import counted
from toktrace_app.terminal import terminal_text
from toktrace_app.terminal.lines import Line, paragraph

if TYPE_CHECKING:
    from toktrace.pipeline.tokens import Token
    from toktrace.tracefile.replay import Replay


def replay_lines(name: str, token_count: int, replay: Replay, width: int) -> Iterator[Line]:
    drift = replay.drift
    head = Line("✗ ", "error") if drift else Line("✓ ", "good")
    head.add(terminal_text.message(name), "bold")
    if drift is None:
        yield head.add(f": unchanged, {counted(token_count, 'token')}")
    else:
        yield head.add(": the first phase that differs is ").add(drift.phase, "bold error")
        yield from paragraph(drift.summary, width, lead=Line("  "))
        for label, output in zip(("was", "now"), drift.outputs or (), strict=False):
            line = Line(f"  {drift.phase} {label}  ", "dim")
            for index, piece in enumerate(output):
                line.add("│" * (index > 0), "dim").add_text(piece)
            yield line
        if drift.was or drift.now:
            yield _side("was", drift.was)
            yield _side("now", drift.now)
        for setting in replay.settings:
            yield from paragraph(setting, width, "warning", lead=Line("  "))
    for note in replay.notes:
        yield from paragraph(note, width, "dim", lead=Line("  "))


def _side(label: str, content: Sequence[Token] | str) -> Line:
    line = Line(f"  {label}", "dim")
    if isinstance(content, str):
        return line.add("  ").add_text(content)
    for token in content:
        place = "{}..{}".format(*token.byte_span) if token.byte_span else "added"
        line.add("  ").add_text(token.piece).add(f" {token.id}", "accent").add(f" {place}", "dim")
    return line
