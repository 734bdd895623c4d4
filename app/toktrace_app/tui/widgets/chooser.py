"""Shows a Prompt: type to narrow a list, then choose from it. Tab completes."""

from __future__ import annotations

import json
from collections.abc import Sequence

from textual import events
from textual.app import ComposeResult
from textual.containers import Vertical
from textual.content import Content
from textual.widgets import Input, OptionList, Static

from toktrace_app.session.choices import Choice
from toktrace_app.terminal import terminal_text
from toktrace_app.tui.intents import Host, Prompt
from toktrace_app.tui.keys import typed_character
from toktrace_app.tui.widgets.modal import Modal

_MAX_WIDTH = 84
_FRAME_WIDTH = 8
_MAX_CHARS = 4096
_STEPS = {"up": -1, "down": 1, "pageup": -10, "pagedown": 10}


class Chooser(Modal):
    DEFAULT_CSS = f"""
    Chooser {{
        align: center top;
        & > Vertical {{
            width: 100%; max-width: {_MAX_WIDTH}; height: auto; margin: 2 1 0 1; padding: 0 1;
            background: $surface; border: round $primary;
            border-title-style: bold; border-subtitle-color: $text-muted;
        }}
        Static {{ color: $text-muted; }}
        Input, Input:focus {{ background: $panel; margin: 1 0; padding: 0 1; }}
        OptionList {{
            height: auto; max-height: 12; background: $surface; scrollbar-size-vertical: 1;
            scrollbar-background: $surface;
            text-wrap: nowrap; text-overflow: ellipsis;
        }}
        OptionList > .option-list--option-highlighted {{ background: $primary 35%; }}
    }}
    """

    def __init__(self, host: Host, prompt: Prompt) -> None:
        super().__init__()
        self._host, self._prompt = host, prompt
        self._choices: Sequence[Choice] = ()
        self._rows: list[Content] = []
        self._query: str | None = None
        self._input = Input(
            terminal_text.visible_prose(prompt.value), prompt.placeholder, compact=True
        )
        self._input.cursor_blink = self._input.select_on_focus = False
        self._list = OptionList(compact=True)
        self._list.can_focus = False
        self._whole_note = Static()

    def compose(self) -> ComposeResult:
        with Vertical() as frame:
            frame.border_title = Content(terminal_text.visible_prose(self._prompt.title))
            frame.border_subtitle = "↑↓ choose · Enter accept · Esc cancel"
            if self._prompt.hint:
                yield Static(
                    Content(terminal_text.visible_prose(self._prompt.hint, multiline=True))
                )
            yield self._input
            yield self._list
            yield self._whole_note

    def on_mount(self) -> None:
        self.set_focus(self._input)
        self._input.select_all()
        self._list_choices()

    def on_input_changed(self) -> None:
        self._list_choices()

    def take(self, event: events.Key | events.Paste) -> bool:
        """Act on a key at once, so that those typed ahead go to whatever it leads to."""
        if isinstance(event, events.Paste):
            self._insert(event.text.strip("\r\n"))
        elif typed := typed_character(event):
            self._insert(typed)
        elif event.key == "ctrl+v":
            self._insert(self.app.clipboard)
        elif event.key == "backspace":
            self._input.action_delete_left()
        elif event.key in ("escape", "ctrl+c"):
            self.dismiss()
        elif event.key in _STEPS or event.key in ("enter", "tab"):
            self._use_list(event.key)
        else:
            return False
        return True

    def _insert(self, text: str) -> None:
        # An Input draws its value as it is, so what cannot be seen goes in as a JSON escape.
        text = "".join(char if char.isprintable() else json.dumps(char)[1:-1] for char in text)
        self._input.replace(text[:_MAX_CHARS], *sorted(self._input.selection))

    def _use_list(self, key: str) -> None:
        self._list_choices()
        if (index := self._list.highlighted) is None:
            return
        if key == "enter":
            self._choose(self._choices[index])
        elif key == "tab":
            self._complete(self._choices[index])
        else:
            self._highlight(max(0, min(index + _STEPS[key], len(self._choices) - 1)))

    def on_option_list_option_selected(self, event: OptionList.OptionSelected) -> None:
        self._choose(self._choices[event.option_index])

    def _choose(self, choice: Choice) -> None:
        if not choice.is_final:
            self._complete(choice)
        elif self.is_active:
            self.dismiss()
            self._host.perform(self._prompt.accept(choice))

    def _complete(self, choice: Choice) -> None:
        self._input.value = terminal_text.visible_prose(choice.label)
        self._input.action_end()

    def _list_choices(self) -> None:
        if self._query == self._input.value:
            return
        self._query = self._input.value
        self._choices = self._prompt.choices(self._query)
        width = max(min(self.app.size.width, _MAX_WIDTH) - _FRAME_WIDTH, 10)
        widths = (terminal_text.cell_width(choice.label) for choice in self._choices)
        label_width = max((each for each in widths if each <= width * 3 // 5), default=0)
        self._rows = [_row(choice, label_width, width) for choice in self._choices]
        self._list.set_options(" " + row for row in self._rows)
        self._whole_note.display = False
        if self._choices:
            self._highlight(0)

    def _highlight(self, index: int) -> None:
        """With a pointer, since a highlight is only a colour."""
        for at, pointer in ((self._list.highlighted or 0, " "), (index, "▸")):
            self._list.replace_option_prompt_at_index(at, pointer + self._rows[at])
        self._list.highlighted = index
        note = terminal_text.visible_prose(self._choices[index].note)
        self._whole_note.update(Content(note))
        self._whole_note.display = note not in self._rows[index].plain


def _row(choice: Choice, label_width: int, width: int) -> Content:
    label = terminal_text.visible_prose(choice.label)
    if terminal_text.cell_width(label) > width:  # The end of a path says more than its start.
        label = terminal_text.clip(label[::-1], width)[::-1]
    label = terminal_text.fit(label, max(label_width, terminal_text.cell_width(label)))
    note = terminal_text.clip(
        terminal_text.visible_prose(choice.note), width - terminal_text.cell_width(label) - 2
    )
    return Content.assemble(label, "  ", (note, "dim"))
