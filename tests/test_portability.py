"""The commands run without what only POSIX has. This imitates Windows, and is no test on it."""

import json
import os
import subprocess
import sys

import pytest

from toktrace.engines.black_boxes import local

_SCRIPT = """
import json, multiprocessing, os, pathlib, signal, sys, warnings
import toktrace
from toktrace.corpus import rows
from toktrace_app.cli.group import run

warnings.filterwarnings("error", category=EncodingWarning, module="toktrace")
multiprocessing.set_start_method("spawn")
for name in ("fork", "fchmod", "getuid", "sched_getaffinity", "symlink", "killpg"):
    delattr(os, name)
for name in ("SIGHUP", "SIGPIPE", "SIGALRM", "SIGPROF", "setitimer"):
    delattr(signal, name)
sys.modules.update(dict.fromkeys(("fcntl", "termios", "pty", "resource", "pwd", "grp")))

rows.BATCH_ROWS = 2
chat = [{"role": "user", "content": "é?"}, {"role": "assistant", "content": "潮"}]
pathlib.Path("rows.jsonl").write_bytes((json.dumps({"messages": chat}) + "\\r\\n").encode() * 8)
os.mkdir("other"), os.mkdir("mended")
changed = toktrace.load("sample:byte-bpe").with_options({"pre_tokenizer.add_prefix_space": True})
changed.save("other/tokenizer.json")
for command in (
    "trace sample:byte-bpe -t é -o é.json",
    "check é.json",
    "diff sample:byte-bpe other --fix -o mended",
    "stats sample:byte-bpe -f rows.jsonl --chat --jobs 2 -o stats.csv",
    "audit sample:byte-bpe -f rows.jsonl -o audit.json",
):
    assert run(command.split()) in (0, 1), command
"""


def test_commands_need_no_fork_posix_name_or_default_encoding(tmp_path):
    done = subprocess.run(
        [sys.executable, "-X", "warn_default_encoding", "-c", _SCRIPT],
        cwd=tmp_path,
        env=os.environ | {"TOKTRACE_DEBUG": "1"},
        capture_output=True,
    )
    assert done.returncode == 0, done.stderr.decode()
    assert json.loads((tmp_path / "audit.json").read_bytes())["rows"] == 8
    assert (tmp_path / "mended" / "tokenizer.json").is_file()


@pytest.mark.parametrize(
    ("separator", "words"),
    [("/", ["node", "a b.js", "c d", "#1"]), ("\\", ["node", "a\\", "b.js", "c d", "#1"])],
)
def test_a_backslash_in_a_command_escapes_only_where_paths_have_none(separator, words, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(os, "sep", separator)
        found = local._words(r'node a\ b.js "c d" #1')
    assert found == words
