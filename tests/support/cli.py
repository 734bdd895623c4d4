"""Running the command line, in this process or in one of its own."""

import io
import subprocess
import sys
from typing import NamedTuple
from unittest import mock

from toktrace_app.cli import group

COMMAND = [sys.executable, "-m", "toktrace_app"]


class Result(NamedTuple):
    status: int
    out: str
    err: str


class _Stream(io.TextIOWrapper):
    def __init__(self, data=b"", is_terminal=False):
        super().__init__(io.BytesIO(data), encoding="utf-8")
        self._is_terminal = is_terminal

    def isatty(self):
        return self._is_terminal

    def written(self):
        self.flush()
        return self.buffer.getvalue().decode()


def run(*arguments, stdin=None, terminal=False):
    """With no `stdin`, standard input is a terminal. `terminal` makes standard output one."""
    data = stdin.encode() if isinstance(stdin, str) else stdin
    streams = {
        "stdin": _Stream(data or b"", is_terminal=stdin is None),
        "stdout": _Stream(is_terminal=terminal),
        "stderr": _Stream(),
    }
    with mock.patch.multiple(sys, **streams), mock.patch.dict("os.environ", TOKTRACE_DEBUG="1"):
        status = group.run([str(argument) for argument in arguments])
    return Result(status, streams["stdout"].written(), streams["stderr"].written())


def run_process(*arguments, stdin=b"", **options):
    done = subprocess.run([*COMMAND, *arguments], input=stdin, capture_output=True, **options)
    return Result(done.returncode, done.stdout.decode(), done.stderr.decode())
