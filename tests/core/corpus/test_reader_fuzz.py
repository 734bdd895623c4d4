"""Random rows come back as they were written, and damage is never a crash or a silent loss."""

import json
import random
from contextlib import suppress
from itertools import islice

import pytest

from tests.core.corpus.saving import FORMATS, chat_rows
from tests.support.random_models import EFFORT
from toktrace import TokenizerError
from toktrace.corpus import rows
from toktrace.corpus.dataset import open_dataset
from toktrace.corpus.readers import streams
from toktrace.corpus.readers.any_file import read_file
from toktrace.corpus.readers.detection import PlainText, ReadOptions
from toktrace.corpus.shapes import example_of

ROUNDS = 40 * EFFORT
ATOMS = [
    *"\"'\\,;|\t\n\r []{}:aé🤗\x85\xa0\u2028\ufeff\0",
    "\r\n",
    "text",
    "\n  {",
    "array(",
    "1 2",
]


def random_rows(rng):
    def text():
        return "".join(rng.choices(ATOMS, k=rng.choice([0, 1, 3, 30, 300])))

    return [
        {"messages": [{"role": "user", "content": text()}], "text": text()}
        for _ in range(rng.randint(2, 12))
    ]


def assert_bookmarks_give_the_same_batches(file, options):
    batches = list(read_file(file, options))
    for index, batch in enumerate(batches):
        if batch.bookmark is not None:
            again = read_file(file, options, first_number=batch.first_number, start=batch.bookmark)
            expected = [each.rows() for each in batches[index : index + 2] if each.bookmark]
            found = [each.rows() for each in islice(again, 2) if each.bookmark]
            assert repr(found) == repr(expected)


@pytest.fixture(autouse=True)
def _small_blocks_and_batches(monkeypatch):
    monkeypatch.setattr(streams, "BLOCK_BYTES", 300)
    monkeypatch.setattr(rows, "BATCH_ROWS", 3)
    monkeypatch.setattr(rows, "BATCH_BYTES", 200)


@pytest.mark.parametrize("name", FORMATS)
def test_random_rows_come_back_from_any_bookmark(name, tmp_path):
    rng, path = random.Random(name), tmp_path / name
    for _ in range(ROUNDS // 4):
        written = random_rows(rng)
        path.write_bytes(FORMATS[name](written))
        dataset = open_dataset(path)
        assert [row.problem or row.value for row in dataset.rows()] == written
        assert_bookmarks_give_the_same_batches(dataset.files[0], dataset.options)


def test_plain_text_comes_back_from_any_bookmark(tmp_path):
    rng, path = random.Random(0), tmp_path / "a.txt"
    for _ in range(ROUNDS):
        text = "a" + "".join(rng.choices(ATOMS, k=500))
        path.write_bytes(text.encode(rng.choice(["utf-8-sig", "utf-16"])))
        file, options = open_dataset(path).files[0], ReadOptions(plain_text=PlainText.ALL)
        lines = [row.value["text"] for batch in read_file(file, options) for row in batch.rows()]
        assert "".join(lines) == text
        assert_bookmarks_give_the_same_batches(file, options)


@pytest.mark.parametrize("name", FORMATS)
def test_damage_is_never_a_crash(name, tmp_path):
    rng, path = random.Random(name), tmp_path / name
    whole, noticed = FORMATS[name](chat_rows(8)), 0
    for _ in range(ROUNDS):
        data = bytearray(whole)
        at = rng.randrange(len(data))
        size = rng.choice([0, 1, 1, 1, 20, len(data)])
        data[at : at + size] = rng.choice([rng.randbytes(1), rng.choice(ATOMS).encode()])
        path.write_bytes(data)
        found = list(open_dataset(path).rows())
        assert [row.number for row in found] == list(range(1, len(found) + 1))
        assert not any(row.ends_file for row in found[:-1])
        for row in found:
            with suppress(TokenizerError):
                example_of(row)
        noticed += any(row.problem for row in found)
    assert noticed > ROUNDS // 20


@pytest.mark.parametrize("name", ["array.json", "indented.json", "a.jsonl", "jq.json"])
def test_json_is_read_as_json_reads_it_or_has_a_bad_row(name, tmp_path):
    rng, path = random.Random(name), tmp_path / name
    written = chat_rows(8)
    whole, compared = FORMATS[name](written), 0
    for _ in range(ROUNDS * 5):
        at = rng.randrange(len(whole))
        path.write_bytes(whole[:at] + rng.choice(ATOMS).encode() + whole[at + 1 :])
        found = list(open_dataset(path).rows())
        if not any(row.problem or not row.data for row in found):
            assert len(found) == len(written)
            assert sum(row.value != each for row, each in zip(found, written, strict=True)) <= 1
            compared += 1
        with suppress(ValueError):
            expected = json.loads(path.read_bytes())
            assert [row.value for row in found] == expected
    assert compared > ROUNDS // 2


@pytest.mark.parametrize("name", [n for n in FORMATS if n.endswith(("z", "2", "t", "zip"))])
def test_a_cut_in_a_packed_file_is_always_said(name, tmp_path):
    rng, path = random.Random(name), tmp_path / name
    written = chat_rows(30)
    whole = FORMATS[name](written)
    for _ in range(ROUNDS):
        path.write_bytes(whole[: rng.randrange(12, len(whole))])
        dataset = open_dataset(path)
        found = list(dataset.rows())
        assert [row.value for row in found] == written or found[-1].problem
        assert_bookmarks_give_the_same_batches(dataset.files[0], dataset.options)
