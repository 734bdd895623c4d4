"""A program in a real pseudo-terminal, timed from what is typed to what it prints."""

import fcntl
import os
import pty
import re
import select
import struct
import subprocess
import tempfile
import termios
import time

_ESCAPES = re.compile(rb"\x1b\[[0-9;?<>=$ ]*[A-Za-z]")
_PATIENCE_SECONDS = 60


class Terminal:
    def __init__(self, command, columns=160, rows=48):
        self._home = tempfile.TemporaryDirectory()
        folders = ("HOME", "XDG_STATE_HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME")
        settings = {"TERM": "xterm-256color", "COLORTERM": "truecolor", "LANG": "C.UTF-8"}
        self._fd, child = pty.openpty()
        fcntl.ioctl(child, termios.TIOCSWINSZ, struct.pack("4H", rows, columns, 0, 0))
        self._since = time.perf_counter()
        self._process = subprocess.Popen(
            command,
            stdin=child,
            stdout=child,
            stderr=child,
            env=os.environ | settings | dict.fromkeys(folders, self._home.name),
            start_new_session=True,
        )
        os.close(child)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._process.kill()
        self._process.wait()
        os.close(self._fd)
        self._home.cleanup()

    def press(self, keys):
        self._since = time.perf_counter()
        os.write(self._fd, keys.encode())

    def until_shown(self, *patterns):
        """Milliseconds from the last key, or from the launch, until all these are printed."""
        printed = b""
        while select.select([self._fd], [], [], _PATIENCE_SECONDS)[0]:
            printed += os.read(self._fd, 1 << 20)
            now = time.perf_counter()
            shown = _ESCAPES.sub(b" ", printed).decode(errors="ignore")
            if all(re.search(pattern, shown) for pattern in patterns):
                return (now - self._since) * 1000
        raise SystemExit(f"the app never showed {patterns}")

    def idle(self, seconds):
        """Read what is printed for this long."""
        end = time.perf_counter() + seconds
        while (left := end - time.perf_counter()) > 0:
            if select.select([self._fd], [], [], left)[0]:
                os.read(self._fd, 1 << 20)
