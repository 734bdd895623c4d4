"""The editor. Textual's TextArea rewrites line ends and wraps all the text, so this is ours."""

from __future__ import annotations

from collections.abc import Callable
from itertools import pairwise

from textual import events
from textual.geometry import Offset

from toktrace.report.wording import counted
from toktrace.services.basics import EncodeFlags, Span
from toktrace_app.session import buffer as moves
from toktrace_app.session.buffer import Buffer
from toktrace_app.session.selection import editing, selected_span
from toktrace_app.session.state import State
from toktrace_app.terminal import terminal_text
from toktrace_app.terminal.lines import Line, rule
from toktrace_app.tui.intents import Host, Intent, focusing
from toktrace_app.tui.keys import Command, Group, find_command, typed_character
from toktrace_app.tui.widgets.canvas import Canvas
from toktrace_app.tui.widgets.wrapping import TextRow, Viewport, glyph_span, runs

_Motion = Callable[[bytes, int], int]
_MOTIONS: dict[Command, _Motion] = {
    Command.CHAR_LEFT: moves.previous_char,
    Command.CHAR_RIGHT: moves.next_char,
    Command.WORD_LEFT: moves.previous_word,
    Command.WORD_RIGHT: moves.next_word,
    Command.LINE_START: moves.line_start,
    Command.LINE_END: moves.line_end,
    Command.TEXT_START: lambda data, caret: 0,
    Command.TEXT_END: lambda data, caret: len(data),
}
_DELETIONS: dict[Command, _Motion] = {
    Command.DELETE_LEFT: moves.previous_char,
    Command.DELETE_RIGHT: moves.next_char,
    Command.DELETE_WORD_LEFT: moves.previous_word,
    Command.DELETE_WORD_RIGHT: moves.next_word,
    Command.DELETE_TO_LINE_START: moves.line_start,
}
_TYPED = {"enter": "\n", "tab": "\t"}
_MODES = {
    "text": Command.TEXT_MODE,
    "ids": Command.IDS_MODE,
    "chat": Command.CHAT_MODE,
    "dataset": Command.DATASET_MODE,
}
_PLACEHOLDERS = {
    "text": f"Type or paste any text. {Command.OPEN_TEXT.from_anywhere} opens a file.",
    "ids": "Paste ids from a log: a list, a tensor, JSON or plain numbers.",
    "chat": 'Paste messages as JSON: [{"role": "user", "content": "Hello"}]',
}
# A margin on the left; on the right, a cell for the line end and one for the scroll bar.
_FRAME_WIDTH = 3


class Editor(Canvas):
    def __init__(self, host: Host) -> None:
        super().__init__(host)
        self._viewport = Viewport()
        self._followed = Buffer()
        self._goal: tuple[int, int] | None = None
        """The caret after a vertical move, and the column that it was aiming for."""
        self._is_dragging = False

    @property
    def _is_focused(self) -> bool:
        return self.host.view.focus == "editor"

    def draw(self, width: int, height: int) -> list[Line]:
        state, data = self.state, self.state.buffer.data
        self._follow(state.buffer, max(width - _FRAME_WIDTH, 1), max(height - 1, 1))
        rows, highlights = self._viewport.rows(data), self._highlights()
        lines = [_draw_row(row, highlights) for row in rows]
        self._place_cursor(rows)
        if not data:
            lines[0].add(_PLACEHOLDERS[state.mode], "dim")
        if rows[0].start or not rows[-1].is_last:
            thumb = min(len(rows) - 1, rows[0].start * len(rows) // len(data))
            thumb = len(rows) - 1 if rows[-1].is_last else thumb
            for y, line in enumerate(lines):
                line.pad(width - 1).add("▐" if y == thumb else "▕", "dim" if y == thumb else "rule")
        return [_title(state, width, is_focused=self._is_focused), *lines]

    def _place_cursor(self, rows: list[TextRow]) -> None:
        """An input method shows its candidates at the terminal's own, hidden, cursor."""
        caret = self.state.buffer.caret
        for y, row in enumerate(rows, 1):
            if row.holds(caret) and self._is_focused:
                before = runs(row.content[: caret - row.start])
                self.app.cursor_position = Offset(
                    1 + sum(terminal_text.cell_width(s) for s, _ in before), y
                )

    def _follow(self, buffer: Buffer, width: int, height: int) -> None:
        view = self._viewport
        if edit := buffer.edit_since(self._followed):
            view = view.after(edit)
        is_resized = (width, height) != (view.width, view.height)
        if is_resized or (buffer.revision is not self._followed.revision and not edit):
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
            found.append((span, "word" if self._is_focused else "linked"))
        if self._is_focused:
            found.append(((buffer.caret, buffer.caret + 1), "caret"))
        return found

    def press(self, event: events.Key) -> Intent | None:
        if typed := _TYPED.get(event.key) or typed_character(event):
            return editing(lambda buffer: buffer.insert(typed, typed=True))
        command = find_command(event.key.replace("shift+", ""), Group.EDITOR)
        if command is None:
            return None
        extend, page = "shift+" in event.key, self._viewport.height
        if command in _MOTIONS:
            return editing(lambda buffer: _move(buffer, command, extend=extend))
        if command in _DELETIONS:
            return editing(lambda b: b.delete_to(_DELETIONS[command](b.data, b.caret)))
        rows = {
            Command.LINE_UP: -1, Command.LINE_DOWN: 1,
            Command.PAGE_UP: -page, Command.PAGE_DOWN: page,
        }  # fmt: skip
        offset = self._vertical_target(rows[command])
        return editing(lambda buffer: buffer.move(offset, extend=extend))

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
        self.request((focusing("editor"), move))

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


def _move(buffer: Buffer, command: Command, *, extend: bool) -> Buffer:
    start, end = buffer.selected_span
    if command in (Command.CHAR_LEFT, Command.CHAR_RIGHT) and start < end and not extend:
        return buffer.move(start if command is Command.CHAR_LEFT else end)
    return buffer.move(_MOTIONS[command](buffer.data, buffer.caret), extend=extend)


def _select_word(buffer: Buffer) -> Buffer:
    end = moves.next_word(buffer.data, buffer.caret)
    return buffer.select(moves.previous_word(buffer.data, end), end)


def _select_line(buffer: Buffer) -> Buffer:
    data, caret = buffer.data, buffer.caret
    return buffer.select(moves.line_start(data, caret), moves.line_end(data, caret))


def mode_tabs(state: State) -> Line:
    line = Line()
    for mode, command in _MODES.items():
        if mode != "dataset" or state.dataset:
            line.add("" if mode == "text" else " · ", "rule")
            if mode == "text" and state.pair.other:
                line.extend(_text_tabs(state))
            else:
                line.add(mode.title(), "bold accent" if mode == state.mode else "dim", command)
    return line


def _text_tabs(state: State) -> Line:
    line = Line()
    for name, is_second in (("First text", False), ("Second text", True)):
        is_own = is_second == state.pair.is_second
        role = "bold accent" if is_own and state.mode == "text" else "dim"
        line.add(" · " if is_second else "", "rule")
        line.add(name, role, Command.TEXT_MODE if is_own else Command.OTHER_TEXT)
    return line


def flag_warnings(state: State) -> Line:
    """`add_special off`, and for which models unless that is all of them."""
    line = Line()
    for name in EncodeFlags._fields:
        if letters := [state.letter(slot) for slot in state.slots if not getattr(slot.flags, name)]:
            whose = f" in {' '.join(letters)}" if len(letters) < len(state.slots) else ""
            line.add(f"{name} off{whose}", "warning", Command.SHOW_OPTIONS).add(" · ", "dim")
    return line


def _sample_hint(state: State) -> Line:
    """For as long as no real model is open."""
    specs = [slot.incoming or slot.spec for slot in state.slots]
    if not specs or not all(spec and spec.source.startswith("sample:") for spec in specs):
        return Line()
    line = Line("toy models: ", "warning").add(Command.OPEN_MODEL.shown_keys[0], "key")
    line.add(" opens a real one", "warning").targets.append((0, line.width, Command.OPEN_MODEL))
    return line.add(" · ", "dim")


def _title(state: State, width: int, *, is_focused: bool) -> Line:
    left, right, buffer = mode_tabs(state), flag_warnings(state), state.buffer
    hint, size = _sample_hint(state), counted(len(buffer.data), "byte")
    counts = Line(f"{counted(buffer.char_count, 'char')} · {size}", "dim")
    if left.width + right.width + hint.width + counts.width + 7 <= width:
        right = hint.extend(right)
    if right.width + 72 <= width:
        start, end = buffer.selected_span
        char = buffer.data[start : moves.next_char(buffer.data, start)].decode()
        code = f"U+{ord(char):04X} at " if char else ""
        right.add(f"{start}..{end} · " if start < end else f"{code}byte {start:,} · ", "dim")
    if right.width and left.width + right.width + counts.width + 7 > width:
        warnings = Line(flag_warnings(state).plain.removesuffix(" · "), "warning")
        return rule(left, warnings, width, focused=is_focused)
    return rule(left, right.extend(counts), width, focused=is_focused)


def _draw_row(row: TextRow, highlights: list[tuple[Span, str]]) -> Line:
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
    line_end = len(content.removesuffix(b"\n"))
    edges = {0, line_end, len(content), *(edge for span, _ in here for edge in span)}
    for low, high in pairwise(sorted(edges)):
        roles = [role for (start, end), role in here if start <= low < end]
        for shown, is_stand_in in runs(content[low:high]):
            line.add(shown, roles[-1] if roles else "dim" if is_stand_in else "")
    if row.is_last and ((row.end, row.end + 1), "caret") in highlights:
        line.add(" ", "caret")
    return line
