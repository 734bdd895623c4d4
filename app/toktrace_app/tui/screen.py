"""The main screen. A key becomes an intent, the intent a new state, and the state new rows."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable
from typing import TypeVar

from textual import events
from textual.app import ComposeResult
from textual.geometry import NULL_OFFSET, NULL_SPACING, Region, Size
from textual.layout import ArrangeResult, Layout, WidgetPlacement
from textual.message import Message
from textual.screen import Screen
from textual.timer import Timer
from textual.widget import Widget

from toktrace_app.terminal import terminal_text
from toktrace_app.terminal.palette import Palette
from toktrace_app.tui import clipboard, layout, themes
from toktrace_app.tui.commands import BY_KEY, COMMANDS
from toktrace_app.tui.faults import describe
from toktrace_app.tui.intents import Effect, Intent, setting
from toktrace_app.tui.panes.canvas import Canvas, Request
from toktrace_app.tui.panes.details import DetailPane
from toktrace_app.tui.panes.editor import Editor, typed_character
from toktrace_app.tui.panes.key_bar import KeyBar
from toktrace_app.tui.panes.model import ModelPane
from toktrace_app.tui.state import LETTERS, Severity, State
from toktrace_app.tui.store import Store

T = TypeVar("T")
_TOAST_SECONDS = 12
_BURST_SECONDS = 0.04


class Posted(Message):
    """The background has left something in the store."""


class _Placed(Layout):
    """Puts the panes where `layout.arrange` said, and leaves out those with no room."""

    name = "placed"

    def __init__(self) -> None:
        self.regions: dict[Canvas, Region] = {}

    def arrange(
        self, parent: Widget, children: list[Widget], size: Size, greedy: bool = True
    ) -> ArrangeResult:
        return [
            WidgetPlacement(region, NULL_OFFSET, NULL_SPACING, pane)
            for pane, region in self.regions.items()
            if region.area and pane in children
        ]


class Inspector(Screen[None], inherit_bindings=False):
    """The focus is part of the state, so keys typed ahead always reach the pane meant."""

    DEFAULT_CSS = "Inspector { overflow: hidden; }"
    AUTO_FOCUS = ""

    def __init__(self, store: Store, on_change: Callable[[State], None]) -> None:
        super().__init__()
        self.store, self._on_change = store, on_change
        self.editor, self.details, self.key_bar = Editor(), DetailPane(), KeyBar()
        self.models = [ModelPane(index) for index in range(len(LETTERS))]
        self._errand_count = 0
        self._pending_draw: Timer | None = None
        self._last_draw_time = 0.0
        self._placed = _Placed()
        self._shape: tuple[Size, layout.Shape] | None = None
        self._palette: tuple[str, Palette] = ("", Palette())

    @property
    def state(self) -> State:
        return self.store.state

    @property
    def is_settled(self) -> bool:
        """Whether all background work is done, and on the screen."""
        return self.state.is_painted and self.store.jobs.is_idle and not self._errand_count

    @property
    def layout(self) -> Layout:
        return self._placed

    def compose(self) -> ComposeResult:
        yield from (self.editor, *self.models, self.details, self.key_bar)

    def on_mount(self) -> None:
        self.store.wake = lambda: self.post_message(Posted())
        self.store.take_posted()
        self._show()
        self.call_after_refresh(self.perform, setting(is_painted=True))

    def on_resize(self) -> None:
        self._show()

    def on_posted(self) -> None:
        """Results come in bursts, and are drawn together so that they leave room for keys."""
        if self._pending_draw is None:
            delay = max(self._last_draw_time + _BURST_SECONDS - time.monotonic(), 1e-4)
            self._pending_draw = self.set_timer(delay, self._take_posted)

    def _take_posted(self) -> None:
        self._pending_draw = None
        if self.store.take_posted():
            self._show()

    def on_request(self, message: Request) -> None:
        self.key_bar.notice = ""
        self.perform(message.intent)

    def press(self, event: events.Key) -> None:
        self.store.jobs.give_way()
        self.key_bar.notice = ""
        pane = {"editor": self.editor, "details": self.details}.get(self.state.focus)
        intent = pane.press(event) if pane else None
        if intent is None and (command := BY_KEY.get(typed_character(event) or event.key)):
            intent = command.intent
        if intent is not None:
            self.perform(intent)
        elif event.key.startswith("alt+") and (letter := event.character):
            # Esc and a letter, typed quickly, reach us as one key.
            self.press(events.Key("escape", None))
            self.press(events.Key(letter, letter))

    def paste(self, text: str) -> None:
        if self.state.is_searching:
            self.perform(setting(query=self.state.query + text, cursor=None))
        else:
            self.perform(setting(focus="editor"))
            clipboard.paste(self, text)

    def perform(self, intent: Intent) -> None:
        self._carry_out(intent)
        self._show()

    def _carry_out(self, intent: Intent) -> None:
        if isinstance(intent, tuple):
            for part in intent:
                self._carry_out(part)
        elif isinstance(intent, str):
            self._carry_out(COMMANDS[intent].intent)
        elif isinstance(intent, Effect):
            self._show()
            try:
                intent.run(self)
            except Exception as error:
                self.say(describe(error), "error")
        else:
            self.store.change(intent)

    def say(self, text: str, severity: Severity = "information") -> None:
        self.perform(lambda state: state.saying(text, severity))

    def in_background(self, work: Callable[[], T], then: Callable[[T], object]) -> None:
        """For one errand, such as an export. What the panes show comes from the store's jobs."""

        def finish(report: Callable[[], object]) -> None:
            self._errand_count -= 1
            self.perform(Effect(lambda screen: report()))

        def run() -> None:
            try:
                value = work()
            except Exception as error:  # A failed errand must not end the app.
                self.call_later(finish, lambda failure=error: self.say(describe(failure), "error"))
            else:
                self.call_later(finish, lambda: then(value))

        self._errand_count += 1
        threading.Thread(target=run, daemon=True).start()

    def _show(self) -> None:
        if self.state.fatal_error:
            self.app.exit()
            return
        self._arrange()
        for text, severity in self.store.take_notices():
            if severity == "information":
                self.key_bar.announce(text)
            else:
                shown = terminal_text.message(text, multiline=True)
                self.notify(shown, severity=severity, timeout=_TOAST_SECONDS, markup=False)
        palette = self._current_palette()
        for pane, region in self._placed.regions.items():
            pane.show(self.state, palette, region.size)
        self._last_draw_time = time.monotonic()
        self._on_change(self.state)

    def _arrange(self) -> None:
        state, size = self.state, self.app.size
        shape = layout.Shape(len(state.slots), state.focus, state.is_zoomed, state.mode == "chat")
        if self._shape == (size, shape):
            return
        self._shape, places = (size, shape), layout.arrange(size, shape)
        regions = {self.editor: places.editor, self.details: places.details}
        regions |= dict(zip(self.models, places.models, strict=False))
        regions[self.key_bar] = places.key_bar
        if regions != self._placed.regions:
            self._placed.regions = regions
            self._clear_arrangement_cache()
            self.refresh(layout=True)
            self.store.change(setting(reach_bytes=max(384, places.models[0].area // 3)))

    def _current_palette(self) -> Palette:
        app = self.app
        name = themes.usable(app, self.state.theme)
        if name != self._palette[0]:
            app.theme = name
            self._palette = name, themes.palette_for(app.current_theme, app.no_color)
        return self._palette[1]
