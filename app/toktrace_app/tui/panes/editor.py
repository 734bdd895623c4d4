"""The editor. Textual's TextArea rewrites line ends and wraps all the text, so this is ours."""

from __future__ import annotations

from collections.abc import Callable
from itertools import pairwise

from textual import events
from textual.geometry import Offset

from toktrace.base.wording import counted
from toktrace.text.alignment import Span
from toktrace_app.terminal import terminal_text
from toktrace_app.terminal.lines import Line, rule
from toktrace_app.tui import buffer as moves
from toktrace_app.tui.buffer import Buffer
from toktrace_app.tui.intents import Intent, setting
from toktrace_app.tui.panes.canvas import Canvas
from toktrace_app.tui.selection import editing, selected_span
from toktrace_app.tui.state import State
from toktrace_app.tui.wrapping import Row, Viewport, glyph_span, runs

_Motion = Callable[[bytes, int], int]
_MOTIONS: dict[str, _Motion] = {
    "left": moves.previous_char,
    "right": moves.next_char,
    "ctrl+left": moves.previous_word,
    "ctrl+right": moves.next_word,
    "alt+left": moves.previous_word,
    "alt+right": moves.next_word,
    "home": moves.line_start,
    "end": moves.line_end,
    "ctrl+home": lambda data, caret: 0,
    "ctrl+end": lambda data, caret: len(data),
}
_DELETIONS: dict[str, _Motion] = {
    "backspace": moves.previous_char,
    "delete": moves.next_char,
    "ctrl+backspace": moves.previous_word,
    "alt+backspace": moves.previous_word,
    "ctrl+w": moves.previous_word,
    "ctrl+delete": moves.next_word,
    "ctrl+u": moves.line_start,
}
_TYPED = {"enter": "\n", "tab": "\t"}
_MODES = {
    "text": ("Text", "Type or paste any text. ^O opens a file, ^K types any code point."),
    "ids": ("Ids", "Paste ids from a log: a list, a tensor, JSON or plain numbers."),
    "chat": ("Chat", 'Paste messages as JSON: [{"role": "user", "content": "Hello"}]'),
}
# A margin on the left; on the right, a cell for the line end and one for the scroll bar.
_FRAME_WIDTH = 3


class Editor(Canvas):
    def __init__(self) -> None:
        super().__init__()
        self._viewport = Viewport()
        self._followed = Buffer()
        self._goal: tuple[int, int] | None = None
        """The caret after a vertical move, and the column that it was aiming for."""
        self._is_dragging = False

    def draw(self, width: int, height: int) -> list[Line]:
        state, data = self.state, self.state.buffer.data
        self._follow(state.buffer, max(width - _FRAME_WIDTH, 1), max(height - 1, 1))
        rows, highlights = self._viewport.rows(data), self._highlights()
        lines = [_draw_row(row, highlights) for row in rows]
        self._place_cursor(rows)
        if not data:
            lines[0].add(_MODES[state.mode][1], "dim")
        if rows[0].start or not rows[-1].is_last:
            thumb = min(len(rows) - 1, rows[0].start * len(rows) // len(data))
            thumb = len(rows) - 1 if rows[-1].is_last else thumb
            for y, line in enumerate(lines):
                line.pad(width - 1).add("▐" if y == thumb else "▕", "dim" if y == thumb else "rule")
        return [_title(state, width), *lines]

    def _place_cursor(self, rows: list[Row]) -> None:
        """An input method shows its candidates at the terminal's own, hidden, cursor."""
        caret = self.state.buffer.caret
        for y, row in enumerate(rows, 1):
            if row.holds(caret) and self.state.focus == "editor":
                before = runs(row.content[: caret - row.start])
                self.app.cursor_position = Offset(
                    1 + sum(terminal_text.cell_width(s) for s, _ in before), y
                )

    def _follow(self, buffer: Buffer, width: int, height: int) -> None:
        view = self._viewport
        if edit := buffer.edit_since(self._followed):
            view = view.after(edit)
        is_resized = (width, height) != (view.width, view.height)
        if is_resized or (buffer.revision != self._followed.revision and not edit):
            view = view.rewrapped(buffer.data, width, height)
        if is_resized or buffer is not self._followed:
            view = view.showing(buffer.data, buffer.caret)
        self._viewport, self._followed = view, buffer

    def _highlights(self) -> list[tuple[Span, str]]:
        state, buffer = self.state, self.state.buffer
        found: list[tuple[Span, str]] = []
        if buffer.caret != buffer.anchor:
            found.append((buffer.selected_span, "linked"))
        elif state.mode != "chat" and (span := selected_span(state)):
            found.append((span, "word" if state.focus == "editor" else "linked"))
        if state.focus == "editor":
            found.append(((buffer.caret, buffer.caret + 1), "caret"))
        return found

    def press(self, event: events.Key) -> Intent | None:
        extend = "shift+" in event.key
        key = event.key.replace("shift+", "")
        page = self._viewport.height
        if rows := {"up": -1, "down": 1, "pageup": -page, "pagedown": page}.get(key):
            offset = self._vertical_target(rows)
            return editing(lambda buffer: buffer.move(offset, extend=extend))
        if key in _MOTIONS:
            return editing(lambda buffer: _move(buffer, key, extend))
        if key in _DELETIONS:
            return editing(lambda b: b.delete_to(_DELETIONS[key](b.data, b.caret)))
        if typed := _TYPED.get(event.key) or typed_character(event):
            return editing(lambda buffer: buffer.insert(typed, typed=True))
        return None

    def _vertical_target(self, row_count: int) -> int:
        data, caret = self.state.buffer.data, self.state.buffer.caret
        row = self._viewport.locate(data, caret)
        column = self._goal[1] if self._goal and self._goal[0] == caret else row.column_of(caret)
        target = self._viewport.row_from(data, row, row_count)
        edge = 0 if row_count < 0 else len(data)
        self._goal = (edge if target == row else target.offset_at(column), column)
        return self._goal[0]

    def wheel(self, rows: int) -> None:
        data = self.state.buffer.data
        if rows < 0 or not self._viewport.rows(data)[-1].is_last:
            self._viewport = self._viewport.scrolled(data, rows)
            self.redraw()

    def on_mouse_down(self, event: events.MouseDown) -> None:
        if event.y == 0 or event.button != 1:
            return
        self._is_dragging = True
        self.capture_mouse()
        offset = self._offset_at(event.offset)
        move = editing(lambda buffer: buffer.move(offset, extend=event.shift))
        self.request((setting(focus="editor"), move))

    def on_mouse_move(self, event: events.MouseMove) -> None:
        if self._is_dragging:
            offset = self._offset_at(event.offset)
            self.request(editing(lambda buffer: buffer.move(offset, extend=True)))

    def on_mouse_up(self) -> None:
        self._is_dragging = False
        self.release_mouse()

    def on_click(self, event: events.Click) -> None:
        if event.y > 0 and event.chain > 1:
            self.request(editing(_select_word if event.chain == 2 else _select_line))

    def _offset_at(self, point: Offset) -> int:
        data = self.state.buffer.data
        rows = self._viewport.rows(data)
        if point.x >= self.area.width - 1 and (rows[0].start or not rows[-1].is_last):
            return len(data) * (point.y - 1) // max(len(rows) - 1, 1)
        return self._viewport.row_from(data, rows[0], point.y - 1).offset_at(point.x - 1)


def typed_character(event: events.Key) -> str | None:
    """Unlike `Key.is_printable`, this lets a keyboard's no-break spaces and joiners through."""
    text = event.character
    if not text or min(text) < " " or text == "\x7f" or event.key.startswith(("alt+", "ctrl+")):
        return None
    return text


def _move(buffer: Buffer, key: str, extend: bool) -> Buffer:
    if key in ("left", "right") and buffer.caret != buffer.anchor and not extend:
        return buffer.move(buffer.selected_span[key == "right"])
    return buffer.move(_MOTIONS[key](buffer.data, buffer.caret), extend=extend)


def _select_word(buffer: Buffer) -> Buffer:
    end = moves.next_word(buffer.data, buffer.caret)
    return buffer.select(moves.previous_word(buffer.data, end), end)


def _select_line(buffer: Buffer) -> Buffer:
    data, caret = buffer.data, buffer.caret
    return buffer.select(moves.line_start(data, caret), moves.line_end(data, caret))


def _title(state: State, width: int) -> Line:
    left, buffer = Line(), state.buffer
    for mode, (name, _) in _MODES.items():
        left.add("" if mode == "text" else " · ", "rule")
        left.add(name, "bold accent" if mode == state.mode else "dim", f"mode-{mode}")
    right = Line()
    if not state.flags.add_special:
        right.add("add_special off", "warning", "add-special").add(" · ", "dim")
    if not state.flags.parse_special:
        right.add("parse_special off", "warning", "parse-special").add(" · ", "dim")
    if right.width + 72 <= width:
        start, end = buffer.selected_span
        char = buffer.data[start : moves.next_char(buffer.data, start)].decode()
        code = f"U+{ord(char):04X} at " if char else ""
        right.add(f"{start}..{end} · " if start < end else f"{code}byte {start:,} · ", "dim")
    right.add(f"{counted(buffer.char_count, 'char')} · {counted(len(buffer.data), 'byte')}", "dim")
    return rule(left, right, width, focused=state.focus == "editor")


def _draw_row(row: Row, highlights: list[tuple[Span, str]]) -> Line:
    """Of two highlights on one glyph, the later wins."""
    content, line = row.content, Line(" ")
    here = [
        (
            glyph_span(content, max(start, row.start) - row.start, min(end, row.end) - row.start),
            role,
        )
        for (start, end), role in highlights
        if max(start, row.start) < min(end, row.end)
    ]
    line_end = len(content) - content.endswith(b"\n")
    edges = {0, line_end, len(content), *(edge for span, _ in here for edge in span)}
    for low, high in pairwise(sorted(edges)):
        roles = [role for (start, end), role in here if start <= low < end]
        for shown, is_stand_in in runs(content[low:high]):
            line.add(shown, roles[-1] if roles else "dim" if is_stand_in else "")
    if row.is_last and ((row.end, row.end + 1), "caret") in highlights:
        line.add(" ", "caret")
    return line
