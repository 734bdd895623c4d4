"""Each command's exit status, output and standard error are those in expected/.

After a change made on purpose, rewrite the files with `TOKTRACE_UPDATE_GOLDEN=1 pytest
tests/golden` (`-k NAME` picks some), and read the diff.
"""

import os
import re
import shlex
from pathlib import Path

import pytest

from tests.golden.commands import COMMANDS, IN_COLOUR, write_inputs
from tests.support.cli import run
from toktrace import __version__
from toktrace_app.cli import group

EXPECTED = Path(__file__).parent / "expected"


def transcript(name):
    line, _, written = COMMANDS[name].partition(" > ")
    commands = line.split(" && ")
    results = [run(*shlex.split(each), terminal=name in IN_COLOUR) for each in commands]
    status, out, err = results[-1]
    parts = {"stdout": out, "stderr": err}
    if written:
        parts[written] = Path(written).read_bytes().decode()
    head = "".join(f"$ toktrace {each}\n" for each in commands) + f"exit status {status}\n"
    return head + "".join(f"\n--- {title}\n{text}" for title, text in parts.items() if text)


def without_what_varies(text, folder):
    """Masks paths, versions and the style sheet, and makes ESC and CR visible."""
    text = text.replace(str(folder), "FOLDER").replace(__version__, "VERSION")
    text = re.sub(r"\b(tokenizers|sentencepiece) \d+\.\d+\.\w+", r"\1 VERSION", text)
    text = re.sub(r"(?s)<style>.*?</style>", "<style>…</style>", text)
    text = re.sub(r"sha256-[\w+/=]+", "sha256-…", text)
    return text.replace("\x1b", "<ESC>").replace("\r", "<CR>")


@pytest.mark.parametrize("name", COMMANDS)
def test_output(name, tmp_path, monkeypatch):
    write_inputs(tmp_path)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("COLUMNS", "100")
    monkeypatch.setenv("TERM", "xterm")
    actual = without_what_varies(transcript(name), tmp_path.resolve())
    path = EXPECTED / f"{name}.txt"
    if os.environ.get("TOKTRACE_UPDATE_GOLDEN") == "1":
        path.write_bytes(actual.encode())
    assert actual == path.read_bytes().decode()


def test_every_file_has_a_command():
    assert {path.stem for path in EXPECTED.iterdir()} == set(COMMANDS)


@pytest.mark.parametrize("command", sorted(group.COMMANDS.keys() - {"serve"}))
def test_every_command_and_format_is_pinned(command):
    lines = [line.split(" && ")[-1] for line in COMMANDS.values()]
    lines = [line for line in lines if line.startswith(f"{command} ")]
    assert lines
    for param in group.load_command(command).params:
        for choice in param.type.choices if "--format" in param.opts else ():
            assert any(line.endswith(f"--format {choice}") for line in lines), choice
