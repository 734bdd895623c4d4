"""The base of every dialog."""

from __future__ import annotations

import asyncio
from typing import cast

from textual import events
from textual.screen import ModalScreen

from toktrace_app.tui.screen import Inspector


class Dialog(ModalScreen[None]):
    DEFAULT_CSS = "Dialog { background: $background 60%; &:ansi { background: transparent; } }"

    def __init__(self) -> None:
        super().__init__()
        self.is_ready = asyncio.Event()

    @property
    def inspector(self) -> Inspector:
        return cast(Inspector, self.app.screen_stack[0])

    def take(self, event: events.Key | events.Paste) -> bool:
        """Whether the dialog dealt with this itself. If not, it goes to the focused widget."""
        raise NotImplementedError

    def on_mount(self) -> None:
        self.is_ready.set()

    def on_click(self, event: events.Click) -> None:
        if event.widget is self and self.is_active:
            self.dismiss()
