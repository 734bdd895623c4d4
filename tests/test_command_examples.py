"""Every `toktrace` line in the docs and in --help parses. Those that need only samples run."""

import contextlib
import os
import re
import shlex
import subprocess
import sys
from itertools import groupby
from pathlib import Path

import click
import pytest

from toktrace_app.cli.group import COMMANDS, Root, load_command

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^ *```(sh|bash|shell|console)\n(.*?)^ *```", re.MULTILINE | re.DOTALL)
MODELS = ("model", "models", "a", "b")
FILES = ("paths", "files", "trace", "trace_path")
HELPERS = {"echo", "printf", "cat", "head", "tail", "wc"}


def lines_of(page):
    for language, block in BLOCK.findall(page.read_text(encoding="utf-8")):
        for line in block.replace("\\\n", " ").splitlines():
            if language != "console" or line.strip().startswith("$ "):
                yield line.strip().removeprefix("$ ")


def commands_in(line):
    words = shlex.shlex(line, posix=True, punctuation_chars="|&;")
    words.whitespace_split = True
    groups = groupby(words, lambda word: word in ("|", "&&", "||", ";"))
    commands = [list(group) for is_joint, group in groups if not is_joint]
    return [c[: next((i for i, w in enumerate(c) if w in (">", "<")), None)] for c in commands]


def can_run(words, folder):
    """Raises click's UsageError for a `toktrace` command with a flag that does not exist."""
    if words[0] != "toktrace":
        return words[0] in HELPERS and (words[0] != "cat" or (folder / words[-1]).exists())
    if {"--help", "--version"} & set(words):
        return True
    try:
        with contextlib.chdir(folder):
            params = Root().make_context("toktrace", words[1:]).params
    except click.BadParameter as error:
        if isinstance(error, click.MissingParameter) or not isinstance(
            error.param.type, click.Path
        ):
            raise
        return False
    values = [params.get(name) or () for name in (*MODELS, *FILES)]
    named = [str(v) for value in values for v in (value if isinstance(value, tuple) else [value])]
    is_here = all(n == "-" or n.startswith("sample:") or (folder / n).exists() for n in named)
    return is_here and len(words) > 1 and words[1] in COMMANDS.keys() - {"serve"}


def run_examples(lines, folder):
    """In order and in one folder, so that an example can use what an earlier one wrote."""
    start = f'toktrace() {{ {shlex.quote(sys.executable)} -m toktrace_app "$@"; }}; '
    ran = 0
    for line in lines:
        commands = commands_in(line) if re.search(r"\btoktrace\b|^echo|^printf", line) else []
        if commands and all([can_run(words, folder) for words in commands]):  # noqa: C419
            done = subprocess.run(
                ["bash", "-c", start + line],
                cwd=folder,
                env=os.environ | {"TOKTRACE_DEBUG": "1"},
                stdin=subprocess.DEVNULL,
                capture_output=True,
                text=True,
            )
            assert done.returncode in (0, 1), (line, done.stderr)
            assert not re.search("^(error:|Traceback)", done.stderr, re.M), (line, done.stderr)
            ran += 1
    return ran


@pytest.mark.parametrize("name", ["app", *COMMANDS])
def test_the_examples_in_help(name, tmp_path):
    examples = load_command(name).examples
    assert examples
    assert run_examples(examples, tmp_path) or name in ("serve", "check", "stats")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_examples_in_the_docs(page, tmp_path):
    assert run_examples(lines_of(page), tmp_path) or page.name != "commands.md"


def test_the_commands_page_names_every_command_and_flag():
    page = (ROOT / "docs/commands.md").read_text(encoding="utf-8")
    for name in COMMANDS:
        assert f"toktrace {name}" in page
        for param in load_command(name).params:
            flags = [flag for flag in param.opts if flag.startswith("-")]
            assert not flags or any(re.search(rf"`{flag}\b", page) for flag in flags), flags
