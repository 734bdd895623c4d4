"""-o never writes over a file that the command read."""

import os
import shutil
from pathlib import Path

import pytest

from tests.support.cli import run
from toktrace.sources.samples import sample_folder

MODEL_FILES = {
    "vocab.json": '{"h": 0, "i": 1, "hi": 2}',
    "merges.txt": "#version: 0.2\nh i\n",
    "tokenizer_config.json": "{}",
    "additional_chat_templates/tools.jinja": "{{ tools }}",
}
MODEL = "pair/merges.txt"
COMMANDS = [
    ("encode", MODEL, "-f", "text.txt"),
    ("trace", "sample:sp-bpe", MODEL, "-f", "text.txt"),
    ("decode", MODEL, "-f", "text.txt"),
    ("why", MODEL, "hi"),
    ("diff", "sample:sp-bpe", MODEL, "-f", "text.txt"),
    ("doctor", MODEL, "--fix", "-f", "text.txt"),
    ("stats", MODEL, "-f", "text.txt"),
    ("verify", MODEL, "-f", "text.txt"),
    ("check", "trace.json"),
    ("train", "text.txt"),
]


@pytest.fixture(autouse=True)
def _files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, content in MODEL_FILES.items():
        Path("pair", name).parent.mkdir(exist_ok=True)
        Path("pair", name).write_text(content)
    Path("text.txt").write_text("2")
    assert run("trace", MODEL, "-t", "hi", "-o", "trace.json").status == 0


@pytest.mark.parametrize("command", COMMANDS, ids=lambda command: command[0])
def test_no_name_of_a_file_that_was_read_is_overwritten(command):
    read = [name for name in ("text.txt", "trace.json") if name in command]
    read += [f"pair/{name}" for name in MODEL_FILES if command[0] != "train"]
    for index, name in enumerate(read):
        before = Path(name).read_bytes()
        Path(f"link{index}").symlink_to(name)
        os.link(name, f"hard{index}")
        for target in (name, f"link{index}", f"hard{index}"):
            result = run(*command, "-o", target)
            assert (result.status, "would overwrite" in result.err) == (2, True), target
            assert Path(target).read_bytes() == before


def test_a_neighbour_that_was_not_read_may_be_overwritten():
    shutil.copytree(sample_folder("byte-bpe"), "model")
    Path("model/ids.txt").write_text("old")
    assert run("encode", "model", "-t", "hi", "-o", "model/ids.txt").status == 0
    assert Path("model/ids.txt").read_text() != "old"
