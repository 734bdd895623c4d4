"""Listing a large vocabulary, against loading its model."""

import subprocess
import sys
from functools import partial

from tests.benchmarks.measuring import Row, medians

_LOAD = "import toktrace; toktrace.load(sys.argv[1])"
_LIST = """
from toktrace_app.cli.group import run
assert run(["vocab", sys.argv[1], "--format", sys.argv[2]]) == 0
"""
_TIMED = """
import sys, time
start = time.process_time()
{}
print((time.process_time() - start) * 1000, file=sys.stderr)
"""


def listing(inputs, repeats):
    """`vocab` from start to end, against importing and loading. CPU time, in a new process."""
    for name, path in inputs.paths("gemma-3", "xlm-roberta-base").items():
        for format_ in ("table", "json", "csv"):
            figures = medians(min(repeats, 3), partial(_list_and_load, path, format_))
            yield Row(f"{name}, {format_}", *figures, "ms", 10)


def _list_and_load(path, format_):
    (listed, text), (loaded, _) = (_run(program, path, format_) for program in (_LIST, _LOAD))
    if text.count(b"\n") < 250_000:
        raise SystemExit(f"{path}: the list is cut short, so no time is reported")
    return listed, loaded


def _run(program, *arguments):
    command = [sys.executable, "-c", _TIMED.format(program), *arguments]
    done = subprocess.run(command, capture_output=True, check=True)
    return float(done.stderr.split()[-1]), done.stdout
