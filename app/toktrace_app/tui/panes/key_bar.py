"""The last row: the keys that matter now, or what the last one did."""

from __future__ import annotations

from toktrace_app.terminal import terminal_text
from toktrace_app.terminal.lines import Line
from toktrace_app.tui.details.tabs import TABS
from toktrace_app.tui.panes.canvas import Canvas
from toktrace_app.tui.state import State

_NOTICE_SECONDS = 4
_Hint = tuple[str, str, str | None]
_ALWAYS: list[_Hint] = [
    ("F1", "help", "help"),
    ("^P", "commands", "palette"),
    ("^Q", "quit", "quit"),
]


class KeyBar(Canvas):
    notice = ""

    def announce(self, text: str) -> None:
        def expire() -> None:
            if self.notice is text:
                self.notice = ""
                self.redraw()

        self.notice = text
        self.set_timer(_NOTICE_SECONDS, expire)

    def draw(self, width: int, height: int) -> list[Line]:
        right = Line()
        for hint in _ALWAYS:
            right.extend(_hint(hint))
        left = Line(f" {terminal_text.message(self.notice)}" if self.notice else "", "good")
        for hint in () if self.notice else _hints(self.state):
            if left.width + _hint(hint).width + right.width <= width:
                left.extend(_hint(hint))
        if left.width + right.width <= width:
            left.pad(width - right.width).extend(right)
        return [left.pad(width).under("bar")]


def _hint(hint: _Hint) -> Line:
    key, title, command = hint
    return Line(" ").add(key, "key", command).add(f" {title} ", "", command)


def _hints(state: State) -> list[_Hint]:
    """In order of need: a narrow screen leaves out the last."""
    if state.focus == "editor":
        return [
            ("Esc", "browse", "browse"),
            ("F2", "models", "models"),
            ("F3", "ids/chat", "next-mode"),
            ("^O", "open", "open"),
            ("^S", "export", "export"),
            ("^K", "any character", "code-point"),
            ("^Z", "undo", "undo"),
        ]
    if state.is_searching:
        return [("Enter", "done", None), ("↑↓", "choose", None), ("^U", "clear", None)]
    other_model: list[_Hint] = [("Tab", "model", "next-model")] * (len(state.slots) > 1)
    if state.focus == "models":
        return [
            ("i", "edit", "edit"),
            ("←→", "token", None),
            ("Enter", "why", "explain"),
            ("1-8", "tabs", None),
            *other_model,
            ("n", "next difference", "next-difference"),
            ("m", "models", "models"),
            ("/", "search", "search"),
            ("y", "copy", "copy-ids"),
            ("e", "export", "export"),
            ("z", "zoom", "zoom"),
        ]
    enter_does = TABS[state.tab].enter_does
    own: dict[str, list[_Hint]] = {
        "why": [("[ ]", "step", None)],
        "diff": [("↑↓", "choose", None), ("H", "hunt", "hunt")],
        "options": [("b", "beside original", "beside"), ("r", "reset", "reset")],
        "vocabulary": [("/", "search", "search")],
    }
    return [
        ("Esc", "back", "browse"),
        *([("Enter", enter_does, None)] if enter_does else []),
        *own.get(state.tab, []),
        *other_model,
        ("←→", "tabs", None),
        ("z", "zoom", "zoom"),
        ("i", "edit", "edit"),
    ]
