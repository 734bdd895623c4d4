"""Copying and pasting."""

from __future__ import annotations

import re
from collections.abc import Callable
from functools import partial

from toktrace.report.wording import counted
from toktrace_app.session import modes
from toktrace_app.session.buffer import Buffer
from toktrace_app.session.exports import Copied
from toktrace_app.session.selection import editing
from toktrace_app.session.state import State
from toktrace_app.tui.intents import Effect, Host, Intent, notice
from toktrace_app.tui.keys import Command

_OTHER_CONTROLS = re.compile("[\x00-\x08\x0a-\x0c\x0e-\x1f]")


def inserting(text: str) -> Intent:
    return editing(lambda buffer: buffer.insert(text))


def copy(host: Host) -> None:
    if text := host.state.buffer.selected_text:
        size = counted(len(text), "character")
        _put(host, Copied(text, f"{size}. {Command.QUIT.from_anywhere} quits"))
    else:
        host.perform(Command.QUIT)


def cut(host: Host) -> None:
    if text := host.state.buffer.selected_text:
        host.app.copy_to_clipboard(text)
        host.perform(inserting(""))


def paste_own(host: Host) -> None:
    told = "To paste from another program, use your terminal's own paste key."
    host.perform(inserting(host.app.clipboard) if host.app.clipboard else notice(told))


def paste(host: Host, text: str) -> None:
    """Take what the terminal pasted."""

    def mend_line_ends(buffer: Buffer) -> Buffer:
        pasted = buffer.select(buffer.caret - len(text.encode()), buffer.caret)
        return pasted.insert(text.replace("\r", "\n"))

    host.perform(inserting(text))
    if host.state.access.browser is None and line_ends_were_rewritten(text):
        told = f"Line ends arrived as CR and were made LF. {Command.UNDO.from_anywhere} keeps them."
        host.perform((editing(mend_line_ends), notice(told)))
    elif host.state.mode == "text" and (mode := modes.guess(host.state.buffer)) != "text":
        kind = "ids" if mode == "ids" else "a chat"
        host.perform(
            notice(f"That looks like {kind}: {Command.NEXT_MODE.from_anywhere} reads it so.")
        )


def line_ends_were_rewritten(pasted: str) -> bool:
    """Most terminals paste each LF as CR. One that lets other controls through is left alone."""
    return "\r" in pasted and not _OTHER_CONTROLS.search(pasted)


def copying(find: Callable[[State], Copied]) -> Effect:
    """`find` runs in the background."""
    return Effect(lambda host: host.store.run_task(partial(find, host.state), partial(_put, host)))


def _put(host: Host, copied: Copied) -> None:
    host.app.copy_to_clipboard(copied.text)
    host.perform(notice(f"Copied {copied.description}."))
