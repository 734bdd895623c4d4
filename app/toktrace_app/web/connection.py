"""One browser tab's app, in a process of its own."""

from __future__ import annotations

import asyncio
import pickle
import sys
from asyncio.subprocess import PIPE, Process
from contextlib import suppress

from aiohttp import web
from textual_serve.download_manager import DownloadManager

from toktrace_app.session.launch import Launch
from toktrace_app.web.compat import OwnProcessService

_GRACE_SECONDS = 2


class Connection(OwnProcessService):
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

    async def start_process(self, environment: dict[str, str]) -> Process:
        """No shell, and a constant command: `-P` keeps the working folder off the import path."""
        process = await asyncio.create_subprocess_exec(
            *(sys.executable, "-P", "-m", "toktrace_app.web.child"),
            stdin=PIPE,
            stdout=PIPE,
            stderr=PIPE,
            env=environment,
            start_new_session=True,
        )
        assert process.stdin is not None
        process.stdin.write(pickle.dumps(self._launch))
        return process

    async def run(self) -> None:
        """However the app ends, its tab is told."""
        await super().run()
        await self._close()

    async def _close(self) -> None:
        await self._websocket.close()

    async def stop(self) -> None:
        """The app has nothing to save, and ends as soon as its input does."""
        if self.process is None:
            return
        await self.downloads.cancel_app_downloads(self.app_service_id)
        self.stdin.close()
        try:
            await asyncio.wait_for(self.process.wait(), _GRACE_SECONDS)
        except TimeoutError:
            pass
        finally:
            with suppress(ProcessLookupError):
                self.process.kill()
        await self.stop_relaying()
