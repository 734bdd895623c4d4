import json
import os
import re
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.support.cli import COMMAND, run
from tests.support.every_format import AWKWARD
from tests.support.small_models import text_formats, write_files
from toktrace.sources.samples import sample_folder

TEXT = "Tokenizers love the Tide [SEP] again"
CHAT = json.dumps([{"role": "user", "content": "Hi"}])


@pytest.fixture(autouse=True)
def _in_a_project(tmp_path, monkeypatch):
    (tmp_path / "project/traces").mkdir(parents=True)
    monkeypatch.chdir(tmp_path / "project")
    shutil.copytree(sample_folder("wordpiece"), "model")
    shutil.copytree(sample_folder("byte-bpe"), "chatty")


def record(*arguments, to="traces/t.json"):
    assert run("trace", *arguments, "-o", to).status == 0
    return Path(to).absolute()


def edit(path, change):
    content = json.loads(Path(path).read_bytes())
    change(content)
    Path(path).write_text(json.dumps(content))


def swap_ids(file):
    vocab = file["model"]["vocab"]
    vocab["love"], vocab["the"] = vocab["the"], vocab["love"]


CHANGES = {
    "added_tokens": lambda file: file["added_tokens"][3].update(lstrip=True),
    "normalizer": lambda file: file["normalizer"].update(lowercase=False),
    "pre_tokenizer": lambda file: file.update(pre_tokenizer=None),
    "model": swap_ids,
    "post_processor": lambda file: file.update(post_processor=None),
    "decoder": lambda file: file["decoder"].update(prefix="@@"),
}


@pytest.mark.parametrize("phase", CHANGES)
def test_a_change_fails_and_its_phase_is_named(phase):
    trace = record("model/tokenizer.json", "-t", TEXT + " quizzes")
    assert run("check", trace).status == 0
    edit("model/tokenizer.json", CHANGES[phase])
    result = run("check", trace)
    assert result.status == 1
    assert f"the first phase that differs is {phase}\n" in result.out


def test_a_change_that_reaches_no_token_is_not_blamed():
    trace = record("model", "-t", "love the Tide")
    edit("model/tokenizer.json", swap_ids)
    edit("model/tokenizer.json", CHANGES["normalizer"])
    assert "differs is model\n  the tokens differ from token 1" in run("check", trace).out


def test_a_change_that_the_text_does_not_meet_passes_with_a_note():
    trace = record("model", "-t", "again")
    edit("model/tokenizer.json", swap_ids)
    result = run("check", trace)
    assert (result.status, "not the one that was recorded" in result.out) == (0, True)


def test_each_of_several_models_is_checked_with_its_own_options():
    trace = record("model", "chatty", "-t", TEXT, "--no-add-special", "--no-parse-special",
                   "--set", "A:normalizer.lowercase=false")  # fmt: skip
    assert run("check", trace).status == 0
    edit("model/tokenizer.json", swap_ids)
    result = run("check", trace)
    assert (result.status, re.findall("^[✓✗]", result.out, re.M)) == (1, ["✗", "✓"])
    assert run("check", trace, "--model", "sample:wordpiece", "--model", "chatty").status == 0
    assert run("check", trace, *["--model", "chatty"] * 3).status == 2


def test_a_pattern_is_replayed_and_can_be_overridden():
    ranks = write_files(Path("ranks"), text_formats()["tiktoken"])
    trace = record(ranks, "--pattern", ".", "-t", "tide")
    assert run("check", trace).status == 0
    assert "differs is pre_tokenizer" in run("check", trace, "--pattern", ".+").out


@pytest.mark.parametrize("saved_as", ["traces/t.json", "../t.json"])
def test_a_relative_path_is_found_from_anywhere(saved_as, tmp_path, monkeypatch):
    trace = record("model/tokenizer.json", "-t", TEXT, to=saved_as)
    assert str(tmp_path) not in trace.read_text("utf-8")
    (tmp_path / "elsewhere").mkdir()
    monkeypatch.chdir(tmp_path / "elsewhere")
    assert run("check", trace).status == 0


def test_a_missing_path_is_not_taken_for_a_hub_id():
    trace = record("model", "-t", TEXT)
    shutil.rmtree("model")
    result = run("check", trace)
    assert result.status == 2
    assert re.search("model: no such file.*--model", result.err)


def test_a_trace_cannot_start_transformers():
    trace = record("sample:wordpiece", "-t", TEXT)
    edit(trace, lambda file: file["models"][0].update(source="transformers:model"))
    result = run("check", trace)
    assert (result.status, "may not start transformers" in result.err) == (2, True)


def test_a_changed_chat_template_fails():
    trace = record("chatty", "--chat", "-t", CHAT)
    assert run("check", trace).status == 0
    edit("chatty/tokenizer_config.json", lambda file: file.update(chat_template="{{ messages }}"))
    assert "differs is chat_template" in run("check", trace).out


def test_a_template_that_writes_the_date_passes_on_another_day():
    template = "{{ strftime_now('%d %b %Y, %f') }} {{ messages[0].content }}"
    edit("chatty/tokenizer_config.json", lambda file: file.update(chat_template=template))
    result = run("check", record("chatty", "--chat", "-t", CHAT))
    assert (result.status, "recorded date" in result.out) == (0, True)


def test_a_template_inside_a_trace_is_not_run():
    trace = record("chatty", "--chat", "-t", CHAT)
    chat = json.dumps({"messages": json.loads(CHAT), "chat_template": "{{ 1 / 0 }}"})
    edit(trace, lambda file: file.update(text=chat))
    result = run("check", trace)
    assert (result.status, "is not run" in result.out) == (0, True)


@pytest.mark.skipif(os.name != "posix", reason="the command is for a POSIX shell")
def test_the_command_in_markdown_gives_that_markdown_again():
    Path("chatty").rename("it's here")
    report = run(
        *("trace", "it's here", "model", "-t", AWKWARD, "--format", "markdown", "--no-add-special"),
        *("--set", 'B:decoder.prefix="\\u001b"', "--set", "A:pre_tokenizer.add_prefix_space=on"),
    ).out
    command = re.search(r"^`+sh\n(.*)", report, re.M)[1]
    script = f'toktrace() {{ {shlex.join(COMMAND)} "$@"; }}; {command}'
    assert subprocess.check_output(["sh", "-c", script]).decode() == report
