"""What `--fix` writes: all else stays as it was, and a failure leaves nothing behind."""

import errno
import json
import os
import shutil
import signal
import subprocess
import sys
from types import SimpleNamespace

import gguf
import pytest

import toktrace
from tests.support import libllama
from tests.support.cases import model_path
from tests.support.cli import run
from tests.support.gguf_files import write_gguf
from tests.support.repairs import (
    TEMPLATE,
    TEXTS,
    entries,
    fix,
    keys_of,
    model_gguf,
    sound_keys,
    source_folder,
    tensors_of,
    vocabulary_gguf,
    with_odd_parts,
)
from toktrace.formats.gguf.metadata import read_metadata

PRE = "tokenizer.ggml.pre"
SET_PRE = ("--set", "pre=smaug-bpe")


def refusal(*arguments):
    result = run("doctor", *arguments[:-1], "--fix", "-o", arguments[-1])
    assert result.status == 2
    return result.err


@pytest.mark.parametrize("alignment", [None, 8, 4096])
@pytest.mark.parametrize("order", list(gguf.GGUFEndian))
def test_other_keys_and_the_tensors_stay(tmp_path, alignment, order):
    old = model_gguf(tmp_path / "old.gguf", alignment=alignment, endianess=order)
    before, new = old.read_bytes(), tmp_path / "new.gguf"
    settings = "pre=smaug-bpe", "add_bos_token=null", "padding_token_id=3", "token_type[9]=CONTROL"
    fix("doctor", old, *(word for each in settings for word in ("--set", each)), new)
    expected = keys_of(old)
    del expected["tokenizer.ggml.add_bos_token"]
    expected[PRE] = [gguf.GGUFValueType.STRING], "smaug-bpe"
    expected["tokenizer.ggml.token_type"][1][9] = 3
    expected["tokenizer.ggml.padding_token_id"] = [gguf.GGUFValueType.UINT32], 3
    assert list(keys_of(new).items()) == list(expected.items())
    assert tensors_of(new) == tensors_of(old)
    assert (old.read_bytes(), entries(tmp_path)) == (before, ["new.gguf", "old.gguf"])


@pytest.mark.parametrize("make", [model_gguf, vocabulary_gguf])
def test_with_nothing_to_change_the_copy_has_the_same_bytes(tmp_path, make):
    old = make(tmp_path / "old.gguf")
    assert fix("doctor", old, tmp_path / "new.gguf")[0] == 0
    assert (tmp_path / "new.gguf").read_bytes() == old.read_bytes()


def test_what_the_gguf_package_cannot_write_is_copied(tmp_path):
    old = vocabulary_gguf(tmp_path / "old.gguf")
    parts, tensor = with_odd_parts(old)
    fix("doctor", old, "--set", "pre=dbrx", tmp_path / "new.gguf")
    data = (tmp_path / "new.gguf").read_bytes()
    assert all(part in data for part in parts)
    assert (data.endswith(tensor), (len(data) - len(tensor)) % 32) == (True, 0)


def test_a_stages_option_is_stored_as_its_key_or_refused(tmp_path):
    old, new = vocabulary_gguf(tmp_path / "old.gguf"), tmp_path / "new.gguf"
    assert "no place for model.ignore_merges" in refusal(
        old, "--set", "model.ignore_merges=false", new
    )
    fix("doctor", old, "--set", "decoder.clean_spaces=off", "--set", "chat_template.rag=x", new)
    keys = {key: value for key, (_, value) in keys_of(new).items()}
    assert keys["tokenizer.ggml.clean_spaces"] is False
    assert (keys["tokenizer.chat_template.rag"], keys["tokenizer.chat_templates"]) == ("x", ["rag"])


def test_token_types_that_llama_cpp_refuses_are_stored_as_it_needs(tmp_path):
    sound = vocabulary_gguf(tmp_path / "old.gguf").read_bytes()
    unsigned = sound.replace(b"token_type\t\0\0\0\5", b"token_type\t\0\0\0\4")
    (tmp_path / "old.gguf").write_bytes(unsigned)
    assert fix("doctor", tmp_path / "old.gguf", tmp_path / "new.gguf")[0] == 0
    assert (tmp_path / "new.gguf").read_bytes() == sound != unsigned


def test_a_gguf_that_is_not_all_there_is_refused(tmp_path):
    old, new = model_gguf(tmp_path / "old.gguf"), tmp_path / "new.gguf"
    data = old.read_bytes()
    with old.open("rb") as file:
        metadata_bytes = read_metadata(file, len(data)).byte_count
    for size, cause in ((len(data) - 40, "cut short"), (metadata_bytes, "only its metadata")):
        old.write_bytes(data[:size])
        assert cause in refusal(old, *SET_PRE, new)
    assert entries(tmp_path) == ["old.gguf"]


def test_every_part_of_a_split_model_is_copied_under_the_new_name(tmp_path):
    model_gguf(tmp_path / "m.gguf", split_max_tensors=6)
    first, second = (tmp_path / name for name in entries(tmp_path))
    assert "name it new-00001-of-00002.gguf" in refusal(first, *SET_PRE, tmp_path / "new.gguf")
    new = tmp_path / "new-00001-of-00002.gguf"
    new.with_name("new-00002-of-00002.gguf").symlink_to(second)
    assert "would overwrite" in refusal(first, *SET_PRE, new)
    new.with_name("new-00002-of-00002.gguf").unlink()
    fix("doctor", first, *SET_PRE, new)
    assert new.with_name("new-00002-of-00002.gguf").read_bytes() == second.read_bytes()
    assert tensors_of(new) == tensors_of(first)
    if libllama.LIBRARY:
        assert libllama.ask([(new, TEXTS, [], True)])[0]


def test_an_ollama_blob_has_no_ending_and_gets_advice(tmp_path):
    blob = write_gguf(tmp_path / f"sha256-{'0' * 64}", sound_keys())
    _, report = fix("doctor", blob, *SET_PRE, tmp_path / "new.gguf")
    assert "ollama create" in report["repair_notes"][0]
    assert "ends in .gguf" in refusal(blob, tmp_path / "new.json")


def test_the_disk_is_checked_first_and_a_full_one_leaves_nothing(tmp_path, monkeypatch):
    old, new = model_gguf(tmp_path / "old.gguf"), tmp_path / "new.gguf"
    new.write_text("earlier")
    with monkeypatch.context() as patch:
        patch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(total=10**9, free=1000))
        assert "MB free" in refusal(old, *SET_PRE, new)

    def full(_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(os, "fsync", full)
    assert "cannot be written" in refusal(old, *SET_PRE, new)
    assert (entries(tmp_path), new.read_text()) == (["new.gguf", "old.gguf"], "earlier")


SIGNAL_WHILE_WRITING = """
import os, sys
from toktrace_app.cli import main
number = int(sys.argv.pop(1))
os.fsync = lambda _: os.kill(os.getpid(), number)
main()
"""


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_leaves_nothing(tmp_path, number):
    old = model_gguf(tmp_path / "old.gguf")
    words = [str(number.value), "doctor", old, *SET_PRE, "--fix", "-o", tmp_path / "new.gguf"]
    done = subprocess.run(
        [sys.executable, "-c", SIGNAL_WHILE_WRITING, *words],
        capture_output=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    assert done.returncode in (128 + number, -number), done.stderr
    assert entries(tmp_path) == ["old.gguf"]


def test_a_sentencepiece_model_keeps_the_fields_that_are_not_read(tmp_path):
    sentencepiece = pytest.importorskip("sentencepiece")
    schema = pytest.importorskip("sentencepiece.sentencepiece_model_pb2")
    old, new = model_path("spm-control-in-text"), tmp_path / "new.model"
    settings = "--set", "pieces[</s>].type=user_defined", "--set", "normalizer.add_dummy_prefix=off"
    fix("doctor", old, *settings, new)
    expected = schema.ModelProto.FromString(old.read_bytes())
    assert expected.trainer_spec.vocab_size and expected.normalizer_spec.name
    expected.pieces[2].type, expected.normalizer_spec.add_dummy_prefix = 4, False
    assert schema.ModelProto.FromString(new.read_bytes()) == expected
    engine = sentencepiece.SentencePieceProcessor(model_file=str(new))
    assert engine.encode("a</s>", out_type=str) == ["a", "</s>"]
    assert "no place for" in refusal(old, "--set", "post_processor.add_eos_token=true", new)


def test_a_folder_is_copied_with_its_weights_but_not_its_checkpoints(tmp_path):
    old = source_folder(tmp_path / "old", add_special_tokens=True)
    for name in ("1_Pooling/config.json", ".git/HEAD", "checkpoint-1/weights", "../weights"):
        (old / name).parent.mkdir(exist_ok=True)
        (old / name).write_text("{}")
    os.truncate(old / "checkpoint-1/weights", 1 << 30)
    (old / "model.safetensors").symlink_to(tmp_path / "weights")
    status, report = fix("doctor", old, new := old / "new")
    assert (status, [each["code"] for each in report["fixed"]]) == (0, ["config-refused"])
    assert entries(new) == [
        "1_Pooling",
        "model.safetensors",
        "tokenizer.json",
        "tokenizer_config.json",
    ]
    assert not (new / "model.safetensors").samefile(tmp_path / "weights")
    assert (new / "tokenizer.json").read_bytes() == (old / "tokenizer.json").read_bytes()
    assert ".git and checkpoint-1" in report["repair_notes"][-1]
    assert "not empty" in refusal(old, new)
    assert "takes a folder" in refusal(old, "--set", "chat_template=x", tmp_path / "new.json")
    (tmp_path / "empty").mkdir()
    assert fix("doctor", old, tmp_path / "empty")[0] == 0


@pytest.mark.parametrize("place", ["config", "file", "nowhere"])
def test_a_template_is_written_where_transformers_reads_it(tmp_path, place):
    transformers = pytest.importorskip("transformers")
    old = source_folder(tmp_path / "old", chat_template=None if place == "nowhere" else TEMPLATE)
    if place == "file":
        (old / "chat_template.jinja").write_text(TEMPLATE)
    templates = {"default": f"é\n{TEMPLATE}", "tool_use": f"!{TEMPLATE}"}
    settings = "--set", f"chat_template={templates['default']}"
    settings += "--set", f"chat_template.tool_use={json.dumps(templates['tool_use'])}"
    fix("doctor", old, *settings, new := tmp_path / "new")
    assert transformers.AutoTokenizer.from_pretrained(new).chat_template == templates


def test_a_configs_key_reaches_the_class_that_builds_the_stages(tmp_path):
    transformers = pytest.importorskip("transformers")
    (old := tmp_path / "old").mkdir()
    shutil.copy(model_path("spm-control-in-text"), old)
    config = {"tokenizer_class": "LlamaTokenizer", "add_bos_token": True}
    (old / "tokenizer_config.json").write_text(json.dumps(config))
    ids = toktrace.load(old).with_options({"tokenizer_config.add_eos_token": True}).encode("a")
    fix("doctor", old, "--set", "tokenizer_config.add_eos_token=true", new := tmp_path / "new")
    assert (entries(new), ids[-1]) == (entries(old), 2)
    assert transformers.AutoTokenizer.from_pretrained(new).encode("a") == ids
