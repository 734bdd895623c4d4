"""Tokens in rows, as they split the text: `Token│izers│·love`."""

from __future__ import annotations

from typing import TYPE_CHECKING

from toktrace_app.terminal.lines import Line
from toktrace_app.tokens.facts import TokenFacts

if TYPE_CHECKING:
    from toktrace_app.tokens.masks import TokenMasks


class TokenRows:
    def __init__(self, facts: TokenFacts, width: int, row_count: int) -> None:
        self._facts, self._width, self._row_count = facts, width, row_count
        self._ids = facts.window.ids

    def rows(self, top: int) -> list[range]:
        """Rows that hold the selected token. They start at `top` for as long as that shows it."""
        cursor = self._facts.cursor
        rows = self._from(top if top <= cursor else self._back(cursor + 1, 1))
        if cursor >= rows[-1].stop:
            rows = self._from(rows[0].stop)
        if cursor >= rows[-1].stop:
            rows = self._from(self._back(cursor + 1, (self._row_count + 1) // 2))
        if len(rows) < self._row_count and rows[0].start:
            fuller = self._from(self._back(rows[0].start, self._row_count - len(rows)))
            rows = fuller if cursor < fuller[-1].stop else rows
        return rows if rows[0].start <= cursor < rows[-1].stop else self._from(cursor)

    def draw(self, row: range, *, underlines: bool) -> tuple[Line, Line]:
        """A row whose click targets are token indexes, and the marks to go under it."""
        facts, line, marks = self._facts, Line(" "), Line()
        if facts.masks:
            return self._draw_masked(row, facts.masks, underlines=underlines)
        differed = False
        for index in row:
            chip, differs = facts.chips[self._ids[index]], bool(facts.differs(index))
            if index > row.start:
                line.runs.append(("┃", "seam") if differs or differed else ("│", "rule"))
                line.width += 1
            start, role, differed = line.width, facts.role(index, chip, differs), differs
            line.width += chip.width
            if facts.settings(index):
                marks.pad(start).pad(line.width, "mark", "▔")
                role = f"{role} underline" if underlines else role
            line.runs.append((chip.shown, role))
            line.targets.append((start, line.width, index))
        return line, marks

    def _draw_masked(self, row: range, masks: TokenMasks, *, underlines: bool) -> tuple[Line, Line]:
        facts, line, marks = self._facts, Line(), Line()
        for index in row:
            chip = facts.chips[self._ids[index]]
            start = line.add(*masks.before(index, starts_row=index == row.start)).width
            role = facts.role(index, chip, False)
            if role not in ("selected", "linked"):
                role = masks.role(index, role, underlines=underlines)
            line.add(chip.shown, role, index)
            if underline := masks.underline(index):
                is_joined = index > row.start and masks.underline(index - 1) == underline
                marks.pad(0 if is_joined else start).pad(line.width, underline[1], underline[0])
        return line.add(*masks.after_row(row[-1])), marks

    def _from(self, start: int) -> list[range]:
        rows: list[range] = []
        while len(rows) < self._row_count and (start < len(self._ids) or not rows):
            stop = start + self._fitting(range(start, len(self._ids)))
            rows.append(range(start, stop))
            start = stop
        return rows

    def _back(self, stop: int, row_count: int) -> int:
        for _ in range(row_count):
            stop -= self._fitting(range(stop - 1, -1, -1))
        return stop

    def _fitting(self, indices: range) -> int:
        """How many of these tokens, taken forwards or backwards, share a row."""
        chips, used, previous = self._facts.chips, -1, None
        for taken, index in enumerate(indices):
            chip = chips[self._ids[index]]
            used += chip.width + 1
            if previous is not None:
                left, right = (previous, chip) if indices.step > 0 else (chip, previous)
                # Line ends are kept where rows are not too few, but blank lines get no row.
                breaks = left.ends_line and self._row_count > 2 and not right.starts_blank
                if breaks or used > self._width:
                    return taken
            previous = chip
        return len(indices)
