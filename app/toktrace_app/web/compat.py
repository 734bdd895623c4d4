"""Every private name of textual-serve's that we use. pyproject.toml caps its version for them."""

from __future__ import annotations

import asyncio
from asyncio.subprocess import Process

from aiohttp import web
from textual_serve.app_service import AppService
from textual_serve.server import Server

MAX_CELLS = 1000


class OwnProcessService(AppService):
    """An AppService whose subclass starts the process. textual-serve would use a shell."""

    async def start_process(self, environment: dict[str, str]) -> Process:
        raise NotImplementedError

    @property
    def process(self) -> Process | None:
        return self._process

    async def stop_relaying(self) -> None:
        if self._task is not None:
            self._task.cancel()
            await asyncio.wait([self._task])

    async def set_terminal_size(self, width: int, height: int) -> None:
        await super().set_terminal_size(_cells(width), _cells(height))

    async def _open_app_process(self, width: int = 80, height: int = 24) -> Process:
        process = await self.start_process(self._build_environment(_cells(width), _cells(height)))
        self._process, self._stdin = process, process.stdin
        return process


def _cells(asked: int) -> int:
    return max(1, min(int(asked), MAX_CELLS))


async def relay_messages(server: Server, websocket: web.WebSocketResponse, app: AppService) -> None:
    """Pass the page's messages to its app until the websocket closes."""
    await server._process_messages(websocket, app)
