"""The tabs under the models. On a wide screen, each model's tab sits under that model."""

from __future__ import annotations

from functools import partial

from textual import events

from toktrace_app.terminal.lines import Line, rule
from toktrace_app.tui import layout, selection
from toktrace_app.tui.details.tabs import TABS, Listing, saying
from toktrace_app.tui.faults import describe
from toktrace_app.tui.intents import Intent, setting
from toktrace_app.tui.notes import finding_count
from toktrace_app.tui.panes.canvas import Canvas
from toktrace_app.tui.panes.editor import typed_character
from toktrace_app.tui.state import Slot

_STEPS = {"up": -1, "k": -1, "down": 1, "j": 1}
_FAR = 1 << 30


class DetailPane(Canvas):
    def __init__(self) -> None:
        super().__init__()
        self._top = 0
        self._page = 1

    def draw(self, width: int, height: int) -> list[Line]:
        state = self.state
        title = self._title(width)
        if state.slot is None or not state.is_painted:
            return [title]
        is_split = TABS[state.tab].is_per_model and self._has_columns(width)
        slots = state.slots if is_split else (state.slot,)
        lines = [Line() for _ in range(height - 1)]
        for slot, (x, column_width) in zip(slots, layout.split(width, len(slots)), strict=True):
            column = self._column(slot, column_width - 1, height - 1)
            for line, part in zip(lines, column, strict=False):
                line.pad(x).extend(part.clipped(column_width - 1))
        return [title, *lines]

    def _has_columns(self, width: int) -> bool:
        return layout.column_count(width, len(self.state.slots)) == len(self.state.slots)

    def _title(self, width: int) -> Line:
        state, left = self.state, Line()
        if state.slot and not self._has_columns(width):
            letter = state.letter(state.slot) if TABS[state.tab].is_per_model else " "
            left.add(letter, "key", "next-model").add(" ")
        for number, tab in enumerate(TABS.values(), 1):
            is_shown, command = tab.name == state.tab, f"tab-{tab.name}"
            name = tab.title if width >= 80 or is_shown else tab.title[:4].strip()
            left.add("" if number == 1 else "  ").add(f"{number} " * (width >= 100), "dim", command)
            left.add(name, "key underline" if is_shown else "", command)
            if tab.name == "findings" and (total := finding_count(state)):
                left.add(f" {total}", "bold warning", command)
        return rule(left, Line(), width, focused=state.focus == "details")

    def _listing(self, slot: Slot, width: int) -> Listing:
        tab = TABS[self.state.tab]
        if slot.pipeline is None:
            return Listing()
        result = self.state.results.get(tab.job_name(self.state, slot))
        if result and result.error:
            return saying(describe(result.error), width, "error")
        return tab.module(self.state).listing(self.state, slot, result and result.value, width)

    def _column(self, slot: Slot, width: int, height: int) -> list[Line]:
        state, listing = self.state, self._listing(slot, width - 1)
        rows, is_active = listing.rows, slot is state.slot
        head = listing.head[: max(height - 1, 0) if rows else height]
        foot = listing.foot[: max(height - len(head) - 2, 0)]
        room, top, chosen = height - len(head) - len(foot), 0, range(0)
        if is_active and rows:
            chosen = _entry(listing, self._cursor(listing), room)
            wanted = chosen.start if state.cursor is None else self._top
            top = min(max(wanted, chosen.stop - room), chosen.start, max(len(rows) - room, 0))
            self._top, self._page = top, max(room, 1)
            if state.focus != "details" and not listing.shows_cursor:
                chosen = range(0)
        elif rows:
            top = max(0, min(listing.first, len(rows) - room))
        activate = partial(selection.activate, index=state.slots.index(slot))
        lines = [Line(" ").extend(line) for line in head]
        for index, row in enumerate(rows[top : top + room], top):
            line = Line("▸" if chosen and index == chosen.start else " ", "accent").extend(row.line)
            is_edge = index == top + room - 1 and index < len(rows) - 1
            if is_edge:
                line = line.clipped(width - 2).pad(width - 1).add("↓", "accent")
            # The first click chooses a row, and the second acts on it.
            then = row.action if index in chosen else row.place
            click = (activate, then or (), setting(focus="details", cursor=index))
            line.targets.append((0, width, click))
            lines.append(line.pad(width).under("row") if index in chosen else line)
        lines += [Line()] * (height - len(foot) - len(lines))
        return lines + [Line(" ").extend(line) for line in foot]

    def _cursor(self, listing: Listing) -> int:
        cursor = self.state.cursor
        return min(listing.first if cursor is None else cursor, len(listing.rows) - 1)

    def _active_listing(self) -> Listing:
        state, width = self.state, self.area.width
        if state.slot is None:
            return Listing()
        if TABS[state.tab].is_per_model and self._has_columns(width):
            width = layout.split(width, len(state.slots))[state.active][1]
        return self._listing(state.slot, width - 2)

    def press(self, event: events.Key) -> Intent | None:
        state, key = self.state, event.key
        if state.is_searching:
            if key in ("enter", "escape"):
                return setting(is_searching=False)
            if key in ("backspace", "ctrl+u"):
                return setting(query=state.query[:-1] if key == "backspace" else "", cursor=None)
            if typed := typed_character(event):
                return setting(query=state.query + typed, cursor=None)
        jumps = {"pageup": -self._page, "pagedown": self._page, "home": -_FAR, "end": _FAR}
        if steps := _STEPS.get(key) or jumps.get(key):
            return self.move(steps)
        if side := {"left": -1, "h": -1, "right": 1, "l": 1}.get(key):
            names = list(TABS)
            return f"tab-{names[(names.index(state.tab) + side) % len(names)]}"
        if key in ("enter", "space") and (listing := self._active_listing()).rows:
            row = listing.rows[self._cursor(listing)]
            return row.action or (row.place or (), setting(cursor=self._cursor(listing)))
        return None

    def move(self, steps: int) -> Intent:
        listing = self._active_listing()
        if not listing.rows:
            return ()
        last = len(listing.rows) - 1
        here = _entry(listing, self._cursor(listing), self._page)
        target = max(0, min(last, here.stop - 1 + steps if steps > 0 else here.start + steps))
        cursor = _entry(listing, target, self._page).start
        return listing.rows[cursor].place or (), setting(cursor=cursor)

    def wheel(self, rows: int) -> Intent:
        return setting(focus="details"), self.move(rows)

    def clicked_elsewhere(self) -> Intent:
        return setting(focus="details")


def _entry(listing: Listing, index: int, room: int) -> range:
    """The rows that belong with one. An entry taller than the pane is read a row at a time."""
    rows, start, stop = listing.rows, index, index + 1
    while start and rows[start].continues:
        start -= 1
    while stop < len(rows) and rows[stop].continues:
        stop += 1
    return range(start, stop) if stop - start <= room else range(index, index + 1)
