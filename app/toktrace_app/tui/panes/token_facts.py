"""What the stream and the table both say of a token."""

from __future__ import annotations

from typing import NamedTuple

from toktrace.pipeline.pipeline import Pipeline
from toktrace_app.terminal import terminal_text
from toktrace_app.terminal.tokens import Labels
from toktrace_app.tui import notes, selection
from toktrace_app.tui.state import Slot, State

_MAX_CHIP_WIDTH = 36
_LINE_ENDS = ("↵", "<0x0A>")


class Chip(NamedTuple):
    """A token as the stream draws it."""

    shown: str
    width: int
    role: str
    starts_blank: bool = False
    ends_line: bool = False


class Chips(dict[int, Chip]):
    """One model's chips by id, kept from key to key."""

    def __init__(self, pipeline: Pipeline) -> None:
        self.pipeline, self._labels = pipeline, Labels(pipeline)

    def __missing__(self, id_: int) -> Chip:
        pipeline, label = self.pipeline, self._labels[id_]
        role = "special" if id_ in pipeline.special_ids else "token"
        if id_ == pipeline.model.unknown_id or pipeline.piece(id_) is None:
            role = "lost"
        shown = terminal_text.clip(label, _MAX_CHIP_WIDTH)
        ends = label.startswith(_LINE_ENDS), label.endswith(_LINE_ENDS)
        self[id_] = Chip(shown, terminal_text.cell_width(shown), role, *ends)
        return self[id_]


class TokenFacts:
    """Tokens are named by their index in the slot's sight, which must hold some."""

    def __init__(self, state: State, slot: Slot, chips: Chips) -> None:
        assert slot.sight is not None
        self.state, self.sight, self.chips = state, slot.sight, chips
        self.cursor = selection.token_index(state, slot)
        self.is_active = slot is state.slot
        span = selection.selected_span(state)
        # Each model makes its own text of a chat.
        is_same_text = state.mode != "chat" or slot.data == state.slots[state.active].data
        self.linked = set(slot.sight.overlapping(span)) if span and is_same_text else set()
        self.settings = notes.reader(state, slot, "marks")
        """The settings that a token depends on, each with the pieces that would take its place."""
        self.differs = notes.reader(state, slot, "differs")
        self.remark = notes.reader(state, slot, "remarks")
        """Where a chat's token came from, or what is amiss with a pasted id."""

    def role(self, index: int, chip: Chip, differs: bool) -> str:
        if index == self.cursor and self.is_active:
            return "selected"
        if index in self.linked:
            return "linked"
        if chip.role != "token":
            return chip.role
        if self.state.mode != "text" and (remark := self.remark(index)):
            return str(remark.chip_role)
        return "differs" if differs else "token"
