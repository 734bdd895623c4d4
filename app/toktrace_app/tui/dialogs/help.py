"""The help screen: what to press for each job, how to read the screen, and every key."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from textual import events
from textual.app import ComposeResult
from textual.containers import VerticalScroll
from textual.content import Content
from textual.widgets import Static

from toktrace_app.tui.commands import GROUPS, shown_keys
from toktrace_app.tui.dialogs.dialog import Dialog
from toktrace_app.tui.screen import Inspector

_JOBS = {
    "Esc, Enter": "Why does this word split so? [ and ] step through its merges",
    "Esc, /": "Why is some token never produced? Search, and read the answer",
    "Esc, 5": "What is wrong with this model? Enter applies a fix",
    "Esc, 4": "Where do two models part, and which setting is to blame?",
    "Esc, H": "What is the smallest text on which they differ?",
    "Esc, 8": "Which model is cheapest for this text?",
    "F3": "Read ids pasted from a log, or render a chat",
    "Ctrl+S": "Export the evidence: JSON, Markdown, HTML or CSV",
}
_LEGEND = {
    "a│b": "A boundary between tokens",
    "a┃b  ≠": "Here the models split the text differently",
    "underlined": "It would change if the setting beside it were flipped",
    "·  ↵  ⇥  ␀": "A space, a line feed, a tab, a control character",
    "‹ZWJ›  ◌́": "An invisible character; a mark with no letter under it",
    "‹F0 9F›": "Bytes that are only part of a character",
}
_EDITOR = {
    "Shift+arrows": "Select; so do dragging and double clicks",
    "Ctrl+←  Ctrl+→": "Move by word",
    "Ctrl+Home  Ctrl+End": "Go to the start or the end",
    "Ctrl+Backspace": "Delete a word",
}
_KEY_WIDTH = 21
_CLOSING_KEYS = ("escape", "f1", "q", "question_mark", "ctrl+c")


class Help(Dialog):
    DEFAULT_CSS = """
    Help {
        align: center middle;
        VerticalScroll {
            width: 100%; max-width: 92; height: 100%; max-height: 44; padding: 0 1;
            background: $surface; border: round $primary; scrollbar-size-vertical: 1;
            scrollbar-background: $surface;
            border-title-style: bold; border-subtitle-color: $text-muted;
        }
    }
    """

    def compose(self) -> ComposeResult:
        with VerticalScroll() as frame:
            frame.border_title = "toktrace"
            frame.border_subtitle = "↑↓ scroll · Esc close"
            yield Static(Content("\n").join(_lines(min(self.app.size.width, 92) - 5)))

    def take(self, event: events.Key | events.Paste) -> bool:
        closes = isinstance(event, events.Key) and event.key in _CLOSING_KEYS
        if closes:
            self.dismiss()
        return closes


def _lines(width: int) -> Iterator[Content]:
    yield Content("Type to tokenize. Esc leaves the editor, and then letters are commands.")
    yield from _section("Start here", _JOBS.items(), width)
    yield from _section("Reading the screen", _LEGEND.items(), width)
    for title, commands in GROUPS.items():
        keys = [("  ".join(shown_keys(each)), each.title) for each in commands if each.keys]
        yield from _section(title, [*keys, *(_EDITOR.items() if title == "Text" else ())], width)


def _section(title: str, rows: Iterable[tuple[str, str]], width: int) -> Iterator[Content]:
    yield Content("")
    yield Content.styled(title, "bold")
    key_width = min(_KEY_WIDTH, max(len(key) for key, _ in rows) + 2)
    for key, text in rows:
        lead = Content.styled(key, "$primary").truncate(key_width, pad=True)
        for line in Content(text).wrap(max(width - key_width, 10)):
            yield lead + line
            lead = Content(" " * key_width)


def show(screen: Inspector) -> None:
    screen.app.push_screen(Help())
