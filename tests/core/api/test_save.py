import base64
import json
import random
from pathlib import Path

import pytest
import tiktoken
import tokenizers

import toktrace
from tests.support.random_models import ours, random_document, random_text, seeds
from toktrace import TokenizerError
from toktrace.engines.base import NoEngineError
from toktrace.engines.reference import open_engine
from toktrace.engines.verify import run_checks
from toktrace.formats.json_writer import tokenizer_text
from toktrace.formats.presets import PRESETS
from toktrace.text.byte_alphabet import unspell
from toktrace.text.patterns import Pattern, oniguruma

pytestmark = pytest.mark.filterwarnings("ignore::toktrace.TokenizerWarning")

SAMPLES = Path(__file__).parents[3] / "sample_models"
TEXT = (SAMPLES / "text.txt").read_text(encoding="utf-8")


def through_file(tokenizer, tmp_path):
    tokenizer.save(tmp_path / "saved.json")
    return tokenizers.Tokenizer.from_file(str(tmp_path / "saved.json"))


@pytest.mark.parametrize("name", ["byte-bpe", "suffix-bpe", "wordpiece", "split-sequence"])
def test_a_loaded_file_is_saved_as_it_was(name, tmp_path):
    toktrace.load(f"sample:{name}").save(tmp_path / "saved.json")
    original = SAMPLES / "models" / name / "tokenizer.json"
    assert json.loads((tmp_path / "saved.json").read_bytes()) == json.loads(original.read_bytes())


def test_random_pipelines_are_saved_with_their_ids():
    checked = 0
    for seed in seeds(60):
        rng = random.Random(seed)
        document = random_document(rng)
        pipeline = ours(document)
        saved = tokenizer_text(pipeline)
        first, second = map(tokenizers.Tokenizer.from_str, (json.dumps(document), saved))
        assert first.get_vocab() == second.get_vocab(), seed
        assert json.loads(first.to_str())["model"] == json.loads(second.to_str())["model"], seed
        try:
            engine = open_engine(pipeline)
        except NoEngineError as error:
            assert "normalizes to nothing" in str(error), seed
            continue
        for check in run_checks(pipeline, engine, random_text(rng)):
            assert check.agrees or "panicked" in str(check.theirs), seed
        checked += 1
    assert checked >= 50


def test_changed_options_and_stored_limits_are_saved(tmp_path):
    padding = {"strategy": {"Fixed": 9}, "direction": "Left", "pad_id": 0, "pad_type_id": 0}
    tokenizer = toktrace.load("sample:wordpiece").with_options(
        {
            "normalizer.lowercase": False,
            "truncation": {"max_length": 6, "strategy": "LongestFirst"},
            "padding": {**padding, "pad_token": "[PAD]"},
        }
    )
    applied = tokenizer.with_options({"truncation.enabled": True, "padding.enabled": True})
    ids = through_file(tokenizer, tmp_path).encode(TEXT).ids
    assert (len(ids), ids) == (9, applied.encode(TEXT))


def test_unigram_scores_are_read_back_exactly():
    rng = random.Random(0)
    vocab = [[f"p{index}", -rng.random() * 20] for index in range(2000)]
    document = {"model": {"type": "Unigram", "unk_id": 0, "vocab": vocab}}
    pipeline = ours(document)
    held = json.loads(tokenizers.Tokenizer.from_str(tokenizer_text(pipeline)).to_str())
    assert [score for _, score in held["model"]["vocab"]] == list(pipeline.model.vocabulary.scores)


@pytest.mark.parametrize("preset", ["r50k_base", "cl100k_base", "o200k_base", "llama3"])
def test_a_rank_file_is_saved_with_tiktokens_ids(preset, tmp_path):
    model = json.loads((SAMPLES / "models/byte-bpe/tokenizer.json").read_bytes())["model"]
    tokens = [unspell(piece) for piece in model["vocab"] if "<|" not in piece]
    tokens.append(b" unmergeable")
    ranks = {token: rank for rank, token in enumerate(tokens)}
    path = tmp_path / "ranks"
    path.write_bytes(b"".join(b"%s %d\n" % (base64.b64encode(t), r) for t, r in ranks.items()))
    specials = PRESETS[preset].special_tokens(len(ranks))
    real = tiktoken.Encoding(
        "real", pat_str=PRESETS[preset].pattern, mergeable_ranks=ranks, special_tokens=specials
    )
    engine = through_file(toktrace.load(path, preset=preset), tmp_path)
    rng = random.Random(0)
    typed = "so unmergeable" + "".join(specials)
    for text in (TEXT, typed, *(random_text(rng) for _ in range(100))):
        for allowed in ("all", set()):
            engine.encode_special_tokens = not allowed
            ids = real.encode(text, allowed_special=allowed, disallowed_special=())
            assert engine.encode(text, add_special_tokens=False).ids == ids
            assert engine.decode(ids, skip_special_tokens=False) == real.decode(ids)


@pytest.mark.parametrize(
    "source",
    [r"\w+|\W", r"\d{2}+|\s$", r"(?i:ss|k)|[^\p{L}&&[^é]]", r"(?<=a).+?(?!\pL)", r"[\w--\d]{2,}"],
)
def test_a_translated_pattern_matches_alike_in_oniguruma(source):
    pattern = Pattern(source, "rust")
    regex = tokenizers.Regex(oniguruma.translated(pattern).source)
    split = tokenizers.pre_tokenizers.Split(regex, "removed", invert=True)
    rng = random.Random(0)
    for text in ("ß ſs K ² \u200d 1234 \n \n", *(random_text(rng) for _ in range(50))):
        assert [span for _, span in split.pre_tokenize_str(text)] == pattern.spans(text)


@pytest.mark.parametrize(
    ("source", "options", "message"),
    [
        ("sample:sp-bpe", {}, "cannot express this SentencePiece normalizer"),
        ("sample:sp-unigram", {"normalizer": None, "decoder": None}, "sentencepiece's Unigram"),
        ("sample:byte-bpe", {"model.continuing_subword_prefix": "##"}, "made for another"),
    ],
)
def test_a_refusal_names_the_cause_and_leaves_the_file(source, options, message, tmp_path):
    path = tmp_path / "kept.json"
    path.write_text("kept")
    with pytest.raises(TokenizerError, match=message):
        toktrace.load(source).with_options(options).save(path)
    assert path.read_text() == "kept"


def test_an_added_token_that_the_model_could_reach_is_not_given_a_false_id(tmp_path):
    def built(special):
        return toktrace.BpeTokenizer.create(toktrace.BpeOptions({"a": 0}, special_tokens=special))

    assert through_file(built({"<x>": 7}), tmp_path).encode("a<x>").ids == [0, 7]
    with pytest.raises(TokenizerError, match="cannot give the added token 'x' its id, 7"):
        built({"x": 7}).save(tmp_path / "saved.json")
