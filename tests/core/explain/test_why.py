import json

import pytest
import tokenizers

from toktrace import TokenizerError
from toktrace.explain.why import explain_token, find_tokens, near_pieces
from toktrace.sources.resolve import open_source
from toktrace.sources.samples import sample_folder, sample_names


def built(tmp_path, model, **parts):
    path = tmp_path / "tokenizer.json"
    path.write_text(json.dumps({"version": "1.0", "model": model, **parts}))
    return open_source(path)


def bpe(pieces, merges, **options):
    vocab = {piece: id_ for id_, piece in enumerate(pieces.split())}
    return {"type": "BPE", "vocab": vocab, "merges": merges, **options}


def wordpiece(pieces, limit=100):
    return {
        "type": "WordPiece",
        "vocab": {piece: id_ for id_, piece in enumerate(pieces.split())},
        "unk_token": "[UNK]",
        "continuing_subword_prefix": "##",
        "max_input_chars_per_word": limit,
    }


def why(pipeline, piece, **options):
    return explain_token(pipeline, pipeline.id_of(piece), **options)


@pytest.mark.parametrize("name", sample_names())
def test_the_engine_confirms_each_verdict(name):
    pipeline, folder = open_source(f"sample:{name}"), sample_folder(name)
    if name.startswith("sp-"):
        import sentencepiece

        encode = sentencepiece.SentencePieceProcessor(str(folder / "tokenizer.model")).encode
    else:
        engine = tokenizers.Tokenizer.from_file(str(folder / "tokenizer.json"))
        encode = lambda text: engine.encode(text, add_special_tokens=False).ids  # noqa: E731
    used = set(encode((folder.parents[1] / "text.txt").read_text(encoding="utf-8")))
    for id_, _ in list(pipeline.entries())[::11]:
        found = explain_token(pipeline, id_)
        assert found.reason
        json.dumps(found.to_dict())
        if found.reach == "not reached":
            assert id_ not in used, found
        if found.text is not None:
            assert (id_ in encode(found.text)) == (found.reach != "not reached"), found


def test_the_merges_that_build_a_token(tmp_path):
    found = why(built(tmp_path, bpe("a b c ab abc", ["a b", "ab c"])), "abc")
    assert (found.reach, found.code) == ("own text", "merges")
    assert found.to_dict()["merges"] == [
        {"left": "a", "right": "b", "rank": 0},
        {"left": "ab", "right": "c", "rank": 1},
    ]


@pytest.mark.parametrize(
    ("model", "parts", "piece", "code", "words"),
    [
        (bpe("a b ab", []), {}, "ab", "no-merge", "ignore_merges"),
        (
            bpe("a b c ab bc abc", ["b c", "a b", "ab c"]),
            {}, "abc", "outmerged", '"b" + "c" (rank 0)',
        ),
        (bpe("a b c ab abc", ["ab c"]), {}, "abc", "no-merge", 'nothing builds "ab"'),
        (
            bpe("a b b</w> ab</w>", [], end_of_word_suffix="</w>"),
            {}, "ab</w>", "no-merge", '"a" + "b</w>"',
        ),
        (bpe("a A", []), {"normalizer": {"type": "Lowercase"}}, "A", "rewritten", "Lowercase"),
        (
            wordpiece("[UNK] . ..."),
            {"pre_tokenizer": {"type": "BertPreTokenizer"}}, "...", "split", '".", ".", "."',
        ),
        (
            wordpiece("[UNK] a . ##."),
            {"pre_tokenizer": {"type": "BertPreTokenizer"}}, "##.", "split", "cannot start",
        ),
        (wordpiece("[UNK] abcd", 3), {}, "abcd", "too-long", "max_input_chars_per_word"),
        (
            {"type": "Unigram", "vocab": [["a", -1.0], ["b", -2.0], ["ab", -3.5]]},
            {}, "ab", "outscored", "scores -3.0000 against its -3.5000: 0.5 more",
        ),
    ],
)  # fmt: skip
def test_the_reason_that_a_token_is_not_reached(tmp_path, model, parts, piece, code, words):
    found = why(built(tmp_path, model, **parts), piece)
    assert (found.reach, found.code) == ("not reached", code)
    assert words in found.reason


@pytest.mark.parametrize(
    ("name", "piece", "reach", "code"),
    [
        ("byte-bpe", "<|im_end|>", "own text", "added-token"),
        ("byte-bpe", "Ã", "in context", "part-of-character"),
        ("byte-bpe", "ÿ", "not reached", "not-utf8"),
        ("wordpiece", "##ing", "in context", "needs-context"),
        ("wordpiece", "[UNK]", "in context", "unknown"),
        ("sp-bpe", "<s>", "not reached", "control"),
        ("sp-bpe", "<0x61>", "not reached", "has-piece"),
        ("sp-bpe", "<0xF0>", "in context", "byte-fallback"),
        ("sp-unigram", "▁the", "own text", "best-path"),
    ],
)
def test_each_kind_of_token(name, piece, reach, code):
    found = why(open_source(f"sample:{name}"), piece)
    assert (found.reach, found.code) == (reach, code)


def test_a_special_token_needs_parsing():
    found = why(open_source("sample:byte-bpe"), "<|im_end|>", parse_special=False)
    assert (found.reach, found.setting) == ("not reached", "parse_special")


@pytest.mark.parametrize(
    ("name", "typed", "piece"),
    [
        ("byte-bpe", "Ġthe", "Ġthe"),
        ("byte-bpe", " the", "Ġthe"),
        ("byte-bpe", "\n", "Ċ"),
        ("sp-bpe", " the", "▁the"),
        ("sp-bpe", "t", "▁t"),
        ("sp-bpe", "\n", "<0x0A>"),
        ("suffix-bpe", "the ", "the</w>"),
    ],
)
def test_a_piece_is_found_as_spelled_or_as_plain_text(name, typed, piece):
    pipeline = open_source(f"sample:{name}")
    assert find_tokens(pipeline, typed)[-1] == pipeline.id_of(piece)


def test_what_is_not_there_gets_suggestions_or_an_error():
    pipeline = open_source("sample:byte-bpe")
    assert find_tokens(pipeline, " tokenn") == []
    assert "Ġtoken" in near_pieces(pipeline, " tokenn")
    with pytest.raises(TokenizerError, match="no token with the id -1"):
        explain_token(pipeline, -1)
