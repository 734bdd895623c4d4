"""vocab.txt and vocab.json + merges.txt: finding the pair, guessing a pipeline, and faults."""

import pytest
from tokenizers import models

from tests.support.class_folders import trained_bpe, write_bpe
from toktrace.base.errors import TokenizerError
from toktrace.formats.vocab_files import read_merges_txt, read_vocab_json
from toktrace.pipeline.flags import TEXT_ONLY
from toktrace.sources.resolve import open_source


@pytest.mark.parametrize(
    ("style", "assumed", "pieces", "decoded"),
    [
        ("bytes", "RoBERTa", ["Ġthe", "Ġtide"], " the tide"),
        ("clip", "CLIP", ["the</w>", "tide</w>"], "the tide"),
        ("suffix", "suffix </w>", ["the</w>", "tide</w>"], "the tide"),
        ("prefix", "prefix ##", ["the", "tide"], "the tide"),
        ("metaspace", "▁", ["▁the", "▁tide"], "the tide"),
        ("plain", "no mark", ["the", "tide"], "thetide"),
    ],
)
def test_a_bare_bpe_is_inferred_with_a_warning(tmp_path, style, assumed, pieces, decoded):
    write_bpe(tmp_path, style)
    pipeline = open_source(tmp_path)
    ids = pipeline.encode(" the tide", TEXT_ONLY)
    assert (list(map(pipeline.piece, ids)), pipeline.decode(ids)) == (pieces, decoded)
    assert assumed in pipeline.origin.warnings[0]


@pytest.mark.parametrize(
    ("words", "pieces"),
    [("cafe", "[CLS] cafe [SEP]"), ("café", "[CLS] café [SEP]"), ("cafe Café", "[CLS] Café [SEP]")],
)
def test_a_bare_vocab_txt_shows_its_case_and_accents(tmp_path, words, pieces):
    (tmp_path / "x").write_text("\n".join(["[UNK]", "[CLS]", "[SEP]", *words.split()]), "utf-8")
    pipeline = open_source(tmp_path / "x")
    assert list(map(pipeline.piece, pipeline.encode("Café"))) == pieces.split()
    assert "assumed" in pipeline.origin.warnings[0]


def test_blank_and_repeated_lines_are_kept_as_facts(tmp_path):
    path = tmp_path / "vocab.txt"
    path.write_text("[UNK]\na\n\n \nb\u2028c\na \nb\n", "utf-8")
    pipeline = open_source(path)
    assert pipeline.model.vocabulary.ids == models.WordPiece.read_file(str(path))
    assert pipeline.origin.facts["blank_lines"] == [3, 4]
    assert pipeline.origin.facts["repeated_lines"] == {"a": [2, 6], "": [3, 4]}


@pytest.mark.parametrize(
    "names",
    [
        ("VOCAB.JSON", "Merges.TXT"),
        ("encoder.json", "vocab.bpe"),
        ("a-vocab.json", "a-merges.txt"),
        ("one", "two"),
    ],
)
def test_either_file_of_a_pair_finds_the_other(tmp_path, names):
    write_bpe(tmp_path, names=names)
    expected = [trained_bpe("bytes")[0]["Ġferry"]]
    for source in (tmp_path, tmp_path / names[0], tmp_path / names[1]):
        assert open_source(source).encode(" ferry", TEXT_ONLY) == expected


def test_the_small_readers_agree_with_the_engine(tmp_path):
    write_bpe(tmp_path)
    paths = [str(tmp_path / "vocab.json"), str(tmp_path / "merges.txt")]
    assert (read_vocab_json(paths[0]), read_merges_txt(paths[1])) == models.BPE.read_file(*paths)
    with pytest.raises(TokenizerError, match=r"missing\.txt: no such file"):
        read_merges_txt(tmp_path / "missing.txt")


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("merges.txt", "#version: 0.2\nt h\n\nh e\n", r"merges\.txt: line 3 is ''"),
        ("merges.txt", "#version: 0.2\nt h\nq q\n", r"merges\.txt: line \d: .* not in the vocab"),
        ("merges.txt", "version https://git-lfs.github.com/spec/v1\n", r"merges\.txt: .*LFS"),
        ("merges.txt", None, r"vocab\.json: .*no merges\.txt"),
        ("vocab.json", '{"a": 0, "b": 1, "c": -1}', r"vocab\.json: .*'c' the id -1"),
        ("tokenizer_config.json", '{"tokenizer_class": "XLMTokenizer"}', "XLMTokenizer"),
        ("tokenizer_config.json", '{"add_prefix_space": "yes"}', "add_prefix_space .* true or"),
    ],
)
def test_a_fault_is_put_down_to_its_file(tmp_path, name, content, message):
    write_bpe(tmp_path)
    if content is None:
        (tmp_path / name).unlink()
    else:
        (tmp_path / name).write_text(content)
    with pytest.raises(TokenizerError, match=message):
        open_source(tmp_path / "vocab.json")


def test_a_class_without_merges_is_refused_by_name(tmp_path):
    (tmp_path / "vocab.json").write_text('{"<pad>": 0, "|": 1, "E": 2}')
    (tmp_path / "config.json").write_text('{"model_type": "vits"}')
    with pytest.raises(TokenizerError, match="'vits' model has neither"):
        open_source(tmp_path)
    (tmp_path / "tokenizer_config.json").write_text('{"tokenizer_class": "VitsTokenizer"}')
    with pytest.raises(TokenizerError, match="class 'VitsTokenizer'"):
        open_source(tmp_path)


def test_mpnet_is_inferred_from_its_first_tokens(tmp_path):
    pieces = ["<s>", "<pad>", "</s>", "<unk>", "[UNK]", "[CLS]", "[SEP]", "tide", "##s", "<mask>"]
    (tmp_path / "vocab.txt").write_text("\n".join(pieces))
    pipeline = open_source(tmp_path)
    assert pipeline.encode("Tides <mask> x") == [0, 7, 8, 9, 4, 2]
    assert "assumed MPNet's WordPiece" in pipeline.origin.warnings[0]


@pytest.mark.parametrize("named", ["vocab.json", "merges.txt"])
def test_a_blank_last_merge_is_recorded_as_a_refusal(tmp_path, named):
    write_bpe(tmp_path)
    assert open_source(tmp_path / named).origin.refusals == ()
    with (tmp_path / "merges.txt").open("a") as merges:
        merges.write("\n")
    (refusal,) = open_source(tmp_path / named).origin.refusals
    assert "ends in a blank line" in refusal
