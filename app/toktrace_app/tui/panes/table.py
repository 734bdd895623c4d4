"""The rows of id, piece, bytes and text around the selected token."""

from __future__ import annotations

from toktrace_app.tui.panes.token_facts import TokenFacts
from toktrace_app.views import safe
from toktrace_app.views.lines import Line

_MAX_SOURCE_BYTES = 96
_LAST_HEADINGS = {"text": "changed by", "ids": "bytes", "chat": "from"}


def table(facts: TokenFacts, width: int, height: int) -> list[Line]:
    if height < 1:
        return []
    sight, mode = facts.sight, facts.state.mode
    row_count = height - (height > 2)
    first = max(0, min(facts.cursor - (row_count - 1) // 2, len(sight.ids) - row_count))
    id_width, digits = 6, max(2, len(str(sight.byte_span[1])))
    span_width = 0 if mode == "ids" else 2 * digits + 2
    room = width - id_width - span_width - 8
    piece_width = max(8, min(20, room // 4 + 2)) if room >= 30 else room
    text_width = piece_width - 2 if room >= 42 and mode != "ids" else 0

    def row(id_: str, piece: str, span: str, text: str, role: str) -> Line:
        line = Line(safe.fit(id_, max(id_width, len(id_)), right=True), role or "accent")
        line.add("  " + safe.fit(piece, piece_width), role)
        line.add("  " + safe.fit(span, span_width) if span_width else "", "dim")
        return line.add("  " + safe.fit(text, text_width) if text_width else "", role).add("  ")

    lines = []
    if height > 2:
        heading = row("id", "piece", "bytes".center(span_width), "text", "dim")
        lines.append(Line("  ").extend(heading).add(_LAST_HEADINGS[mode] * (room >= 30), "dim"))
    for index in range(first, min(first + row_count, len(sight.ids))):
        id_, span = sight.ids[index], sight.spans[index]
        source = sight.data[span[0] : min(span[1], span[0] + _MAX_SOURCE_BYTES)] if span else b""
        place = f"{span[0]:>{digits}}..{span[1]}" if span else "–".rjust(digits + 1)
        is_cursor = index == facts.cursor and (facts.is_active or facts.is_linked(index))
        line = Line("▸" if is_cursor else " ", "accent")
        line.add("≠" if facts.differs(index) else " ", "warning")
        piece = safe.visible(facts.pipeline.piece(id_) or "")
        number = safe.visible(source) if mode == "ids" and not piece else str(id_)
        line.extend(row(number, piece, place, safe.visible(source), ""))
        line.extend(_last_cell(facts, index, width - line.width))
        line = line.clipped(width).pad(width)
        line.targets = [(0, width, facts.picker(index))]
        lines.append(line.under("row") if is_cursor or facts.is_linked(index) else line)
    return lines


def _last_cell(facts: TokenFacts, index: int, width: int) -> Line:
    if remark := facts.remark(index):
        return Line(safe.message(remark.text), remark.role)
    settings = facts.settings(index) or {}
    names = safe.message(", ".join(settings))
    if safe.cell_width(names) > width:
        names = safe.message(", ".join(name.rpartition(".")[2] for name in settings))
    line = Line(names, "mark")
    if len(settings) == 1 and (instead := next(iter(settings.values()))):
        line.add(f" → {instead}" * (line.width + 8 <= width), "dim")
    return line
