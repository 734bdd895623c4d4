"""Every `toktrace` line in the docs and in --help parses. Those that need only samples run.

An example of `audit`, `diff` or `doctor` is there to show a finding, so it must exit with 1, unless
it has `--fix` or is listed in NO_FINDING. Every other example must exit with 0.
"""

import contextlib
import os
import re
import shlex
import shutil
import subprocess
import sys
from itertools import groupby, takewhile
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
NO_FINDING = set()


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
    if len(words) < 2 or words[1] not in COMMANDS.keys() - {"serve"}:
        return False
    values = [params.get(name) or () for name in (*MODELS, *FILES)]
    named = [str(v) for value in values for v in (value if isinstance(value, tuple) else [value])]
    return all(
        n == "-" or n.startswith(("sample:", "ids:")) or (folder / n).exists() for n in named
    )


def needs_only_samples(words):
    """Judged from the words alone, so that a fault in `can_run` cannot excuse an example."""
    if len(words) < 3 or words[0] != "toktrace" or words[1] not in COMMANDS.keys() - {"serve"}:
        return False
    count = 2 if words[1] == "diff" else 1
    models = list(takewhile(lambda word: not word.startswith("-"), words[2:]))
    models = models if words[1] in ("trace", "stats") else models[:count]
    return bool(models) and all(word.startswith("sample:") for word in models)


def expected_status(commands):
    return int(
        any(
            words[:2] in [["toktrace", name] for name in ("audit", "diff", "doctor")]
            and not {"--fix", "--help"} & set(words)
            and shlex.join(words) not in NO_FINDING
            for words in commands
        )
    )


@pytest.fixture
def folder(tmp_path):
    """With copies of the project's files that examples read."""
    shutil.copy(ROOT / "README.md", tmp_path)
    shutil.copytree(ROOT / "docs", tmp_path / "docs")
    (tmp_path / "sample_models").mkdir()
    for name in ("text.txt", "chats.jsonl"):
        shutil.copy(ROOT / "sample_models" / name, tmp_path / "sample_models")
    return tmp_path


def run_examples(lines, folder):
    """In order and in one folder, so that an example can use what an earlier one wrote."""
    start = f'toktrace() {{ {shlex.quote(sys.executable)} -m toktrace_app "$@"; }}; '
    ran = 0
    for line in lines:
        commands = commands_in(line) if re.search(r"\btoktrace\b|^echo|^printf", line) else []
        if commands and all([can_run(words, folder) for words in commands]):  # noqa: C419
            done = subprocess.run(
                ["bash", "-o", "pipefail", "-c", start + line],
                cwd=folder,
                env=os.environ | {"TOKTRACE_DEBUG": "1"},
                stdin=subprocess.DEVNULL,
                capture_output=True,
                text=True,
            )
            assert done.returncode == expected_status(commands), (line, done.stderr)
            assert not re.search("^(error:|Traceback)", done.stderr, re.M), (line, done.stderr)
            ran += 1
        else:
            assert not commands or not all(map(needs_only_samples, commands)), f"not run: {line}"
    return ran


@pytest.mark.parametrize("name", ["app", *COMMANDS])
def test_the_examples_in_help(name, folder):
    examples = load_command(name).examples
    assert examples
    assert run_examples(examples, folder) or name in ("serve", "check")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_examples_in_the_docs(page, folder):
    has_example = re.search(r"^[ $]*toktrace (?!serve)\w+ sample:", page.read_text("utf-8"), re.M)
    assert run_examples(lines_of(page), folder) or not has_example


def test_the_commands_page_names_every_command_and_flag():
    page = (ROOT / "docs/commands.md").read_text(encoding="utf-8")
    for name in COMMANDS:
        assert f"toktrace {name}" in page
        for param in load_command(name).params:
            flags = [flag for flag in param.opts if flag.startswith("-")]
            assert not flags or any(re.search(rf"`{flag}\b", page) for flag in flags), flags
