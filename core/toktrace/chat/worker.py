"""Run chat templates in a child process, with limits on time and memory.

A template is a program from a file. Jinja's sandbox denies it files and Python's internals, but it
could still loop or fill the memory inside one call into C, where no thread could stop it.
"""

from __future__ import annotations

import atexit
import json
import os
import queue
import signal
import subprocess
import sys
import threading
from contextlib import suppress
from typing import Any, NamedTuple

from toktrace.base.cancellation import checkpoint
from toktrace.base.errors import TokenizerError

CPU_SECONDS = 3.0
_SECONDS_PER_MB = 1.0
# The process times itself where it can. This allows for a busy machine, and serves elsewhere.
_WALL_FACTOR = 5
_POLL_SECONDS = 0.02
_START = "from toktrace.chat.sandbox import serve; serve()"


class Rendering(NamedTuple):
    text: str
    runs: list[tuple[int, int, int]]
    """(start, end, message index), in characters, for each part that comes from a message."""
    exact: bool


class _Worker:
    def __init__(self) -> None:
        self.owner_pid = os.getpid()
        self.process = subprocess.Popen(
            [sys.executable, "-P", "-c", _START],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))},
        )

    def ask(self, request: bytes, wall_seconds: float) -> bytes | None:
        """The reply: empty if the process died, and None if it took too long."""
        replies: queue.SimpleQueue[bytes] = queue.SimpleQueue()
        threading.Thread(target=lambda: replies.put(self._exchange(request)), daemon=True).start()
        for _ in range(int(wall_seconds / _POLL_SECONDS)):
            with suppress(queue.Empty):
                return replies.get(timeout=_POLL_SECONDS)
            checkpoint()
        return None

    def _exchange(self, request: bytes) -> bytes:
        assert self.process.stdin and self.process.stdout
        try:
            self.process.stdin.write(request)
            self.process.stdin.flush()
            reply = self.process.stdout.readline()
        except (OSError, ValueError):
            return b""
        return reply if reply.endswith(b"\n") else b""

    def end(self) -> None:
        self.process.kill()
        with suppress(OSError), self.process:
            pass


# Idle workers are reused: starting one costs a tenth of a second, and the app renders at every key.
_idle: list[_Worker] = []


@atexit.register
def _end_idle() -> None:
    while worker := _take_idle():
        worker.end()


def _take_idle() -> _Worker | None:
    with suppress(IndexError):
        while True:
            worker = _idle.pop()
            if worker.owner_pid == os.getpid() and worker.process.poll() is None:
                return worker
    return None


def render(template: str, messages: list[dict[str, Any]], variables: dict[str, Any]) -> Rendering:
    """A TokenizerError's message is worded to follow "the chat template"."""
    try:
        job = json.dumps([template, messages, variables])
        worker = _take_idle() or _Worker()
    except (OSError, RecursionError, TypeError, ValueError) as error:
        raise TokenizerError(f"cannot be run: {error}") from None
    seconds = CPU_SECONDS + _SECONDS_PER_MB * (len(job) - len(template)) / 1e6
    reply = None
    try:
        reply = worker.ask(f"[{seconds}, {job}]\n".encode(), seconds * _WALL_FACTOR)
    finally:
        if reply:
            _idle.append(worker)
        else:
            worker.end()
    if not reply:
        status = worker.process.returncode
        if reply is None or -status == getattr(signal, "SIGPROF", None):
            raise TokenizerError(f"was stopped at the limit of {seconds:.0f} seconds")
        raise TokenizerError(f"ended the process that ran it, with status {status}")
    result = json.loads(reply)
    if "error" in result:
        raise TokenizerError(result["error"])
    return Rendering(**result)
