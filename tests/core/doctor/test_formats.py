"""The faults that belong to GGUF, vocab.txt, rank files and the files beside a model."""

import base64
import json
import shutil
import warnings

import pytest

import toktrace
from tests.support.cases import FOLDER
from tests.support.gguf_files import write_gguf
from tests.support.trained import BYTE_TOKENS, healthy, write

NORMAL, CONTROL, USER_DEFINED, BYTE = 1, 3, 4, 6
CHAT = "{% for m in messages %}{{ m.content }}<fill>{% endfor %}"


def diagnose(path, text=None, **arguments):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", toktrace.TokenizerWarning)
        found = toktrace.diagnose(toktrace.load(path, **arguments), text)
    return {finding.code: finding for finding in found if finding.severity != "note"}


def gguf(folder, family="bytes", retyped=(), renamed=(), **fields):
    model = healthy(family)[0]["model"]
    tokens = [dict(renamed).get(piece, piece) for piece in model["vocab"]]
    types = [
        CONTROL if i < 4 else BYTE if t in BYTE_TOKENS else NORMAL for i, t in enumerate(tokens)
    ]
    for piece, type_ in retyped:
        types[tokens.index(piece)] = type_
    own = {"model": "llama", "scores": [-float(id_) for id_ in range(len(tokens))]}
    if family == "bytes":
        own = {"model": "gpt2", "pre": "gpt-2", "merges": list(map(" ".join, model["merges"]))}
    common = {"tokens": tokens, "token_type": types, "bos_token_id": 1, "eos_token_id": 2}
    write_gguf(folder / "model.gguf", {**common, **own, **fields})
    return folder / "model.gguf"


@pytest.mark.parametrize("family", ["bytes", "metaspace"])
def test_a_healthy_gguf_has_only_notes(tmp_path, family):
    assert diagnose(gguf(tmp_path, family), "the naïve 潮, 12345") == {}


GGUF_FAULTS = [
    ("gguf-pre-missing", {"pre": None}),
    ("gguf-pre-missing", {"pre": ""}),
    ("marker-typed-normal", {"retyped": [("<stop>", NORMAL)]}),
    ("marker-typed-normal", {"retyped": [("<fill>", NORMAL)]}),
    ("marker-typed-normal", {"retyped": [("<fill>", NORMAL)], "family": "metaspace"}),
    ("marker-typed-normal", {"retyped": [("<|x|>", NORMAL)], "renamed": [("[?]", "<|x|>")]}),
    ("marker-retyped", {"retyped": [("</s>", NORMAL)], "renamed": [("<stop>", "</s>")]}),
    ("marker-not-special", {"retyped": [("<stop>", USER_DEFINED)]}),
    ("eos-not-in-template", {"tokenizer.chat_template": CHAT}),
    ("byte-symbols-missing", {"renamed": [("Ą", "Ġzzz")]}),
    ("byte-fallback-incomplete", {"renamed": [("<0xE6>", "zzz")], "family": "metaspace"}),
    ("config-id-mismatch", {"llama.vocab_size": 600}),
]


@pytest.mark.parametrize(("code", "change"), GGUF_FAULTS)
def test_a_fault_in_a_gguf(tmp_path, code, change):
    assert code in diagnose(gguf(tmp_path, **change))


def test_a_token_that_ends_a_turn_in_llama_cpp_counts_as_eos(tmp_path):
    assert diagnose(gguf(tmp_path, eot_token_id=3, **{"tokenizer.chat_template": CHAT})) == {}


def test_a_gguf_repeats_its_prefix_space_after_a_control_token(tmp_path):
    finding = diagnose(gguf(tmp_path, "metaspace"), "the<stop>the")["space-after-special"]
    assert "tokenizer.ggml.add_space_prefix" in finding.message


def test_the_value_of_pre_is_suggested_from_the_vocabulary():
    finding = diagnose(FOLDER / "gguf-missing-pre" / "vocab.gguf")["gguf-pre-missing"]
    assert "'llama-bpe' fits" in finding.fix


def test_repeated_lines_are_named(tmp_path):
    lines = (FOLDER / "vocab-blank-lines/fixed/vocab.txt").read_text().splitlines()
    (tmp_path / "vocab.txt").write_text("\n".join([*lines, lines[57]]))
    finding = diagnose(tmp_path / "vocab.txt")["vocabulary-repeats"]
    assert (finding.tokens, finding.lines) == ((lines[57],), (58, len(lines) + 1))


def test_a_rank_file_that_lacks_a_byte(tmp_path):
    lines = (FOLDER / "stream-splits-utf8/ranks.tiktoken").read_bytes().splitlines()
    path = tmp_path / "ranks.tiktoken"
    missing, spare = base64.b64encode(b"\x04"), base64.b64encode(b"\x05\x05")
    path.write_bytes(b"\n".join(line.replace(missing + b" ", spare + b" ") for line in lines))
    assert "0x04" in diagnose(path, preset="r50k_base")["byte-symbols-missing"].message


def test_a_pattern_that_leaves_gaps(tmp_path):
    path = shutil.copy(FOLDER / "stream-splits-utf8/ranks.tiktoken", tmp_path)
    found = diagnose(path, "at 10", pattern=r" ?\p{L}+|\s")
    assert found["stage-deletes-text"].byte_spans == ((3, 5),)


@pytest.mark.parametrize(
    ("name", "config", "codes"),
    [
        ("generation_config.json", {"eos_token_id": [2, 3]}, set()),
        ("generation_config.json", {"eos_token_id": 2}, {"eos-not-in-template"}),
        ("config.json", {"eos_token_id": 3, "bos_token_id": 99}, {"config-id-mismatch"}),
        ("config.json", {"eos_token_id": 3, "vocab_size": 650}, {"config-id-mismatch"}),
    ],
)
def test_the_models_own_configs_are_read(tmp_path, name, config, codes):
    document, tokenizer_config = healthy("bytes")
    path = write(tmp_path, document, {**tokenizer_config, "chat_template": CHAT})
    (tmp_path / name).write_text(json.dumps(config))
    assert set(diagnose(path)) == codes


def test_a_preset_whose_special_token_has_the_id_of_a_rank(tmp_path):
    lines = (FOLDER / "stream-splits-utf8/ranks.tiktoken").read_bytes().splitlines()
    path = tmp_path / "ranks.tiktoken"
    path.write_bytes(b"\n".join([*lines, base64.b64encode(b"zzz") + b" 50256"]))
    found = diagnose(path, preset="r50k_base")
    assert (list(found), found["id-collision"].ids) == (["id-collision"], (50256,))
