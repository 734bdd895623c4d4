"""Tokens in a row, as they cut the text: `Token│izers│·love`."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from toktrace_app.views import safe

_MAX_CHIP_WIDTH = 40
_LINE_ENDS = ("↵", "<0x0A>")


class Stream:
    """Wraps tokens into rows. `label` gives the safe text of the token at an index."""

    def __init__(
        self, label: Callable[[int], str], token_count: int, width: int, keeps_lines: bool
    ) -> None:
        self._keeps_lines = keeps_lines
        self._label, self._count, self._width = label, token_count, width

    def chip(self, index: int) -> str:
        return safe.clip(self._label(index), max(1, min(self._width, _MAX_CHIP_WIDTH)))

    def rows_around(self, cursor: int, top: int, row_count: int) -> list[range]:
        """Rows that hold `cursor`. They start at `top` for as long as that shows it."""
        rows = self._rows(min(top, cursor), row_count)
        if cursor >= rows[-1].stop:
            rows = self._rows(rows[0].stop, row_count)
        if cursor >= rows[-1].stop:
            rows = self._rows(self._back(cursor + 1, (row_count + 1) // 2), row_count)
        elif cursor < top:
            rows = self._rows(self._back(min(top, cursor + 1), 1), row_count)
        if len(rows) < row_count and rows[0].start:
            fuller = self._rows(self._back(rows[0].start, row_count - len(rows)), row_count)
            rows = fuller if cursor < fuller[-1].stop else rows
        return rows if rows[0].start <= cursor < rows[-1].stop else self._rows(cursor, row_count)

    def _rows(self, start: int, row_count: int) -> list[range]:
        rows: list[range] = []
        while len(rows) < row_count and (start < self._count or not rows):
            stop = start + self._fitting(range(start, self._count))
            rows.append(range(start, stop))
            start = stop
        return rows

    def _back(self, stop: int, row_count: int) -> int:
        for _ in range(row_count):
            stop -= self._fitting(range(stop - 1, -1, -1))
        return stop

    def _fitting(self, indices: Sequence[int]) -> int:
        """How many of these tokens, taken forwards or backwards, share a row."""
        used, previous = -1, None
        for taken, index in enumerate(indices):
            used += safe.cell_width(self.chip(index)) + 1
            if previous is not None and (used > self._width or self._breaks(min(index, previous))):
                return taken
            previous = index
        return len(indices)

    def _breaks(self, index: int) -> bool:
        """A row ends after a line end, but blank lines stay together: rows are few."""
        ends_line = self._keeps_lines and self._label(index).endswith(_LINE_ENDS)
        return ends_line and not self._label(index + 1).startswith(_LINE_ENDS)
