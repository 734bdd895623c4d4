"""Every command on a long text: its time against `encode --format ids`, and its peak memory."""

import subprocess
import sys
import tempfile
from pathlib import Path

from tests.benchmarks.inputs import MEGABYTE, sized
from tests.benchmarks.measuring import Row

# The peak is VmHWM, because getrusage counts the parent's memory from before the exec.
_PROGRAM = """
import sys, time
from toktrace_app.cli.group import run
status = run(sys.argv[1:])
with open("/proc/self/status") as file:
    print(status, time.process_time(), int(file.read().split("VmHWM:")[1].split()[0]) / 1024)
"""
_MOST_MEGABYTES = 600


def sizes(inputs, repeats):
    """10 MB of English: CPU time against `encode --format ids`, and the highest peak of memory."""
    paths = inputs.paths("bert-base-uncased", "gpt2")
    if len(paths) < 2:
        return
    bert, gpt2 = paths.values()  # BERT's round trip is lossy, which is the slowest case.
    with tempfile.TemporaryDirectory() as folder:
        text, ids, out = (Path(folder, name) for name in ("text", "ids", "out"))
        text.write_bytes(sized(inputs.texts["English"], 10 * MEGABYTE).encode())
        base, _ = _run("encode", bert, "-f", text, "--format", "ids", "-o", ids)
        commands = {
            "encode, table": ("encode", bert, "-f", text),
            "encode, JSON": ("encode", bert, "-f", text, "--format", "json"),
            "decode": ("decode", bert, "-f", ids),
            "trace, HTML (includes doctor)": ("trace", bert, "-f", text, "--format", "html"),
            "diff, equal models": ("diff", bert, bert, "-f", text),
            "diff, unlike models": ("diff", bert, gpt2, "-f", text),
        }
        peaks = {}
        for name, command in commands.items():
            seconds, peaks[name] = _run(*command, "-o", out)
            yield Row(name, seconds, base, "s", 10)
    name = max(peaks, key=peaks.get)
    yield Row(f"peak memory ({name}), against the limit", peaks[name], _MOST_MEGABYTES, "MB", 1)


def _run(*arguments):
    command = [sys.executable, "-c", _PROGRAM, *arguments]
    done = subprocess.run(command, capture_output=True, check=True, text=True)
    status, seconds, megabytes = done.stdout.split()
    if status not in ("0", "1"):
        raise SystemExit(f"{arguments[0]} failed: {done.stderr}")
    return float(seconds), float(megabytes)
