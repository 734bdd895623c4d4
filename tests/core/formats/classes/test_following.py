"""When a class is followed, what is said when it is not, and the commands on the result."""

import json
import pickle
import sys

import pytest
import sentencepiece
from transformers import AutoTokenizer

import toktrace
from tests.support.class_folders import GENERIC, sentencepiece_model, write_folder
from tests.support.cli import run
from toktrace.formats.load import load_path
from toktrace.pipeline.incremental import IncrementalEncoding
from toktrace.sources.resolve import open_source

pytestmark = pytest.mark.filterwarnings("ignore:Recommended. pip install sacremoses")
TEXT = ">>de<< The tide</s> turns at  the café, 潮 <|user|>"
FAMILIES = ["Llama", "T5", "XLMRoberta", "Whisper", "Marian", "M2M100", "ByT5", "Wav2Vec2CTC"]


def bare_ids(folder):
    model = sentencepiece.SentencePieceProcessor(str(folder / "tokenizer.model"))
    return model.encode(TEXT, add_bos=True)


def model_with(folder, config, name="tokenizer_config.json"):
    (folder / "tokenizer.model").write_bytes(sentencepiece_model("bpe-llama"))
    (folder / name).write_text(json.dumps(config))
    return folder


def test_the_folder_gives_the_models_ids_and_the_file_its_own(tmp_path):
    model_with(tmp_path, {"model_type": "xlm-roberta"}, "config.json")
    path = tmp_path / "tokenizer.model"
    expected = AutoTokenizer.from_pretrained(tmp_path).encode(TEXT)
    assert open_source(tmp_path).encode(TEXT) == expected != bare_ids(tmp_path)
    assert load_path(path, as_folder=True).encode(TEXT) == expected
    bare = open_source(path)
    assert bare.encode(TEXT) == bare_ids(tmp_path)
    assert bare.label == f"{tmp_path.name}/tokenizer.model"
    assert "name its folder for the model's" in bare.origin.notes[0]


def test_a_config_that_says_nothing_of_tokens_leaves_the_bare_file(tmp_path):
    pipeline = open_source(model_with(tmp_path, {"model_max_length": 9, "chat_template": "x"}))
    assert pipeline.encode(TEXT) == bare_ids(tmp_path)
    assert pipeline.origin.warnings == pipeline.origin.notes == ()


@pytest.mark.parametrize(
    ("name", "config"),
    [
        ("added_tokens.json", {"<|user|>": 560}),
        ("special_tokens_map.json", {"eos_token": "<|user|>"}),
        ("tokenizer_config.json", {"additional_special_tokens": ["<|user|>"]}),
        ("tokenizer_config.json", {"added_tokens_decoder": {"560": {"content": "<|user|>"}}}),
    ],
)
def test_a_token_that_only_a_config_lists_is_one_token(tmp_path, name, config):
    ids = open_source(model_with(tmp_path, config, name)).encode(TEXT)
    assert ids == AutoTokenizer.from_pretrained(tmp_path).encode(TEXT)
    assert ids[-1] == 560


@pytest.mark.parametrize(
    ("name", "config", "class_name"),
    [
        ("tokenizer_config.json", {"tokenizer_class": "BaichuanTokenizer"}, "BaichuanTokenizer"),
        ("tokenizer_config.json", {"tokenizer_class": "GPT2Tokenizer"}, "GPT2Tokenizer"),
        ("config.json", {"model_type": "plbart"}, "PLBartTokenizer"),
    ],
)
def test_any_other_class_gives_the_bare_ids_and_says_so(tmp_path, name, config, class_name):
    with pytest.warns(toktrace.TokenizerWarning, match=f"'{class_name}'.* the bare file's ids"):
        tokenizer = toktrace.load(model_with(tmp_path, config, name))
    assert tokenizer.encode(TEXT) == bare_ids(tmp_path)
    assert "class-not-followed" in run("doctor", tmp_path).out
    assert "class-not-followed" not in run("doctor", tmp_path / "tokenizer.model").out


def test_a_file_that_transformers_would_not_find_is_followed_with_a_warning(tmp_path):
    write_folder(tmp_path, "T5Tokenizer")
    expected = open_source(tmp_path).encode(TEXT)
    (tmp_path / "spiece.model").rename(tmp_path / "mine.model")
    pipeline = open_source(tmp_path)
    assert pipeline.encode(TEXT) == expected
    assert "transformers looks for spiece.model" in pipeline.origin.warnings[0]
    assert run("verify", tmp_path).status == 0


@pytest.mark.parametrize("family", FAMILIES)
def test_the_commands_work_on_each_kind_of_class(tmp_path, family):
    write_folder(tmp_path, f"{family}Tokenizer")
    verified = run("verify", tmp_path)
    assert (verified.status, "transformers" in verified.out) == (0, True), verified
    saved = tmp_path.with_name(f"{tmp_path.name}.json")
    for arguments in (
        ("trace", tmp_path, "-t", TEXT, "-o", saved),
        ("check", saved),
        ("why", tmp_path, "--id", "7"),
        ("diff", tmp_path, tmp_path, "-t", TEXT),
    ):
        assert run(*arguments).status == 0, arguments
    assert run("diff", tmp_path, "sample:sp-bpe", "-t", TEXT).status == 1
    pipeline, text = open_source(tmp_path), TEXT * 300
    assert pickle.loads(pickle.dumps(pipeline)).encode(TEXT) == pipeline.encode(TEXT)
    edited = IncrementalEncoding(pipeline, text).edited(0, 7, ">>fr<<")
    assert edited.tokens() == pipeline.tokenize(f">>fr<<{text[7:]}")


def test_without_transformers_verify_falls_back_or_says_that_it_cannot(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "transformers", None)
    result = run("verify", write_folder(tmp_path, GENERIC))
    assert (result.status, "as toktrace saves it" in result.out + result.err) == (0, True)
    (tmp_path / "tokenizer.model").unlink()
    result = run("verify", write_folder(tmp_path, "ByT5Tokenizer"))
    assert (result.status, "transformers is not installed" in result.err) == (2, True)


def test_marians_spans_cover_the_code_and_each_unknown_piece(tmp_path):
    tokens = open_source(write_folder(tmp_path, "MarianTokenizer")).tokenize(">>de<<潮 ø")
    assert [(token.piece, token.byte_span) for token in tokens if token.piece != "▁"] == [
        (">>de<<", (0, 6)),
        ("潮", (6, 9)),
        ("<unk>", (10, 12)),
        ("</s>", None),
    ]


def test_a_nested_wav2vec2_vocabulary_needs_its_language(tmp_path):
    words = {"<pad>": 0, "<unk>": 1, "|": 2}
    (tmp_path / "vocab.json").write_text(json.dumps({"fin": words | {"ä": 3}, "eng": words}))
    config = {"tokenizer_class": "Wav2Vec2CTCTokenizer"}
    (tmp_path / "tokenizer_config.json").write_text(json.dumps(config | {"target_lang": "fin"}))
    expected = AutoTokenizer.from_pretrained(tmp_path).encode("ä a")
    assert open_source(tmp_path).encode("ä a") == expected == [3, 2, 1]
    (tmp_path / "tokenizer_config.json").write_text(json.dumps(config))
    with pytest.raises(toktrace.TokenizerError, match=r"target_lang .* one of fin and eng"):
        open_source(tmp_path)


@pytest.mark.parametrize(
    ("family", "config", "removed", "message"),
    [
        ("T5", {"extra_ids": 10**9}, None, "extra_ids .* a number from 0 to 100,000"),
        ("T5", {"eos_token": None}, None, "unsets eos_token"),
        ("T5", {}, "spiece.model", "no tokenizer in it; it needs tokenizer.json or spiece.model"),
        ("Llama", {"legacy": "no"}, None, "legacy .* true or false"),
        ("Whisper", {"language": "elvish"}, None, "language .* that Whisper knows"),
        ("M2M100", {"src_lang": "xx"}, None, "src_lang .* a language code"),
        ("Marian", {}, "vocab.json", r"source\.spm: takes its ids from a vocab\.json"),
    ],
)
def test_a_fault_names_its_cause(tmp_path, family, config, removed, message):
    name = f"{family}Tokenizer"
    write_folder(tmp_path, name, {"tokenizer_config.json": {"tokenizer_class": name, **config}})
    if removed:
        (tmp_path / removed).unlink()
    with pytest.raises(toktrace.TokenizerError, match=message):
        open_source(tmp_path)
