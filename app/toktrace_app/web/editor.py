"""Keeps the browser's copy of the text the same as the session's, by sending edits.

Either side may change the text: the browser by a key, the session by an example or a mode.

    session to browser    text      version 7, made after the browser's edit 40
    browser to session    edit 41   bytes 3..3 become "a", in version 7

If the two cross, what was typed wins. The session drops an edit of an older version, and the
browser, which sees from the count that its edit was missed, sends its whole text.
"""

from __future__ import annotations

from toktrace_app.session.buffer import Revision
from toktrace_app.session.state import State


class Editor:
    """What the browser is known to have."""

    def __init__(self) -> None:
        self.version = self.message_count = 0
        self._text: tuple[str, Revision] | None = None
        self._selection = (0, 0)

    def has_text_of(self, state: State) -> bool:
        return self._text == (state.mode, state.buffer.revision)

    def take(self, state: State) -> None:
        self._text = state.mode, state.buffer.revision
        self._selection = state.buffer.anchor, state.buffer.caret

    def news(self, state: State) -> dict[str, object] | None:
        """The event that brings the browser up to date, if it is not."""
        buffer = state.buffer
        news = {"seen": self.message_count, "anchor": buffer.anchor, "caret": buffer.caret}
        event: dict[str, object] | None = None
        if not self.has_text_of(state):
            self.version += 1
            text = {"version": self.version, "mode": state.mode, "text": buffer.text}
            text["is_second"] = state.pair.is_second
            event = {"event": "text", **news, **text}
        elif self._selection != (buffer.anchor, buffer.caret):
            event = {"event": "selection", **news}
        self.take(state)
        return event
