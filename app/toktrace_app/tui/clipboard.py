"""Copying and pasting."""

from __future__ import annotations

import json
from collections.abc import Callable
from typing import TYPE_CHECKING, Literal

from toktrace.base.wording import counted
from toktrace_app.tui import modes, selection
from toktrace_app.tui.intents import Effect
from toktrace_app.tui.paste import line_ends_were_rewritten
from toktrace_app.tui.selection import editing
from toktrace_app.tui.state import Slot, State

if TYPE_CHECKING:
    from toktrace_app.tui.screen import Inspector

Copied = Literal["selected ids", "ids", "pieces"]


def copy(screen: Inspector) -> None:
    if text := screen.state.buffer.selected_text:
        _put(screen, text, counted(len(text), "character") + ". ^Q quits")
    else:
        screen.app.exit()


def cut(screen: Inspector) -> None:
    if screen.state.buffer.selected_text:
        screen.app.copy_to_clipboard(screen.state.buffer.selected_text)
        screen.perform(editing(lambda buffer: buffer.insert("")))


def paste_own(screen: Inspector) -> None:
    if text := screen.app.clipboard:
        screen.perform(editing(lambda buffer: buffer.insert(text)))
    else:
        screen.say("To paste from another program, use your terminal's own paste key.")


def paste(screen: Inspector, text: str) -> None:
    """Take what the terminal pasted."""
    screen.perform(editing(lambda buffer: buffer.insert(text)))
    if line_ends_were_rewritten(text):
        screen.perform(
            editing(
                lambda buffer: buffer.select(
                    buffer.caret - len(text.encode()), buffer.caret
                ).insert(text.replace("\r", "\n"))
            )
        )
        screen.say("Line ends arrived as CR and were made LF. ^Z keeps the CRs.")
    elif screen.state.mode == "text" and (mode := modes.guess(screen.state.buffer)) != "text":
        screen.say(f"That looks like {'ids' if mode == 'ids' else 'a chat'}: F3 reads it so.")


def copying(what: Copied) -> Effect:
    def run(screen: Inspector) -> None:
        state, slot = screen.state, screen.state.slot
        if slot is None or slot.pipeline is None or not slot.sight or not slot.sight.ids:
            screen.say("There are no tokens to copy.")
            return
        if slot.awaited and what == "selected ids":
            screen.say("These ids are provisional; copy them when the model has caught up.")
            return
        piece = slot.pipeline.piece

        def done(ids: list[int]) -> None:
            if what == "pieces":
                text = json.dumps(list(map(piece, ids)), ensure_ascii=False)
                _put(screen, text, counted(len(ids), "piece"))
            else:
                _put(screen, str(ids), str(ids) if len(ids) < 6 else counted(len(ids), "id"))

        screen.in_background(_ids(state, slot, what), done)

    return Effect(run)


def _ids(state: State, slot: Slot, what: Copied) -> Callable[[], list[int]]:
    def find() -> list[int]:
        start, end = state.buffer.selected_span
        if what == "selected ids" and (start == end or state.mode == "chat"):
            assert slot.sight is not None
            return [slot.sight.ids[selection.token_index(state, slot)]]
        if slot.document:
            tokens = slot.document.tokens()
            ids, spans = tokens.ids, tokens.byte_spans
        else:
            ids, spans = (slot.whole.ids, slot.whole.spans) if slot.whole else ([], [])
        if what != "selected ids":
            return ids
        pairs = zip(ids, spans, strict=True)
        return [id_ for id_, span in pairs if span and span[0] < end and start < span[1]]

    return find


def _put(screen: Inspector, text: str, description: str) -> None:
    screen.app.copy_to_clipboard(text)
    screen.say(f"Copied {description}.")
