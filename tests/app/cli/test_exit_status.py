"""Signals, and a standard error that cannot be written."""

import os
import signal
import subprocess
import sys

import pytest

from tests.support.cli import COMMAND

# The signal arrives when all is written, just before the rename.
SIGNALLED = """if True:
    import os, sys
    from toktrace_app.cli import main
    os.fsync = lambda _: os.kill(os.getpid(), int(sys.argv[1]))
    main(sys.argv[2:])
"""


def encode_signalled(number, target, disposition):
    arguments = [str(int(number)), "encode", "sample:byte-bpe", "-t", "hi", "-o", target]
    return subprocess.run(
        [sys.executable, "-c", SIGNALLED, *arguments],
        capture_output=True,
        preexec_fn=lambda: signal.signal(number, disposition),
    )


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP, signal.SIGINT])
def test_a_signal_during_a_write_leaves_the_old_file_alone(tmp_path, number):
    target = tmp_path / "out.txt"
    target.write_text("old")
    done = encode_signalled(number, target, signal.SIG_DFL)
    assert (done.returncode, done.stderr) == (128 + number, b"")
    assert (target.read_text(), list(tmp_path.iterdir())) == ("old", [target])


def test_nohup_is_respected(tmp_path):
    assert encode_signalled(signal.SIGHUP, tmp_path / "out", signal.SIG_IGN).returncode == 0
    assert (tmp_path / "out").exists()


def broken_pipe():
    reader, writer = os.pipe()
    os.close(reader)
    os.dup2(writer, 2)


@pytest.mark.parametrize(
    "spoil",
    [lambda: os.close(2), lambda: os.dup2(os.open(os.devnull, os.O_RDONLY), 2), broken_pipe],
    ids=["closed", "read-only", "broken pipe"],
)
def test_an_unwritable_standard_error_changes_nothing_else(spoil):
    def run(*arguments):
        text = "hi".encode("utf-16")  # This gets a note.
        done = subprocess.run(
            [*COMMAND, *arguments], input=text, stdout=subprocess.PIPE, preexec_fn=spoil
        )
        return done.returncode, bool(done.stdout)

    assert run("encode", "./missing") == (2, False)
    assert run("encode", "sample:byte-bpe") == (0, True)
