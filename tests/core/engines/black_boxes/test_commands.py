"""`exec:`, on small programs and on the tokenizer of transformers.js."""

import json
import os
import shlex
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from tests.support.cli import COMMAND, run
from toktrace.sources.samples import sample_folder

NODE_MODULES = os.environ.get("TOKENIZERS_JS")
PORT = Path(__file__).parents[3] / "support" / "port.mjs"
# It starts a child of its own, and writes both their ids to a file.
START = """
import json, os, subprocess, sys, time
child = subprocess.Popen(["sleep", "600"], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
open(sys.argv[1] + "~", "w").write(f"{os.getpid()} {child.pid}")
os.rename(sys.argv[1] + "~", sys.argv[1])
"""


def program(source, ids_file):
    return "exec:" + shlex.join([sys.executable, "-uSc", START + source, str(ids_file)])


def wait_until(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def is_running(process_id):
    try:
        return Path(f"/proc/{process_id}/stat").read_text().rpartition(") ")[2][0] != "Z"
    except OSError:
        return False


def assert_ended(ids_file):
    wait_until(lambda: not any(map(is_running, ids_file.read_text().split())))


FAULTS = {
    "exited with status 3 before it replied": "sys.exit(3)",
    "KeyError: 'vocab'": "input(); {}['vocab']",
    "signal 9": "input(); os.kill(os.getpid(), 9)",
    "not one line of JSON": "input(); print('Loading...'); time.sleep(600)",
    "not a list of ids": "input(); print('{}'); time.sleep(600)",
    "more than one line": "input(); os.write(1, b'[1]\\n[2]\\n'); time.sleep(600)",
    "past the limit": "while True: sys.stdout.write('1,' * 50_000)",
    "fails even on": "for _ in sys.stdin: print(json.dumps({'error': 'no model'}))",
    "(on the text": "input(); print([5]); input()",
}


@pytest.mark.parametrize("message", FAULTS)
def test_a_fault_is_a_clear_error_and_leaves_no_process(message, tmp_path):
    result = run("diff", "sample:wordpiece", program(FAULTS[message], tmp_path / "ids"))
    assert (result.status, result.out) == (2, "")
    assert message in " ".join(result.err.split())
    assert_ended(tmp_path / "ids")


def test_a_command_that_never_reads_times_out(tmp_path, monkeypatch):
    monkeypatch.setenv("TOKTRACE_TIMEOUT", "0.3")
    result = run("diff", "sample:wordpiece", "exec:sleep 600", "-t", "tide " * 20_000)
    assert (result.status, "timed out" in result.err) == (2, True)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_leaves_no_process(number, tmp_path):
    ids_file = tmp_path / "ids"
    arguments = ["diff", "sample:wordpiece", program("time.sleep(600)", ids_file)]
    with subprocess.Popen([*COMMAND, *arguments]) as process:
        wait_until(ids_file.exists)
        process.send_signal(number)
    assert_ended(ids_file)


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("", "names no command"),
        ("'open", "no closing quotation"),
        ("./absent", "cannot be started"),
    ],
)
def test_a_command_that_cannot_start(command, message):
    result = run("diff", "sample:wordpiece", f"exec:{command}")
    assert (result.status, message in result.err) == (2, True)


def test_it_gets_the_request_but_no_shell_and_no_key(tmp_path, monkeypatch):
    monkeypatch.setenv("TOKTRACE_API_KEY", "sk-0123456789")
    source = """
assert json.loads(input()) == {"text": "\\n\\0\\u2028", "add_special": False}
assert sys.argv[2:] == ["$HOME", ";", "*"] and "TOKTRACE_API_KEY" not in os.environ
sys.stderr.write("a long log " * 20_000)
print([])
"""
    (tmp_path / "text").write_bytes("\n\0\u2028".encode())
    box = program(source, tmp_path / "ids") + " $HOME ; *"
    result = run("diff", "sample:wordpiece", box, "-f", tmp_path / "text", "--no-add-special")
    assert result.status == 0, result
    assert_ended(tmp_path / "ids")


def port(path):
    return "exec:" + shlex.join(["node", str(PORT), NODE_MODULES, str(path)])


@pytest.mark.skipif(not NODE_MODULES, reason="TOKENIZERS_JS names no node_modules; see .ci/run")
def test_transformers_js(tmp_path):
    path = sample_folder("byte-bpe") / "tokenizer.json"
    assert run("diff", path, port(path)).status == 0
    document = json.loads(path.read_bytes())
    document["normalizer"] = {"type": "NFC"}
    document["pre_tokenizer"]["add_prefix_space"] = True
    (tmp_path / "edited.json").write_text(json.dumps(document))
    found = json.loads(run("diff", path, port(tmp_path / "edited.json"), "--format", "json").out)
    changes = {change["as_if"] for change in found["explanation"]["changes"]}
    assert changes == {"the normalizer began with NFC", "pre_tokenizer.add_prefix_space were true"}


@pytest.mark.skipif(not NODE_MODULES, reason="TOKENIZERS_JS names no node_modules; see .ci/run")
def test_a_real_fault_of_transformers_js():
    """It looks for Chinese characters by UTF-16 units, and so misses those past U+FFFF."""
    path = sample_folder("wordpiece") / "tokenizer.json"
    found = json.loads(run("diff", path, port(path), "-t", "a𠀀", "--format", "json").out)
    assert (found["same_ids"], found["differences"][0]["phase"]) == (False, "normalizer")
    assert not found["explanation"]["complete"]
