"""One browser tab's app, in a process of its own."""

from __future__ import annotations

import asyncio
import pickle
import sys
from asyncio.subprocess import PIPE, Process
from contextlib import suppress

from aiohttp import web
from textual_serve.app_service import AppService
from textual_serve.download_manager import DownloadManager

from toktrace_app.session.launch import Launch

_MAX_CELLS = 1000
_GRACE_SECONDS = 2


class Connection(AppService):
    def __init__(self, launch: Launch, websocket: web.WebSocketResponse) -> None:
        self.downloads = DownloadManager()
        self._launch, self._websocket = launch, websocket
        super().__init__(
            "",
            write_bytes=websocket.send_bytes,
            write_str=websocket.send_str,
            close=self._close,
            download_manager=self.downloads,
        )

    async def _open_app_process(self, width: int = 80, height: int = 24) -> Process:
        """No shell, and a constant command: `-P` keeps the working folder off the import path."""
        self._process = process = await asyncio.create_subprocess_exec(
            *(sys.executable, "-P", "-m", "toktrace_app.web.child"),
            stdin=PIPE,
            stdout=PIPE,
            stderr=PIPE,
            env=self._build_environment(_cells(width), _cells(height)),
            start_new_session=True,
        )
        self._stdin = process.stdin
        self.stdin.write(pickle.dumps(self._launch))
        return process

    async def set_terminal_size(self, width: int, height: int) -> None:
        await super().set_terminal_size(_cells(width), _cells(height))

    async def run(self) -> None:
        """However the app ends, its tab is told."""
        await super().run()
        await self._close()

    async def _close(self) -> None:
        await self._websocket.close()

    async def stop(self) -> None:
        """The app has nothing to save, and ends as soon as its input does."""
        if self._process is None:
            return
        await self.downloads.cancel_app_downloads(self.app_service_id)
        self.stdin.close()
        try:
            await asyncio.wait_for(self._process.wait(), _GRACE_SECONDS)
        except TimeoutError:
            pass
        finally:
            with suppress(ProcessLookupError):
                self._process.kill()
        if self._task is not None:
            self._task.cancel()
            await asyncio.wait([self._task])


def _cells(asked: int) -> int:
    return max(1, min(int(asked), _MAX_CELLS))
