"""Taking the middles out of long lists changes nothing that is read."""

import json
import random

import pytest

from tests.support.long_texts import as_long
from toktrace import TokenizerError
from toktrace.explain.pasted_ids import long_lists, parse_ids, read_ids
from toktrace.sources.resolve import open_source

IDS = random.Random(0).choices([-100, *range(3, 900, 7)], k=300)


def joined(separator, ids=IDS):
    return separator.join(map(str, ids))


SHORTENED = {
    "spaces": joined(" ") + "\n",
    "commas": joined(","),
    "a line each": joined("\r\n"),
    "rows": f"{joined(' ')}\n1 2 3\n{joined(' ', IDS[::-1])}",
    "a batch": str([IDS, IDS[:3], IDS[::-1]]),
    "indented": json.dumps(
        {"input_ids": IDS, "attention_mask": [1] * 300, "labels": IDS}, indent=2
    ),
    "a log": f"é 12:00:03 step 7 input_ids: tensor({IDS}, device='cuda:0')",
    "lists in cells": f'row,input_ids\n0,"{IDS}"\n1,"{IDS[::-1]}"\n',
    "encode's JSON": json.dumps({"model": "m", "ids": IDS, "tokens": [{"byte_span": None}]}),
    "a gap": f"[{joined(', ')}, ..., {joined(', ')}]",
}
KEPT_WHOLE = {
    "numbered columns": "\n".join(joined(",", row) for row in (range(300), IDS, IDS)),
    "a dash inside": f"{joined(' ')} 5-6 {joined(' ')}",
}


@pytest.mark.parametrize("name", [*SHORTENED, *KEPT_WHOLE])
def test_the_same_rows(name, monkeypatch):
    monkeypatch.setattr(long_lists, "_CHUNK_CHARS", 90)
    text, pipeline = (SHORTENED | KEPT_WHOLE)[name], open_source("sample:byte-bpe")
    expected = parse_ids(text, pipeline)
    with as_long():
        pasted, lists = long_lists.parse_id_lists(text, pipeline, None)
    assert lists == [[item.id for item in row.ids] for row in expected.rows]
    assert [row.name for row in pasted.rows] == [row.name for row in expected.rows]
    assert (len(pasted.rows[0].ids) < 100) == (name in SHORTENED)


def test_what_cannot_be_shortened_has_a_limit(monkeypatch):
    monkeypatch.setattr(long_lists, "MAX_PARSED_CHARS", 500)
    pipeline = open_source("sample:byte-bpe")
    with as_long():
        assert long_lists.parse_id_lists(joined(" "), pipeline, None)[1] == [IDS]
        with pytest.raises(TokenizerError, match="encode --format ids"):
            long_lists.parse_id_lists("1 2 3\n" * 100, pipeline, None)


def test_the_ids_of_a_text_at_the_limit_are_checked(monkeypatch):
    """WordPiece's text has a space before each mark, and so is longer than what was encoded."""
    pipeline, text = open_source("sample:wordpiece"), "the tide, the sea. " * 20
    ids = [*pipeline.encode(text)[1:-1], *map(pipeline.id_of, ("t", "##h", "##e"))]
    monkeypatch.setattr("toktrace.pipeline.pipeline.MAX_TEXT_BYTES", len(text))
    with as_long():
        assert [run.indexes.stop for run in read_ids(pipeline, ids).non_canonical] == [len(ids)]
