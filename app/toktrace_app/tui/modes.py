"""Besides text, the editor can hold pasted ids or a chat. Each mode keeps its own text."""

from __future__ import annotations

import json
import re
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, get_args

from toktrace.pipeline.pipeline import Pipeline
from toktrace_app.tui.buffer import Buffer
from toktrace_app.tui.launch import Mode
from toktrace_app.tui.notes import Notes, Remark
from toktrace_app.tui.state import Slot, State

if TYPE_CHECKING:
    from toktrace.analysis.chat import Prompt

_MODES: tuple[Mode, ...] = get_args(Mode)
_GUESS_CHARS = 2000
_FIRST_CHAT = [
    {"role": "system", "content": "You are brief."},
    {"role": "user", "content": "Why is the sky blue?"},
]


def after(mode: Mode) -> Mode:
    return _MODES[(_MODES.index(mode) + 1) % len(_MODES)]


def guess(text: str) -> Mode:
    head = text[:_GUESS_CHARS].lstrip()
    if head.startswith(("[", "{")) and '"role"' in head:
        return "chat"
    numbers, words = re.findall(r"\d+", head), re.findall(r"[^\W\d]+", head)
    return "ids" if len(numbers) >= 3 and len(numbers) > len(words) else "text"


def switch(state: State, mode: Mode | None) -> State:
    """To a mode or, with None, to the one that the text looks like, or else the next."""
    looks_like = guess(state.buffer.data[:_GUESS_CHARS].decode(errors="ignore"))
    is_misplaced = state.mode == "text" and looks_like != "text"
    mode = mode or (looks_like if is_misplaced else after(state.mode))
    if mode == state.mode:
        return state
    parked = {**state.parked, state.mode: state.buffer}
    buffer = parked.pop(mode, Buffer.of(""))
    if is_misplaced and mode == looks_like:
        buffer = buffer.replace_all(state.buffer.text)
    elif not buffer.data and mode != "text":
        example = _example(state, mode)
        # It is selected, so that a paste takes its place.
        buffer = Buffer.of(example).select(len(example), 0)
    slots = tuple(replace(slot, sight=None, data=b"") for slot in state.slots)
    return replace(
        state, mode=mode, buffer=buffer, parked=parked, slots=slots, pick=None, seek=None,
        cursor=0, focus="editor", is_searching=False,
    )  # fmt: skip


def _example(state: State, mode: Mode) -> str:
    if mode == "chat":
        return "[\n" + ",\n".join(f"  {json.dumps(message)}" for message in _FIRST_CHAT) + "\n]"
    sight = state.slot and state.slot.sight
    return str(sight.ids[:64]) if sight else ""


@dataclass(frozen=True)
class ChatReading:
    prompt: Prompt

    @property
    def text(self) -> str:
        return self.prompt.text

    def remarks(self, slot: Slot) -> Notes:
        sight = slot.sight
        assert sight is not None
        roles = {"template": "dim", "message": "good", "post-processor": "mark"}
        origins = map(self.prompt.origin, sight.spans)
        by_token = {
            sight.key(index): Remark(origin.label, roles[origin.kind])
            for index, origin in enumerate(origins)
        }
        return Notes(len(sight.data), by_token)

    def verdict(self, state: State, slot: Slot) -> Remark | None:
        from toktrace_app.tui.notes import findings

        traps = [each for each in findings(state, slot) if each.code.startswith("chat-")]
        return Remark(f"✗ {traps[0].message}", "error") if traps else None


def read_chat(pipeline: Pipeline, data: bytes) -> ChatReading:
    from toktrace.analysis import chat

    return ChatReading(chat.render_chat(pipeline, chat.read_chat(data.decode())))
