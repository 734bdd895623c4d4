import base64
import json
import sys
from importlib.metadata import version
from pathlib import Path
from types import SimpleNamespace

import pytest

from tests.support.cli import run, run_process
from toktrace.pipeline.pipeline import Pipeline
from toktrace.sources.samples import sample_names

SAMPLES = Path(__file__).parents[3] / "sample_models/models"
TOKENS = [*(bytes([byte]) for byte in range(256)), b"th", b"the", b" the"]


def words(output):
    return " ".join(output.split())


@pytest.mark.parametrize("name", sample_names())
def test_the_samples_agree_on_the_probes(name):
    engine = "sentencepiece" if name.startswith("sp-") else "tokenizers"
    result = run("verify", f"sample:{name}")
    assert result.status == 0
    assert f"agree with {engine} {version(engine)} on" in result.out
    assert "built-in probes" in words(result.out)


def test_piped_text_is_used_and_an_empty_pipe_is_not():
    assert "on the text (2 tokens)" in run("verify", "sample:sp-bpe", stdin="the").out
    assert "built-in probes" in words(run("verify", "sample:sp-bpe", stdin="").out)


@pytest.mark.parametrize(
    ("name", "setting"),
    [
        ("byte-bpe", "pre_tokenizer.add_prefix_space=true"),
        ("byte-bpe", "model.dropout=0.5"),
        ("sp-bpe", "normalizer.add_dummy_prefix=false"),
        ("sp-bpe", "decoder.add_dummy_prefix=false"),
        ("sp-unigram", "normalizer.precompiled_charsmap=null"),
        ("sp-unigram", "post_processor.add_eos_token=true"),
    ],
)
def test_the_engine_is_given_the_changed_option(name, setting):
    result = run("verify", f"sample:{name}", "--set", setting)
    assert (result.status, "(modified)" in result.out) == (0, True), result


def test_a_wrong_id_is_shown_with_its_place(monkeypatch):
    encode = Pipeline.encode
    monkeypatch.setattr(Pipeline, "encode", lambda *args: [*encode(*args)[:-1], 70])
    result = run("verify", "sample:byte-bpe", "-t", "the\x1b the")
    assert result.status == 1
    assert "encode differs from token 3" in result.out
    assert "in 1 of 3 checks" in words(result.out)
    assert "\x1b" not in result.out


def test_a_wrong_decode_is_shown(monkeypatch):
    monkeypatch.setattr(Pipeline, "decode", lambda *_: "thy")
    result = run("verify", "sample:sp-bpe", "-t", "the")
    assert (result.status, "decode differs from character 2" in result.out) == (1, True)


def test_a_file_that_the_engine_refuses(tmp_path):
    path = tmp_path / "tokenizer.json"
    path.write_bytes(b"\xef\xbb\xbf" + (SAMPLES / "byte-bpe/tokenizer.json").read_bytes())
    result = run("verify", path)
    assert (result.status, "refuses this tokenizer" in words(result.out)) == (1, True)


def test_a_panic_is_reported_in_words(tmp_path):
    document = json.loads((SAMPLES / "byte-bpe/tokenizer.json").read_bytes())
    document["normalizer"] = {"type": "Precompiled", "precompiled_charsmap": None}
    (tmp_path / "tokenizer.json").write_text(json.dumps(document))
    result = run_process("verify", tmp_path)
    assert (result.status, "it panicked" in words(result.out)) == (1, True)
    assert "Traceback" not in result.err
    assert "RUST_BACKTRACE" not in result.err


def test_where_no_engine_can_be_called_it_says_so(monkeypatch):
    result = run("verify", "sample:sp-bpe", "--set", "model.byte_fallback=false")
    assert (result.status, "has no way to set model.byte_fallback" in result.err) == (2, True)
    monkeypatch.setitem(sys.modules, "tokenizers", None)
    result = run("verify", "sample:byte-bpe")
    assert (result.status, "pip install tokenizers" in result.err) == (2, True)


def test_an_engine_without_the_interface_is_no_disagreement(monkeypatch):
    monkeypatch.setitem(sys.modules, "tokenizers", SimpleNamespace(Tokenizer=object))
    result = run("verify", "sample:byte-bpe")
    assert (result.status, "has no Tokenizer.from_file" in words(result.err)) == (2, True)


@pytest.mark.parametrize("preset", ["llama3", "qwen", "o200k_harmony"])
def test_a_rank_file(preset, tmp_path):
    path = tmp_path / "ranks"
    path.write_bytes(b"".join(b"%s %d\n" % (base64.b64encode(t), r) for r, t in enumerate(TOKENS)))
    for text in ((), ("-t", "<|reserved_200018|> <|endofprompt|>")):
        result = run("verify", path, "--preset", preset, *text)
        assert (result.status, "agree with tiktoken" in result.out) == (0, True), result


@pytest.mark.parametrize("engine", ["mistral-common", "tiktoken"])
def test_tekken(engine, tmp_path, monkeypatch):
    if engine == "tiktoken":
        monkeypatch.setitem(sys.modules, "mistral_common.tokens.tokenizers.tekken", None)
    config = {
        "pattern": r" ?\p{L}+|[^\p{L}]",
        "num_vocab_tokens": len(TOKENS),
        "default_vocab_size": 30 + len(TOKENS) - 1,
        "default_num_special_tokens": 30,
        "version": "v3",
    }
    vocab = [
        {"rank": rank, "token_bytes": base64.b64encode(token).decode(), "token_str": None}
        for rank, token in enumerate(TOKENS)
    ]
    (tmp_path / "tekken.json").write_text(json.dumps({"config": config, "vocab": vocab}))
    result = run("verify", tmp_path)
    assert (result.status, f"agree with {engine}" in result.out) == (0, True), result


def test_a_chat_gets_the_notes_that_encode_gives():
    chat = json.dumps({"messages": [{"role": "user", "content": "Hi"}], "max_length": 2})
    verified, encoded = (
        run(command, "sample:byte-bpe", "--chat", "-t", chat) for command in ("verify", "encode")
    )
    assert verified.status == 0
    assert "max_length is not applied" in words(verified.err)
    assert verified.err == encoded.err
