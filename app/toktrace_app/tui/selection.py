"""The one selection that links the editor and every pane, and the ways to move it."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

from toktrace.text.alignment import Span
from toktrace_app.tui.buffer import Buffer, char_start
from toktrace_app.tui.state import Change, Seek, Slot, State

_MAX_SPACES = 256


def selected_span(state: State) -> Span | None:
    """The selected bytes of the models' text: the editor's selection, or else the token's."""
    start, end = state.buffer.selected_span
    if start < end and state.mode != "chat":
        return start, end
    slot = state.slot
    if slot is None or slot.sight is None or slot.is_behind or not slot.sight.ids:
        return None
    return slot.sight.spans[token_index(state, slot)]


def token_index(state: State, slot: Slot) -> int:
    """The token of a slot's sight that its panes are about. The sight must have one."""
    assert slot.sight is not None
    if slot is not state.slot:
        return slot.sight.index_at(anchor_byte(state))
    return slot.sight.picked(state.pick) if state.pick else slot.sight.index_at(state.spot)


def anchor_byte(state: State) -> int:
    """The selection's place for other models: past any spaces, which they may have dropped."""
    spot, span = state.spot, selected_span(state)
    if state.slot is None or span is None or not span[0] <= spot < span[1]:
        return spot
    ahead = state.slot.data[spot : min(span[1], spot + _MAX_SPACES)]
    return spot + len(ahead) - len(ahead.lstrip() or ahead)


def editing(edit: Callable[[Buffer], Buffer]) -> Change:
    """A change to the text or the caret, after which the selection follows the caret."""

    def change(state: State) -> State:
        return _moved(state, buffer=edit(state.buffer), pick=None)

    return change


def pick_token(state: State, slot_key: int, index: int) -> State:
    slot = next((slot for slot in state.slots if slot.key == slot_key), None)
    if slot is None or slot.sight is None or slot.is_behind or index >= len(slot.sight.ids):
        return state
    pick = slot.sight.pick(index)
    buffer = state.buffer if state.mode == "chat" else state.buffer.move(pick[0])
    return _moved(state, buffer=buffer, pick=pick, active=state.slots.index(slot))


def step_token(state: State, steps: int) -> State:
    slot = state.slot
    if slot is None or slot.sight is None or slot.is_behind:
        return state
    sight = slot.sight
    if sight.ids:
        now = token_index(state, slot)
        index = max(0, min(now + steps, len(sight.ids) - 1))
        if index != now or sight.byte_span[steps > 0] in (0, len(sight.data)):
            return pick_token(state, slot.key, index)
    # No token lies that way within sight, so look further.
    return go_to(state, (sight.byte_span[steps > 0],) * 2)


def go_to(state: State, span: Span) -> State:
    """Select bytes of the models' text."""
    if state.mode == "chat":
        return _moved(state, pick=(span[0], 0))
    start = char_start(state.buffer.data, span[0])
    return _moved(state, buffer=state.buffer.select(span[1], start), pick=None)


def go_to_end(state: State, direction: int) -> State:
    if state.slot is None:
        return state
    place = len(state.slot.data) if direction > 0 else 0
    return replace(go_to(state, (place, place)), pick=(place, 1 << 30 if direction > 0 else 0))


def seek_difference(state: State, steps: int) -> State:
    if state.mode != "text" or sum(slot.document is not None for slot in state.slots) < 2:
        return state.saying("Differences need two models and a text. m opens another model.")
    start, end = state.buffer.selected_span
    # A difference that starts at the bare caret has not been visited yet.
    first = Seek(start - (steps > 0 and start == end), 0)
    seek = state.seek or first
    return replace(state, seek=seek._replace(steps=seek.steps + steps))


def activate(state: State, index: int) -> State:
    """Make another model the active one, staying at the same place in the text."""
    if not state.slots or index % len(state.slots) == state.active:
        return state
    byte = anchor_byte(state)
    other = replace(state, active=index % len(state.slots), pick=None, cursor=None)
    slot = other.slots[other.active]
    if state.pick and slot.sight and slot.sight.ids:
        return pick_token(other, slot.key, slot.sight.index_at(byte))
    return other


def _moved(state: State, **changes: object) -> State:
    cursor = None if state.tab in ("why", "trip", "diff") else state.cursor
    return replace(state, seek=None, cursor=cursor, **changes)  # type: ignore[arg-type]
