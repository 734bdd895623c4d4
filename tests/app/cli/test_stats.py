import bz2
import csv
import gzip
import io
import json
import lzma
import os
import shlex
import signal
import subprocess
import time
from pathlib import Path

import pytest
import sentencepiece
import tokenizers

from tests.core.corpus import saving
from tests.support.cli import COMMAND, run, run_process
from toktrace.sources.samples import sample_folder

LINES = ["The tide turns, 1045 times", "Привет, мир! Hello", "שלום עולם", "12 + 3", "=1 🤗 \x1b[0m"]
TEXT = "\n".join(LINES) + "\n"
ENDED = [line + "\n" for line in LINES]
MODELS = ("sample:byte-bpe", "sample:wordpiece", "sample:sp-bpe")


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("a.txt").write_bytes(TEXT.encode())


def stats(*arguments, status=0, **options):
    result = run("stats", *MODELS, *arguments, "--format", "json", **options)
    assert result.status == status, result.err
    return json.loads(result.out)


def totals(document):
    return [model["total"] for model in document["models"]]


def test_the_counts_are_the_engines():
    byte_level, wordpiece, fallback = totals(stats("-f", "a.txt"))
    for total, name in ((byte_level, "byte-bpe"), (wordpiece, "wordpiece")):
        engine = tokenizers.Tokenizer.from_file(str(sample_folder(name) / "tokenizer.json"))
        pieces = [p for line in ENDED for p in engine.encode(line, add_special_tokens=False).tokens]
        assert (total["tokens"], total["unknown_tokens"]) == (len(pieces), pieces.count("[UNK]"))
    engine = sentencepiece.SentencePieceProcessor(str(sample_folder("sp-bpe") / "tokenizer.model"))
    ids = [id_ for line in ENDED for id_ in engine.encode(line)]
    assert fallback["tokens"] == len(ids)
    assert fallback["byte_fallback_tokens"] == sum(map(engine.is_byte, ids)) > 0
    size = len(TEXT.encode())
    assert (byte_level["bytes"], byte_level["words"]) == (size, len(TEXT.split()))
    assert byte_level["bytes_per_token"] == size / byte_level["tokens"]


@pytest.mark.parametrize("end", ["\n", "\r\n", "\n\n\n"])
def test_line_ends_cost_tokens_but_are_no_loss(end):
    text = f"the tide{end}the ferry{end}"
    byte_level, wordpiece, _ = totals(stats(stdin=text))
    engine = tokenizers.Tokenizer.from_file(str(sample_folder("byte-bpe") / "tokenizer.json"))
    assert byte_level["tokens"] >= len(engine.encode(text, add_special_tokens=False))
    assert (byte_level["bytes"], byte_level["lines"]) == (len(text), 2)
    assert (wordpiece["lost_bytes"], wordpiece["changed_lines"]) == (0, 0)


def test_special_tokens_count_only_when_asked():
    plain, special = totals(stats("-f", "a.txt")), totals(stats("-f", "a.txt", "--add-special"))
    added = [b["tokens"] - a["tokens"] for a, b in zip(plain, special, strict=True)]
    assert added == [0, 2 * len(LINES), len(LINES)]


def test_a_model_that_loses_the_text_is_not_called_cheap():
    hebrew = stats(stdin="שלום עולם")["models"]
    assert hebrew[1]["total"]["tokens"] < hebrew[0]["total"]["tokens"]
    assert hebrew[1]["total"]["lost_bytes"] == 16
    table = run("stats", *MODELS[:2], stdin="שלום עולם").out
    assert "Fewest tokens with nothing lost: byte-bpe." in table
    assert "wordpiece loses 94.1% of the text (2 unknown tokens)" in table


def test_files_and_scripts_add_up_to_the_total():
    Path("more/.git").mkdir(parents=True)
    Path("more/.git/index").write_bytes(b"\xff")
    Path("more/b.txt").write_text("the tide")
    Path("more/empty.txt").touch()
    Path("more/loop").symlink_to(".")
    for model in stats("-f", "a.txt", "more", "./a.txt")["models"]:
        assert [Path(row["file"]).name for row in model["files"]] == ["a.txt", "b.txt", "empty.txt"]
        names = {row["script"] for row in model["scripts"]}
        assert names == {"Latin", "Cyrillic", "Hebrew", "Common", "Emoji"}
        for key in ("tokens", "bytes", "words", "lines", "lost_bytes", "unknown_tokens"):
            for rows in (model["files"], model["scripts"]):
                assert sum(row[key] for row in rows) == model["total"][key]


@pytest.mark.parametrize(
    "data",
    [
        TEXT.encode("utf-8-sig"),
        TEXT.encode("utf-16"),
        *(packing.compress(TEXT.encode()) for packing in (gzip, bz2, lzma)),
    ],
    ids=["bom", "utf-16", "gzip", "bzip2", "xz"],
)
def test_a_file_counts_the_same_however_it_was_saved(data):
    Path("b").write_bytes(data)
    assert totals(stats("-f", "b")) == totals(stats("-f", "a.txt"))


def test_every_format_counts_the_records_that_it_leaves_out():
    Path("b.jsonl").write_text('{"t": "a"}\n{"t": ""}\n\n{"t": " "}\n{"t": ""}\n')
    Path("c.jsonl").write_text('{"t": "a"}\n' + '{"t": null}\n' * 5)
    assert stats("-f", "b.jsonl", "--field", "t")["left_out"] == {"empty": 2, "invalid": 0}
    command = ("stats", MODELS[0], "-f", "b.jsonl", "c.jsonl", "--field", "t")
    table = run(*command)
    assert "2 empty records and 5 invalid records" in table.out
    assert "2 empty records and 5 invalid records" in table.err
    rows = csv.DictReader(io.StringIO(run(*command, "--format", "csv").out))
    lines = {row["name"]: row["lines"] for row in rows if row["scope"] in ("total", "left_out")}
    assert lines == {"": "3", "empty": "2", "invalid": "5"}


def test_a_field_of_json_lines():
    records = [json.dumps({"doc": {"parts": [line]}}) for line in ENDED]
    Path("b.jsonl").write_text("\n".join([*records[:2], "{oops", "", '{"id": 1}', *records[2:]]))
    document = stats("-f", "b.jsonl", "--field", "doc.parts.0", status=1)
    assert totals(document) == totals(stats("-f", "a.txt"))
    assert [problem.split(" ")[0] for problem in document["skipped"]] == [
        "b.jsonl:3:",
        "b.jsonl:5:",
    ]
    result = run("stats", MODELS[0], "-f", "b.jsonl", "--field", "text")
    assert (result.status, "there is doc" in result.err) == (2, True)
    assert "--field" in run("stats", MODELS[0], "-f", "b.jsonl").err


def test_an_unreadable_file_is_named_and_counts_for_nothing():
    Path("late.txt").write_bytes((b"TIDE TIDE\n" + b"\n" * 990) * 80 + b"\xe9 x")
    Path("cut.gz").write_bytes(gzip.compress(TEXT.encode())[:-9])
    document = stats("-f", "late.txt", "gone.txt", "a.txt", "cut.gz", status=1)
    assert document | {"skipped": []} == stats("-f", "a.txt")
    assert "late.txt: not valid UTF-8 at byte 80000" in document["skipped"][1]
    assert [each.split(":")[0] for each in document["skipped"]] == [
        "gone.txt",
        "late.txt",
        "cut.gz",
    ]
    assert run("stats", MODELS[0], "-f", "gone.txt").status == 2
    assert stats("-f", "late.txt", "--encoding", "latin-1")["skipped"] == []


def test_the_widest_lines_come_with_a_command_for_the_app():
    found = stats("-f", "a.txt", "--top", "2")["differences"]
    gaps = [max(each["tokens"]) - min(each["tokens"]) for each in found]
    assert (len(found), gaps) == (2, sorted(gaps, reverse=True))
    assert (found[0]["file"], found[0]["line"]) == ("a.txt", 3)
    assert shlex.split(found[0]["command"]) == [
        "toktrace",
        *MODELS,
        "--no-add-special",
        "-t",
        LINES[2],
    ]


def test_a_long_line_opens_where_it_differs():
    (found,) = stats(stdin="the " * 500 + "שלום " * 20 + "the " * 500)["differences"]
    assert found["is_excerpt"]
    assert "שלום" in found["text"]


def test_csv_and_the_table_keep_names_and_text_harmless():
    Path("a.txt").rename("=cmd\x1b.txt")
    rows = list(
        csv.DictReader(io.StringIO(run("stats", *MODELS, "-f", ".", "--format", "csv").out))
    )
    assert [int(row["tokens"]) for row in rows if row["scope"] == "total"] == [
        total["tokens"] for total in totals(stats("-f", "."))
    ]
    assert "'=cmd␛.txt" in run("stats", *MODELS, "-f", "=cmd\x1b.txt", "--format", "csv").out
    assert "\x1b" not in run("stats", *MODELS, "-f", ".").out


def test_models_may_stand_before_or_after_the_files():
    first = run("stats", "--format", "csv", *MODELS, "-f", "a.txt", "./a.txt")
    assert first.status == 0
    assert run("stats", "--format", "csv", "-f", "a.txt", *MODELS) == first


def test_the_output_may_not_replace_the_corpus():
    assert run("stats", MODELS[0], "-f", ".", "-o", "a.txt").status == 2
    assert Path("a.txt").read_bytes() == TEXT.encode()


@pytest.mark.skipif(os.name != "posix", reason="it needs a pseudo-terminal")
@pytest.mark.parametrize("flags", [[], ["--chat"]])
def test_a_terminal_gets_a_progress_bar_and_ctrl_c_ends_every_process(flags):
    Path("big.txt").write_bytes(saving.json_lines(saving.chat_rows(20_000)))
    terminal, errors = os.openpty()
    command = [*COMMAND, "stats", MODELS[0], "-f", "big.txt", "--jobs", "2", *flags]
    options = {"stderr": errors, "start_new_session": True, "env": os.environ | {"TERM": "xterm"}}
    with subprocess.Popen(command, stdout=subprocess.PIPE, **options) as process:
        os.close(errors)
        shown = b""
        while "█".encode() not in shown:
            shown += os.read(terminal, 4096)
        os.killpg(process.pid, signal.SIGINT)
        # Workers share this pipe, so it ends only when they all have.
        assert (process.stdout.read(), process.wait()) == (b"", 130)
    os.close(terminal)
    with pytest.raises(ProcessLookupError):
        for _ in range(200):  # A fork server ends after its parent, and is then reaped.
            os.killpg(process.pid, 0)
            time.sleep(0.05)


def test_several_processes_count_as_one_does():
    for name in "bc":
        Path(f"{name}.txt").write_text("".join(f"{name} tide {n} turns\n" for n in range(2500)))
    arguments = ("stats", *MODELS[::2], "-f", ".", "--format", "json", "--jobs")
    assert run_process(*arguments, "2") == run(*arguments, "1")


@pytest.mark.parametrize("name", saving.FORMATS)
def test_a_field_counts_the_same_in_every_format(name):
    Path("data").mkdir()
    Path("data/README.md").write_text("# A dataset card")
    Path("data", name).write_bytes(saving.FORMATS[name]([{"id": 1, "Text": t} for t in ENDED]))
    assert totals(stats("-f", "data", "--field", "text")) == totals(stats("-f", "a.txt"))


def test_prose_is_a_corpus_with_its_readme_but_without_padding():
    Path("docs").mkdir()
    Path("docs/README.md").write_text(ENDED[0])
    Path("docs/guide.md").write_text("".join(ENDED[1:]))
    Path("docs.tar").write_bytes(
        saving.tar({p.name: p.read_bytes() for p in Path("docs").iterdir()})
    )
    for path in ("docs", "docs.tar"):
        assert totals(stats("-f", path)) == totals(stats("-f", "a.txt"))
    result = run("stats", MODELS[0], "--field", "text", stdin="Of ids, text, and more\nIt turns.")
    assert (result.status, "counted as plain text" in result.err) == (0, True)


def test_parquet_without_a_field_gives_its_text_or_its_columns():
    Path("a.parquet").write_bytes(saving.parquet([{"text": line} for line in ENDED]))
    assert totals(stats("-f", "a.parquet")) == totals(stats("-f", "a.txt"))
    Path("b.parquet").write_bytes(saving.parquet([{"body": "a"}]))
    result = run("stats", MODELS[0], "-f", "b.parquet")
    assert result.status == 2
    assert "its columns are 'body'; give --field" in result.err


def with_template(name, template):
    Path(name).mkdir()
    Path(name, "tokenizer.json").write_bytes(
        (sample_folder("byte-bpe") / "tokenizer.json").read_bytes()
    )
    Path(name, "chat_template.jinja").write_text(template)
    return name


@pytest.mark.parametrize("flags", [["--chat"], ["--field", "messages"]])
def test_chats_count_as_transformers_renders_them_for_each_model(flags):
    from transformers import AutoTokenizer

    strict = "{% for m in messages %}{{ raise_exception('no!') if m.role == 'x' else m.content }}"
    models = [str(sample_folder("byte-bpe")), with_template("strict", strict + "{% endfor %}")]
    rows = saving.chat_rows(3)
    Path("a.csv").write_bytes(
        saving.table([*rows, {"m": [{"role": "x", "content": "a"}], "t": ""}])
    )
    result = run("stats", *models, "-f", "a.csv", *flags, "--format", "json")
    document = json.loads(result.out)
    for model, total in zip(models, totals(document), strict=True):
        engine = AutoTokenizer.from_pretrained(model)
        ids = engine.apply_chat_template([row["messages"] for row in rows])["input_ids"]
        assert (total["lines"], total["tokens"]) == (3, sum(map(len, ids)))
    assert (result.status, document["left_out"]["invalid"]) == (1, 1)
    assert "strict: the chat template refuses this chat" in document["skipped"][0]
    assert "--chat" in document["differences"][0]["command"]
    assert json.loads(document["differences"][0]["text"]) == {"messages": rows[0]["messages"]}
    result = run("stats", *MODELS, "-f", "a.csv", *flags)
    assert (result.status, "wordpiece has no chat template" in result.err) == (2, True)
