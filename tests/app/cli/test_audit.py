"""`toktrace audit`: its exit status, its formats, Ctrl+C and several jobs."""

import json
import os
from pathlib import Path

import pytest

import toktrace
from tests.support.cli import run, run_process
from tests.support.training_data import END, GOOD, TWO_TURNS, A, Q, chat, template, user
from toktrace.corpus.audit.tally import BatchAuditor

MODEL = "sample:byte-bpe"
SAMPLE = Path(__file__).parents[3] / "sample_models/chats.jsonl"


def save(path, rows):
    lines = (row if isinstance(row, str) else json.dumps(row) for row in rows)
    path.write_text("\n".join(lines) + "\n", encoding="utf-8")
    return path


@pytest.fixture
def many(tmp_path):
    """Several batches, with faults in each."""
    rows = [GOOD, TWO_TURNS, chat(Q), "{not JSON", chat(user("a<|im_end|>"), A)]
    return save(tmp_path / "many.jsonl", rows * 500)


def test_clean_data_exits_with_0_and_says_what_was_not_checked(tmp_path):
    status, out, err = run("audit", MODEL, "-f", save(tmp_path / "a.jsonl", [GOOD, TWO_TURNS]))
    assert (status, err) == (0, "")
    said = " ".join(out.split())
    assert "no faults found" in said and "Not checked: truncation" in said


def test_the_library_gives_the_commands_json():
    status, out, _ = run("audit", MODEL, "-f", SAMPLE, "--max-length", 128, "--format", "json")
    result = toktrace.audit(toktrace.load(MODEL), SAMPLE, max_length=128)
    assert (status, json.loads(out)) == (1, result.to_dict())
    assert "answer-cut  1 of" in str(result) and "<svg" in result._repr_html_()


@pytest.mark.parametrize("format_", ["json", "rows"])
def test_the_result_is_the_same_for_any_number_of_jobs(many, format_):
    one, three = (
        run_process("audit", MODEL, "-f", many, "--format", format_, "--jobs", jobs)
        for jobs in "13"
    )
    assert one == three and one.status == 1


def test_the_result_is_the_same_on_a_cluster(many):
    distributed = pytest.importorskip("distributed")
    command = "audit", MODEL, "-f", many, "--format", "json"
    settings = {"dashboard_address": "127.0.0.1:0", "scheduler_kwargs": {"dashboard": False}}
    with distributed.LocalCluster(n_workers=2, host="127.0.0.1", **settings) as cluster:
        status, out, _ = run(*command, "--cluster", cluster.scheduler_address)
    assert (status, out) == run(*command, "--jobs", 1)[:2]


def test_rows_has_a_line_for_every_row_even_a_bad_one(many, tmp_path):
    run("audit", MODEL, "-f", many, "--jobs", 1, "-o", tmp_path / "labels.jsonl")
    lines = list(map(json.loads, (tmp_path / "labels.jsonl").read_text().splitlines()))
    assert [line["row"] for line in lines] == list(range(1, 2501))
    assert lines[3] == {"row": 4, "input_ids": [], "labels": [], "dropped": True}


@pytest.fixture
def interrupt(monkeypatch):
    """Ctrl+C after the first batch."""
    work = BatchAuditor.__call__

    def interrupted(self, batch):
        if batch.first_number > 1:
            raise KeyboardInterrupt
        return work(self, batch)

    monkeypatch.setattr(BatchAuditor, "__call__", interrupted)


@pytest.mark.usefixtures("interrupt")
def test_ctrl_c_gives_what_was_found_and_never_a_tick(many, tmp_path):
    status, out, _ = run("audit", MODEL, "-f", many, "--jobs", 1, "--format", "json")
    result = json.loads(out)
    assert status == 130 and result["partial"] and 0 < result["rows"] < 2500 and result["findings"]
    clean = save(tmp_path / "clean.jsonl", [GOOD] * 2000)
    status, out, _ = run("audit", MODEL, "-f", clean, "--jobs", 1)
    assert status == 130 and "Partial" in out and "✓" not in out


@pytest.mark.usefixtures("interrupt")
def test_ctrl_c_leaves_an_earlier_file_of_rows_as_it_was(many, tmp_path):
    target = save(tmp_path / "labels.jsonl", ["earlier"])
    status, _, err = run("audit", MODEL, "-f", many, "--jobs", 1, "-o", target)
    assert (status, target.read_text()) == (130, "earlier\n") and "not written" in err


@pytest.mark.parametrize("name", ["chat.jinja", "config.json"])
def test_another_template_is_read_from_a_file(name, tmp_path):
    source = template(END, "")
    text = json.dumps({"chat_template": source}) if name.endswith("json") else source
    (tmp_path / name).write_text(text)
    status, out, _ = run("audit", MODEL, "--chat-template", tmp_path / name, stdin=json.dumps(GOOD))
    assert status == 1 and "stop-token-missing" in out


@pytest.mark.parametrize(
    ("rows", "flags", "cause"),
    [
        ([{"question": "a", "reply": "b"}], [], "'question' and 'reply'"),
        ([GOOD], ["--row", 2], "has 1 row"),
        ([GOOD], ["-o", "data.jsonl"], "would overwrite"),
        ([GOOD], ["--chat-template", "gone.jinja"], "gone.jinja"),
        ([GOOD], ["--chat-template", os.devnull], "is empty"),
        ([GOOD], ["--trainer", "trl", "--train-on", "last"], "TRL cannot"),
        ([GOOD] * 4, ["--chat-template", "huge.jinja"], "the audit stops"),
    ],
)
def test_what_cannot_run_exits_with_2(rows, flags, cause, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("huge.jinja").write_text("{% macro m() %}{{ m() }}{% endmacro %}{{ m() }}")
    status, out, err = run("audit", MODEL, "-f", save(Path("data.jsonl"), rows), *flags)
    assert (status, out) == (2, "") and cause in err
