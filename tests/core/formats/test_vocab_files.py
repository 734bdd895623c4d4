"""vocab.txt and vocab.json + merges.txt, against what transformers builds from the same folder."""

import json
import random
from functools import cache

import pytest
from tokenizers import Tokenizer, models, pre_tokenizers, trainers

from toktrace.base.errors import TokenizerError
from toktrace.formats import vocab_recipes
from toktrace.formats.vocab_files import read_merges_txt, read_vocab_json
from toktrace.pipeline.flags import TEXT_ONLY, EncodeFlags
from toktrace.sources.resolve import open_source

CORPUS = ["The ferry waits at the café, and the tide turns at 1045. It's Monday's ferry!"] * 3
SPECIALS = "[PAD] [UNK] [CLS] [SEP] [MASK] <s> </s> <pad> <unk> <mask> <|endoftext|>".split()  # noqa: SIM905
NEW = ["<new>", "<Tool>", "ferry", "<|im_end|>", "<|startoftext|>", "<|padding|>"]
TEXTS = [
    " The Ferry  waits at the cafe\u0301, 潮 1045!\n",
    "It's" + " a ".join(SPECIALS + NEW) + " ",
    "x".join(SPECIALS + NEW).lower(),
]


@cache
def trained(style):
    """A vocabulary and its merges."""
    marks = {
        "suffix": {"end_of_word_suffix": "</w>"},
        "prefix": {"continuing_subword_prefix": "##"},
    }
    options = marks.get("suffix" if style == "clip" else style, {})
    engine = Tokenizer(models.BPE())
    engine.pre_tokenizer = {
        "bytes": pre_tokenizers.ByteLevel(),
        "metaspace": pre_tokenizers.Metaspace(),
    }.get(style, pre_tokenizers.Whitespace())
    if style in ("bytes", "clip"):
        options = {**options, "initial_alphabet": pre_tokenizers.ByteLevel.alphabet()}
    specials = SPECIALS + ["<|startoftext|>"] * (style == "clip")
    trainer = trainers.BpeTrainer(special_tokens=specials, show_progress=False, **options)
    engine.train_from_iterator(CORPUS, trainer)
    model = json.loads(engine.to_str())["model"]
    return model["vocab"], [" ".join(pair) for pair in model["merges"]]


def write_bpe(folder, style="bytes", names=("vocab.json", "merges.txt")):
    vocabulary, merges = trained(style)
    (folder / names[0]).write_text(json.dumps(vocabulary))
    (folder / names[1]).write_text("\n".join(["#version: 0.2", *merges, ""]), "utf-8")


def write_files(folder, recipe, configs):
    if recipe.model == "WordPiece":
        (folder / "vocab.txt").write_text("\n".join([*trained("prefix")[0], ""]), "utf-8")
    else:
        write_bpe(folder, "clip" if recipe.suffix else "bytes")
    for name, config in configs.items():
        (folder / name).write_text(json.dumps(config))


def assert_as_transformers(folder):
    from transformers import AutoTokenizer

    ours = open_source(folder)
    engine = AutoTokenizer.from_pretrained(folder).backend_tokenizer
    assert not ours.origin.warnings
    for text in TEXTS:
        for parse_special in (True, False):
            engine.encode_special_tokens = not parse_special
            ids = engine.encode(text).ids
            assert ours.encode(text, EncodeFlags(True, parse_special)) == ids
            for skip in (True, False):
                assert ours.decode(ids, skip) == engine.decode(ids, skip_special_tokens=skip)


@pytest.mark.parametrize(
    ("recipe", "classes", "types"), vocab_recipes.RECIPES, ids=lambda it: getattr(it, "name", "")
)
def test_every_class_and_model_type_builds_what_transformers_does(tmp_path, recipe, classes, types):
    from transformers.models.auto.tokenization_auto import TOKENIZER_MAPPING_NAMES

    for stem in classes.split():
        write_files(
            tmp_path, recipe, {"tokenizer_config.json": {"tokenizer_class": f"{stem}Tokenizer"}}
        )
        assert_as_transformers(tmp_path)
    (tmp_path / "tokenizer_config.json").unlink()
    for model_type in types.split():
        stem = TOKENIZER_MAPPING_NAMES[model_type].removesuffix("Fast").removesuffix("Tokenizer")
        assert stem in classes.split()
    write_files(tmp_path, recipe, {"config.json": {"model_type": types.split()[-1]}})
    assert_as_transformers(tmp_path)


def random_configs(rng, recipe):
    def flags(content, *names):
        names = ("lstrip", "rstrip", "single_word", "normalized", *names)
        return {"content": content, **{name: rng.random() < 0.4 for name in names}}

    def some(items):
        return rng.sample(items, rng.randrange(3))

    config = {"tokenizer_class": recipe.name + rng.choice(["", "Fast"])}
    switches = ["do_lower_case", "strip_accents", "tokenize_chinese_chars", "add_prefix_space"]
    config |= {
        name: rng.random() < 0.5
        for name in some(switches) + some(["add_bos_token", "add_eos_token"])
    }
    roles = ["bos_token", "eos_token", "pad_token", "mask_token", "cls_token", "image_token"]
    for role in some(roles):
        piece = rng.choice(SPECIALS + NEW)
        config[role] = rng.choice([piece, {"__type": "AddedToken", **flags(piece)}])
    if rng.random() < 0.4:
        config[rng.choice(["additional_special_tokens", "extra_special_tokens"])] = some(NEW)
    pieces = rng.sample(SPECIALS + NEW, 4)
    if rng.random() < 0.5:
        config["added_tokens_decoder"] = {
            str(900 - i): flags(p, "special") for i, p in enumerate(pieces)
        }
    tokens = {role: rng.choice([p := rng.choice(NEW), flags(p)]) for role in some(roles[:-1])}
    if rng.random() < 0.4:
        tokens["additional_special_tokens"] = some(NEW)
    return {
        "tokenizer_config.json": config,
        "special_tokens_map.json": tokens,
        "added_tokens.json": {piece: 900 - i for i, piece in enumerate(some(NEW))},
    }


@pytest.mark.parametrize("seed", range(64))
def test_random_settings_and_added_tokens_act_as_in_transformers(tmp_path, seed):
    recipe = vocab_recipes.RECIPES[seed % len(vocab_recipes.RECIPES)][0]
    write_files(tmp_path, recipe, random_configs(random.Random(seed), recipe))
    assert_as_transformers(tmp_path)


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
    expected = [trained("bytes")[0]["Ġferry"]]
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
    (tmp_path / "config.json").write_text('{"model_type": "wav2vec2"}')
    with pytest.raises(TokenizerError, match="'wav2vec2' model has neither"):
        open_source(tmp_path)
    (tmp_path / "tokenizer_config.json").write_text('{"tokenizer_class": "Wav2Vec2CTCTokenizer"}')
    with pytest.raises(TokenizerError, match="class 'Wav2Vec2CTCTokenizer'"):
        open_source(tmp_path)


def test_mpnet_is_inferred_from_its_first_tokens(tmp_path):
    pieces = ["<s>", "<pad>", "</s>", "<unk>", "[UNK]", "[CLS]", "[SEP]", "tide", "##s", "<mask>"]
    (tmp_path / "vocab.txt").write_text("\n".join(pieces))
    pipeline = open_source(tmp_path)
    assert pipeline.encode("Tides <mask> x") == [0, 7, 8, 9, 4, 2]
    assert "assumed MPNet's WordPiece" in pipeline.origin.warnings[0]
