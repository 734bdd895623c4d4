"""The rows of id, piece, bytes and text around the selected token."""

from __future__ import annotations

from functools import lru_cache
from typing import TYPE_CHECKING

from toktrace_app.terminal import terminal_text
from toktrace_app.terminal.blocks import text_line
from toktrace_app.terminal.lines import Line
from toktrace_app.tokens.facts import TokenFacts

if TYPE_CHECKING:
    from toktrace_app.tokens.masks import TokenMasks

_ID_WIDTH = 6
_MIN_ROWS = 3
"""The heading is left out before the rows are fewer."""
_MIN_ROOM_FOR_LAST = 14
_MAX_SOURCE_BYTES = 96
_LAST_HEADINGS = {"text": "depends on", "ids": "bytes", "chat": "from"}


def token_table(facts: TokenFacts, width: int, height: int) -> list[Line]:
    """Rows whose click targets are token indexes. Columns drop out as the pane narrows."""
    if facts.masks:
        return _label_table(facts, facts.masks, width, height)
    window, is_pasted = facts.window, facts.mode == "ids"
    digits = 0 if is_pasted else max(2, len(str(len(window.data))))
    span_width = 2 * digits + 4 if digits else 0
    room = width - _ID_WIDTH - span_width - 6
    has_last = room >= _MIN_ROOM_FOR_LAST or is_pasted
    piece_width = max(10, min(22, room // 4 + 1)) if has_last else max(room, 4)
    if is_pasted and room < 32:
        piece_width = max(min(room, 14), 4)
    text_width = piece_width - 2 if room >= 44 and not is_pasted else 0
    lines = []
    if height > _MIN_ROWS:
        heading = f"  {'id':>{_ID_WIDTH}}  " + terminal_text.fit("piece", piece_width)
        heading += terminal_text.fit("bytes".rjust(digits + 3), span_width) + terminal_text.fit(
            "text", text_width
        )
        lines.append(Line(heading + (_LAST_HEADINGS[facts.mode] if has_last else ""), "dim"))
    for index in _shown(facts, height - len(lines)):
        id_, span = window.ids[index], window.spans[index]
        source = window.data[span[0] : min(span[1], span[0] + _MAX_SOURCE_BYTES)] if span else b""
        place = f"{span[0]:>{digits}}..{span[1]}" if span else "–".rjust(digits + 1)
        piece = facts.chips.model.piece(id_)
        number = terminal_text.visible(source) if piece is None and is_pasted else str(id_)
        line = _row_start(facts, index).add("≠" if facts.differs(index) else " ", "warning")
        line.add(f"{number:>{_ID_WIDTH}}  ", "accent").add(_cell(piece or "", piece_width))
        line.add(place.ljust(span_width) if span_width else "", "dim").add(
            _cell(source, text_width)
        )
        if has_last:
            _add_last_cell(line, facts, index, width)
        lines.append(_row(line, facts, index, width))
    return lines


def _label_table(facts: TokenFacts, masks: TokenMasks, width: int, height: int) -> list[Line]:
    """For a row of a dataset: each token's index, id and label."""
    shown = _shown(facts, height - 1 if height > _MIN_ROWS else height)
    digits = max(3, len(str(masks[shown[-1]].position))) if shown else 3
    piece_width = max(10, min(22, width - digits - 42))
    heading = f" {'#':>{digits}}  {'id':>{_ID_WIDTH}}  {'label':>{_ID_WIDTH}}  piece"
    lines = [Line(heading, "dim")] if height > _MIN_ROWS else []
    for index in shown:
        id_ = facts.window.ids[index]
        label, role, meaning = masks.cells(index, id_)
        line = _row_start(facts, index).add(f"{masks[index].position:>{digits}}  ", "dim")
        line.add(f"{id_:>{_ID_WIDTH}}  ", "accent").add(f"{label:>{_ID_WIDTH}}  ", role)
        line.add(_cell(facts.chips.model.piece(id_) or "", piece_width))
        lines.append(_row(line.extend(meaning), facts, index, width))
    return lines


def _shown(facts: TokenFacts, row_count: int) -> range:
    row_count, length = max(row_count, 0), len(facts.window.ids)
    first = max(0, min(facts.cursor - (row_count - 1) // 2, length - row_count))
    return range(first, min(first + row_count, length))


def _row_start(facts: TokenFacts, index: int) -> Line:
    is_cursor = index == facts.cursor and (facts.is_active or index in facts.linked)
    return Line("▸" if is_cursor else " ", "accent")


def _row(line: Line, facts: TokenFacts, index: int, width: int) -> Line:
    line = line.clipped(width).pad(width)
    line.targets = [(0, width, index)]
    is_marked = index in facts.linked or (index == facts.cursor and facts.is_active)
    return line.under("row") if is_marked else line


@lru_cache(maxsize=2048)
def _cell(text: str | bytes, width: int) -> str:
    return terminal_text.fit(terminal_text.visible(text), width - 2) + "  " if width else ""


def _add_last_cell(line: Line, facts: TokenFacts, index: int, width: int) -> None:
    if annotation := facts.label(index):
        line.extend(text_line(annotation.label)).add("  ")
    if settings := facts.settings(index):
        names = terminal_text.visible_prose(", ".join(settings))
        if line.width + terminal_text.cell_width(names) > width:
            names = terminal_text.visible_prose(
                ", ".join(name.rpartition(".")[2] for name in settings)
            )
        line.add(names, "mark")
        instead, *others = settings.values()
        if instead and not others and line.width + 8 <= width:
            line.add(" → ", "dim").extend(text_line(instead, "dim"))
