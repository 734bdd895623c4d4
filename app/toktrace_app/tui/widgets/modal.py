"""The base of the screens that open over the main one."""

from __future__ import annotations

import asyncio

from textual import events
from textual.screen import ModalScreen


class Modal(ModalScreen[None]):
    DEFAULT_CSS = "Modal { background: $background 60%; &:ansi { background: transparent; } }"

    def __init__(self) -> None:
        super().__init__()
        self.is_ready = asyncio.Event()

    def take(self, event: events.Key | events.Paste) -> bool:
        """Whether the dialog dealt with this itself. If not, it goes to the focused widget."""
        raise NotImplementedError

    def on_mount(self) -> None:
        self.is_ready.set()

    def on_click(self, event: events.Click) -> None:
        if event.widget is self and self.is_active:
            self.dismiss()
