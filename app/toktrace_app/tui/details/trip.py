"""Round trip: the decoded text against the input, and the stage behind each loss."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Sequence
from functools import partial
from itertools import pairwise
from typing import TYPE_CHECKING

from toktrace.text.alignment import Span
from toktrace_app.terminal import terminal_text
from toktrace_app.terminal.lines import Line
from toktrace_app.tui import selection
from toktrace_app.tui.buffer import char_start
from toktrace_app.tui.details.tabs import LazyRows, Listing, Row, saying
from toktrace_app.tui.faults import describe
from toktrace_app.tui.notes import Trip
from toktrace_app.tui.state import Slot, State

if TYPE_CHECKING:
    from toktrace.explain.round_trip import Loss
    from toktrace.explain.setting_effects import SettingEffect

_LABEL_WIDTH = 9
_QUOTE_WIDTH = 10
_MAX_PER_MARK = 6


def work(state: State, slot: Slot) -> None:
    """The round trip and the marks are always worked out, for the model panes."""


def listing(state: State, slot: Slot, answer: None, width: int) -> Listing:
    result = state.results.get(("round trip", slot.key))
    if result and result.error:
        return saying(describe(result.error), width, "error")
    if result is None or slot.sight is None:
        return Listing()
    trip: Trip = result.value
    noted = state.results.get(("marks", slot.key))
    is_current = state.shows_marks and noted and noted.value and noted.key is trip.sight
    marks: Sequence[SettingEffect] = noted.value.found if noted and is_current else ()
    losses = trip.result.losses
    head = _texts(trip, marks, state.spot, width)
    others = [row for mark in marks for row in _mark_rows(mark, state.spot)]
    if not losses:
        where = "" if trip.sight.is_whole else " near the selection"
        exact = Line(f"✓ The decoded text equals the input{where}, byte for byte.", "good")
        others.insert(0, Row(exact))

    def make(index: int) -> Row:
        return _loss_row(losses[index]) if index < len(losses) else others[index - len(losses)]

    here = bisect_left(losses, state.spot, key=lambda loss: loss.byte_span[1])
    first = min(here, max(len(losses) - 1, 0))
    return Listing(LazyRows(len(losses) + len(others), make), head, first=first)


def _texts(trip: Trip, marks: Sequence[SettingEffect], spot: int, width: int) -> list[Line]:
    """The input over the decoded text, from the same place a little before the selection."""
    (first, last), data, losses = trip.sight.byte_span, trip.sight.data, trip.result.losses
    start = first if spot - first < width // 2 else char_start(data, min(spot, last) - width // 4)
    decoded_start = start - first
    for loss in losses:
        if loss.byte_span[0] >= start:
            break
        if loss.byte_span[1] > start:
            start, decoded_start = loss.byte_span[0], loss.decoded_span[0]
        else:
            decoded_start = loss.decoded_span[1] + start - loss.byte_span[1]
    marked = [(change.decoded_span, "underline") for mark in marks for change in mark.decoded]
    before = [(loss.byte_span, "lost") for loss in losses]
    after = [(loss.decoded_span, "differs bold") for loss in losses] + marked
    return [
        _highlighted("input", data, (start, min(last, start + 2 * width)), before),
        _highlighted(
            "decoded",
            trip.result.decoded.encode(),
            (decoded_start, decoded_start + 2 * width),
            after,
        ),
    ]


def _highlighted(label: str, data: bytes, shown: Span, roles: list[tuple[Span, str]]) -> Line:
    start, end = char_start(data, shown[0]), char_start(data, shown[1])
    roles = [(span, role) for span, role in roles if start < span[1] and span[0] < end]
    edges = {start, end, *(edge for span, _ in roles for edge in span if start < edge < end)}
    line = Line(label, "dim").pad(_LABEL_WIDTH)
    for low, high in pairwise(sorted(edges)):
        line.add_text(data[low:high], " ".join(role for (a, b), role in roles if a <= low < b))
    return line


def _change(span: Span | None, before: str, after: str) -> Line:
    """`before` and `after` are already safe."""
    line = Line(f"{span[0]}..{span[1]} " if span else "", "dim").pad(_LABEL_WIDTH - 2)
    start = line.width
    line.add(terminal_text.clip(before, _QUOTE_WIDTH) or "∅", "" if before else "dim").add(
        " → ", "dim"
    )
    line.add(terminal_text.clip(after, _QUOTE_WIDTH) or "∅", "" if after else "dim")
    return line.add(" ").pad(start + _QUOTE_WIDTH + 4)


def _loss_row(loss: Loss) -> Row:
    quoted = (
        terminal_text.visible(text[: 2 * _QUOTE_WIDTH]) for text in (loss.original, loss.decoded)
    )
    line = Line("✗ ", "error").extend(_change(loss.byte_span, *quoted))
    line.add(terminal_text.message(loss.cause.label) + "  ").add(
        terminal_text.message(loss.cause.culprit), "accent"
    )
    line.add(f"  {terminal_text.message(loss.cause.note)}", "dim")
    return Row(line, place=partial(selection.go_to, span=loss.byte_span))


def _mark_rows(mark: SettingEffect, spot: int) -> list[Row]:
    """What no token's mark can show: changed decoded text, and tokens that would only appear."""
    from toktrace.stages.values import format_value_short

    cause = Line("if ", "dim").add(terminal_text.message(mark.setting), "mark")
    cause.add(f" were {terminal_text.message(format_value_short(mark.flipped))}", "dim")
    changes: list[tuple[Span | None, str, str]] = []
    changes += [(c.byte_span, c.before, c.after) for c in mark.decoded]
    changes += [
        (c.byte_span, "", "".join(token.piece for token in c.instead))
        for c in mark.tokens
        if not c.indexes
    ]
    changes.sort(key=lambda change: change[0] or (0, 0))
    first = sum(bool(span and span[1] < spot) for span, _, _ in changes)
    first = max(0, min(first, len(changes) - _MAX_PER_MARK))
    rows = [
        Row(
            Line("~ ", "mark")
            .extend(_change(span, terminal_text.visible(old), terminal_text.visible(new)))
            .extend(cause),
            place=span and partial(selection.go_to, span=span),
        )
        for span, old, new in changes[first : first + _MAX_PER_MARK]
    ]
    if len(changes) > _MAX_PER_MARK:
        rows.append(
            Row(Line(f"  and {len(changes) - _MAX_PER_MARK} more, away from the selection", "dim"))
        )
    if mark.error:
        rows.append(
            Row(Line("~ ", "mark").extend(cause).add(f": {terminal_text.message(mark.error)}"))
        )
    return rows
