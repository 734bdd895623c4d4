"""The main screen. A key becomes an intent, the intent a new state, and the state new rows."""

from __future__ import annotations

import asyncio
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial

from textual import events
from textual.app import ComposeResult
from textual.geometry import Region, Size
from textual.message import Message
from textual.screen import Screen

from toktrace_app.session import tabs
from toktrace_app.session.dataset_watcher import DatasetWatcher
from toktrace_app.session.launch import MAX_MODELS
from toktrace_app.session.notices import error_notice
from toktrace_app.session.state import State, Tab
from toktrace_app.session.store import Store
from toktrace_app.terminal import terminal_text
from toktrace_app.terminal.palette import Palette
from toktrace_app.tui import clipboard, commands, layout, themes
from toktrace_app.tui.intents import Effect, Intent, Prompt, View, focusing, notice
from toktrace_app.tui.keys import Command, find_command, typed_character, worded
from toktrace_app.tui.widgets.canvas import Canvas
from toktrace_app.tui.widgets.dataset_pane import DatasetPane
from toktrace_app.tui.widgets.editor import Editor
from toktrace_app.tui.widgets.key_bar import KeyBar
from toktrace_app.tui.widgets.model_pane import ModelPane
from toktrace_app.tui.widgets.tab_pane import TabPane

_TOAST_SECONDS = 12
_BURST_SECONDS = 0.04
_MIN_REACH_BYTES = 384
_REREAD_SECONDS = 1


class Posted(Message):
    """The background has left something in the store."""


class Inspector(Screen[None], inherit_bindings=False):
    """Textual moves its focus by message, too late for keys typed ahead. So `view` has ours."""

    DEFAULT_CSS = "Inspector { overflow: hidden; & > Canvas { position: absolute; } }"
    AUTO_FOCUS = ""

    def __init__(self, store: Store, on_change: Callable[[], None]) -> None:
        super().__init__()
        self.store, self.view, self._on_change = store, View(), on_change
        self.editor, self.tabs, self.key_bar = Editor(self), TabPane(self), KeyBar(self)
        self.dataset = DatasetPane(self)
        self.models = [ModelPane(self, index) for index in range(MAX_MODELS)]
        self.intents: dict[Command, Intent] = {
            **commands.INTENTS,
            Command.HELP: Effect(lambda _: self._show_help()),
            Command.PREVIOUS_MERGE: self.tabs.stepping(-1),
            Command.NEXT_MERGE: self.tabs.stepping(1),
        }
        self._watcher = DatasetWatcher(store)
        self._pending_draw: asyncio.TimerHandle | None = None
        self._last_draw_time = 0.0
        self._regions: dict[Canvas, Region] = {}
        self._shape: tuple[Size, layout.Shape] | None = None
        self._palette: tuple[str, Palette] = ("", Palette())

    @property
    def state(self) -> State:
        return self.store.state

    @property
    def is_settled(self) -> bool:
        """Whether all background work is done, and on the screen."""
        return self.state.is_painted and self.store.runner.is_idle

    def compose(self) -> ComposeResult:
        self._arrange()
        yield from self._panes

    @property
    def _panes(self) -> list[Canvas]:
        return [self.editor, self.dataset, *self.models, self.tabs, self.key_bar]

    def on_mount(self) -> None:
        self.store.wake = lambda: self.post_message(Posted())
        self.store.take_posted()
        self._show()
        self.call_after_refresh(self.perform, partial(replace, is_painted=True))
        self.set_interval(_REREAD_SECONDS, self._watcher.check)

    def on_resize(self) -> None:
        self._show()

    def on_posted(self) -> None:
        """Results come in bursts, and are drawn together so that they leave room for keys."""
        if self._pending_draw is None:
            delay = self._last_draw_time + _BURST_SECONDS - time.monotonic()
            # Textual's `set_timer` never fires if it is overdue by the time that it starts.
            loop = asyncio.get_running_loop()
            self._pending_draw = loop.call_later(delay, self.call_next, self._take_posted)

    def _take_posted(self) -> None:
        self._pending_draw = None
        if self.store.take_posted():
            self._show()

    def on_mouse_down(self) -> None:
        self.key_bar.notice = ""

    def press(self, event: events.Key) -> None:
        self.store.runner.pause_for_input()
        self.key_bar.notice = ""
        pane = {"editor": self.editor, "tabs": self.tabs}.get(self.view.focus)
        intent = pane.press(event) if pane else None
        if intent is None:
            intent = find_command(typed_character(event) or event.key)
        if intent is not None:
            self.perform(intent)
        elif event.key.startswith("alt+") and (letter := event.character):
            # Esc and a letter, typed quickly, reach us as one key.
            self.press(events.Key("escape", None))
            self.press(events.Key(letter, letter))

    def paste(self, text: str) -> None:
        if self.view.is_searching:
            self.perform(partial(tabs.search, query=self.state.query + text))
        else:
            self.perform((focusing("editor"), Effect(partial(clipboard.paste, text=text))))

    def perform(self, intent: Intent) -> None:
        self._carry_out(intent)
        self._show()

    def ask(self, prompt: Prompt) -> None:
        from toktrace_app.tui.widgets.chooser import Chooser

        self.app.push_screen(Chooser(self, prompt))

    def _show_help(self) -> None:
        from toktrace_app.tui.widgets.help import Help

        self.app.push_screen(Help())

    def _carry_out(self, intent: Intent) -> None:
        if isinstance(intent, tuple):
            for part in intent:
                self._carry_out(part)
        elif isinstance(intent, Command):
            self._carry_out(self.intents[intent])
        elif isinstance(intent, Effect):
            try:
                intent.run(self)
            except Exception as error:
                self.store.change(notice(*error_notice(error)))
        else:
            self.store.change(intent)

    def _show(self) -> None:
        if self.state.fatal_error:
            self.app.exit()
            return
        if self.view.focus != "tabs" or self.state.tab is not Tab.VOCABULARY:
            self.view.is_searching = False
        self._arrange()
        for each in self.store.take_notices():
            if each.severity == "information":
                self.key_bar.announce(worded(each))
            else:
                shown = terminal_text.visible_prose(worded(each), multiline=True)
                self.notify(shown, severity=each.severity, timeout=_TOAST_SECONDS, markup=False)
        palette = self._current_palette()
        for pane, region in self._regions.items():
            pane.show(palette, region.size)
        self._last_draw_time = time.monotonic()
        self._on_change()

    def _arrange(self) -> None:
        state, view, size = self.state, self.view, self.app.size
        top: Canvas = self.dataset if state.mode == "dataset" else self.editor
        if top is self.dataset and view.focus == "editor":
            view.focus = "models"
        shape = layout.Shape(
            len(state.slots), view.focus, view.is_zoomed, state.is_rendered, state.active
        )
        if self._shape == (size, shape) and top in self._regions:
            return
        self._shape, places = (size, shape), layout.arrange(size, shape)
        regions = {top: places.editor, self.tabs: places.tabs, self.key_bar: places.key_bar}
        regions |= dict(zip(self.models, places.models, strict=False))
        if regions == self._regions:
            return
        self._regions = regions
        for pane in self._panes:
            pane.place(regions.get(pane, Region()))
        reach_bytes = max(_MIN_REACH_BYTES, max(each.area for each in places.models) // 3)
        self.store.change(partial(replace, reach_bytes=reach_bytes))

    def _current_palette(self) -> Palette:
        app = self.app
        name = themes.usable(app, self.state.theme)
        if name != self._palette[0]:
            app.theme = name
            self._palette = name, themes.palette_for(app.current_theme, app.no_color)
        return self._palette[1]
