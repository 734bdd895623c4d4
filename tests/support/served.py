"""`toktrace serve` in a process of its own, and the screen that its websocket draws."""

import subprocess
from contextlib import contextmanager
from pathlib import Path

import pyte

from tests.support.cli import COMMAND


@contextmanager
def served(*arguments):
    """Gives the process and the address that it printed."""
    command = [*COMMAND, "serve", *map(str, arguments)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process, process.stdout.readline().strip()
        finally:
            process.terminate()


def children_of(process):
    """Linux only."""
    lists = Path(f"/proc/{process.pid}/task").glob("*/children")
    return [int(pid) for path in lists for pid in path.read_text().split()]


class Screen:
    def __init__(self, columns=200, rows=70):
        self._screen = pyte.Screen(columns, rows)
        self.feed = pyte.ByteStream(self._screen).feed

    @property
    def text(self):
        rows = (self._screen.buffer[row] for row in range(self._screen.lines))
        columns = range(self._screen.columns)
        return "\n".join("".join(row[column].data for column in columns) for row in rows)
