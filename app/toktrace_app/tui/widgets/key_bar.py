"""The last row: the keys that matter now, or what the last one did."""

from __future__ import annotations

from collections.abc import Iterator

from toktrace_app.session import audits
from toktrace_app.session.state import State, Tab
from toktrace_app.terminal import terminal_text
from toktrace_app.terminal.lines import Line
from toktrace_app.tui.keys import Command
from toktrace_app.tui.widgets.canvas import Canvas

_NOTICE_SECONDS = 4
_Hint = Command | tuple[Command, Command]
"""A command, or two that go together, such as back and forth. The last one's word is shown."""

# Each list is in order of need, since a narrow screen leaves out the last.
_ALWAYS = [Command.HELP, Command.PALETTE, Command.QUIT]
_IN_EDITOR: list[_Hint] = [
    Command.BROWSE, Command.OPEN_MODEL, Command.NEXT_MODE, Command.EXPORT, Command.OPEN_TEXT,
    Command.OPEN_DATASET, Command.OTHER_TEXT, Command.CODE_POINT, Command.UNDO,
]  # fmt: skip
_IN_MODELS: list[_Hint] = [
    Command.EDIT, (Command.PREVIOUS_TOKEN, Command.NEXT_TOKEN), Command.EXPLAIN,
    (Command.SHOW_WHY, Command.SHOW_PAIR), Command.NEXT_MODEL, Command.NEXT_DIFFERENCE,
    Command.OPEN_MODEL, Command.SEARCH, Command.COPY_SELECTED_IDS, Command.EXPORT, Command.ZOOM,
]  # fmt: skip
_FLAGGED = Command.PREVIOUS_FLAGGED, Command.NEXT_FLAGGED
_IN_DATASET: list[_Hint] = [
    (Command.PREVIOUS_DATA_ROW, Command.NEXT_DATA_ROW), Command.EXPLAIN, Command.GO_TO_ROW,
    (Command.PREVIOUS_TOKEN, Command.NEXT_TOKEN), (Command.SHOW_WHY, Command.SHOW_PAIR),
    Command.NEXT_MODEL, Command.AUDIT_OPTION, Command.EDIT, Command.ZOOM, Command.OPEN_DATASET,
]  # fmt: skip
_ROWS = Command.PREVIOUS_ROW, Command.NEXT_ROW
_IN_SEARCH: list[_Hint] = [Command.END_SEARCH, _ROWS, Command.CLEAR_SEARCH]
_IN_TAB: dict[Tab, list[_Hint]] = {
    Tab.WHY: [(Command.PREVIOUS_MERGE, Command.NEXT_MERGE)],
    Tab.DIFF: [_ROWS, Command.HUNT],
    Tab.OPTIONS: [Command.USE_ROW, Command.BESIDE_ORIGINAL, Command.RESET_OPTIONS],
    Tab.VOCABULARY: [Command.USE_ROW, Command.SEARCH],
    Tab.PAIR: [
        (Command.PREVIOUS_WINDOW, Command.NEXT_WINDOW), Command.SET_LIMIT, Command.OTHER_TEXT,
    ],
}  # fmt: skip
_IN_ANY_TAB: list[_Hint] = [
    Command.NEXT_MODEL, (Command.PREVIOUS_TAB, Command.NEXT_TAB), Command.ZOOM, Command.EDIT,
]  # fmt: skip


class KeyBar(Canvas):
    notice = ""
    _drawn: tuple[object, Line] = (None, Line())

    def announce(self, text: str) -> None:
        def expire() -> None:
            if self.notice is text:
                self.notice = ""
                self.redraw()

        self.notice = text
        self.set_timer(_NOTICE_SECONDS, expire)

    def draw(self, width: int, height: int) -> list[Line]:
        content = (self.notice, self._hints(), width, self.host.view.focus == "editor")
        if content != self._drawn[0]:
            self._drawn = content, _bar(*content)
        return [self._drawn[1]]

    def _hints(self) -> list[_Hint]:
        view, state = self.host.view, self.state
        if view.focus == "editor":
            return _IN_EDITOR
        if view.is_searching:
            return _IN_SEARCH
        in_tab = [Command.BROWSE, *_IN_TAB.get(state.tab, []), *_IN_ANY_TAB]
        hints = _IN_MODELS if view.focus == "models" else in_tab
        if state.mode == "dataset":
            rest = _IN_DATASET if view.focus == "models" else in_tab
            hints = [_FLAGGED, *_passing_hints(state), *rest]
        return [hint for hint in hints if hint is not Command.NEXT_MODEL or state.slots[1:]]


def _passing_hints(state: State) -> Iterator[_Hint]:
    """The keys of a dataset that mean something only at times."""
    if state.slot and state.slot.row and state.slot.row.side_name:
        yield Command.SWITCH_SIDE
    if any(audits.unfinished_job(state, slot) for slot in state.slots):
        yield Command.TOGGLE_AUDIT


def _bar(notice: str, hints: list[_Hint], width: int, is_typing: bool) -> Line:
    right = Line()
    for command in _ALWAYS:
        right.extend(_drawn_hint(command, is_typing=True))
    left = Line(f" {terminal_text.visible_prose(notice)}" if notice else "", "good")
    for line in (_drawn_hint(hint, is_typing=is_typing) for hint in hints if not notice):
        if left.width + line.width + right.width <= width:
            left.extend(line)
    if left.width + right.width <= width:
        left.pad(width - right.width).extend(right)
    return left.pad(width).under("bar")


def _drawn_hint(hint: _Hint, *, is_typing: bool) -> Line:
    """Outside the editor a letter is a command, and is shorter than the key that comes first."""
    commands = hint if isinstance(hint, tuple) else (hint,)
    keys = [c.shown_keys[0] if is_typing else min(c.shown_keys, key=len) for c in commands]
    target = None if isinstance(hint, tuple) or hint.group.is_local else hint
    shown = (
        ("-" if keys[0].isdigit() else " " if keys[0].isascii() else "")
        .join(keys)
        .replace("Ctrl+", "^")
    )
    return Line(" ").add(shown, "key", target).add(f" {commands[-1].hint} ", "", target)
