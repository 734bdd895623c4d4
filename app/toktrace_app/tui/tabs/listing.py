"""What a tab gives its pane to show: rows that scroll, between lines that stay in place."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple, TypeVar, cast, overload

from toktrace.report.blocks import Block, Table
from toktrace_app.session.notices import Notice
from toktrace_app.session.state import Slot, State
from toktrace_app.terminal.blocks import TableLayout, block_lines
from toktrace_app.terminal.lines import Line, paragraph
from toktrace_app.tui.intents import Intent
from toktrace_app.tui.keys import Command, worded

Answer = TypeVar("Answer")
Drawn = TypeVar("Drawn")
_MEASURED_ROWS = 32
_UNLIMITED_WIDTH = 1 << 12


class Row(NamedTuple):
    line: Line
    action: Intent | None = None
    """What Enter or a second click does."""
    place: Intent | None = None
    """What choosing the row selects."""
    continues: bool = False
    """Whether it belongs with the row above."""
    uncut: Line | None = None
    """What is shown while the row is chosen, if `line` has cells that were cut to fit."""


class Listing(NamedTuple):
    rows: Sequence[Row] = ()
    head: Sequence[Line] = ()
    foot: Sequence[Line] = ()
    first: int = 0
    """The row that is chosen until the user chooses another."""
    is_awaited: bool = False
    """Whether this only stands in for an answer that is on its way."""
    search_count: str | None = None
    """With this, the search field is shown."""


class Memo:
    """The last thing that a column drew, since a long answer is slow to lay out at every key."""

    key: tuple[Any, ...] = (None, None, None)
    drawn: object = None


class TabColumn(NamedTuple):
    state: State
    slot: Slot
    width: int
    memo: Memo

    def drawn(self, draw: Callable[[Answer, int], Drawn], answer: Answer) -> Drawn:
        """`draw(answer, width)`, which is called again only for another answer or width."""
        memo = self.memo
        if memo.key[:2] != (draw, self.width) or memo.key[2] is not answer:
            memo.drawn, memo.key = draw(answer, self.width), (draw, self.width, answer)
        return cast(Drawn, memo.drawn)

    def without_answer(self, reason: Notice | None, waiting: str = "") -> Listing:
        if reason is None:
            return Listing((), [Line(waiting, "dim")], is_awaited=True)
        return Listing(notice_rows(reason, self.width))


def notice_rows(notice: Notice, width: int) -> list[Row]:
    role = "dim" if notice.severity == "information" else notice.severity
    return entry_rows(paragraph(worded(notice), width, role))


def entry_rows(
    lines: Iterable[Line], action: Intent | None = None, place: Intent | None = None
) -> list[Row]:
    """Lines that are chosen as one."""
    return [Row(line, action, place, continues=index > 0) for index, line in enumerate(lines)]


def report_lines(blocks: Iterable[Block], width: int) -> list[Line]:
    return list(block_lines(blocks, width))


def table_layout(table: Table, width: int) -> TableLayout:
    return TableLayout(table, width, sample_rows=_MEASURED_ROWS)


def uncut_layout(table: Table) -> TableLayout:
    """Each column is as wide as its cells, whatever the room."""
    return table_layout(table, _UNLIMITED_WIDTH)


def with_key(line: Line, command: Command, effect: str, intent: Intent | None = None) -> Line:
    """Adds `  r reset`, which can be clicked."""
    line.add("  " if line.width else "").add(command.shown_keys[0], "key", intent or command)
    return line.add(f" {effect}", "dim", intent or command)


class LazyRows(Sequence[Row]):
    """Rows that are made only when they are on show."""

    def __init__(self, length: int, make: Callable[[int], Row]) -> None:
        self._indices, self._make = range(length), make

    def __len__(self) -> int:
        return len(self._indices)

    @overload
    def __getitem__(self, index: int) -> Row: ...
    @overload
    def __getitem__(self, index: slice) -> list[Row]: ...
    def __getitem__(self, index: int | slice) -> Row | list[Row]:
        if isinstance(index, slice):
            return list(map(self._make, self._indices[index]))
        return self._make(self._indices[index])
