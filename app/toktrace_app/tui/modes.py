"""Besides text, the editor can hold pasted ids or a chat. Each mode keeps its own text."""

from __future__ import annotations

import json
import re
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, get_args

from toktrace_app.tui.buffer import Buffer
from toktrace_app.tui.launch import Mode
from toktrace_app.tui.notes import Notes, Remark, findings
from toktrace_app.tui.selection import editing
from toktrace_app.tui.state import Slot, State

if TYPE_CHECKING:
    from toktrace.chat import Prompt

_MODES: tuple[Mode, ...] = get_args(Mode)
_GUESS_BYTES = 2000
_ORIGIN_ROLES = {
    "template": ("dim", "dim"),
    "message": ("good", "token"),
    "post-processor": ("mark", "special"),
}
_TRAPS = {
    "bos-doubled": "BOS twice",
    "eos-doubled": "EOS twice",
    "control-in-message": "a control token in a message",
}
_FIRST_CHAT = [
    {"role": "system", "content": "You are brief."},
    {"role": "user", "content": "Why is the sky blue?"},
]


def _after(mode: Mode) -> Mode:
    return _MODES[(_MODES.index(mode) + 1) % len(_MODES)]


def guess(buffer: Buffer) -> Mode:
    head = buffer.data[:_GUESS_BYTES].decode(errors="ignore").lstrip()
    if head.startswith(("[", "{")) and '"role"' in head:
        return "chat"
    numbers, words = re.findall(r"\d+", head), re.findall(r"[^\W\d]+", head)
    return "ids" if len(numbers) >= 3 and len(numbers) > len(words) else "text"


def switch(state: State, mode: Mode | None) -> State:
    """To a mode or, with None, to the one that the text looks like, or else the next."""
    looks_like = guess(state.buffer)
    is_misplaced = state.mode == "text" and looks_like != "text"
    mode = mode or (looks_like if is_misplaced else _after(state.mode))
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
        cursor=None, focus="editor", tab="why" if mode == "ids" else state.tab,
    )  # fmt: skip


def _example(state: State, mode: Mode) -> str:
    if mode == "chat":
        return "[\n" + ",\n".join(f"  {json.dumps(message)}" for message in _FIRST_CHAT) + "\n]"
    sight = state.slot and state.slot.sight
    return str(sight.ids[:64]) if sight else ""


def try_text(state: State, text: str) -> State:
    """Put an example in the editor. What it displaces can be had back, even after a restart."""
    state = switch(state, "text")
    previous_text = state.buffer.text or state.previous_text
    state = editing(lambda buffer: buffer.replace_all(text))(state)
    state = replace(state, previous_text=previous_text, is_hunting=False)
    return state.saying("It is in the editor now. ^Z brings your text back.")


@dataclass(frozen=True)
class ChatReading:
    """`prompt` is None in a saved trace, which has only the text."""

    text: str
    prompt: Prompt | None

    def remarks(self, slot: Slot) -> Notes:
        sight = slot.sight
        assert sight is not None
        if self.prompt is not None:
            origins = [(o.kind, o.label) for o in map(self.prompt.origin, sight.spans)]
        else:
            tokens = slot.saved.record["tokens"] if slot.saved else ()
            origins = [(t.get("origin"), t.get("role") or t.get("origin", "")) for t in tokens]
        by_token = {
            sight.key(index): Remark(label, *_ORIGIN_ROLES.get(kind, ("", "token")))
            for index, (kind, label) in zip(range(len(sight.ids)), origins, strict=False)
        }
        return Notes(len(sight.data), by_token)

    def verdict(self, state: State, slot: Slot) -> Remark | None:
        traps = [_TRAPS[each.code] for each in findings(state, slot) if each.code in _TRAPS]
        return Remark(f"✗ {', '.join(traps)}: see Findings", "error") if traps else None


def read_chat(slot: Slot, text: str) -> ChatReading:
    from toktrace import chat

    assert slot.pipeline is not None
    if slot.saved and text == slot.saved.document["text"]:
        return ChatReading(slot.saved.prompt_text, None)
    prompt = chat.render_chat(slot.pipeline, chat.read_chat(text))
    return ChatReading(prompt.text, prompt)
