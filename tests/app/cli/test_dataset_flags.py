"""Which inputs the app takes for a dataset."""

import gzip

import pytest
from click.testing import CliRunner

from tests.support.sessions import CHATS
from toktrace_app.cli import app


@pytest.fixture
def launch_with(monkeypatch, tmp_path):
    for name in ("train.jsonl", "train.json", "notes.txt"):
        (tmp_path / name).write_bytes(CHATS.read_bytes())
    (tmp_path / "train.JSONL.gz").write_bytes(gzip.compress(CHATS.read_bytes()))
    (tmp_path / "log.jsonl").write_text('{"level": "info"}\n')
    monkeypatch.chdir(tmp_path)
    launches = []
    monkeypatch.setattr(app.launch, "run", launches.append)

    def run(arguments):
        result = CliRunner().invoke(app.command, arguments.split())
        return launches[-1] if launches else result.output

    return run


@pytest.mark.parametrize(
    "arguments",
    [
        "train.jsonl",
        "train.JSONL.gz",
        "a.parquet",
        ".",
        "train.json --dataset",
        "notes.txt --trainer trl",
    ],
)
def test_a_dataset_leaves_the_text_alone(launch_with, arguments):
    launch = launch_with(f"-f {arguments}")
    assert (launch.dataset.source, launch.text) == (arguments.split()[0], None)


@pytest.mark.parametrize(
    "arguments",
    ["notes.txt", "train.json", "log.jsonl", "train.jsonl --no-dataset", "train.jsonl --chat"],
)
def test_any_other_file_is_a_text(launch_with, arguments):
    launch = launch_with(f"-f {arguments}")
    assert launch.dataset is None and launch.text.startswith("{")


@pytest.mark.parametrize("arguments", ["--dataset", "--max-length 8 -t x", "--dataset -f -"])
def test_a_datasets_flag_needs_a_file(launch_with, arguments):
    assert f"{arguments.split()[0]} needs -f" in launch_with(arguments)
