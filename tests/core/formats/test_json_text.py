"""Merges that are joined before parsing mean what they meant as pairs."""

import json

import pytest
from tokenizers import Tokenizer, models

from toktrace.formats.json_text import with_merges_joined
from toktrace.sources.resolve import open_source


def saved(pairs):
    pieces = dict.fromkeys(piece for a, b in pairs for piece in (*a, *b, a, b, a + b))
    engine = Tokenizer(models.BPE({piece: id_ for id_, piece in enumerate(pieces)}, pairs))
    return engine, engine.to_str(pretty=True).encode()


@pytest.mark.parametrize("odd", ["b", '"', "\\", "\n", "\0", "\1", "]", '",', "é", " ", "#version"])
def test_any_piece_merges_as_in_the_engine(odd, tmp_path):
    pairs = [("a", "a"), ("a", odd), (odd, "a"), (odd, odd)]
    engine, data = saved(pairs)
    joined = with_merges_joined(data)
    assert (joined is None) == (odd in (" ", "#version"))
    if joined:
        assert json.loads(joined)["model"]["merges"] == [" ".join(pair) for pair in pairs]
    (tmp_path / "tokenizer.json").write_bytes(data)
    text = f"aaa{odd}{odd}{odd}a"
    assert open_source(tmp_path / "tokenizer.json").encode(text) == engine.encode(text).ids


@pytest.mark.parametrize("merges", [[["a"], ["a", "b", "c"]], [["a b"]], [["a", 1]], [], ["a b"]])
def test_anything_but_pairs_is_left_alone(merges):
    document = {"model": {"merges": merges}}
    assert with_merges_joined(json.dumps(document, indent=2).encode()) is None
