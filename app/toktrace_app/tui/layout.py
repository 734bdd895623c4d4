"""Where the panes go. Typing changes nothing that this depends on, so it never causes a layout."""

from __future__ import annotations

from itertools import accumulate
from typing import NamedTuple

from textual.geometry import Region, Size

from toktrace_app.tui.intents import Focus

_MIN_COLUMN_WIDTH = 50
_MIN_MODEL_HEIGHT = 2
_HEIGHT_WITH_TABLE = 5
"""The title, a row of tokens, and three rows of the table."""
_ROOMY_HEIGHT_PER_ROW = 14


class Shape(NamedTuple):
    model_count: int
    focus: Focus
    is_zoomed: bool
    has_tall_editor: bool
    active: int = 0


class Arrangement(NamedTuple):
    editor: Region
    models: list[Region]
    tabs: Region
    key_bar: Region


def column_count(width: int, model_count: int) -> int:
    """Models sit side by side where each has room, and four as a square where two have."""
    if model_count * _MIN_COLUMN_WIDTH <= width:
        return max(model_count, 1)
    return 2 if model_count == 4 and width >= 80 else 1


def split(length: int, part_count: int) -> list[tuple[int, int]]:
    """The start and length of each of `part_count` nearly equal parts."""
    starts = [length * index // part_count for index in range(part_count + 1)]
    return [(starts[index], starts[index + 1] - starts[index]) for index in range(part_count)]


def arrange(size: Size, shape: Shape) -> Arrangement:
    width, height = size.width, max(size.height - 1, 0)
    model_count = max(shape.model_count, 1)
    columns = column_count(width, model_count)
    rows = model_count // columns
    editor, tabs = _heights(height, rows, shape)
    models = height - editor - tabs
    grid = [
        Region(x, editor + y, cell_width, cell_height)
        for y, cell_height in _model_rows(models, rows, shape.active // columns)
        for x, cell_width in split(width, columns)
    ]
    return Arrangement(
        Region(0, 0, width, editor),
        grid,
        Region(0, editor + models, width, tabs),
        Region(0, height, width, 1),
    )


def _model_rows(height: int, row_count: int, active_row: int) -> list[tuple[int, int]]:
    """Equal rows, or where those would hold no table, all that can be spared for the active one."""
    if not _MIN_MODEL_HEIGHT < height / row_count < _HEIGHT_WITH_TABLE:
        return split(height, row_count)
    heights = [_MIN_MODEL_HEIGHT] * row_count
    heights[active_row] += height - sum(heights)
    return list(zip(accumulate(heights, initial=0), heights, strict=False))


def _heights(height: int, model_rows: int, shape: Shape) -> tuple[int, int]:
    """The heights of the editor and the tabs. The models take the rest."""
    editor = min(height, max(3, height // 4 if shape.has_tall_editor else (height + 1) // 7))
    least = min(height - editor, model_rows * _MIN_MODEL_HEIGHT)
    if shape.is_zoomed:
        if shape.focus == "editor":
            return height - least, 0
        return editor, height - editor if shape.focus == "tabs" else 0
    room = height - editor
    is_cramped = room < _ROOMY_HEIGHT_PER_ROW * (model_rows + 1)
    share = 0.45 if model_rows == 1 else 0.3 if is_cramped else 0.4
    if shape.focus == "tabs" and is_cramped:
        share = 0.62
    tabs = min(round(room * share), room - least)
    return editor, tabs + (height - editor - tabs) % model_rows
