"""INPUT, --set, --preset, -o and errors, which every command shares."""

import base64
import json
import os
import shutil
import signal
import subprocess
import sys

import pytest

import toktrace
from tests.support import cases
from tests.support.cli import COMMAND, run, run_process
from toktrace.base import reading
from toktrace.pipeline.flags import TEXT_ONLY
from toktrace.sources.samples import sample_folder
from toktrace_app.cli import group
from toktrace_app.session.launch import Launch, ModelSpec
from toktrace_app.tui import launch

MODEL = "sample:byte-bpe"
AWKWARD = "\ufeffa\r\nb\0\x1b[2J\u2028é \n"


def ids(text, model=MODEL):
    return " ".join(map(str, toktrace.load(model).encode(text))) + "\n"


def refused(result, cause):
    return (result.status, result.out, result.err.count("\n")) == (2, "", 1) and cause in result.err


def test_input_is_taken_byte_for_byte(tmp_path):
    (tmp_path / "text").write_bytes(AWKWARD.encode())
    for source in (["-t", AWKWARD], ["-f", tmp_path / "text"], ["-f", "-"], []):
        assert run("encode", MODEL, "--format", "ids", *source, stdin=AWKWARD) == (
            0,
            ids(AWKWARD),
            "",
        )
    assert run("encode", MODEL, "--format", "ids", "-t", "", stdin="not this").out == "\n"


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be", "utf-32-le"])
def test_text_with_a_wide_bom_is_decoded_with_a_notice(encoding):
    result = run("encode", MODEL, "--format", "ids", stdin="\ufeffé\r\n".encode(encoding))
    assert result.out == ids("é\r\n")
    assert f"decoded from {encoding[:6].upper()}" in result.err


def test_invalid_text_is_refused_at_its_byte_until_its_encoding_is_named():
    assert refused(run("encode", MODEL, stdin=b"caf\xe9!"), "at byte 3 (E9)")
    assert refused(run("encode", MODEL, "-t", os.fsdecode(b"\xc3\xa9\xff")), "at byte 2 (FF)")
    assert refused(run("encode", MODEL, stdin=b"\xff\xfea\0\0\xdc"), "UTF-16 at byte 4")
    named = run("encode", MODEL, "--format", "ids", "--encoding", "latin-1", stdin=b"caf\xe9")
    assert named.out == ids("café")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([MODEL], "There is no input"),
        ([MODEL, "-t", "a", "-f", "b"], "one input"),
        ([MODEL, "-f", "nowhere.txt"], "nowhere.txt: no such file or folder"),
        ([MODEL, "-f", "."], "cannot be read"),
        ([MODEL, "-t", "a", "--encoding", "rot13"], "not a text encoding"),
        ([MODEL, "-t", "a", "--format", "xml"], "toktrace encode --help"),
        (["./no\x1b[2J\nmodel.json", "-t", "a"], "no␛[2J↵model.json"),
        ([MODEL, "-t", "a", "--set", "lowercase"], "NAME=VALUE"),
        ([MODEL, "-t", "a", "--set", "model.fuse_unc=true"], "did you mean model.fuse_unk"),
        ([MODEL, "-t", "a", "--set", "model.fuse_unk=perhaps"], "fuse_unk"),
        ([MODEL, "-t", "a", "--set", "B:model.fuse_unk=true"], "no model B"),
        ([MODEL, "-t", "a", "--preset", "llama3"], "rank files"),
        ([MODEL, "-t", "a", "--pattern", "."], "rank files"),
        ([MODEL, "-t", "a", "-o", "nowhere/out.txt"], "no folder"),
        ([MODEL, "-t", "a", "--chat"], "not valid JSON"),
    ],
)
def test_what_cannot_run_gets_one_line_and_status_2(arguments, cause):
    assert refused(run("encode", *arguments), cause)


def test_text_past_the_limit_is_refused(tmp_path):
    with (tmp_path / "text").open("wb") as file:
        file.truncate(reading.MAX_TEXT_BYTES + 1)
    assert refused(run("encode", MODEL, "-f", tmp_path / "text"), "past the limit")
    assert refused(run("encode", MODEL, stdin=bytes(reading.MAX_TEXT_BYTES + 1)), "past the limit")
    assert reading.decode_text(b"a" * 10, "", limit=reading.SizeLimit(10, "")).text == "a" * 10


def traced(*arguments):
    result = run("trace", *arguments, "--format", "json")
    assert result.status == 0, result.err
    return [[token["piece"] for token in m["tokens"]] for m in json.loads(result.out)["models"]]


def test_a_setting_goes_to_every_model_that_it_fits_or_to_one():
    models, setting = [MODEL, MODEL, "sample:wordpiece"], "pre_tokenizer.add_prefix_space=true"
    plain = traced(*models, "-t", "the")
    assert traced(*models, "-t", "the", "--set", setting) == [["Ġthe"], ["Ġthe"], plain[2]]
    assert traced(*models, "-t", "the", "--set", f"B:{setting}") == [plain[0], ["Ġthe"], plain[2]]
    assert refused(run("trace", *models, "-t", "the", "--set", f"C:{setting}"), "has no option")


def test_a_suffix_that_no_entry_carries_is_warned_of():
    result = run("encode", MODEL, "-t", "a", "--set", "model.end_of_word_suffix==w")
    assert "model.end_of_word_suffix is '=w', but no vocabulary entry" in result.err


def test_a_preset_or_a_pattern_goes_to_the_rank_files(tmp_path):
    entries = [*(bytes([byte]) for byte in range(256)), b"12", b"123", b"1234"]
    ranks = tmp_path / "ranks"
    ranks.write_text(
        "".join(f"{base64.b64encode(e).decode()} {i}\n" for i, e in enumerate(entries))
    )
    assert traced(MODEL, ranks, "-t", "1234", "--preset", "cl100k_base")[1] == ["123", "4"]
    both = traced(ranks, ranks, "-t", "1234", "--preset", "r50k_base", "--preset", "B:cl100k_base")
    assert both == [["1234"], ["123", "4"]]
    assert traced(ranks, "-t", "1234", "--pattern", "..") == [["12", "3", "4"]]


def test_output_goes_whole_to_a_file_but_never_over_an_input(tmp_path):
    folder = shutil.copytree(sample_folder("byte-bpe"), tmp_path / "model")
    text, link, out = tmp_path / "text", tmp_path / "link", tmp_path / "out"
    text.write_text("a")
    link.symlink_to(text)
    for target in (text, link, folder / "tokenizer.json", folder / "tokenizer_config.json"):
        before = target.read_bytes()
        assert refused(run("encode", folder, "-f", text, "-o", target), "would overwrite")
        assert target.read_bytes() == before
    out.write_text("kept")
    assert run("encode", folder, "--chat", "-f", text, "-o", out).status == 2
    assert out.read_text() == "kept"
    assert run("encode", folder, "-f", text, "--format", "ids", "-o", out) == (0, "", "")
    assert out.read_text() == ids("a")


def test_output_never_goes_over_the_file_on_standard_input(tmp_path):
    (text := tmp_path / "text").write_text("a")
    with text.open() as stdin:
        done = subprocess.run(
            [*COMMAND, "encode", MODEL, "-o", text], stdin=stdin, capture_output=True
        )
    assert (done.returncode, text.read_text()) == (2, "a")


def test_a_closed_pipe_is_quiet():
    command = [*COMMAND, "encode", MODEL, "-t", "word " * 10_000]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.readline()
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 141)


def test_ctrl_c_is_quiet():
    def as_in_a_terminal():
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    command = [*COMMAND, "encode", MODEL, "-t", "word " * 10_000]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(command, preexec_fn=as_in_a_terminal, **pipes) as process:
        process.stdout.readline()
        process.send_signal(signal.SIGINT)
        assert (process.communicate()[1], process.returncode) == (b"", 130)


def test_a_fault_of_ours_is_not_mistaken_for_a_difference(monkeypatch, capsys):
    monkeypatch.setattr(group, "load_command", lambda name: {}[name])
    assert group.run(["encode"]) == 2
    assert "a fault in toktrace: KeyError" in capsys.readouterr().err


def test_an_ascii_locale_changes_nothing():
    env = os.environ | {"LC_ALL": "C", "PYTHONCOERCECLOCALE": "0", "PYTHONUTF8": "0"}
    assert run_process("encode", MODEL, "-t", "é🤗", env=env) == run("encode", MODEL, "-t", "é🤗")


def test_commands_import_no_textual_and_plain_formats_no_rich():
    script = f"""
import sys
from toktrace_app.cli.group import COMMANDS, load_command, run
for format_ in ("ids", "json", "csv"):
    assert run(["encode", "{MODEL}", "-t", "é", "--format", format_]) == 0
assert run(["decode", "{MODEL}", "1", "-100"]) == 0
assert run(["trace", "{MODEL}", "-t", "é", "--format", "json"]) == 0
assert not {{"rich", "jinja2", "huggingface_hub", "tokenizers"}} & set(sys.modules)
for name in COMMANDS:
    load_command(name)
for arguments in (["trace", "-t", "a"], ["why", "a"], ["doctor"], ["diff", "{MODEL}", "-t", "a"]):
    assert run([arguments[0], "{MODEL}", *arguments[1:]]) == 0
assert run(["--help"]) == 0 and "textual" not in sys.modules
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


@pytest.fixture
def launches(monkeypatch):
    seen = []
    monkeypatch.setattr(launch, "run", lambda asked: seen.append(asked) or 0)
    return seen


def test_other_arguments_go_to_the_app(launches):
    flags = ["--set", "a.b=1", "--set", "B:c.d=2", "--no-add-special", "--chat"]
    assert run("-t", "", "x", "y", *flags).status == run(stdin="").status == 0
    assert run(stdin=AWKWARD).status == 0
    models = ModelSpec("x"), ModelSpec("y", settings=(("c.d", "2"),))
    assert launches == [
        Launch(models, "", TEXT_ONLY, settings=(("a.b", "1"),), mode="chat"),
        Launch(),
        Launch(text=AWKWARD),
    ]
    assert refused(run(*"abcde"), "up to 4 models")


def test_a_saved_trace_is_told_by_its_content_and_a_command_wins(launches, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert run("trace", MODEL, "-t", "a", "--format", "json", "-o", "encode").status == 0
    assert refused(run("encode"), "Missing argument")
    assert run("./encode").status == 0
    assert [(each.models, each.saved_trace.name) for each in launches] == [((), "encode")]


def test_version():
    assert run("--version") == (0, f"toktrace {toktrace.__version__}\n", "")


@pytest.mark.parametrize(
    "command",
    [
        ("encode", MODEL, "-t", "hi"),
        ("decode", MODEL, "300"),
        ("why", MODEL, "--id", "300"),
        ("diff", MODEL, MODEL, "-t", "hi"),
        ("doctor", "sample:suffix-bpe"),
        ("stats", MODEL, "-f", "-"),
    ],
    ids=lambda command: command[0],
)
def test_every_command_takes_the_shared_flags_and_the_ending_of_its_output(tmp_path, command):
    path = tmp_path / "out.JSON"
    flags = "--no-add-special", "--no-parse-special"
    assert run(*command, *flags, "-o", path, stdin="hi").status == 0
    as_json = run(*command, *flags, "--format", "json", stdin="hi").out
    assert json.loads(path.read_bytes()) == json.loads(as_json)


@pytest.mark.parametrize(
    "command",
    [("encode", MODEL, "-t", "<b>"), ("doctor", "sample:wordpiece", "-t", "<b>"), ("vocab", MODEL)],
    ids=lambda command: command[0],
)
def test_a_report_in_an_html_file_is_a_page_in_which_text_stays_text(tmp_path, command):
    run(*command, "-o", tmp_path / "out.html")
    page = (tmp_path / "out.html").read_text()
    assert page.startswith("<!doctype html>")
    assert "<b>" not in page
    assert "&lt;" in page


def test_a_format_that_is_asked_for_wins_over_the_ending(tmp_path):
    run("encode", MODEL, "-t", "hi", "--format", "ids", "-o", tmp_path / "out.csv")
    assert (tmp_path / "out.csv").read_text() == ids("hi")
    run("doctor", MODEL, "--format", "text", "-o", tmp_path / "out.html")
    assert (tmp_path / "out.html").read_text() == run("doctor", MODEL).out


def test_check_replays_without_what_a_flag_turns_off(tmp_path):
    run("trace", "sample:wordpiece", "-t", "hi", "-o", tmp_path / "trace.json")
    assert run("check", tmp_path / "trace.json", "--no-parse-special").status == 0
    result = run("check", tmp_path / "trace.json", "--no-add-special")
    assert result.status == 1 and "post_processor" in result.out


def test_train_takes_its_markers_by_set(tmp_path):
    def train(*flags):
        return run("train", "-", "-o", "-", *flags, stdin="Low lower")

    by_set = train("--set", "model.end_of_word_suffix=</w>", "--set", "normalizer=BertNormalizer")
    assert by_set == train("--end-of-word-suffix", "</w>", "--normalizer", "BertNormalizer")
    assert "low</w>" in json.loads(by_set.out)["model"]["vocab"] and "warning" not in by_set.err
    assert refused(train("--set", "decoder.suffix=@@"), "model.end_of_word_suffix")


def test_a_text_without_its_flag_gets_a_hint():
    assert refused(run("encode", MODEL, "hello"), "a text goes after -t")


@pytest.mark.skipif(not os.path.lexists("/dev/stdout"), reason="there is no /dev/stdout")
def test_naming_standard_output_keeps_what_a_log_already_holds(tmp_path):
    (log := tmp_path / "log").write_text("first\n")
    with log.open("a") as stream:
        arguments = ["encode", MODEL, "-t", "hi", "--format", "ids", "-o", "/dev/stdout"]
        subprocess.run([*COMMAND, *arguments], stdout=stream, check=True)
    assert log.read_text() == "first\n" + ids("hi")


def test_arguments_are_utf8_in_an_ascii_locale():
    environment = os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    arguments = "why", MODEL, "Ġthe", "--set", "model.unk_token=Ġ"
    assert run_process(*arguments, env=environment) == (0, run(*arguments).out, "")
    assert refused(run("why", MODEL, "\udcff"), "not valid UTF-8")


def test_a_flaw_that_set_puts_right_is_not_warned_of():
    encode = ("encode", cases.FOLDER / "gguf-missing-pre/vocab.gguf", "-t", "tide", "--set")
    assert run(*encode, "tokenizer.ggml.pre=llama-bpe").err == ""
    for setting in ("tokenizer.ggml.add_bos_token=true", "no.such.option=1"):
        assert run(*encode, setting).err.count("has no tokenizer.ggml.pre") == 1
