import shlex
import subprocess

import pytest

from tests.support.cli import COMMAND, run


def offered(monkeypatch, line, shell="zsh"):
    words = line.split(" ")
    monkeypatch.setenv("_TOKTRACE_COMPLETE", f"{shell}_complete")
    monkeypatch.setenv("COMP_WORDS", line)
    monkeypatch.setenv("COMP_CWORD", words[-1] if shell == "fish" else str(len(words) - 1))
    return run().out.replace(r"\:", ":")  # As zsh needs it.


@pytest.mark.parametrize("shell", ["bash", "zsh", "fish"])
@pytest.mark.parametrize(
    ("line", "expected", "unexpected"),
    [
        ("toktrace d", "doctor", "encode"),
        ("toktrace sample:w", "sample:wordpiece", "sample:sp-bpe"),
        ("toktrace sample:sp-bpe d", "file", "doctor"),
        ("toktrace encode cl", "cl100k_base", "sample:"),
        ("toktrace encode x --fo", "--format", "--file"),
        ("toktrace encode x --format j", "json", "csv"),
        ("toktrace encode x -f a", "file", "sample:"),
        ("toktrace encode x --preset B:ll", "B:llama3", "qwen"),
        ("toktrace encode sample:wordpiece --set norm", "normalizer.lowercase=", "dummy"),
        ("toktrace trace org/hub --set normalizer.add_dummy_prefix=t", "=true", "=false"),
    ],
)
def test_what_tab_offers(monkeypatch, shell, line, expected, unexpected):
    found = offered(monkeypatch, line, shell)
    assert expected in found and unexpected not in found


@pytest.mark.parametrize(
    ("line", "word", "expected"),
    [
        ("toktrace encode sample:wo", "wo", ["wordpiece"]),
        ("toktrace de", "de", ["decode", "demo.json"]),
        ("toktrace encode x --format ", "", ["table", "ids", "json", "csv"]),
    ],
)
def test_bash_completes_across_a_colon_and_among_files(monkeypatch, tmp_path, line, word, expected):
    (tmp_path / "demo.json").touch()
    monkeypatch.setenv("_TOKTRACE_COMPLETE", "bash_source")
    script = f"""
        {run().out}
        toktrace() {{ {shlex.join(COMMAND)}; }}
        COMP_LINE='{line}' COMP_POINT={len(line)}
        _toktrace_completion toktrace '{word}'
        echo "${{COMPREPLY[@]}}"
    """
    done = subprocess.run(["bash", "-c", script], cwd=tmp_path, capture_output=True, text=True)
    assert done.stdout.split() == expected, done.stderr
