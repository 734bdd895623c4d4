import gzip
import io
import json
import sys
import tracemalloc
from pathlib import Path

import pyarrow
import pyarrow.parquet
import pytest

from tests.core.corpus import saving
from tests.core.corpus.saving import FORMATS, chat_rows, json_lines
from toktrace import TokenizerError
from toktrace.corpus import rows
from toktrace.corpus.dataset import open_dataset
from toktrace.corpus.shapes import Shape

ROWS = chat_rows(60)


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write(name, data):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_bytes(data.encode() if isinstance(data, str) else data)
    return name


def values(source):
    return [row.problem or row.value for row in open_dataset(source).rows()]


@pytest.mark.parametrize("name", FORMATS)
def test_every_format_gives_the_same_rows(name, monkeypatch):
    monkeypatch.setattr(rows, "BATCH_ROWS", 1)
    dataset = open_dataset(write(name, FORMATS[name](ROWS)))
    assert (dataset.shape, dataset.columns) == (Shape.MESSAGES, ["messages", "text"])
    found = list(dataset.rows())
    assert [(row.number, row.value) for row in found] == list(enumerate(ROWS, 1))
    assert [dataset.row(number) for number in (50, 3, 60)] == [found[49], found[2], found[59]]
    with pytest.raises(TokenizerError, match="has 60 rows"):
        dataset.row(61)


@pytest.mark.parametrize("name", FORMATS)
def test_standard_input_needs_no_name(name, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(FORMATS[name](ROWS))))
    dataset = open_dataset("-")
    assert dataset.shape is Shape.MESSAGES
    assert [row.value for row in dataset.rows()] == ROWS


def test_rows_are_numbered_across_files_and_know_their_lines():
    write("a.jsonl", '\n{"text": "a"}\n\n{"text": "b"}')
    write("b.json", '[\n {\n "text": "c"},\n\n {"text": "d"}]')
    write("c.csv", 'Title\nid,text\n1,"e\ne"\n2,f\n')
    write("d.parquet", saving.parquet(ROWS[:1]))
    found = [(row.number, row.place) for row in open_dataset(sorted(Path().iterdir())).rows()]
    places = ["a.jsonl:2", "a.jsonl:4", "b.json:2", "b.json:5", "c.csv:3", "c.csv:5", "d.parquet:1"]
    assert found == list(enumerate(places, 1))


# Later Pythons parse far deeper, and find the brackets unclosed.
TOO_DEEP = "nests too deeply" if sys.version_info < (3, 13) else "not valid JSON"


@pytest.mark.parametrize(
    ("name", "data", "reason"),
    [
        ("a.jsonl", b'{"text": "a"}\n{"text": "b\n{"text": "c"}', "not valid JSON"),
        ("a.jsonl", b'{"text": "a"}\n{"text": "\xe9"}\n{"text": "c"}', "not valid UTF-8 (E9)"),
        ("a.jsonl", b'{"text": "a"}\n' + b"[" * 1500 + b'\n{"text": "c"}', TOO_DEEP),
        ("a.jsonl", b'{"text": "a"}\n"' + b"x" * 99_000 + b'"\n{"text": "c"}', "past the limit"),
        ("a.json", b'[{"text": "a"},\n {"text": b},\n {"text": "c"}]', "at line 2"),
        ("a.json", b'[{"text": "a"},\n "' + b"x" * 99_000 + b'",\n {"text": "c"}]', "the limit"),
        ("a.csv", b"text\na\nb,b\nc\n", "has 2 cells, but the header has 1"),
        ("a.csv", b'text\na\n"b"b"\nc\n', "quoted cell"),
        ("a.csv", b"text\na\n\xe9\nc\n", "not valid UTF-8"),
        ("a.parquet", saving.parquet([{"text": t} for t in ("a", "x" * 3000, "c")]), "the limit"),
    ],
    ids=range(10),
)
def test_a_bad_row_has_its_reason_and_the_next_is_read(name, data, reason, monkeypatch):
    monkeypatch.setattr(rows, "MAX_ROW_BYTES", 2000)
    monkeypatch.setattr(rows, "BATCH_BYTES", 100)
    first, bad, last = values(write(name, data))
    assert (first, last) == ({"text": "a"}, {"text": "c"})
    assert reason in bad


@pytest.mark.parametrize(
    ("name", "data", "reason"),
    [
        ("a.json", saving.json_array(ROWS)[:-1], "not closed"),
        ("a.json", saving.json_array(ROWS, 2)[:-30], "the rest of the file cannot be read"),
        ("a.jsonl.gz", gzip.compress(json_lines(ROWS))[:-9], "ended before"),
        ("a.jsonl.zst", FORMATS["a.jsonl.zst"](ROWS)[:-9], "cannot be read"),
        ("a.parquet", saving.parquet(ROWS)[:-9], "cannot be read as Parquet"),
        ("a.arrow", saving.arrow(ROWS)[:-99], "cannot be read as Arrow"),
        ("a.parquet", b"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
        ("a.xlsx", saving.zipped({"xl/workbook.xml": b"<?xml?>"}), "save a workbook as CSV"),
        ("a.txt", b"The tide turns.", "is not JSON, Parquet or Arrow"),
    ],
    ids=range(9),
)
def test_a_damaged_file_ends_in_a_bad_row_and_the_next_file_is_read(name, data, reason):
    *_, bad, last = open_dataset([write(name, data), write("z.jsonl", '{"text": "z"}')]).rows()
    assert (bad.ends_file, bad.file, last.value) == (True, name, {"text": "z"})
    assert reason in bad.problem


def test_a_cell_is_a_list_only_where_its_column_calls_for_one():
    numpy_chat = "[{'role': 'user', 'x': array(['a} {'], dtype=object)}\n {'role': 'assistant'}]"
    row = {"prompt": "[1, 2]", "chosen": numpy_chat, "text": '[{"role": "user"}]'}
    row |= {"input_ids": "[ 1 -2\n  3]", "labels": "[1 2 ... 9]", "tools": ""}
    chosen = [{"role": "user", "x": ["a} {"]}, {"role": "assistant"}]
    expected = row | {"chosen": chosen, "input_ids": [1, -2, 3], "tools": None}
    assert values(write("a.csv", saving.table([row]))) == [expected]


def test_a_cell_that_spells_a_column_is_not_taken_for_the_header():
    assert values(write("a.csv", "kind,body\ntext,a\n")) == [{"kind": "text", "body": "a"}]


def test_spaces_after_separators_are_text_unless_the_header_has_them():
    assert values(write("a.csv", 'id, "text"\n1, "a, b"\n')) == [{"id": "1", "text": "a, b"}]
    assert values(write("a.csv", "id,text\n1, a\n")) == [{"id": "1", "text": " a"}]


def test_arrow_keeps_its_nulls_and_gives_up_its_json():
    write("a.arrow", saving.arrow([{"tools": [{"a": 1}, {"b": 2}]}]))
    assert values("a.arrow") == [{"tools": [{"a": 1, "b": None}, {"a": None, "b": 2}]}]
    messages = pyarrow.array(['{"role": "user"}'], pyarrow.json_())
    columns = {
        "messages": pyarrow.ListArray.from_arrays([0, 1], messages),
        "at": pyarrow.array([1], pyarrow.timestamp("ns")),
    }
    pyarrow.parquet.write_table(pyarrow.table(columns), "a.parquet")
    assert values("a.parquet")[0]["messages"] == [{"role": "user"}]


def test_a_folder_gives_its_shards_in_natural_order_and_nothing_else():
    for n in (10, 2, 1):
        write(f"data/part-{n}", json_lines([{"text": str(n)}]))
    for name in ("README.md", "dataset_info.json", "counts.json", ".cache/a.jsonl"):
        write(f"data/{name}", '{"rows": 3}')
    write("data/load.py", "import datasets")
    assert values("data") == [{"text": n} for n in ("1", "2", "10")]
    (note,) = open_dataset("data").notes
    assert "README.md, counts.json, dataset_info.json and load.py" in note


def test_save_to_disk_is_read_in_the_order_of_its_state():
    write("d/dataset_dict.json", '{"splits": ["train", "test"]}')
    for split, start in (("train", 0), ("test", 2)):
        names = ["b.arrow", "a.arrow"]
        write(
            f"d/{split}/state.json", json.dumps({"_data_files": [{"filename": n} for n in names]})
        )
        for at, name in enumerate([*names, "cache-1.arrow"], start):
            write(f"d/{split}/{name}", saving.arrow([ROWS[at]]))
    assert (values("d"), values("d/test")) == (ROWS[:4], ROWS[2:4])
    assert "train and test" in open_dataset("d").notes[0]
    Path("d/test/a.arrow").unlink()
    with pytest.raises(TokenizerError, match=r"a\.arrow: no such file"):
        open_dataset("d")


def test_the_hub_cache_is_read_through_its_links():
    blob = Path(write("repo/blobs/0a", saving.parquet(ROWS[:1]))).absolute()
    write("repo/refs/main", "new")
    write("repo/snapshots/new/README.md", "---\nlicense: mit\n---")
    write("repo/snapshots/old/a.jsonl", '{"text": "old"}')
    for name in "ab":
        Path(f"repo/snapshots/new/{name}.parquet").symlink_to(blob)
    assert values("repo") == values("repo/snapshots/new") == ROWS[:1] * 2


def test_a_generator_loses_no_row_to_a_look_at_its_start():
    def refilled():
        row = {}
        for n in range(200):
            row["text"] = str(n)
            yield row

    dataset = open_dataset(refilled())
    assert (dataset.shape, dataset.first_row.place) == (Shape.TEXT, "row 1")
    assert [row.value["text"] for row in dataset.rows()] == list(map(str, range(200)))
    with pytest.raises(TokenizerError, match="only once"):
        dataset.row(1)
    assert open_dataset(ROWS).row(60).value == ROWS[-1]


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ([], "has no rows"),
        ({"train": ROWS}, "such as one of train"),
        ("gone.jsonl", "gone.jsonl: no such file"),
        (".", "has no JSON, CSV, Parquet or Arrow file"),
        ([{"Question": "a", "answer": "b"}], "row 1: .* columns are 'Question' and 'answer'"),
    ],
)
def test_what_is_no_dataset_says_why(source, message):
    with pytest.raises(TokenizerError, match=message):
        _ = open_dataset(source).shape


@pytest.mark.parametrize("name", ["a.jsonl", "array.json", "python.csv", "a.jsonl.gz"])
def test_memory_does_not_grow_with_the_rows(name):
    dataset = open_dataset(write(name, FORMATS[name]([{"text": "tide " * 400}] * 5000)))
    tracemalloc.start()
    row_count = sum(1 for _ in dataset.rows())
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert row_count == 5000
    assert peak_bytes < 2 << 20
