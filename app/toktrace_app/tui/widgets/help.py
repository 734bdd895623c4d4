"""The help screen: what to press for each job, how to read the screen, and every key."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from textual import events
from textual.app import ComposeResult
from textual.containers import VerticalScroll
from textual.content import Content
from textual.widgets import Static

from toktrace_app.tui.keys import Command, Group
from toktrace_app.tui.widgets.modal import Modal

_QUESTIONS = {
    Command.EXPLAIN: "Why does this word split so?",
    Command.SEARCH: "Why is some token never produced? Search, and read the answer",
    Command.SHOW_FINDINGS: "What is wrong with this model, and what fixes it?",
    Command.SHOW_DIFF: "Where do two models part, and which setting is to blame?",
    Command.HUNT: "What is the smallest text on which they differ?",
    Command.SHOW_FIGURES: "Which model is cheapest for this text?",
    Command.NEXT_MODE: "Read ids pasted from a log, or render a chat",
    Command.SHOW_PAIR: "What is a model given for two texts, or for one that is too long?",
    Command.OPEN_DATASET: "What would a model be trained on? Audit a dataset",
    Command.EXPORT: "Export the evidence: JSON, Markdown, HTML or CSV",
}
_LEGEND = {
    "a│b": "A boundary between tokens",
    "a┃b  ≠": "Here the models split the text differently",
    "underlined": "It would change if the setting beside it were flipped",
    "·  ↵  ⇥  ␀": "A space, a line feed, a tab, a control character",
    "‹ZWJ›  ◌́": "An invisible character; a mark with no letter under it",
    "‹F0 9F›": "Bytes that are only part of a character",
    "a⟦b⟧  ✂c": "In a dataset: b is trained and a is not; truncation cuts c off",
}
_KEY_WIDTH = 22
_CLOSING_KEYS = ("escape", "f1", "q", "question_mark", "ctrl+c")


class Help(Modal):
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
    questions = [(command.from_anywhere, text) for command, text in _QUESTIONS.items()]
    yield from _section("Start here", questions, width)
    yield from _section("Reading the screen", _LEGEND.items(), width)
    for group in Group:
        commands = (each for each in Command if each.group is group and each.keys)
        yield from _section(
            group.value, [("  ".join(c.shown_keys), c.title) for c in commands], width
        )


def _section(title: str, rows: Iterable[tuple[str, str]], width: int) -> Iterator[Content]:
    yield Content("")
    yield Content.styled(title, "bold")
    key_width = min(_KEY_WIDTH, max(len(keys) for keys, _ in rows) + 2)
    for keys, text in rows:
        lead = Content.styled(keys, "$primary")
        if len(keys) >= key_width:
            yield lead
            lead = Content("")
        for line in Content(text).wrap(max(width - key_width, 10)):
            yield lead.truncate(key_width, pad=True) + line
            lead = Content("")
