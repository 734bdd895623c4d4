"""One page's websocket. A message becomes an action, and the new state the regions that changed."""

from __future__ import annotations

import asyncio
import json
from contextlib import suppress
from pathlib import Path

from aiohttp import WSCloseCode, WSMessage, WSMsgType, web

from toktrace import TokenizerError
from toktrace_app.session.dataset_watcher import DatasetWatcher
from toktrace_app.session.launch import Launch
from toktrace_app.session.notices import Notice, error_notice
from toktrace_app.web import actions, memory, picker, shell, views
from toktrace_app.web.cards import Cards
from toktrace_app.web.drawing import Region, render
from toktrace_app.web.page import Page

# Results come in bursts, and are drawn together so that they leave room for keys.
_BURST_SECONDS = 0.04
_WATCH_SECONDS = 1
_REGIONS: dict[str, Region] = {
    "modes": shell.draw_modes,
    "text-footer": shell.draw_text_footer,
    "toolbar": shell.draw_toolbar,
    "picker": picker.draw,
    **views.REGIONS,
}


class PageConnection:
    def __init__(self, launch: Launch, drops: Path, websocket: web.WebSocketResponse) -> None:
        self._launch, self._drops, self._websocket = launch, drops, websocket
        self._launch_id = memory.fingerprint(launch)
        self._cards = Cards()
        self._drawn: dict[str, str | None] = {}
        self._record: dict[str, object] | None = None
        self._is_due = asyncio.Event()
        self.page: Page | None = None

    async def run(self) -> None:
        """The first message is what the browser has kept. Each later one is an action."""
        try:
            kept = _parsed(await self._websocket.receive())
            page = self.page = memory.opened_page(self._launch, self._drops, kept)
            await self._serve(page)
        except actions.BadMessageError:
            await self._websocket.close(code=WSCloseCode.UNSUPPORTED_DATA)
        except TokenizerError as error:
            await self._websocket.send_json([_toast(error_notice(error))])

    async def _serve(self, page: Page) -> None:
        loop = asyncio.get_running_loop()

        def wake() -> None:
            with suppress(RuntimeError):  # A job may end after the server has.
                loop.call_soon_threadsafe(self._is_due.set)

        page.store.wake = wake
        drawing = asyncio.create_task(self._draw_results(page))
        try:
            await self._draw(page, _REGIONS)
            self._is_due.set()
            async for received in self._websocket:
                message = _parsed(received)
                is_key = isinstance(message, dict) and message.get("action") == "edit"
                if is_key:
                    page.store.runner.pause_for_input()
                actions.perform(page, message)
                # After a key only the tokens are drawn at once.
                await self._draw(page, {} if is_key else _REGIONS)
                self._is_due.set()
        finally:
            drawing.cancel()
            page.store.close()

    async def _draw_results(self, page: Page) -> None:
        watcher = DatasetWatcher(page.store)
        with suppress(ConnectionError):
            while True:
                try:
                    await asyncio.wait_for(self._is_due.wait(), _WATCH_SECONDS)
                except TimeoutError:
                    watcher.check()
                    continue
                await asyncio.sleep(_BURST_SECONDS)
                self._is_due.clear()
                page.store.take_posted()
                await self._draw(page, _REGIONS)

    async def _draw(self, page: Page, regions: dict[str, Region]) -> None:
        events = [news] if (news := page.editor.news(page.state)) else []
        for name, region in {"models": self._cards.draw, **regions}.items():
            try:
                html = region(page)
            except Exception as error:  # It is shown where the region would have been.
                html = render("toast.html", item=error_notice(error))
            if html != self._drawn.get(name, ""):
                self._drawn[name] = html
                events.append({"event": "region", "id": name, "html": html})
        if regions and (record := memory.record(page, self._launch_id)) not in (None, self._record):
            self._record = record
            events.append({"event": "record", "record": record})
        events += [*page.outbox, *map(_toast, page.store.take_notices())]
        page.outbox.clear()
        if events:
            await self._websocket.send_str(json.dumps(events))


def _toast(notice: Notice) -> dict[str, object]:
    html = render("toast.html", item=notice)
    return {"event": "toast", "html": html, "severity": notice.severity}


def _parsed(received: WSMessage) -> object:
    if received.type is WSMsgType.TEXT:
        with suppress(ValueError, RecursionError):
            return json.loads(received.data)
    raise actions.BadMessageError("not JSON")
