"""Planted untrained rows are found in every layout, and nothing else is."""

import json
import subprocess
import sys

import gguf
import numpy as np
import pytest

import toktrace
from tests.support.weights import (
    UNTRAINED,
    WIDTH,
    model_folder,
    safetensors_bytes,
    token_count,
    trained,
    write_gguf_model,
)
from toktrace.base.errors import TokenizerError
from toktrace.services.weights import untrained_tokens
from toktrace.sources.resolve import Confinement, open_source

COUNT = token_count()
ROWS = trained(COUNT)


def found(source, weights=None):
    return untrained_tokens(open_source(source), weights)


def ids(source, weights=None):
    return sorted(each.id for each in found(source, weights).candidates)


@pytest.mark.parametrize(
    ("name", "dtype"),
    [
        ("transformer.wte.weight", "F32"),
        ("model.embed_tokens.weight", "BF16"),
        ("bert.embeddings.word_embeddings.weight", "F16"),
        ("base_model.model.model.embed_tokens.modules_to_save.weight", "F32"),
        ("a.name.of.its.own", "F32"),
    ],
)
def test_names_and_types(tmp_path, name, dtype):
    others = ("embeddings.position_embeddings.weight", "vision.embeddings", "lm_head.weight", "w")
    tensors = {**dict.fromkeys(others, ROWS[:8]), name: ROWS}
    result = found(model_folder(tmp_path, tensors, dtype))
    assert sorted(each.id for each in result.candidates) == UNTRAINED
    assert result.tensors == (name,)
    assert set(result.reference_ids) < set(UNTRAINED)


def test_a_score_is_the_distance_from_the_reference_over_the_median(tmp_path):
    result = found(model_folder(tmp_path, {"wte": ROWS}))
    distances = np.linalg.norm(ROWS - np.median(ROWS[list(result.reference_ids)], axis=0), axis=1)
    for each in result.candidates:
        assert each.score == pytest.approx(distances[each.id] / np.median(distances), abs=1e-4)
    assert [each.score for each in result.candidates] == sorted(c.score for c in result.candidates)


def test_rows_of_padding_are_a_reference_but_no_candidates(tmp_path):
    rows = trained(COUNT + 20, untrained=[77, *range(COUNT, COUNT + 20)])
    assert ids(model_folder(tmp_path, {"wte": rows})) == [77]


def test_a_token_that_is_only_read_is_trained(tmp_path):
    tensors = {"embed_in": ROWS, "embed_out": trained(COUNT, 1, [*UNTRAINED, 300])}
    assert ids(model_folder(tmp_path, tensors)) == UNTRAINED


def test_input_rows_that_never_decayed_have_no_say(tmp_path):
    tensors = {"embed_in": trained(COUNT, 1, []), "embed_out": ROWS}
    assert ids(model_folder(tmp_path, tensors)) == UNTRAINED


def test_only_the_shards_with_embeddings_are_needed(tmp_path):
    shards = {"model.embed_tokens.weight": "a.safetensors", "lm_head.weight": "c.safetensors"}
    for name, file in shards.items():
        (tmp_path / file).write_bytes(safetensors_bytes({name: ROWS}))
    index = {"weight_map": {**shards, "model.layers.0.mlp.weight": "absent.safetensors"}}
    (tmp_path / "model.safetensors.index.json").write_text(json.dumps(index))
    assert found(model_folder(tmp_path)).tensors == tuple(shards)
    assert ids("sample:byte-bpe", tmp_path) == UNTRAINED


def test_the_rows_of_a_resize(tmp_path):
    rng = np.random.default_rng(1)
    noise = [rng.normal(0, scale, WIDTH) for scale in (0.5, 1, 30)]
    new = [np.zeros(WIDTH), ROWS.mean(axis=0), ROWS[50], *noise, ROWS[60] + ROWS[61] - ROWS[62]]
    added = ["zero", "mean", "copy", "small", "alike", "large", "trained", "forgotten"]
    rows = np.concatenate([ROWS, new], dtype=np.float32)
    result = found(model_folder(tmp_path, {"wte": rows}, added=[f"<{name}>" for name in added]))
    assert {each.piece: each.reason for each in result.candidates if each.id not in UNTRAINED} == {
        "<zero>": "near zero",
        "<mean>": "mean of all rows",
        "<copy>": "copy of a row",
        **dict.fromkeys(("<small>", "<alike>", "<large>"), "random noise"),
        "<forgotten>": "no row",
    }
    assert len(result.candidates) == len(UNTRAINED) + 7


def test_an_added_token_that_a_fine_tune_moved_is_trained(tmp_path):
    rows = np.concatenate([ROWS, ROWS[[UNTRAINED[0]]]])
    rows[[-1, 300]] = ROWS[UNTRAINED[0]] * 0.8 + ROWS[[50, 60]] * 0.2
    assert ids(model_folder(tmp_path, {"wte": rows}, added=["<turn>"])) == [300, *UNTRAINED]


@pytest.mark.parametrize("is_random", [False, True])
def test_it_says_when_there_is_nothing_to_go_on(tmp_path, is_random):
    noise = np.random.default_rng(0).standard_normal((COUNT, WIDTH), np.float32)
    result = found(model_folder(tmp_path, {"wte": noise if is_random else trained(COUNT, 0, [])}))
    assert (result.candidates, result.reference_ids) == ((), ())
    assert "nothing to measure" in result.method


@pytest.mark.parametrize("type_name", ["F16", "BF16", "Q8_0", "Q5_1"])
def test_gguf(tmp_path, type_name):
    tensors = {"blk.0.attn_output.weight": ROWS[:64], "token_embd.weight": ROWS[:600]}
    assert ids(write_gguf_model(tmp_path / "m.gguf", tensors, type_name)) == UNTRAINED


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    "options", [{"split_max_tensors": 1}, {"endianess": gguf.GGUFEndian.BIG}], ids=str
)
def test_a_split_or_big_endian_gguf(tmp_path, options):
    tensors = {"output.weight": ROWS[:600].copy(), "token_embd.weight": ROWS[:600].copy()}
    write_gguf_model(tmp_path / "m.gguf", tensors, **options)
    assert found(tmp_path).tensors == ("token_embd.weight", "output.weight")
    assert ids(tmp_path) == UNTRAINED


def with_row(value):
    rows = ROWS.copy()
    rows[7] = value
    return safetensors_bytes({"wte": rows})


SOUND = safetensors_bytes({"wte": ROWS})
BROKEN = {
    "Git LFS pointer": b"version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 9\n",
    "is empty": b"",
    "neither safetensors nor GGUF": b"PK\3\4" + bytes(99),
    "is truncated": SOUND[:-1],
    "belong to no tensor": SOUND + b"more",
    "claims to be": b"\xff" * 8 + SOUND[8:],
    "not valid JSON": SOUND.replace(b'"shape"', b"'shape'"),
    "does not fit its": SOUND.replace(b'"F32"', b'"F16"'),
    "the type I32": SOUND.replace(b'"F32"', b'"I32"'),
    "NaN.* 1 row, first for id 7": with_row(np.nan),
    "infinite": with_row(np.inf),
    "zero in most rows": safetensors_bytes({"wte": ROWS * 0}),
    "no tensor that is named or shaped": safetensors_bytes({"lora_A": ROWS[:8]}),
}


@pytest.mark.parametrize("cause", BROKEN)
def test_broken_weights(tmp_path, cause):
    (tmp_path / "model.safetensors").write_bytes(BROKEN[cause])
    with pytest.raises(TokenizerError, match=rf"model\.safetensors: .*{cause}"):
        found(model_folder(tmp_path))


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("README.md", "", "has no weights"),
        ("pytorch_model.bin", "", "only as pytorch_model.bin"),
        ("model.safetensors.index.json", "[]", "has no weight_map"),
        ("model.safetensors.index.json", '{"weight_map": {"wte": "../x"}}', "no file of this"),
        ("model.safetensors.index.json", '{"weight_map": {"wte": "x"}}', "x: no such file"),
    ],
)
def test_missing_weights(tmp_path, name, content, cause):
    (tmp_path / name).write_text(content)
    with pytest.raises(TokenizerError, match=cause):
        found(model_folder(tmp_path))


def test_a_link_out_of_the_shared_folder_is_not_followed(tmp_path):
    (tmp_path / "outside").write_bytes(SOUND)
    (model_folder(tmp_path / "shared") / "model.safetensors").symlink_to(tmp_path / "outside")
    with pytest.raises(TokenizerError, match="outside the shared folder"):
        untrained_tokens(open_source(".", confined=Confinement(tmp_path / "shared")))


def test_an_object_has_the_weights_that_it_was_loaded_beside(tmp_path):
    from transformers import AutoTokenizer

    tokenizer = AutoTokenizer.from_pretrained(model_folder(tmp_path, {"wte": ROWS}))
    tokenizer.add_tokens(["<new>"])
    result = untrained_tokens(toktrace.load(tokenizer)._pipeline)
    assert sorted(each.id for each in result.candidates) == [*UNTRAINED, COUNT]


def test_the_doctor_needs_no_numpy(tmp_path):
    code = (
        "import sys, toktrace as t; t.diagnose(t.load(sys.argv[1])); print('numpy' in sys.modules)"
    )
    folder = model_folder(tmp_path, {"wte": ROWS})
    assert subprocess.check_output([sys.executable, "-c", code, folder], text=True) == "False\n"


@pytest.mark.parametrize("filling", ["zero", "mean", "group"])
def test_most_rows_may_be_untrained(tmp_path, filling):
    new = list(range(COUNT // 3, COUNT))
    rows = trained(COUNT, untrained=new)
    if filling != "group":
        rows[new] = rows[: new[0]].mean(axis=0) if filling == "mean" else 0
    assert ids(model_folder(tmp_path, {"wte": rows})) == new


def test_a_small_group_among_ordinary_rows(tmp_path):
    rng, group = np.random.default_rng(0), [700, 701, 950, 1200]
    rows = rng.normal(size=(COUNT, WIDTH)).astype(np.float32)
    typical = 256 + np.argsort(np.linalg.norm(rows[256:], axis=1))[COUNT // 2 - 128]
    rows[group] = rows[typical] + rng.normal(size=(len(group), WIDTH)) / 50
    assert ids(model_folder(tmp_path, {"wte": rows})) == sorted([*group, typical])
