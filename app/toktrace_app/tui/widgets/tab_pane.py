"""The tabs under the models. On a wide screen, each model's tab sits under that model."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from functools import partial
from itertools import chain

from textual import events

from toktrace.services.open_models import Model
from toktrace_app.session import audits, findings, selection, tabs
from toktrace_app.session.state import Slot, Tab
from toktrace_app.terminal.lines import Line, rule
from toktrace_app.tui import layout
from toktrace_app.tui.intents import Effect, Host, Intent, focusing
from toktrace_app.tui.keys import TAB_COMMANDS, Command, Group, find_command, typed_character
from toktrace_app.tui.tabs.current import current_listing
from toktrace_app.tui.tabs.listing import Listing, Memo, Row, TabColumn
from toktrace_app.tui.widgets.canvas import Canvas
from toktrace_app.tui.widgets.holdover import Holdover

_FAR = 1 << 30
_RULE_CELLS = 4
_SHORT_NAMES = (
    *((Tab.VOCABULARY, "Vocab"), (Tab.FIGURES, "Figs"), (Tab.PIPELINE, "Pipe")),
    *((Tab.ROUND_TRIP, "Trip"), (Tab.OPTIONS, "Opts"), (Tab.FINDINGS, "Find")),
)


class TabPane(Canvas):
    def __init__(self, host: Host) -> None:
        super().__init__(host)
        self._top = 0
        self._page = 1
        self._models: list[Model | None] = []
        self._memos = defaultdict[int, Memo](Memo)
        self._held = defaultdict[int, Holdover[Listing]](lambda: Holdover(self.redraw))

    def draw(self, width: int, height: int) -> list[Line]:
        state = self.state
        title = self._title(width)
        if self._models != (models := [slot.model for slot in state.slots]):
            self._models = models
            self._memos.clear()
            self._held.clear()
        if state.slot is None or not state.is_painted:
            return [title]
        lines = [Line() for _ in range(height - 1)]
        for slot, (x, column_width) in self._columns().items():
            column = self._column(slot, column_width - 1, height - 1)
            for line, part in zip(lines, column, strict=False):
                line.pad(x).extend(part.clipped(column_width - 1))
        return [title, *lines]

    @property
    def _has_columns(self) -> bool:
        return layout.column_count(self.area.width, len(self.state.slots)) == len(self.state.slots)

    def _columns(self) -> dict[Slot, tuple[int, int]]:
        """The start and the width of each model's column."""
        state = self.state
        is_split = state.is_tab_per_model and self._has_columns
        slots = state.slots if is_split else (state.slots[state.active],)
        return dict(zip(slots, layout.split(self.area.width, len(slots)), strict=True))

    def _title(self, width: int) -> Line:
        """Where room is short the keys go first, and then the ends of more and more names."""
        plainer = (
            self._names(dict(_SHORT_NAMES[:count])) for count in range(len(_SHORT_NAMES) + 1)
        )
        for left in chain([self._names({}, has_keys=True)], plainer):
            if left.width + _RULE_CELLS <= width:
                break
        return rule(left, Line(), width, focused=self.host.view.focus == "tabs")

    def _names(self, short_names: dict[Tab, str], *, has_keys: bool = False) -> Line:
        state, left = self.state, Line()
        fault_count = audits.fault_count if state.mode == "dataset" else findings.fault_count
        if state.slot and not self._has_columns:
            letter = state.letter(state.slot) if state.is_tab_per_model else " "
            left.add(letter, "key", Command.NEXT_MODEL).add(" ")
        for tab, command in TAB_COMMANDS.items():
            is_shown = tab is state.tab
            name = tab.value if is_shown else short_names.get(tab, tab.value)
            left.add("" if tab is Tab.WHY else "  ")
            left.add(f"{command.keys[0]} " if has_keys else "", "dim", command)
            left.add(name, "key underline" if is_shown else "", command)
            if tab is Tab.FINDINGS and (total := fault_count(state)):
                left.add(f" {total}", "bold warning", command)
            if tab is Tab.PAIR and state.pair.limits.max_length is not None:
                left.add(" ✂", "warning", command)
        return left

    def _listing(self, slot: Slot, width: int) -> Listing:
        memo = self._memos[self.state.slots.index(slot)]
        return current_listing(TabColumn(self.state, slot, width, memo))

    def _column(self, slot: Slot, width: int, height: int) -> list[Line]:
        state, view, place = self.state, self.host.view, self.state.slots.index(slot)
        listing, is_active = self._listing(slot, width - 1), slot is state.slot
        ready = None if listing.is_awaited else listing
        detail = state.tab, state.is_hunting, state.active, width
        listing = self._held[place].latest(ready, state, detail) or listing
        rows, head = listing.rows, [*listing.head]
        if listing.search_count is not None:
            head.insert(0, self._search_field(listing.search_count, is_active, width - 1))
        head = head[: max(height - 1, 0) if rows else height]
        foot = listing.foot[: max(height - len(head) - 2, 0)]
        room, top, chosen = height - len(head) - len(foot), 0, range(0)
        if is_active and rows:
            chosen, has_moved = _entry(listing, self._cursor(listing), room), self._has_moved
            wanted = self._top if has_moved else 0
            top = min(max(wanted, chosen.stop - room), chosen.start, max(len(rows) - room, 0))
            self._top, self._page = top, max(room, 1)
            if view.focus != "tabs" and not (has_moved and state.tab is Tab.WHY):
                chosen = range(0)
        elif rows:
            top = max(0, listing.first - room + 1)
        activate = partial(selection.activate, index=place), focusing("tabs")
        lines = [Line(" ").extend(line) for line in head]
        shown = _shown_lines(rows, top, room, chosen, width - 3)
        for at, (index, row, content) in enumerate(shown):
            is_first = at == 0 or shown[at - 1][0] != index
            is_pointed = is_first and chosen and index == chosen.start
            line = Line("▸" if is_pointed else " ", "accent").extend(content)
            has_more_below = at == room - 1 and index < len(rows) - 1
            if has_more_below or (at == 0 and index):
                sign = "↓" if has_more_below else "↑"
                line = line.clipped(width - 2).pad(width - 1).add(sign, "accent")
            # The first click chooses a row, and the second acts on it.
            then = row.action if index in chosen else row.place
            line.targets.append((0, width, (activate, then or (), _choosing(index))))
            lines.append(line.pad(width).under("row") if index in chosen else line)
        lines += [Line()] * (height - len(foot) - len(lines))
        return lines + [Line(" ").extend(line) for line in foot]

    def _search_field(self, count: str, is_active: bool, width: int) -> Line:
        query = self.state.query
        field = Line().add(f"{Command.SEARCH.keys[0]} ", "key", Command.SEARCH).add_text(query)
        if self.host.view.is_searching and is_active:
            field.add(" ", "caret")
        if not query:
            field.add(" Search by text, piece or id", "dim", Command.SEARCH)
        return field.pad(width - len(count) - 1).add(f" {count}", "dim")

    @property
    def _has_moved(self) -> bool:
        return self.host.view.chosen_row(self.state) is not None

    def _cursor(self, listing: Listing) -> int:
        row = self.host.view.chosen_row(self.state)
        return min(listing.first if row is None else row, len(listing.rows) - 1)

    def _active_listing(self) -> Listing:
        slot = self.state.slot
        return self._listing(slot, self._columns()[slot][1] - 2) if slot else Listing()

    def press(self, event: events.Key) -> Intent | None:
        if self.host.view.is_searching and (intent := self._press_in_search(event)):
            return intent
        command = find_command(event.key, Group.LIST)
        steps = {
            Command.PREVIOUS_ROW: -1, Command.NEXT_ROW: 1,
            Command.ROWS_BACK: -self._page, Command.ROWS_ON: self._page,
            Command.FIRST_ROW: -_FAR, Command.LAST_ROW: _FAR,
        }  # fmt: skip
        if command in steps:
            return self._move(steps[command])
        if command in (Command.PREVIOUS_TAB, Command.NEXT_TAB):
            order = list(Tab) if command is Command.PREVIOUS_TAB else list(reversed(Tab))
            return TAB_COMMANDS[order[order.index(self.state.tab) - 1]]
        if command is Command.USE_ROW and (listing := self._active_listing()).rows:
            row = listing.rows[cursor := self._cursor(listing)]
            return row.action or (row.place or (), _choosing(cursor))
        return None

    def _press_in_search(self, event: events.Key) -> Intent | None:
        query, command = self.state.query, find_command(event.key, Group.SEARCH)
        if command is Command.END_SEARCH:
            return Effect(lambda host: setattr(host.view, "is_searching", False))
        if command:
            return partial(tabs.search, query="" if command is Command.CLEAR_SEARCH else query[:-1])
        typed = typed_character(event)
        return partial(tabs.search, query=query + typed) if typed else None

    def stepping(self, steps: int) -> Intent:
        """Moves through the merges of the Why tab, whichever pane has the focus."""
        return partial(tabs.show, tab=Tab.WHY), Effect(lambda host: host.perform(self._move(steps)))

    def _move(self, steps: int) -> Intent:
        listing = self._active_listing()
        if listing.is_awaited and self.state.tab is Tab.WHY:  # Steps typed ahead still count.
            return _choosing(max(0, (self.host.view.chosen_row(self.state) or 0) + steps))
        if not listing.rows:
            return ()
        here = _entry(listing, self._cursor(listing), self._page)
        target = here.stop - 1 + steps if steps > 0 else here.start + steps
        cursor = _entry(listing, max(0, min(len(listing.rows) - 1, target)), self._page).start
        return listing.rows[cursor].place or (), _choosing(cursor)

    def wheel(self, rows: int) -> Intent:
        return focusing("tabs"), self._move(rows)

    def clicked_elsewhere(self) -> Intent:
        return focusing("tabs")


def _shown_lines(
    rows: Sequence[Row], top: int, room: int, chosen: range, width: int
) -> list[tuple[int, Row, Line]]:
    """A chosen row is folded so that all of it can be read. The others make room for it."""
    shown = [
        (index, row, line)
        for index, row in enumerate(rows[top : top + room], top)
        for line in (_whole(row, width) if index in chosen else [row.line])
    ]
    if places := [at for at, (index, _, _) in enumerate(shown) if index in chosen]:
        del shown[: max(0, min(places[0], places[-1] + 1 - room))]
    return shown[:room]


def _whole(row: Row, width: int) -> list[Line]:
    """`width` leaves room for an arrow, which a line that fits the pane may do without."""
    line = row.uncut or row.line
    return [line] if line.width <= width + 2 else line.folded(width)


def _choosing(index: int) -> Effect:
    return Effect(lambda host: host.view.choose_row(host.state, index))


def _entry(listing: Listing, index: int, room: int) -> range:
    """The rows that belong with one. An entry taller than the pane is read a row at a time."""
    rows, start, stop = listing.rows, index, index + 1
    while start and rows[start].continues:
        start -= 1
    while stop < len(rows) and rows[stop].continues:
        stop += 1
    return range(start, stop) if stop - start <= room else range(index, index + 1)
