"""The list of tabs, and what they have in common. A tab's module is imported when first shown."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass
from importlib import import_module
from typing import Any, NamedTuple, Protocol, cast, overload

from toktrace_app.terminal.lines import Line, paragraph
from toktrace_app.tui.intents import Intent
from toktrace_app.tui.jobs import QUICK, Job, JobName
from toktrace_app.tui.state import Slot, State


class Row(NamedTuple):
    line: Line
    action: Intent | None = None
    """What Enter or a click does."""
    place: Intent | None = None
    """What choosing the row selects in the text."""
    continues: bool = False
    """Whether it belongs with the row above."""


class Listing(NamedTuple):
    """`head` and `foot` stay in place while the rows scroll."""

    rows: Sequence[Row] = ()
    head: Sequence[Line] = ()
    foot: Sequence[Line] = ()
    first: int = 0
    """The row that is chosen until the user chooses another."""
    shows_cursor: bool = False
    """Whether the chosen row matters even while another pane has the focus."""


class Work(NamedTuple):
    key: Hashable
    run: Callable[[], object]
    lane: str = QUICK


class TabModule(Protocol):
    def work(self, state: State, slot: Slot) -> Work | None: ...

    def listing(self, state: State, slot: Slot, answer: Any, width: int) -> Listing:
        """`answer` is the latest that `work` gave, or None before the first."""


@dataclass(frozen=True)
class Tab:
    name: str
    title: str
    enter_does: str
    is_per_model: bool = True

    def module_name(self, state: State) -> str:
        # Pasted ids went through no stage, so the tabs that follow a text show their reading.
        is_of_text = self.name in ("why", "pipeline", "trip")
        return "pasted" if is_of_text and state.mode == "ids" else self.name

    def module(self, state: State) -> TabModule:
        return cast(TabModule, import_module(f"{__package__}.{self.module_name(state)}"))

    def job_name(self, state: State, slot: Slot) -> JobName:
        return self.module_name(state), slot.key if self.is_per_model else None


TABS = {
    tab.name: tab
    for tab in (
        Tab("why", "Why", ""),
        Tab("pipeline", "Pipeline", ""),
        Tab("trip", "Round trip", ""),
        Tab("diff", "Diff", "", is_per_model=False),
        Tab("findings", "Findings", ""),
        Tab("options", "Options", "change"),
        Tab("vocabulary", "Vocabulary", "try it"),
        Tab("figures", "Figures", "", is_per_model=False),
    )
}


def detail_jobs(state: State) -> Iterator[Job]:
    tab = TABS[state.tab]
    slots = sorted(state.slots, key=lambda slot: slot is not state.slot)
    for slot in slots if tab.is_per_model else slots[:1]:
        if slot.pipeline and (work := tab.module(state).work(state, slot)):
            yield Job(tab.job_name(state, slot), *work)


def rows_of(
    lines: Sequence[Line], action: Intent | None = None, place: Intent | None = None
) -> list[Row]:
    """One entry of several lines."""
    return [Row(line, action, place, continues=index > 0) for index, line in enumerate(lines)]


def saying(text: str, width: int, role: str = "dim") -> Listing:
    return Listing([Row(line) for line in paragraph(text, width, role)])


class LazyRows(Sequence[Row]):
    """Rows that are made only when they are on show."""

    def __init__(self, length: int, make: Callable[[int], Row]) -> None:
        self._indices, self._make = range(length), make

    def __len__(self) -> int:
        return len(self._indices)

    @overload
    def __getitem__(self, index: int) -> Row: ...
    @overload
    def __getitem__(self, index: slice) -> list[Row]: ...
    def __getitem__(self, index: int | slice) -> Row | list[Row]:
        if isinstance(index, slice):
            return list(map(self._make, self._indices[index]))
        return self._make(self._indices[index])
