"""Damaged weights are refused, or read as the format's own library reads them."""

import json
import random

import gguf
import numpy as np
import pytest
import safetensors

from tests.support.fuzzing import damaged
from tests.support.random_models import EFFORT
from tests.support.weights import safetensors_bytes, trained, write_gguf_model
from toktrace.base.errors import TokenizerError
from toktrace.weights.local import embeddings_at
from toktrace.weights.matrix import Matrix
from toktrace.weights.scoring import Hints, score_rows

COUNT = 12
ROWS = trained(COUNT, untrained=[])[:, :32].copy()


def by_safetensors(path, name):
    try:
        entry = dict(safetensors.deserialize(path.read_bytes()))[name]
    except safetensors.SafetensorError as error:
        assert "unknown variant" in str(error)  # Another tensor's type may be a newer one.
        return None
    data = np.frombuffer(entry["data"], np.uint8).reshape(entry["shape"][0], -1)
    return gguf.dequantize(data, gguf.GGMLQuantizationType[entry["dtype"]])


def by_gguf(path, name):
    try:
        tensors = gguf.GGUFReader(path).tensors
    except (ValueError, KeyError):  # It also refuses names and types that llama.cpp lets through.
        return None
    (tensor,) = (each for each in tensors if each.name == name)
    return gguf.dequantize(tensor.data, tensor.tensor_type)


def is_read(path, peer):
    try:
        tensors = embeddings_at(path, COUNT).tensors
        matrices = list(map(Matrix, tensors))
        values = [np.concatenate(list(matrix.blocks())) for matrix in matrices]
        scores = score_rows(matrices, Hints([1, 2], [COUNT - 1]))
    except TokenizerError as error:
        str(error).encode()
        return False
    assert all(0 <= score < 0.4 for score, _ in scores.candidates.values())
    for tensor, own in zip(tensors, values, strict=True):
        expected = peer(path, tensor.name)
        assert expected is None or np.array_equal(own, expected)
    return True


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("seed", range(EFFORT))
@pytest.mark.parametrize("type_name", ["F32", "F16", "BF16", "Q8_0", "Q4_0"])
def test_damaged_files(tmp_path, type_name, seed):
    rng, path = random.Random(f"{type_name} {seed}"), tmp_path / "weights"
    tensors = {"token_embd.weight": ROWS, "blk.0.up": ROWS[:2], "output.weight": ROWS[::-1].copy()}
    if type_name.startswith("Q"):
        sound, peer = write_gguf_model(path, tensors, type_name, COUNT).read_bytes(), by_gguf
    else:
        sound, peer = safetensors_bytes(tensors, type_name), by_safetensors
    read = []
    for _ in range(80):
        split = rng.choice([len(sound), 300, 600])  # The header gets most of the damage.
        path.write_bytes(damaged(sound[:split], rng) + sound[split:])
        read.append(is_read(path, peer))
    assert 4 <= sum(read) <= 76


@pytest.mark.parametrize("seed", range(EFFORT))
def test_a_header_that_lies_in_valid_json(tmp_path, seed):
    rng, path = random.Random(seed), tmp_path / "weights"
    sound = safetensors_bytes({"wte": ROWS, "lm_head": ROWS[::-1].copy()})
    end = 8 + int.from_bytes(sound[:8], "little")
    lies = [0, 1, -1, 12, 32, 384, 1536, 3072, 2**64, 1.0, True, None, "F16", "I32", "\ud800", {}]
    read = []
    for _ in range(150):
        header = json.loads(sound[8:end])
        entry = header[rng.choice(["wte", "lm_head"])]
        key, lie = rng.choice(list(entry)), rng.choice(lies)
        if key == "dtype" or rng.random() < 0.2:
            entry[key] = rng.choice([lie, [lie], [lie] * 2, entry[key][::-1]])
        else:
            entry[key][rng.randrange(2)] = lie
        text = json.dumps(header).encode()
        path.write_bytes(len(text).to_bytes(8, "little") + text + sound[end:])
        read.append(is_read(path, by_safetensors))
    assert 1 <= sum(read) <= 75


@pytest.mark.parametrize("seed", range(EFFORT))
def test_degenerate_matrices_get_scores_or_an_error(tmp_path, seed):
    rng, path, scored = np.random.default_rng(seed), tmp_path / "weights", 0
    for _ in range(40):
        count, width = rng.choice([1, 2, 3, 9, 80, 300]), rng.choice([1, 2, 17, 64])
        kinds = rng.normal(size=(rng.choice([1, 2, 5, 999]), width)) * 10.0 ** rng.integers(-30, 18)
        rows = kinds[rng.integers(len(kinds), size=count)].astype(np.float32)
        rows[rng.random(count) < rng.choice([0, 0.3])] = 0
        path.write_bytes(safetensors_bytes({"wte": rows, "lm_head": rows[: count * 3 // 4 or 1]}))
        hints = Hints(*(range(rng.integers(count + 1), count + 2) for _ in "ab"))
        try:
            scores = score_rows(list(map(Matrix, embeddings_at(path, count).tensors)), hints)
        except TokenizerError:
            continue
        assert all(0 <= score < 0.4 for score, _ in scores.candidates.values())
        scored += 1
    assert scored >= 10
