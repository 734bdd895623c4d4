"""textual-serve's server, with its open defaults closed."""

from __future__ import annotations

import asyncio
import errno
import re
import signal
import socket
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from html import escape
from pathlib import Path

from aiohttp import WSCloseCode, web
from textual_serve.server import Server, to_int

from toktrace import TokenizerError
from toktrace.export.traces import FORMATS
from toktrace_app.session.launch import Launch
from toktrace_app.web.compat import relay_messages
from toktrace_app.web.connection import Connection
from toktrace_app.web.guard import add_headers, guard, new_secret

HOST = "127.0.0.1"
MAX_CONNECTIONS = 8
_ASSETS = Path(__file__).with_name("assets")
_MAX_MESSAGE_BYTES = 16 << 20
_DOWNLOAD_TYPES = dict(FORMATS.values())
_PLAIN_NAME = re.compile(r"[a-z-]+\.[a-z]+")


class GuardedServer(Server):
    def __init__(self, launch: Launch) -> None:
        super().__init__("", HOST, title="toktrace")
        self._launch, self._secret = launch, new_secret()
        self._connections: dict[web.WebSocketResponse, Connection] = {}
        self._files = {
            "textual.js": self.statics_path / "js/textual.js",
            "xterm.css": self.statics_path / "css/xterm.css",
            "mono.ttf": self.statics_path / "fonts/RobotoMono-VariableFont_wght.ttf",
            "page.js": _ASSETS / "page.js",
            "page.css": _ASSETS / "page.css",
        }

    @asynccontextmanager
    async def listening(self, port: int) -> AsyncIterator[str]:
        """Gives the address to open. Port 0 is any that is free."""
        try:
            listener = socket.create_server((HOST, port))
        except OSError as error:
            cause = "it is in use" if error.errno == errno.EADDRINUSE else error.strerror
            raise TokenizerError(f"cannot listen on port {port}: {cause}") from None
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
        app.router.add_get("/{secret}/static/{name}", self._static)
        app.router.add_get("/{secret}/download/{key}", self.handle_download, allow_head=False)
        app.on_response_prepare.append(add_headers)
        app.on_shutdown.append(self.on_shutdown)
        return app

    async def on_shutdown(self, app: web.Application) -> None:
        await asyncio.gather(
            *(each.close(code=WSCloseCode.GOING_AWAY) for each in self._connections)
        )

    async def _add_slash(self, request: web.Request) -> web.Response:
        raise web.HTTPFound(f"/{self._secret}/")

    async def _page(self, request: web.Request) -> web.Response:
        font_size = max(6, min(to_int(request.query.get("fontsize", ""), 15), 72))
        page = (_ASSETS / "index.html").read_text("utf-8")
        filled = page.format(
            websocket=escape(f"ws://{request.host}/{self._secret}/ws"),
            font_size=font_size,
            max_tabs=MAX_CONNECTIONS,
        )
        return web.Response(text=filled, content_type="text/html")

    async def _static(self, request: web.Request) -> web.FileResponse:
        if (path := self._files.get(request.match_info["name"])) is None:
            raise web.HTTPNotFound
        return web.FileResponse(path)

    async def handle_websocket(self, request: web.Request) -> web.WebSocketResponse:
        if len(self._connections) >= MAX_CONNECTIONS:
            raise web.HTTPServiceUnavailable(text=f"{MAX_CONNECTIONS} tabs are open; close one.\n")
        websocket = web.WebSocketResponse(heartbeat=15, max_msg_size=_MAX_MESSAGE_BYTES, timeout=2)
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
        for connection in list(self._connections.values()):
            with suppress(KeyError):
                name = (await connection.downloads.get_download_metadata(key)).file_name
                break
        else:
            raise web.HTTPNotFound(text="This download is over; export it again.\n")
        name = name if _PLAIN_NAME.fullmatch(name) else "toktrace.txt"
        media_type = _DOWNLOAD_TYPES.get(Path(name).suffix, "text/plain")
        response = web.StreamResponse(
            headers={
                "Content-Type": f"{media_type}; charset=utf-8",
                "Content-Disposition": f'attachment; filename="{name}"',
            }
        )
        await response.prepare(request)
        with suppress(ConnectionError):
            async for chunk in connection.downloads.download(key):
                await response.write(chunk)
            await response.write_eof()
        return response


def serve(launch: Launch, port: int, announce: Callable[[str], None]) -> None:
    """Until Ctrl+C or a signal to end. `announce` is given the address once it can be opened."""

    async def run() -> None:
        ended = asyncio.Event()
        with suppress(NotImplementedError, AttributeError):  # Windows has only Ctrl+C.
            for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
                if signal.getsignal(number) != signal.SIG_IGN or number == signal.SIGINT:  # nohup
                    asyncio.get_running_loop().add_signal_handler(number, ended.set)
        async with GuardedServer(launch).listening(port) as address:
            announce(address)
            await ended.wait()

    with suppress(KeyboardInterrupt):
        asyncio.run(run())
