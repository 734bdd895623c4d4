"""The commands on a long text: whole results, or a word on what is left out. And slow commands."""

import json
import os
import subprocess
import sys

import pytest

from tests.support.cli import run
from tests.support.long_texts import TEXT, as_long
from toktrace.base.reading import SizeLimit
from toktrace.export import json_text, traces
from toktrace.text.patterns import matchers
from toktrace.tracefile import live_trace

MODEL = "sample:wordpiece"
RUNAWAY = json.dumps(
    {
        "type": "Split",
        "pattern": {"Regex": "(?:a|a|aa)+[bc]"},
        "behavior": "Isolated",
        "invert": False,
    }
)


@pytest.mark.parametrize("format_", ["ids", "table", "json", "csv"])
def test_encode_writes_the_same(format_):
    expected = run("encode", MODEL, "--format", format_, stdin=TEXT)
    with as_long():
        assert run("encode", MODEL, "--format", format_, stdin=TEXT) == expected


def test_json_is_the_same_in_any_parts(monkeypatch):
    value = {"text": TEXT, "ids": list(range(5000)), "rows": [[1], [2]]}
    expected = json_text.json_text(value)
    monkeypatch.setattr(json_text, "_PART_CHARS", 7)
    monkeypatch.setattr(json_text, "_LONG_LIST", 1)
    assert json_text.json_text(value) == expected
    assert json.loads(expected) == value


@pytest.mark.parametrize("colour", ["", "1"])
def test_a_table_is_drawn_in_bulk_as_it_is_row_by_row(colour, monkeypatch):
    monkeypatch.setenv("FORCE_COLOR", colour)
    in_bulk = run("encode", "sample:byte-bpe", stdin=TEXT)
    monkeypatch.setattr("toktrace_app.terminal.blocks._MIN_BULK_ROWS", 10**9)
    assert run("encode", "sample:byte-bpe", stdin=TEXT) == in_bulk


@pytest.mark.parametrize("format_", ["text", "markdown", "html"])
def test_a_trace_goes_into_depth_on_the_start_and_judges_the_whole(format_, monkeypatch):
    monkeypatch.setattr(live_trace, "_OPENING_BYTES", 16)
    text = "the tide turns " * 50 + "🦑"
    count = len(run("encode", MODEL, "--format", "ids", stdin=text).out.split())
    with as_long():
        result = run("trace", MODEL, "sample:sp-bpe", "--format", format_, stdin=text)
    shown = " ".join(result.out.split())
    assert "Phases, in the first 14 bytes" in shown
    assert f"{count} tokens" in shown
    assert "🦑" in shown
    assert "750..754" in shown


@pytest.mark.parametrize("format_", ["json", "csv"])
def test_a_whole_trace_has_a_limit_of_its_own(format_, monkeypatch):
    monkeypatch.setattr(traces, "MAX_WHOLE_TRACE_BYTES", 10)
    assert run("trace", MODEL, "-t", "the tide", "--format", format_).status == 0
    result = run("trace", MODEL, MODEL, "-t", "the tide", "--format", format_)
    assert (result.status, result.out) == (2, "")
    assert f"encode --format {format_}" in result.err


@pytest.mark.parametrize(
    ("limit", "command"),
    [
        ("verify.ENGINE_LIMIT", ["verify", MODEL]),
        ("black_boxes.ENGINE_LIMIT", ["diff", MODEL, "ids:1 2"]),
        ("traces.WINDOWS_LIMIT", ["encode", MODEL, "--max-length", "8"]),
    ],
)
def test_other_lower_limits_say_what_to_do(limit, command, monkeypatch):
    monkeypatch.setattr(f"toktrace.services.{limit}", SizeLimit(5, "this"))
    result = run(*command, "-t", "the tide")
    assert (result.status, result.out) == (2, "")
    assert "8 bytes, past the limit of 0 MB for this; split the text" in result.err


@pytest.mark.parametrize("command", ["stats", "audit"])
def test_a_pattern_that_ran_out_of_time_is_tried_once(command, tmp_path, monkeypatch):
    monkeypatch.setattr(matchers, "BASE_TIMEOUT_SECONDS", 0.01)
    tried, prepare = [], matchers.GuardedMatcher._prepare
    monkeypatch.setattr(
        matchers.GuardedMatcher,
        "_prepare",
        lambda it, text: tried.append(text) or prepare(it, text),
    )
    rows = [json.dumps({"text": "a" * (99 + index) + command[0]}) for index in range(20)]
    (tmp_path / "rows.jsonl").write_text("\n".join(rows))
    flags = "-f", tmp_path / "rows.jsonl", "--set", f"pre_tokenizer={RUNAWAY}"
    result = run(command, MODEL, *flags)
    assert result.status in (1, 2)
    assert "backtracks too much" in " ".join((result.out + result.err).split())
    assert sum("a" * 99 in text for text in tried) == 1


def test_no_text_is_blamed_for_another_that_ran_out_of_time(monkeypatch):
    monkeypatch.setattr(matchers, "BASE_TIMEOUT_SECONDS", 0.01)
    split = json.loads(RUNAWAY) | {"pattern": {"Regex": r"(?:\w|\w|\w\w| )+[#]"}}
    stages = [split, {"type": "BertPreTokenizer"}]
    runaway = json.dumps({"type": "Sequence", "pretokenizers": stages})
    result = run("diff", MODEL, MODEL, "--set", f"B:pre_tokenizer={runaway}", "--format", "json")
    assert "The search ended early" in result.out
    assert "not tried again" not in result.out
    result = run("verify", MODEL, "--set", f"pre_tokenizer={runaway}")
    assert (result.status, result.out) == (2, "")
    assert "was stopped" in result.err


_SLOW_ENCODE = """
import sys, time
from toktrace.pipeline import encoded
from toktrace_app.cli import group, ticker
ticker.DELAY_SECONDS, encoded.LONG_BYTES, encoded.BLOCK_CHARS = 0, 0, 100
encoded.checkpoint = lambda: time.sleep(0.06)
group.run(["encode", "sample:wordpiece", "--format", "ids", "-t", "the tide " * 70])
"""


@pytest.mark.skipif(os.name != "posix", reason="needs a pseudo-terminal")
def test_progress_shows_on_a_terminal_and_never_in_a_pipe():
    command, settings = [sys.executable, "-c", _SLOW_ENCODE], os.environ | {"TERM": "xterm"}
    piped = subprocess.run(command, capture_output=True, env=settings, check=True)
    assert piped.stderr == b""
    screen, terminal = os.openpty()
    done = subprocess.run(
        command, stdout=subprocess.PIPE, stderr=terminal, env=settings, check=True
    )
    shown = os.read(screen, 1 << 16).decode()
    for descriptor in (screen, terminal):
        os.close(descriptor)
    assert "% encoding with" in shown
    assert shown.endswith("\r\x1b[K")
    assert done.stdout == piped.stdout
