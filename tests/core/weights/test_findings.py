"""What vocab and audit make of weights."""

import json

import pytest

from tests.support.cli import run
from tests.support.weights import UNTRAINED, model_folder, token_count, trained

COUNT = token_count()
ROWS = trained(COUNT)


def audited(*arguments):
    result = run("audit", *arguments, "--format", "json")
    return {each["code"]: each for each in json.loads(result.out)["findings"]}


@pytest.fixture
def data(tmp_path):
    rows = [[5, 6, 7], [5, 6, UNTRAINED[0]], [UNTRAINED[1], 6, 7]]
    path = tmp_path / "data.jsonl"
    path.write_text("".join(json.dumps({"input_ids": ids}) + "\n" for ids in rows))
    return path


def test_the_rows_that_use_untrained_tokens(tmp_path, data):
    folder = model_folder(tmp_path / "model", {"wte": ROWS})
    assert audited(folder, "-f", data)["untrained-token"]["rows"] == [2, 3]
    assert audited(folder, "-f", data, "--max-length", 2)["untrained-token"]["rows"] == [3]
    assert "untrained-token" in audited("sample:byte-bpe", "-f", data, "--weights", folder)
    assert "untrained-token" not in audited(folder, "-f", data, "--no-weights")
    assert run("audit", folder, "-f", data, "-o", folder / "model.safetensors").status == 2


def test_broken_weights_do_not_stop_an_audit(tmp_path, data):
    folder = model_folder(tmp_path / "model")
    audit = set(audited(folder, "-f", data))
    (folder / "model.safetensors").write_bytes(b"version https://git-lfs.github.com/spec/v1\n")
    found = audited(folder, "-f", data)
    assert set(found) == {*audit, "weights-unreadable"}
    assert found["weights-unreadable"]["severity"] == "note"
    named = audited(folder, "-f", data, "--weights", folder)["weights-unreadable"]
    assert (named["severity"], "Git LFS pointer" in named["message"]) == ("warning", True)


def test_the_vocab_command(tmp_path):
    folder = model_folder(tmp_path, {"wte": ROWS})
    document = json.loads(run("vocab", folder, "--only", "untrained", "--format", "json").out)
    scores = {each["id"]: each["untrained_score"] for each in document["entries"]}
    assert sorted(scores) == UNTRAINED and list(scores.values()) == sorted(scores.values())
    assert "wte (1,500 × 64, F32)" in document["untrained"]["method"]
    table = run("vocab", "sample:byte-bpe", "--only", "untrained", "--weights", folder).out
    assert "12 candidates" in table and f"{scores[400]:.3f}" in table
    missing = run("vocab", "sample:byte-bpe", "--only", "untrained")
    assert missing.status == 2 and "has no weights" in missing.err
    model_folder(tmp_path, {"wte": trained(COUNT, untrained=[])})
    assert "rows to go by" in run("vocab", folder, "--only", "untrained").err
