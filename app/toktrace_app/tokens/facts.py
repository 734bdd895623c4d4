"""Each token's chip, and its selection, links and marks, for any front to draw."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple, TypeVar

from toktrace.report.blocks import Run, Text
from toktrace.report.tokens import token_label
from toktrace.services.models import ModelInfo
from toktrace.services.token_window import OMITTED_ID, Annotation, TokenWindow
from toktrace_app.session import selection
from toktrace_app.session.state import Slot, State
from toktrace_app.session.token_annotations import TokenAnnotations
from toktrace_app.terminal import terminal_text

if TYPE_CHECKING:
    from toktrace_app.tokens.masks import TokenMasks

T = TypeVar("T")
_MAX_CHIP_WIDTH = 36
_LINE_ENDS = ("↵", "<0x0A>")


class Chip(NamedTuple):
    """A token as it is drawn in a row of tokens."""

    shown: str
    width: int
    role: str
    starts_blank: bool
    ends_line: bool


class Chips(dict[int, Chip]):
    """One model's chips by id, kept from key to key."""

    def __init__(self, model: ModelInfo) -> None:
        self.model = model

    def __missing__(self, id_: int) -> Chip:
        content, role, _ = Run("‹…›", "lost") if id_ == OMITTED_ID else token_label(self.model, id_)
        label = terminal_text.visible(content)
        shown = terminal_text.clip(label, _MAX_CHIP_WIDTH)
        ends = label.startswith(_LINE_ENDS), label.endswith(_LINE_ENDS)
        self[id_] = Chip(shown, terminal_text.cell_width(shown), role, *ends)
        return self[id_]


class TokenFacts:
    """Tokens are named by their index in the slot's window, which must hold some."""

    def __init__(
        self,
        state: State,
        slot: Slot,
        chips: Chips,
        differing: TokenAnnotations[bool] | None,
        dependencies: TokenAnnotations[dict[str, Text]] | None,
        labels: TokenAnnotations[Annotation] | None,
    ) -> None:
        assert slot.window is not None
        self.mode, self.window, self.chips = state.mode, slot.window, chips
        self.cursor = selection.token_index(state, slot)
        self.is_active = slot is state.slot
        span = selection.selected_span(state)
        # Each model makes its own text of a chat.
        is_same_text = not state.is_rendered or slot.data == state.slots[state.active].data
        self.linked = set(slot.window.overlapping(span)) if span and is_same_text else set()
        self.masks: TokenMasks | None = None
        if slot.row:
            from toktrace_app.tokens import masks

            self.masks = masks.TokenMasks(slot.row, slot.window)
            self.linked = self.linked if state.selected_token else {self.cursor}
        edit = state.buffer.last_edit
        edited_at = edit.new_end if edit else 0
        self.differs = _by_index(differing, slot.window, edited_at)
        self.settings = _by_index(dependencies, slot.window, edited_at)
        self.label = _by_index(labels, slot.window, edited_at)

    def role(self, index: int, chip: Chip, differs: bool) -> str:
        if index == self.cursor and self.is_active:
            return "selected"
        if index in self.linked:
            return "linked"
        if chip.role != "token":
            return chip.role
        if self.mode != "text" and (label := self.label(index)):
            return label.token_role
        return "differs" if differs else "token"


def _by_index(
    annotations: TokenAnnotations[T] | None, window: TokenWindow, edited_at: int
) -> Callable[[int], T | None]:
    """Annotations that are held over from before an edit stay on the tokens that only moved."""
    if annotations is None or not annotations.by_token:
        return lambda index: None
    ids, spans, by_token = window.ids, window.spans, annotations.by_token
    growth = len(window.data) - annotations.size_bytes

    def read(index: int) -> T | None:
        span = spans[index]
        if growth and span and span[0] >= edited_at:
            span = span[0] - growth, span[1] - growth
        return by_token.get((span, ids[index]))

    return read
