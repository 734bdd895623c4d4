"""What the stream and the table both say of a token."""

from __future__ import annotations

from functools import partial

from toktrace_app.tui import notes, selection
from toktrace_app.tui.intents import Intent, setting
from toktrace_app.tui.state import Slot, State
from toktrace_app.views import safe
from toktrace_app.views.tokens import Labels

_BROWSE = setting(focus="models")


class TokenFacts:
    """Tokens are named by their index in the slot's sight, which must hold some."""

    def __init__(self, state: State, slot: Slot, labels: Labels) -> None:
        assert slot.sight is not None
        self.state, self.slot, self.sight = state, slot, slot.sight
        self.pipeline, self._labels = labels.pipeline, labels
        self.cursor = selection.token_index(state, slot)
        self.is_active = slot is state.slot
        span = selection.selected_span(state)
        is_same_text = (
            self.is_active or state.mode != "chat" or slot.data == state.slots[state.active].data
        )
        self._linked = set(slot.sight.overlapping(span)) if span and is_same_text else set()
        self.settings = notes.reader(state, slot, "marks")
        """The settings that a token depends on, each with the pieces that would take its place."""
        self.differs = notes.reader(state, slot, "differs")
        self.remark = notes.reader(state, slot, "remarks")
        """Where a chat's token came from, or what is amiss with a pasted id."""

    def label(self, index: int) -> str:
        id_, span = self.sight.ids[index], self.sight.spans[index]
        if self.state.mode == "ids" and span and self.pipeline.piece(id_) is None:
            return f"‹{safe.visible(self.sight.data[span[0] : span[1]])}›"
        return self._labels[id_]

    def is_linked(self, index: int) -> bool:
        return index in self._linked

    def role(self, index: int) -> str:
        id_, pipeline = self.sight.ids[index], self.pipeline
        if index == self.cursor and self.is_active:
            return "selected"
        if index in self._linked:
            return "linked"
        if id_ == pipeline.model.unknown_id or pipeline.piece(id_) is None:
            return "lost"
        if id_ in pipeline.special_ids or self.sight.spans[index] is None:
            return "special"
        remark = self.remark(index)
        if self.state.mode == "chat" and remark and remark.role == "dim":
            return "dim"
        return (
            "differs" if self.differs(index) or (remark and remark.role == "warning") else "token"
        )

    def picker(self, index: int) -> Intent:
        return _BROWSE, partial(selection.pick_token, slot_key=self.slot.key, index=index)
