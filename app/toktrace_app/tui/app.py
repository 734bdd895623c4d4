"""The Textual app: one screen, and the dialogs that it opens."""

from __future__ import annotations

import asyncio
import os
import signal
import sys
from collections.abc import Callable

from textual import events
from textual.app import App
from textual.reactive import Reactive
from textual.screen import Screen
from textual.theme import Theme

from toktrace_app.session.store import Store
from toktrace_app.tui import compat, themes
from toktrace_app.tui.intents import notice
from toktrace_app.tui.screen import Inspector
from toktrace_app.tui.widgets.modal import Modal


class ToktraceApp(App[None]):
    TITLE = "toktrace"
    CSS = "Toast { width: 76; max-width: 95%; padding: 0 1; }"
    ENABLE_COMMAND_PALETTE = False
    theme: Reactive[str] = Reactive(themes.DARK.name)
    """Changing it from Textual's own default would parse all the styles a second time."""

    def __init__(self, store: Store, on_change: Callable[[], None] = lambda: None) -> None:
        # Otherwise Textual turns the terminal's own colours into black on black.
        super().__init__(ansi_color=True if "NO_COLOR" in os.environ else None)
        compat.install_paste_parser()
        self.theme = themes.usable(self, store.state.theme)
        self.inspector = Inspector(store, on_change)

    @property
    def available_themes(self) -> dict[str, Theme]:
        return {**super().available_themes, **themes.OWN}

    def get_default_screen(self) -> Screen[None]:
        return self.inspector

    def on_mount(self) -> None:
        if sys.platform != "win32" and not self.is_headless:
            for number in (signal.SIGTERM, signal.SIGHUP):
                # Leave as on a quit, so that the text is stored and the terminal put right.
                asyncio.get_running_loop().add_signal_handler(number, self.exit, None, 128 + number)

    async def on_event(self, event: events.Event) -> None:
        """Handle each key to its end before the next, which Textual's bindings do not.

        A key typed ahead thus goes to the pane or the dialog that the one before it led to.
        """
        if not isinstance(event, events.Key | events.Paste) or event.is_forwarded:
            await super().on_event(event)
        elif isinstance(dialog := self.screen, Modal):
            self.inspector.store.runner.pause_for_input()
            await dialog.is_ready.wait()
            if not dialog.take(event):
                await super().on_event(event)
        elif isinstance(event, events.Key):
            if event.key == "escape":
                self.clear_notifications()
            self.inspector.press(event)
        else:
            self.inspector.paste(event.text)

    def on_deliver_complete(self, event: events.DeliveryComplete) -> None:
        self.inspector.perform(notice("Sent to your browser as a download."))
