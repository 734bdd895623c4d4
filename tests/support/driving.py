"""Drive the app through Textual's Pilot, and read its screen as text."""

import asyncio
from contextlib import asynccontextmanager

from textual import events
from textual.keys import _character_to_key

from tests.support.sessions import launch_of
from toktrace_app.session.notices import Notice
from toktrace_app.session.startup import first_state
from toktrace_app.session.storage import StoredSession
from toktrace_app.session.store import Store
from toktrace_app.tui.app import ToktraceApp

PATIENCE_SECONDS = 60


class User:
    def __init__(self, app, pilot):
        self.app, self.pilot = app, pilot

    @property
    def state(self):
        return self.app.inspector.state

    @property
    def text(self):
        return self.state.buffer.text

    @property
    def rows(self):
        return [strip.text for strip in self.app.screen._compositor.render_strips()]

    @property
    def screen(self):
        return "\n".join(self.rows)

    @property
    def toasts(self):
        return " ".join(toast.message for toast in self.app._notifications)

    @property
    def failures(self):
        """The errors of the jobs whose results are held."""
        return [each.text for each in self.state.results.values() if isinstance(each, Notice)]

    async def settle(self):
        async with asyncio.timeout(PATIENCE_SECONDS):
            await self.pilot.pause(0)
            while not self.app.inspector.is_settled or self.app.message_queue_size:
                await self.pilot.pause(0.005)
            await self.pilot.pause(0)

    def send(self, *keys):
        """Keys in one burst, as a quick typist's arrive."""
        for key in keys:
            is_character = len(key) == 1
            name = _character_to_key(key) if is_character and not key.isalnum() else key
            self.app.post_message(events.Key(name, key if is_character else None))

    async def press(self, *keys):
        self.send(*keys)
        await self.settle()

    async def choose(self, typed=""):
        """Answer the dialog that is open."""
        await self.press(*typed)
        await self.press("enter")
        await self.settle()

    async def paste(self, text):
        self.app.post_message(events.Paste(text))
        await self.settle()

    def find(self, shown, after_row=0):
        """The place of a text, in a row that has no wide character before it."""
        rows = list(enumerate(self.rows))[after_row:]
        return next((row.index(shown), y) for y, row in rows if shown in row)

    async def click(self, shown, after_row=0, **options):
        await self.pilot.click(offset=self.find(shown, after_row), **options)
        await self.settle()


@asynccontextmanager
async def running(*models, size=(160, 48), session=None, **launch):
    app = ToktraceApp(Store(first_state(launch_of(*models, **launch), session or StoredSession())))
    app.animation_level = "none"
    async with app.run_test(size=size) as pilot:
        user = User(app, pilot)
        await user.settle()
        yield user
    app.inspector.store.close()
