"""What a key or a click means: an action of the session, a command, or an effect on the app."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import Any, Literal, NamedTuple, Protocol

from textual.app import App

from toktrace_app.session.choices import Choice, matching
from toktrace_app.session.notices import Remedy, Severity
from toktrace_app.session.state import Change, State, Tab
from toktrace_app.session.store import Store
from toktrace_app.tui.keys import Command

Focus = Literal["editor", "models", "tabs"]


class View:
    """What only a terminal needs to know, and so is not part of the session."""

    def __init__(self) -> None:
        self.focus: Focus = "editor"
        self.is_zoomed = False
        self.is_searching = False
        self._row: tuple[Hashable, int] | None = None

    def chosen_row(self, state: State) -> int | None:
        """The row that the user chose in the tab, for as long as it lists the same things."""
        return self._row[1] if self._row and self._row[0] == _listed(state) else None

    def choose_row(self, state: State, index: int) -> None:
        self._row = _listed(state), index


def _listed(state: State) -> Hashable:
    follows_selection = state.tab in (Tab.WHY, Tab.ROUND_TRIP, Tab.DIFF)
    place = state.buffer, state.selected_token, state.dataset
    selection = place if follows_selection else state.dataset and state.dataset.spec
    return state.tab, state.mode, state.active, state.is_hunting, state.query, selection


class Host(Protocol):
    """The main screen, as the panes and the dialogs know it."""

    store: Store
    view: View

    @property
    def app(self) -> App[Any]: ...

    @property
    def state(self) -> State: ...

    def perform(self, intent: Intent) -> None: ...

    def ask(self, prompt: Prompt) -> None: ...


class Effect:
    """Something outside the session, such as the focus, a dialog or the clipboard."""

    def __init__(self, run: Callable[[Host], object]) -> None:
        self.run = run


Intent = Change | Command | Effect | tuple["Intent", ...]


class Prompt(NamedTuple):
    """A question that is answered by typing to narrow a list, and choosing from it."""

    title: str
    choices: Callable[[str], Sequence[Choice]]
    accept: Callable[[Choice], Intent]
    hint: str = ""
    placeholder: str = "Type to search"
    value: str = ""


def menu(title: str, intents: Mapping[Choice, Intent], hint: str = "") -> Prompt:
    return Prompt(title, lambda typed: matching(intents, typed), intents.__getitem__, hint)


def focusing(focus: Focus) -> Effect:
    return Effect(lambda host: setattr(host.view, "focus", focus))


def notice(text: str, severity: Severity = "information", remedy: Remedy | None = None) -> Change:
    return lambda state: state.with_notice(text, severity, remedy)
