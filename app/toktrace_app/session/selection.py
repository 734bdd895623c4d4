"""The one selection that links the text and every model, and the actions that move it."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

from toktrace.services.basics import Span
from toktrace.services.token_window import TokenPlace
from toktrace_app.session.buffer import Buffer, char_start
from toktrace_app.session.state import Change, Slot, State

_MAX_SPACES = 256
_LAST_RANK = 1 << 30


def selected_span(state: State) -> Span | None:
    """The selected bytes of the models' text: the editor's selection, or else the token's."""
    start, end = state.buffer.selected_span
    if start < end and not state.is_rendered:
        return start, end
    slot = state.slot
    if slot is None or slot.window is None or not slot.window.ids:
        return None
    return slot.window.spans[token_index(state, slot)]


def token_index(state: State, slot: Slot) -> int:
    """The selected token's index in a slot's window, which must hold a token."""
    assert slot.window is not None
    if focus := own_focus(state, slot):
        return slot.window.index_of(focus)
    if slot is not state.slot:
        return slot.window.index_at(anchor_byte(state))
    if state.selected_token:
        return slot.window.index_of(state.selected_token)
    return slot.window.index_at(state.cursor_byte)


def own_focus(state: State, slot: Slot) -> TokenPlace | None:
    """In a dataset each model stays on its own finding, until a token of its text is selected."""
    is_following = state.selected_token and state.slot and slot.data == state.slot.data
    return None if is_following else slot.focus


def anchor_byte(state: State) -> int:
    """The selection's place for other models: past any spaces, which they may have dropped."""
    byte, span = state.cursor_byte, selected_span(state)
    if state.slot is None or span is None or not span[0] <= byte < span[1]:
        return byte
    ahead = state.slot.data[byte : min(span[1], byte + _MAX_SPACES)]
    return byte + len(ahead) - len(ahead.lstrip() or ahead)


def editing(edit: Callable[[Buffer], Buffer]) -> Change:
    """An action on the text or the caret, after which the selection follows the caret."""

    def change(state: State) -> State:
        state = leave_dataset(state)
        return replace(state, buffer=edit(state.buffer), selected_token=None, seek=None)

    return change


def leave_dataset(state: State) -> State:
    """Bring the editor back as it was. A row is never edited."""
    if state.mode != "dataset":
        return state
    inactive, mode = dict(state.inactive_buffers), state.text_mode
    buffer = inactive.pop(mode, Buffer())
    return replace(state, mode=mode, buffer=buffer, inactive_buffers=inactive, selected_token=None)


def select_token(state: State, slot_key: int, index: int) -> State:
    slot = state.find_slot(slot_key)
    if slot is None or slot.window is None or index >= len(slot.window.ids):
        return state
    place = slot.window.place(index)
    buffer = state.buffer if state.is_rendered else state.buffer.move(place.byte)
    active = state.slots.index(slot)
    return replace(state, buffer=buffer, selected_token=place, seek=None, active=active)


def step_token(state: State, steps: int) -> State:
    slot = state.slot
    if slot is None or (window := slot.window) is None:
        return state
    edge = window.byte_span[1 if steps > 0 else 0]
    if window.ids:
        now = token_index(state, slot)
        index = max(0, min(now + steps, len(window.ids) - 1))
        if index != now or edge in (0, len(window.data)):
            return select_token(state, slot.key, index)
    # The window has no token that way, so it is moved.
    return go_to(state, (edge, edge))


def go_to(state: State, span: Span) -> State:
    """Select bytes of the models' text."""
    if state.is_rendered:
        return replace(state, selected_token=TokenPlace(span[0], 0), seek=None)
    return editing(lambda buffer: buffer.select(span[1], char_start(buffer.data, span[0])))(state)


def go_to_first(state: State) -> State:
    return replace(go_to(state, (0, 0)), selected_token=TokenPlace(0, 0))


def go_to_last(state: State) -> State:
    end = len(state.slot.data) if state.slot else 0
    return replace(go_to(state, (end, end)), selected_token=TokenPlace(end, _LAST_RANK))


def activate(state: State, index: int) -> State:
    """Make another model the active one, staying at the same place in the text."""
    if not state.slots or index % len(state.slots) == state.active:
        return state
    other = replace(state, active=index % len(state.slots), selected_token=None, chosen_match=0)
    slot = other.slots[other.active]
    if state.selected_token and slot.window and slot.window.ids and not own_focus(state, slot):
        return select_token(other, slot.key, slot.window.index_at(anchor_byte(state)))
    return other
