import random
import tracemalloc
from itertools import repeat

import pytest

from tests.support.every_format import SAMPLES
from toktrace.corpus import lines
from toktrace.corpus.counting import text_stats
from toktrace.corpus.scripts import script_runs
from toktrace.explain.round_trip import round_trip
from toktrace.pipeline.flags import TEXT_ONLY
from toktrace.pipeline.options import with_options
from toktrace.sources.resolve import open_source

ATOMS = [
    "The",
    "tide",
    "turns,",
    "café",
    "Привет",
    "中文。",
    "🤗",
    "12345",
    "ﬃ",
    "שלום",
    "",
    "it's",
]


@pytest.mark.parametrize(
    ("text", "stretches"),
    [
        ("1. Hello!", [("1. Hello!", "Latin")]),
        ("12 + €", [("12 + €", "Common")]),
        ("Hi, «мир» e\u0301", [("Hi,", "Latin"), (" «мир»", "Cyrillic"), (" e\u0301", "Latin")]),
        ("漢字かな。🤗", [("漢字", "Han"), ("かな。", "Hiragana"), ("🤗", "Emoji")]),
    ],
)
def test_scripts(text, stretches):
    starts, names = zip(*script_runs(text), strict=True)
    parts = [text[a:b] for a, b in zip(starts, [*starts[1:], None], strict=True)]
    assert list(zip(parts, names, strict=True)) == stretches


@pytest.mark.parametrize("name", SAMPLES)
def test_a_line_counts_the_same_in_parts_as_whole(name, monkeypatch):
    pipeline = open_source(f"sample:{name}")
    text = " ".join(random.Random(1).choices(ATOMS, k=2000))
    whole = text_stats(pipeline, text).total
    assert whole.tokens == len(pipeline.encode(text, TEXT_ONLY))
    assert whole.lost_bytes == round_trip(pipeline, text).lost_bytes
    assert (whole.lines, whole.words, whole.bytes) == (1, len(text.split()), len(text.encode()))

    monkeypatch.setattr(lines, "PART_CHARS", 1000)
    parted = text_stats(pipeline, text).total
    assert bool(parted.unproved_cuts) == (name == "sp-unigram")
    varying = {"changed_lines": 0, "unproved_cuts": 0}
    assert parted.to_dict() | varying == whole.to_dict() | varying


def test_units_do_not_depend_on_where_the_blocks_end(monkeypatch):
    monkeypatch.setattr(lines, "PART_CHARS", 600)
    rng = random.Random(3)
    for _ in range(40):
        written = [str(n) * rng.choice([0, 1, 599, 1623, 1624, 1625, 5000]) for n in range(6)]
        text, size = "\r\n".join(written), rng.choice([1, 7, 1000, 99_999])
        found = [""] * len(written)
        for unit in lines.line_units(text[at : at + size] for at in range(0, len(text), size)):
            found[unit.line_number - 1] += unit.text[unit.start : unit.end]
            assert unit.start in (0, lines.MARGIN_CHARS)
            assert len(unit.text) - unit.end in (0, lines.MARGIN_CHARS)
        assert "".join(found) == text
        assert [line.rstrip("\r\n") for line in found] == written


def test_one_huge_line_is_never_held():
    tracemalloc.start()
    size = sum(unit.end - unit.start for unit in lines.line_units(repeat("tide " * 10_000, 1000)))
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert size == 50_000_000
    assert peak_bytes < 1 << 20


def test_a_line_that_a_model_refuses_is_lost():
    pipeline = with_options(open_source("sample:wordpiece"), {"model.unk_token": "<none>"})
    total = text_stats(pipeline, "the\nthe שלום").total
    assert (total.tokens, total.failed_lines, total.lost_bytes) == (1, 1, 12)
