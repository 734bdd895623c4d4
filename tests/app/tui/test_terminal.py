"""The installed command in a real pseudo-terminal."""

import json
import os
import select
import signal
import subprocess
import sys
import time
from contextlib import contextmanager

import pytest

pytestmark = pytest.mark.skipif(
    sys.platform != "linux", reason="needs Linux's ptys and XDG folders"
)

# A new session's leader gains a controlling terminal by opening one.
PROGRAM = "import os; os.open(os.ttyname(2), os.O_RDWR); from toktrace_app.cli import main; main()"
PASTE = "x\x00\x1b[31my\r\n"


class Terminal:
    def __init__(self, descriptor, process, session_path):
        self.descriptor, self.process, self.session_path = descriptor, process, session_path
        self.output = b""

    def wait_until(self, is_done):
        deadline = time.monotonic() + 60
        while not is_done():
            assert time.monotonic() < deadline, self.output[-2000:]
            if select.select([self.descriptor], [], [], 0.02)[0]:
                self.output += os.read(self.descriptor, 1 << 16)

    def wait_for_exit(self):
        self.wait_until(lambda: self.process.poll() is not None)
        return self.process.returncode

    def stored_text(self):
        if self.session_path.exists():
            return json.loads(self.session_path.read_text())["texts"]["text"]
        return None


@contextmanager
def started(tmp_path, *arguments, piped=b""):
    ours, theirs = os.openpty()
    process = subprocess.Popen(
        [sys.executable, "-c", PROGRAM, *arguments],
        stdin=subprocess.PIPE,
        stdout=theirs,
        stderr=theirs,
        env=os.environ | {"XDG_STATE_HOME": str(tmp_path), "TERM": "xterm-256color"},
        start_new_session=True,
    )
    process.stdin.write(piped)
    process.stdin.close()
    try:
        yield Terminal(ours, process, tmp_path / "toktrace" / "session.json")
    finally:
        process.kill()
        process.wait()
        os.close(ours)
        os.close(theirs)


def test_piped_text_takes_keys_and_a_whole_paste_and_is_stored_without_quitting(tmp_path):
    with started(tmp_path, "sample:byte-bpe", piped=b"a\r\nb\x00") as terminal:
        terminal.wait_until(lambda: b"round trip exact" in terminal.output)
        os.write(terminal.descriptor, f"k\x1b[200~{PASTE}\x1b[201~".encode())
        terminal.wait_until(lambda: terminal.stored_text() == f"k{PASTE}a\r\nb\x00")
        os.write(terminal.descriptor, b"\x03")
        assert terminal.wait_for_exit() == 0


def test_being_terminated_keeps_the_text_and_restores_the_terminal(tmp_path):
    with started(tmp_path, "-t", "mine") as terminal:
        terminal.wait_until(lambda: b"round trip exact" in terminal.output)
        os.write(terminal.descriptor, "¿".encode())
        terminal.wait_until(lambda: "¿".encode() in terminal.output)
        terminal.process.send_signal(signal.SIGTERM)
        assert terminal.wait_for_exit() == 128 + signal.SIGTERM
        assert terminal.stored_text() == "¿mine"
        terminal.wait_until(lambda: b"\x1b[?1049l" in terminal.output)
        assert b"Traceback" not in terminal.output


def test_a_missing_model_ends_with_status_2_and_stores_nothing(tmp_path):
    with started(tmp_path, str(tmp_path / "absent.json"), "-t", "mine") as terminal:
        assert terminal.wait_for_exit() == 2
        terminal.wait_until(lambda: b"absent.json" in terminal.output)
        assert terminal.stored_text() is None
