"""Actions that switch the editor between text, pasted ids and a chat, or replace its text."""

from __future__ import annotations

import json
import re
from dataclasses import replace
from typing import get_args

from toktrace_app.session.buffer import Buffer
from toktrace_app.session.launch import Mode, TextMode
from toktrace_app.session.notices import Remedy
from toktrace_app.session.selection import editing
from toktrace_app.session.state import State, Tab

_TEXT_MODES: tuple[Mode, ...] = get_args(TextMode)
_GUESS_BYTES = 2000
_EXAMPLE_CHAT = [
    {"role": "system", "content": "You are brief."},
    {"role": "user", "content": "Why is the sky blue?"},
]


def guess(buffer: Buffer) -> TextMode:
    """The mode that a text looks meant for."""
    head = buffer.data[:_GUESS_BYTES].decode(errors="ignore").lstrip()
    if head.startswith(("[", "{")) and '"role"' in head:
        return "chat"
    numbers, words = re.findall(r"\d+", head), re.findall(r"[^\W\d]+", head)
    return "ids" if len(numbers) >= 3 and len(numbers) > len(words) else "text"


def switch(state: State, mode: Mode) -> State:
    """Each mode keeps its own text. A text that looks meant for the new mode is copied there."""
    if mode == state.mode:
        return state
    inactive = {**state.inactive_buffers, state.mode: state.buffer}
    buffer = inactive.pop(mode, Buffer())
    if mode == "dataset":
        assert state.dataset is not None
        state = replace(state, dataset=state.dataset._replace(left_mode=state.text_mode))
    elif state.mode == "text" and mode == guess(state.buffer):
        buffer = buffer.replace_all(state.buffer.text)
    elif not buffer.data and mode != "text":
        example = _example(state, mode)
        # It is selected, so that a paste takes its place.
        buffer = Buffer.of(example).select(len(example), 0)
    return replace(
        state, mode=mode, buffer=buffer, inactive_buffers=inactive, selected_token=None, seek=None,
        tab=Tab.WHY if mode == "ids" else state.tab,
    )  # fmt: skip


def switch_to_next(state: State) -> State:
    """To the mode that the text looks meant for, or else to the next."""
    if state.mode == "text" and (meant := guess(state.buffer)) != "text":
        return switch(state, meant)
    order: tuple[Mode, ...] = (*_TEXT_MODES, "dataset") if state.dataset else _TEXT_MODES
    return switch(state, order[(order.index(state.mode) + 1) % len(order)])


def _example(state: State, mode: Mode) -> str:
    if mode == "chat":
        return "[\n" + ",\n".join(f"  {json.dumps(message)}" for message in _EXAMPLE_CHAT) + "\n]"
    window = state.slot and state.slot.window
    return str(window.ids[:64]) if window else ""


def try_text(state: State, text: str) -> State:
    """Put an example in the editor. The text that it replaces can be restored after a restart."""
    state = switch(state, "text")
    previous_text = state.buffer.text or state.previous_text
    state = editing(lambda buffer: buffer.replace_all(text))(state)
    state = replace(state, previous_text=previous_text, is_hunting=False)
    return state.with_notice("It is in the editor now.", remedy=Remedy.UNDO)


def earlier_texts(state: State) -> list[str]:
    """What `try_text` can be given to restore."""
    return list(dict.fromkeys(filter(None, (state.previous_text, *state.other_texts))))
