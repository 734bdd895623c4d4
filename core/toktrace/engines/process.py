"""A child process that answers each line of JSON with a line of JSON, in bounded time and size."""

from __future__ import annotations

import json
import math
import os
import queue
import signal
import subprocess
import sys
import threading
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

from toktrace.base.errors import TokenizerError, os_cause
from toktrace.base.wording import quoted

TIMEOUT_VARIABLE = "TOKTRACE_TIMEOUT"
_DEFAULT_TIMEOUT_SECONDS = 30
_MAX_TIMEOUT_SECONDS = 86_400
_GRACE_SECONDS = 0.5
_BLOCK_BYTES = 1 << 16
_KEPT_LOG_BYTES = 4000
_SHOWN_LOG_CHARS = 400


class NoAnswerError(TokenizerError):
    """Another program gave no usable answer. The message is a clause that follows its name."""


class ProcessEndedError(NoAnswerError):
    """The process ended without an answer."""


def timeout_seconds() -> float:
    """How long one answer may take."""
    typed = os.environ.get(TIMEOUT_VARIABLE, "").strip()
    try:
        seconds = float(typed or _DEFAULT_TIMEOUT_SECONDS)
    except ValueError:
        seconds = math.nan
    if not seconds > 0:
        raise TokenizerError(f"{TIMEOUT_VARIABLE} must be a number of seconds, not {quoted(typed)}")
    return min(seconds, _MAX_TIMEOUT_SECONDS)


def timed_out(seconds: float) -> NoAnswerError:
    return NoAnswerError(
        f"timed out, with no whole reply in {seconds:g} s (set {TIMEOUT_VARIABLE} to wait longer)"
    )


def max_reply_bytes(request: bytes) -> int:
    """Room for a padded reply, and for a token a byte with its piece and offsets."""
    return (4 << 20) + 128 * len(request)


def too_long(limit_bytes: int) -> NoAnswerError:
    return NoAnswerError(f"sent a reply that is past the limit of {limit_bytes >> 20} MB")


class LineProcess:
    """A child that is run without a shell, in a process group of its own that `close` ends."""

    def __init__(self, arguments: Sequence[str], environment: Mapping[str, str]) -> None:
        self._seconds = timeout_seconds()
        pipe = subprocess.PIPE
        try:
            self._process = subprocess.Popen(
                arguments,
                stdin=pipe,
                stdout=pipe,
                stderr=pipe,
                env=environment,
                start_new_session=True,
            )
        except (OSError, ValueError) as error:
            raise NoAnswerError(f"cannot be started: {os_cause(error)}") from None
        self._log, self._is_closed = b"", False
        self._requests: queue.SimpleQueue[bytes | None] = queue.SimpleQueue()
        self._replies: queue.SimpleQueue[bytes] = queue.SimpleQueue()
        # Only these threads touch the pipes, so a child that blocks cannot block the caller.
        self._logger = threading.Thread(target=self._keep_log, daemon=True)
        self._logger.start()
        threading.Thread(target=self._exchange, daemon=True).start()

    def ask(self, request: object) -> Any:
        """Send a request and read its reply. After an error the process can only be closed."""
        line = json.dumps(request).encode() + b"\n"
        self._requests.put(line)
        try:
            reply = self._replies.get(timeout=self._seconds)
        except queue.Empty:
            late = timed_out(self._seconds)
            raise NoAnswerError(f"{late}; it must end each reply's line, and flush it") from None
        if not reply:
            raise self._ended()
        if len(reply) > max_reply_bytes(line):
            raise too_long(max_reply_bytes(line))
        first, _, rest = reply.partition(b"\n")
        try:
            answer = json.loads(first)
        except (ValueError, RecursionError):
            raise NoAnswerError(
                f"wrote {quoted(first.decode(errors='replace'))}, which is not one line of JSON; "
                "anything but the reply belongs on standard error"
            ) from None
        if rest.strip():
            raise NoAnswerError("wrote more than one line in reply to one")
        return answer

    def close(self) -> None:
        """End its input and, after a moment, the process and whatever it started."""
        if self._is_closed:
            return
        self._is_closed = True
        self._requests.put(None)
        try:
            with suppress(subprocess.TimeoutExpired):
                self._process.wait(_GRACE_SECONDS)
        finally:
            if sys.platform != "win32":
                with suppress(ProcessLookupError, PermissionError):
                    os.killpg(self._process.pid, signal.SIGKILL)
            self._process.kill()
            self._process.wait()

    def _ended(self) -> NoAnswerError:
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(_GRACE_SECONDS)
        self._logger.join(_GRACE_SECONDS)
        status = self._process.returncode
        if status is None:
            how = "closed its output"
        elif status < 0:
            how = f"was ended by signal {-status} ({signal.strsignal(-status)})"
        else:
            how = f"exited with status {status}"
        lines = self._log.decode(errors="replace").splitlines()
        # The frames of a traceback are indented in Python, JavaScript, Java and C#.
        said = " ".join(line for line in lines if line[:1].strip())[-_SHOWN_LOG_CHARS:]
        ending = f"; its last output was {said!r}" if said else ""
        return ProcessEndedError(f"{how} before it replied{ending}")

    def _exchange(self) -> None:
        stdin, stdout = self._process.stdin, self._process.stdout
        assert stdin and stdout
        with suppress(OSError), stdout, stdin:
            while (line := self._requests.get()) is not None:
                with suppress(OSError):  # It has ended, as the read will show.
                    stdin.write(line)
                    stdin.flush()
                reply, limit_bytes = bytearray(), max_reply_bytes(line)
                while block := os.read(stdout.fileno(), _BLOCK_BYTES):
                    reply += block
                    if b"\n" in block or len(reply) > limit_bytes:
                        break
                self._replies.put(bytes(reply))

    def _keep_log(self) -> None:
        assert self._process.stderr
        with self._process.stderr as stderr:
            while block := os.read(stderr.fileno(), _BLOCK_BYTES):
                self._log = (self._log + block)[-_KEPT_LOG_BYTES:]
