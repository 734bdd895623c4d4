"""The vocabulary against the headers of the weights."""

import pytest

import toktrace
from tests.support.cli import run
from tests.support.weights import model_folder, token_count, trained, write_gguf_model

COUNT = token_count()
ROWS = trained(COUNT)


def diagnosis(source):
    return {each.code: each for each in toktrace.diagnose(toktrace.load(source))}


@pytest.mark.parametrize(
    ("row_count", "severity", "ids"),
    [(COUNT + 9, None, ()), (COUNT + 1, None, ()), (COUNT, "warning", (COUNT,))],
)
def test_a_forgotten_resize(tmp_path, row_count, severity, ids):
    folder = model_folder(tmp_path, {"wte": trained(row_count)}, added=["<new>"])
    finding = diagnosis(folder).get("vocabulary-past-embeddings")
    assert (finding.severity, finding.ids) == (severity, ids) if severity else finding is None
    assert f"embedding matrix ({row_count:,} rows)" in " ".join(run("doctor", folder).out.split())


def test_a_gguf_with_too_few_rows(tmp_path):
    path = write_gguf_model(tmp_path / "m.gguf", {"token_embd.weight": ROWS[:598]})
    finding = diagnosis(path)["vocabulary-past-embeddings"]
    assert (finding.severity, finding.ids) == ("error", (598, 599))


def test_a_file_of_another_name_may_be_another_models(tmp_path):
    folder = model_folder(tmp_path, {"wte": ROWS[:600]})
    (folder / "model.safetensors").rename(folder / "other.safetensors")
    assert "vocabulary-past-embeddings" not in diagnosis(folder)


def test_broken_weights_do_not_stop_it(tmp_path):
    before = set(diagnosis(model_folder(tmp_path)))
    (tmp_path / "model.safetensors").write_bytes(b"version https://git-lfs.github.com/spec/v1\n")
    assert set(after := diagnosis(tmp_path)) == {*before, "weights-unreadable"}
    assert "read: model.safetensors: is a Git LFS" in after["weights-unreadable"].message
