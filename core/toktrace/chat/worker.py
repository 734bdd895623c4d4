"""Run chat templates in a child process, with limits on time and memory.

A template is a program from a file. Jinja's sandbox denies it files and Python's internals, but it
could still loop or fill the memory inside one call into C, where no thread could stop it.
Each chat of a batch has its own limit, and its own reply. So if the process ends, the first chat
without a reply is the one to blame, and a new process takes the rest.
"""

from __future__ import annotations

import atexit
import marshal
import os
import signal
import subprocess
import sys
import threading
from collections.abc import Sequence
from contextlib import suppress
from typing import IO, Any, NamedTuple

from toktrace.base.cancellation import checkpoint
from toktrace.chat.failure import ChatFailure

CPU_SECONDS = 3.0
_SECONDS_PER_MB = 1.0
# The process times itself where it can. This allows for a busy machine, and serves elsewhere.
_WALL_FACTOR = 5
_POLL_SECONDS = 0.02
_MAX_BATCH_BYTES = 4 << 20
_LENGTH_BYTES = 4
_START = "from toktrace.chat.worker_main import serve; serve()"


class Job(NamedTuple):
    source: str
    chat: bytes
    """The messages and variables, by `marshal`."""

    @property
    def seconds(self) -> float:
        return CPU_SECONDS + _SECONDS_PER_MB * len(self.chat) / 1e6


def framed(data: bytes) -> bytes:
    return len(data).to_bytes(_LENGTH_BYTES) + data


def read_frame(stream: IO[bytes]) -> bytes:
    """Empty if the stream ends first."""
    length = int.from_bytes(stream.read(_LENGTH_BYTES))
    data = stream.read(length)
    return data if len(data) == length else b""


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

    def ask(self, request: bytes, jobs: Sequence[Job]) -> tuple[list[bytes], bool]:
        """The replies, and whether the next took too long. They are too few if the process died."""
        replies: list[bytes] = []
        reader = threading.Thread(
            target=self._exchange, args=(request, len(jobs), replies), daemon=True
        )
        reader.start()
        done = polls = 0
        while reader.is_alive():
            reader.join(_POLL_SECONDS)
            checkpoint()
            done, polls = len(replies), polls + 1 if done == len(replies) else 0
            if done < len(jobs) and polls * _POLL_SECONDS > jobs[done].seconds * _WALL_FACTOR:
                return replies[:done], True
        return replies, False

    def _exchange(self, request: bytes, count: int, replies: list[bytes]) -> None:
        assert self.process.stdin and self.process.stdout
        with suppress(OSError, ValueError):  # The process has ended.
            self.process.stdin.write(framed(request))
            self.process.stdin.flush()
            while len(replies) < count and (reply := read_frame(self.process.stdout)):
                replies.append(reply)

    def end(self) -> None:
        self.process.kill()
        with suppress(OSError), self.process:
            pass


# Idle workers are reused: starting one costs a tenth of a second, and the app renders at every key.
_idle: list[_Worker] = []


@atexit.register
def end_idle() -> None:
    while worker := _take_idle():
        worker.end()


def _take_idle() -> _Worker | None:
    with suppress(IndexError):
        while True:
            worker = _idle.pop()
            if worker.owner_pid == os.getpid() and worker.process.poll() is None:
                return worker
    return None


def run(
    jobs: Sequence[Job], wanted: Sequence[str], end_tokens: object = None
) -> list[dict[str, Any] | ChatFailure]:
    """Each job's reply, with its `text` and what else is `wanted`: see worker_main.py."""
    results: list[dict[str, Any] | ChatFailure] = []
    while len(results) < len(jobs):
        batch, size = [], 0
        for at in range(len(results), len(jobs)):
            batch.append(jobs[at])
            if (size := size + len(jobs[at].chat)) > _MAX_BATCH_BYTES:
                break
        results += _run_batch(batch, wanted, end_tokens)
    return results


def _run_batch(
    jobs: list[Job], wanted: Sequence[str], end_tokens: object
) -> list[dict[str, Any] | ChatFailure]:
    """The results as far as the first job that ends its process."""
    parts: Any = list(wanted), end_tokens, [(*job, job.seconds) for job in jobs]
    try:
        worker = _take_idle() or _Worker()
    except OSError as error:
        return [ChatFailure("limit", f"cannot be run: {error}")] * len(jobs)
    replies: list[bytes] = []
    try:
        replies, is_late = worker.ask(marshal.dumps(parts), jobs)
    finally:
        if len(replies) == len(jobs):
            _idle.append(worker)
        else:
            worker.end()
    results = [
        ChatFailure(*reply["failure"]) if "failure" in reply else reply
        for reply in map(marshal.loads, replies)
    ]
    if len(replies) < len(jobs):
        status = worker.process.returncode
        cause = f"ended the process that ran it, with status {status}"
        if is_late or -status == getattr(signal, "SIGPROF", None):
            cause = f"was stopped at the limit of {jobs[len(replies)].seconds:.0f} seconds"
        results.append(ChatFailure("limit", cause))
    return results
