"""One dialog for every question: type to narrow a list, then choose from it."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import ClassVar

from textual import events
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Vertical
from textual.content import Content
from textual.screen import ModalScreen
from textual.widgets import Input, OptionList, Static

from toktrace_app.views import safe

_MAX_WIDTH = 84
_FRAME_WIDTH = 8


@dataclass(frozen=True)
class Choice:
    """Choosing runs `action`. With no action, or on Tab, `completion` is typed instead."""

    label: str
    note: str = ""
    action: Callable[[], object] | None = None
    completion: str | None = None


def matching(choices: Iterable[Choice], query: str) -> list[Choice]:
    """The choices that hold every word, those that start with the query first."""
    query = query.casefold().strip()
    found = [
        choice
        for choice in choices
        if all(word in f"{choice.label} {choice.note}".casefold() for word in query.split())
    ]
    return sorted(found, key=lambda choice: not choice.label.casefold().startswith(query))


class Chooser(ModalScreen[None]):
    DEFAULT_CSS = f"""
    Chooser {{
        align: center top;
        background: $background 60%;
        & > Vertical {{
            width: 100%; max-width: {_MAX_WIDTH}; height: auto; margin: 2 1 0 1; padding: 0 1;
            background: $surface; border: round $primary;
            border-title-style: bold; border-subtitle-color: $text-muted;
        }}
        Static {{ color: $text-muted; }}
        Input, Input:focus {{ background: $panel; margin: 1 0; padding: 0 1; }}
        OptionList {{
            height: auto; max-height: 50vh; background: $surface; scrollbar-size-vertical: 1;
            text-wrap: nowrap; text-overflow: ellipsis;
        }}
        OptionList > .option-list--option-highlighted {{ background: $primary 35%; }}
        &:ansi OptionList > .option-list--option-highlighted {{ text-style: reverse; }}
    }}
    """
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("escape,ctrl+c", "dismiss", priority=True),
        Binding("up", "move(-1)"),
        Binding("down", "move(1)"),
        Binding("pageup", "move(-10)"),
        Binding("pagedown", "move(10)"),
        Binding("tab", "complete"),
    ]

    def __init__(
        self,
        title: str,
        choices: Callable[[str], Sequence[Choice]],
        *,
        hint: str = "",
        placeholder: str = "Type to search",
        value: str = "",
    ) -> None:
        super().__init__()
        self._heading, self._hint, self._choices_for = title, hint, choices
        self._choices: Sequence[Choice] = ()
        self._query: str | None = None
        # An Input draws its value as it is, so controls must stay out of it.
        self._input = Input(
            safe.message(value), placeholder, restrict=r"[^\x00-\x1f\x7f-\x9f]*", compact=True
        )
        self._input.cursor_blink = False
        self._list = OptionList(compact=True)
        self._list.can_focus = False

    def compose(self) -> ComposeResult:
        with Vertical() as frame:
            frame.border_title = Content(safe.message(self._heading))
            frame.border_subtitle = "↑↓ choose · Enter accept · Esc cancel"
            if self._hint:
                yield Static(Content(safe.message(self._hint, multiline=True)))
            yield self._input
            yield self._list

    def on_mount(self) -> None:
        self.set_focus(self._input)
        self._list_choices()

    def on_input_changed(self) -> None:
        self._list_choices()

    def on_input_submitted(self) -> None:
        self._list_choices()
        if self._list.highlighted is not None:
            self._choose(self._choices[self._list.highlighted])

    def on_option_list_option_selected(self, event: OptionList.OptionSelected) -> None:
        self._choose(self._choices[event.option_index])

    def on_click(self, event: events.Click) -> None:
        if event.widget is self and self.is_active:
            self.dismiss()

    def action_move(self, step: int) -> None:
        if self._choices:
            self._list.highlighted = max(0, (self._list.highlighted or 0) + step)

    def action_complete(self) -> None:
        if self._list.highlighted is not None:
            self._type(self._choices[self._list.highlighted].completion)

    def _choose(self, choice: Choice) -> None:
        if choice.action is None:
            self._type(choice.completion)
        elif self.is_active:
            self.dismiss()
            self.app.call_next(choice.action)

    def _type(self, completion: str | None) -> None:
        if completion is not None:
            self._input.value = safe.message(completion)
            self._input.action_end()

    def _list_choices(self) -> None:
        if self._query == self._input.value:
            return
        self._query = self._input.value
        self._choices = self._choices_for(self._query)
        width = max(min(self.app.size.width, _MAX_WIDTH) - _FRAME_WIDTH, 10)
        longest = max((safe.cell_width(choice.label) for choice in self._choices), default=0)
        label_width = min(longest, width * 3 // 5)
        self._list.set_options(_prompt(choice, label_width, width) for choice in self._choices)
        self._list.highlighted = 0 if self._choices else None


def _prompt(choice: Choice, label_width: int, width: int) -> Content:
    label = safe.message(choice.label)
    if safe.cell_width(label) > width:  # The end of a path says more than its start.
        label = safe.clip(label[::-1], width)[::-1]
    label = safe.fit(label, max(label_width, safe.cell_width(label)))
    note = safe.clip(safe.message(choice.note), width - safe.cell_width(label) - 2)
    return Content.assemble(" ", label, "  ", (note, "dim"))
