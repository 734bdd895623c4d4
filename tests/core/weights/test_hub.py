"""Embeddings from a hub of our own: only when asked, and only their bytes."""

import json

import numpy as np
import pytest
from huggingface_hub import constants

import toktrace
from tests.core.sources.test_hub import point_at, serving
from tests.support.weights import (
    UNTRAINED,
    safetensors_bytes,
    token_count,
    trained,
    write_gguf_model,
)
from toktrace.base.errors import TokenizerError
from toktrace.services.weights import untrained_tokens
from toktrace.sources.resolve import open_source

ROWS = trained(token_count())
LAYER = np.zeros((1152, 512), np.float32)
NAME = "model.safetensors"
WEIGHTS = safetensors_bytes({"h.0.mlp": LAYER, "wte": ROWS, "h.1.mlp": LAYER[:9]})


@pytest.fixture
def hub(tmp_path, monkeypatch):
    with serving() as server:
        point_at(server.address, tmp_path, monkeypatch)
        server.files[NAME] = WEIGHTS
        yield server


def ids(source="org/model", weights=None):
    return sorted(each.id for each in untrained_tokens(open_source(source), weights).candidates)


@pytest.mark.parametrize("lists", [True, False])
def test_only_the_tensor_is_fetched_and_only_once(hub, monkeypatch, lists):
    hub.lists = lists
    assert ids() == UNTRAINED
    assert hub.sent[NAME] < ROWS.nbytes + 10_000
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    assert ids() == ids("sample:byte-bpe", "org/model") == UNTRAINED


def test_doctor_and_audit_fetch_nothing_unasked(hub, monkeypatch):
    tok = toktrace.load("org/model")
    rows = [{"text": tok.decode(UNTRAINED[:1])}]
    toktrace.diagnose(tok)
    assert "untrained-token" not in [each.code for each in toktrace.audit(tok, rows).findings]
    assert NAME not in hub.requests
    with monkeypatch.context() as offline, pytest.raises(TokenizerError, match="HF_HUB_OFFLINE"):
        offline.setattr(constants, "HF_HUB_OFFLINE", True)
        ids()
    asked = toktrace.audit(tok, rows, weights="org/model")
    assert "untrained-token" in [each.code for each in asked.findings]


def test_shards_and_a_gguf(hub, tmp_path):
    hub.files["b.safetensors"] = hub.files.pop(NAME)
    index = {"weight_map": {"wte": "b.safetensors", "h.2.mlp": "absent.safetensors"}}
    hub.files[f"{NAME}.index.json"] = json.dumps(index).encode()
    tensors = {"blk.0.ffn_up.weight": LAYER, "token_embd.weight": ROWS[:600]}
    hub.files["m-F32.gguf"] = write_gguf_model(tmp_path / "m.gguf", tensors).read_bytes()
    assert ids() == ids("org/model:F32") == UNTRAINED
    assert hub.sent["m-F32.gguf"] < LAYER.nbytes


def whole(handler, _data, _commit):
    handler.answer(200, WEIGHTS)


def sound(handler, data, _commit):
    handler.answer(206, data)


def halved(handler, data, _commit):
    handler.answer(206, data[: len(data) // 2], Content_Length=len(data))


@pytest.mark.parametrize("answers", [[whole] * 3, [sound, halved, halved]])
def test_a_server_that_ignores_ranges_or_hangs_up(hub, answers):
    hub.mishaps[NAME] = answers[::-1]
    assert ids() == UNTRAINED


def test_a_failed_download_leaves_no_half(hub):
    hub.mishaps[NAME] = [halved, halved, halved, sound]
    with pytest.raises(TokenizerError, match=r"org/model: the download of model.* was cut"):
        ids()
    assert ids() == UNTRAINED


def test_weights_that_change_after_their_header_was_read(hub):
    hub.mishaps[NAME] = [
        lambda handler, data, _: handler.answer(206, data, X_Repo_Commit="b"),
        sound,
    ]
    with pytest.raises(TokenizerError, match="changed during the download"):
        ids()


def test_a_repository_without_safetensors(hub):
    hub.files["pytorch_model.bin"] = hub.files.pop(NAME)
    with pytest.raises(TokenizerError, match=r"org/model: has weights only as pytorch_model\.bin"):
        ids()
