"""The server of the page and of the terminal view. It closes textual-serve's open defaults."""

from __future__ import annotations

import asyncio
import errno
import re
import signal
import socket
import sys
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from aiohttp import WSCloseCode, web
from textual_serve.server import Server, to_int

from toktrace import TokenizerError
from toktrace.export.traces import FORMATS
from toktrace_app.session.launch import Launch
from toktrace_app.web.actions import MAX_TEXT_BYTES
from toktrace_app.web.compat import relay_messages
from toktrace_app.web.connection import Connection
from toktrace_app.web.drawing import render
from toktrace_app.web.drops import MAX_DROP_BYTES, Drops
from toktrace_app.web.guard import TERMINAL_POLICY, add_headers, guard, new_secret
from toktrace_app.web.page_connection import PageConnection

HOST = "127.0.0.1"
MAX_CONNECTIONS = 8
_STATIC_FOLDERS = [Path(__file__).parent / name for name in ("static", "views/static")]
_MAX_MESSAGE_BYTES = 16 << 20
# A page's first message holds the text of each mode.
_MAX_PAGE_MESSAGE_BYTES = 4 * MAX_TEXT_BYTES
# How long a busy job may keep a key waiting, each time that the key needs Python.
_SWITCH_SECONDS = 0.0005
_STATIC_TYPES = {".js": "text/javascript", ".css": "text/css", ".ttf": "font/ttf"}
_DOWNLOAD_TYPES = dict(FORMATS.values())
_PLAIN_NAME = re.compile(r"[a-z-]+\.[a-z]+")


class GuardedServer(Server):
    def __init__(self, launch: Launch, *, is_terminal: bool = False) -> None:
        super().__init__("", HOST, title="toktrace")
        self._launch, self._secret, self._is_terminal = launch, new_secret(), is_terminal
        self._connections: dict[web.WebSocketResponse, Connection] = {}
        self._pages: dict[web.WebSocketResponse, PageConnection] = {}
        self._files = {
            "textual.js": self.statics_path / "js/textual.js",
            "xterm.css": self.statics_path / "css/xterm.css",
            "mono.ttf": self.statics_path / "fonts/RobotoMono-VariableFont_wght.ttf",
            "page.js": _STATIC_FOLDERS[0] / "terminal.js",
            "page.css": _STATIC_FOLDERS[0] / "terminal.css",
            **{path.name: path for folder in _STATIC_FOLDERS for path in folder.iterdir()},
        }

    @asynccontextmanager
    async def listening(self, port: int) -> AsyncIterator[str]:
        """Gives the address to open. Port 0 is any that is free."""
        try:
            listener = socket.create_server((HOST, port))
        except OSError as error:
            cause = "it is in use" if error.errno == errno.EADDRINUSE else error.strerror
            raise TokenizerError(f"cannot listen on port {port}: {cause}") from None
        with TemporaryDirectory(prefix="toktrace-", ignore_cleanup_errors=True) as folder:
            self._drops = Drops(Path(folder))
            # An access log would hold the secret.
            runner = web.AppRunner(self._routed_app(), access_log=None, shutdown_timeout=3)
            await runner.setup()
            try:
                await web.SockSite(runner, listener).start()
                yield f"http://{HOST}:{listener.getsockname()[1]}/{self._secret}/"
            finally:
                await runner.cleanup()

    def _routed_app(self) -> web.Application:
        app = web.Application(middlewares=[guard(self._secret)])
        app.router.add_get("/{secret}", self._add_slash)
        app.router.add_get("/{secret}/", self._page)
        app.router.add_get("/{secret}/ws", self.handle_websocket)
        app.router.add_get("/{secret}/session", self._page_websocket)
        app.router.add_post("/{secret}/drop", self._drops.receive)
        app.router.add_get("/{secret}/static/report.css", self._report_styles)
        app.router.add_get("/{secret}/static/{name}", self._static)
        app.router.add_get("/{secret}/download/{key}", self.handle_download, allow_head=False)
        app.on_response_prepare.append(add_headers)
        app.on_shutdown.append(self.on_shutdown)
        return app

    async def on_shutdown(self, app: web.Application) -> None:
        await asyncio.gather(
            *(each.close(code=WSCloseCode.GOING_AWAY) for each in self._websockets)
        )

    @property
    def _websockets(self) -> list[web.WebSocketResponse]:
        return [*self._connections, *self._pages]

    def _new_websocket(self, max_message_bytes: int) -> web.WebSocketResponse:
        if len(self._websockets) >= MAX_CONNECTIONS:
            raise web.HTTPServiceUnavailable(text=f"{MAX_CONNECTIONS} tabs are open; close one.\n")
        return web.WebSocketResponse(
            heartbeat=15, max_msg_size=max_message_bytes, timeout=2, compress=False
        )

    async def _add_slash(self, request: web.Request) -> web.Response:
        raise web.HTTPFound(f"/{self._secret}/")

    async def _page(self, request: web.Request) -> web.Response:
        font_size = to_int(request.query.get("fontsize", ""), 0)
        page = render(
            "terminal.html" if self._is_terminal else "index.html",
            websocket=f"ws://{request.host}/{self._secret}/ws",
            font_size=font_size and max(6, min(font_size, 72)),
            max_tabs=MAX_CONNECTIONS,
            max_text_bytes=MAX_TEXT_BYTES,
            max_drop_bytes=MAX_DROP_BYTES,
        )
        headers = TERMINAL_POLICY if self._is_terminal else None
        return web.Response(text=str(page), content_type="text/html", headers=headers)

    async def _report_styles(self, request: web.Request) -> web.Response:
        return web.Response(text=str(render("page.css")), content_type="text/css")

    async def _static(self, request: web.Request) -> web.FileResponse:
        path = self._files.get(request.match_info["name"])
        if path is None or path.suffix not in _STATIC_TYPES:
            raise web.HTTPNotFound
        return web.FileResponse(path, headers={"Content-Type": _STATIC_TYPES[path.suffix]})

    async def _page_websocket(self, request: web.Request) -> web.WebSocketResponse:
        websocket = self._new_websocket(_MAX_PAGE_MESSAGE_BYTES)
        self._pages[websocket] = PageConnection(self._launch, self._drops.folder, websocket)
        try:
            await websocket.prepare(request)
            with suppress(ConnectionError):
                await self._pages[websocket].run()
        finally:
            del self._pages[websocket]
        return websocket

    async def handle_websocket(self, request: web.Request) -> web.WebSocketResponse:
        websocket = self._new_websocket(_MAX_MESSAGE_BYTES)
        connection = self._connections[websocket] = Connection(self._launch, websocket)
        width, height = request.query.get("width", ""), request.query.get("height", "")
        try:
            await websocket.prepare(request)
            await connection.start(to_int(width, 80), to_int(height, 24))
            await relay_messages(self, websocket, connection)
        except (ValueError, TypeError, LookupError, AttributeError, AssertionError, OverflowError):
            # textual-serve trusts each message to have the shape that its own script gives it.
            await websocket.close(code=WSCloseCode.UNSUPPORTED_DATA)
        except ConnectionError:
            pass
        finally:
            try:
                await connection.stop()
            finally:
                del self._connections[websocket]
        return websocket

    async def handle_download(self, request: web.Request) -> web.StreamResponse:
        """Always an attachment, so that no export is ever a page with the app's origin."""
        key = request.match_info["key"]
        for each in self._pages.values():
            if each.page and (download := each.page.downloads.pop(key, None)):
                return web.Response(body=download.data, headers=_attachment(download.file_name))
        for connection in list(self._connections.values()):
            with suppress(KeyError):
                name = (await connection.downloads.get_download_metadata(key)).file_name
                break
        else:
            raise web.HTTPNotFound(text="This download is over; export it again.\n")
        response = web.StreamResponse(headers=_attachment(name))
        await response.prepare(request)
        with suppress(ConnectionError):
            async for chunk in connection.downloads.download(key):
                await response.write(chunk)
            await response.write_eof()
        return response


def _attachment(name: str) -> dict[str, str]:
    name = name if _PLAIN_NAME.fullmatch(name) else "toktrace.txt"
    media_type = _DOWNLOAD_TYPES.get(Path(name).suffix, "text/plain")
    return {
        "Content-Type": f"{media_type}; charset=utf-8",
        "Content-Disposition": f'attachment; filename="{name}"',
    }


def serve(launch: Launch, port: int, announce: Callable[[str], None], *, is_terminal: bool) -> None:
    """Until Ctrl+C or a signal to end. `announce` is given the address once it can be opened."""

    async def run() -> None:
        ended = asyncio.Event()
        if sys.platform != "win32":  # There, only Ctrl+C ends it.
            for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
                if signal.getsignal(number) != signal.SIG_IGN or number == signal.SIGINT:  # nohup
                    asyncio.get_running_loop().add_signal_handler(number, ended.set)
        async with GuardedServer(launch, is_terminal=is_terminal).listening(port) as address:
            announce(address)
            await ended.wait()

    sys.setswitchinterval(_SWITCH_SECONDS)
    with suppress(KeyboardInterrupt):
        asyncio.run(run())
