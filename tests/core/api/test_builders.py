import io
import json
import pickle
import random
from pathlib import Path

import numpy as np
import pytest
import sentencepiece
import tokenizers

from tests.support.random_models import random_text
from toktrace import (
    BpeOptions,
    BpeTokenizer,
    CompositePreTokenizer,
    RegexPreTokenizer,
    SentencePieceTokenizer,
    TokenizerError,
    TokenizerWarning,
    diagnose,
    load,
    train_bpe,
)

pytestmark = pytest.mark.filterwarnings("error::toktrace.TokenizerWarning")

SAMPLES = Path(__file__).parents[3] / "sample_models"
TEXT = (SAMPLES / "text.txt").read_text(encoding="utf-8")
VOCABULARY = {"?": 0, "a": 1, "b": 2, "ab": 3, "<s>": 4, "</s>": 5, ".": 6}


def create(vocabulary=VOCABULARY, **options):
    return BpeTokenizer.create(BpeOptions(vocabulary, **options))


def sample(name):
    path = SAMPLES / "models" / name / "tokenizer.json"
    return json.loads(path.read_bytes()), tokenizers.Tokenizer.from_file(str(path))


def test_pairs_and_iterators_serve_more_than_once():
    options = BpeOptions(iter(VOCABULARY.items()), merges=iter([("a", "b")]))
    for _ in range(2):
        assert BpeTokenizer.create(options).encode("ab b.") == [3, 2, 6]
    options.merges = None
    assert BpeTokenizer.create(options).encode("ab") == [1, 2]


def test_unknown_characters_vanish_stand_alone_or_fuse():
    assert create().encode("axyb") == [1, 2]
    assert create(unknown_token="?").encode("axyb") == [1, 0, 0, 2]
    fused = create(unknown_token="<u>", special_tokens={"<u>": 9}, fuse_unknown_tokens=True)
    assert fused.encode("axyb") == [1, 9, 2]


def test_sentence_tokens_and_attributes_survive_copies():
    tokenizer = create(
        beginning_of_sentence_token="<s>", end_of_sentence_token="</s>", byte_level=True
    )
    changed = tokenizer.with_options({"post_processor.add_eos_token": False})
    assert changed.encode("a") == [4, 1]
    for each in (tokenizer, changed, pickle.loads(pickle.dumps(tokenizer))):
        assert isinstance(each, BpeTokenizer)
        assert (each.byte_level, each.beginning_of_sentence_token) == (True, "<s>")
    assert tokenizer.encode("a") == [4, 1, 5]
    assert tokenizer.encode("a", add_special=False) == [1]
    assert tokenizer.decode([4, 1, 5], skip_special=True) == "a"
    assert (create().byte_level, create().beginning_of_sentence_token) == (False, None)


def test_special_tokens_come_from_the_options_and_the_pre_tokenizer():
    tokenizer = create(
        special_tokens={"<A>": 40},
        pre_tokenizer=RegexPreTokenizer(r"\w+", {"<B>": 50}),
        normalizer={"type": "Lowercase"},
    )
    assert tokenizer.encode("A<A>.<B>") == [1, 40, 50]
    assert tokenizer.encode("A<A>.<B>", parse_special=False) == [1, 1, 2]


@pytest.mark.parametrize("name", ["continuing_subword_prefix", "end_of_word_suffix"])
def test_a_marker_that_no_entry_carries_is_warned_of(name):
    with pytest.warns(TokenizerWarning, match=f"{name} is '@@', but no vocabulary entry") as caught:
        create(merges=["a b"], **{name: "@@"})
    assert [warning.filename for warning in caught] == [__file__]


def test_a_repeated_merge_is_warned_of():
    with pytest.warns(TokenizerWarning, match="repeats 1 of its pairs"):
        create(merges=["a b", "a b"])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"vocabulary": None}, "vocabulary must be a mapping"),
        ({"vocabulary": {}}, "vocabulary is empty"),
        ({"vocabulary": ["ab"]}, "not a piece and its id"),
        ({"vocabulary": [("a", 0), ("a", 1)]}, "'a' twice"),
        ({"vocabulary": {"a": 0, "b": 0}}, "both 'a' and 'b' the id 0"),
        ({"vocabulary": {"a": -1}}, "a whole number from 0"),
        ({"vocabulary": {"a": 1.5}}, "a whole number from 0"),
        ({"merges": "a b"}, "merges must be a list"),
        ({"merges": ["a b", "ab"]}, r"merges\[1\] is"),
        ({"merges": ["b a"]}, "makes 'ba', which is not in the vocabulary"),
        ({"unknown_token": "<u>"}, "unknown_token '<u>' is in neither"),
        ({"beginning_of_sentence_token": "<b>"}, "'<b>' is not in the vocabulary"),
        ({"special_tokens": {"<s>": 9}}, "the vocabulary gives it 4"),
        ({"special_tokens": {"<x>": 1}}, "which 'a' has"),
        ({"special_tokens": {"": 9}}, "not empty"),
        ({"special_tokens": "<s>"}, "special_tokens must be"),
        ({"byte_level": "yes"}, "byte_level must be True or False"),
        ({"end_of_word_suffix": 1}, "end_of_word_suffix must be text"),
        ({"normalizer": str.lower}, "normalizer must be a component"),
        ({"pre_tokenizer": {"type": "Words"}}, "unknown type"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(TokenizerError, match=message):
        create(**options)


def test_from_files(tmp_path):
    _, engine = sample("byte-bpe")
    vocab_file, merges_file = engine.model.save(str(tmp_path))
    tokenizer = BpeTokenizer.create(BpeOptions.from_files(vocab_file, merges_file, byte_level=True))
    assert tokenizer.encode(TEXT) == engine.encode(TEXT).ids
    assert tokenizer.decode(tokenizer.encode(TEXT)) == TEXT
    assert BpeOptions.from_files(vocab_file).merges is None
    with pytest.raises(TokenizerError, match=r"absent\.txt"):
        BpeOptions.from_files(vocab_file, tmp_path / "absent.txt")


def test_three_patterns_give_the_ids_of_three_splits():
    document, engine = sample("split-sequence")
    splits = document["pre_tokenizer"]["pretokenizers"][:3]
    tokenizer = create(
        document["model"]["vocab"],
        merges=document["model"]["merges"],
        pre_tokenizer=CompositePreTokenizer(
            RegexPreTokenizer(s["pattern"]["Regex"]) for s in splits
        ),
        special_tokens={token["content"]: token["id"] for token in document["added_tokens"]},
        byte_level=True,
        beginning_of_sentence_token="<|begin|>",
    )
    text = TEXT + "<|end|>"
    assert tokenizer.encode(text) == engine.encode(text).ids
    assert tokenizer.decode(tokenizer.encode(text), skip_special=True) == TEXT


def test_a_regex_alone_keeps_only_its_matches():
    splitter = RegexPreTokenizer(r"\w+", {"<s>": 1})
    assert splitter.pre_tokenize("🤗 é, ab<s>c") == [(2, 1), (5, 2), (7, 3), (10, 1)]
    assert splitter.pre_tokenize("") == splitter.pre_tokenize("!") == []


def test_in_a_composite_a_match_is_final_and_the_last_gaps_stay():
    members = [RegexPreTokenizer(r"\d{2}"), RegexPreTokenizer(r"\w")]
    splitter = CompositePreTokenizer(members, {"1a": 7})
    assert splitter.pre_tokenizers == members
    assert splitter.pre_tokenize("123, 11a!") == [(0, 2), (2, 1), (3, 2), (5, 1), (6, 2), (8, 1)]
    nested = CompositePreTokenizer([CompositePreTokenizer(members[:1]), members[1]])
    assert pickle.loads(pickle.dumps(nested)).pre_tokenize("12ab") == [(0, 2), (2, 1), (3, 1)]


def test_bad_pre_tokenizers():
    with pytest.raises(TokenizerError, match="cannot use the pattern"):
        RegexPreTokenizer("(")
    for members in (None, [None], [r"\w"]):
        with pytest.raises(TokenizerError, match="pre_tokenizers must be a list"):
            CompositePreTokenizer(members)


def sentencepiece_sample(name):
    data = (SAMPLES / "models" / name / "tokenizer.model").read_bytes()
    return data, sentencepiece.SentencePieceProcessor(model_proto=data)


@pytest.mark.parametrize("name", ["sp-bpe", "sp-unigram"])
@pytest.mark.parametrize(("bos", "eos"), [(True, False), (False, True)])
def test_sentencepiece_from_a_stream(name, bos, eos):
    data, engine = sentencepiece_sample(name)
    stream = io.BytesIO(data)
    tokenizer = SentencePieceTokenizer.create(stream, bos, eos)
    assert not stream.closed
    rng = random.Random(0)
    for text in ("", "a\0b", *(random_text(rng) for _ in range(20))):
        ids = engine.encode(text, add_bos=bos, add_eos=eos)
        assert tokenizer.encode(text) == ids
        assert tokenizer.decode(ids) == engine.decode(ids)


def test_sentencepiece_special_tokens_are_matched_and_come_back():
    data, engine = sentencepiece_sample("sp-bpe")
    specials = {"<|a▁b|>": 5000, "</s>": 2}
    made = SentencePieceTokenizer.create(io.BytesIO(data), special_tokens=specials)
    tokenizer = pickle.loads(pickle.dumps(made))
    text = "one<|a▁b|>two </s> three"
    one, two, three = engine.encode(["one", "two ", " three"])
    ids = tokenizer.encode(text)
    assert ids == [1, *one, 5000, *two, 2, *three]
    assert tokenizer.decode(ids) == text
    assert tokenizer.encode(text, parse_special=False) == engine.encode(text, add_bos=True)


@pytest.mark.parametrize(
    ("stream", "message"),
    [
        ("tokenizer.model", "binary stream"),
        (io.StringIO("text"), "binary stream"),
        (io.BytesIO(), "is empty"),
        (io.BytesIO(b"\n\xff"), "damaged"),
    ],
)
def test_bad_streams(stream, message):
    with pytest.raises(TokenizerError, match=f"model_stream: .*{message}"):
        SentencePieceTokenizer.create(stream)


@pytest.mark.parametrize("merges", [np.array([["a", "b"]]), ["#version: 0.2", "a b"]])
def test_merges_may_be_an_array_or_the_lines_of_their_file(merges):
    assert create(merges=merges, fuse_unknown_tokens=np.True_).encode("ab") == [3]


def test_a_component_needs_only_its_type():
    options = {"normalizer": {"type": "BertNormalizer"}, "pre_tokenizer": {"type": "ByteLevel"}}
    trained = train_bpe(["Ab ab"], vocab_size=np.int64(300), **options)
    assert [token.piece for token in trained.tokenize("AB")] == ["Ġab"]


def test_arguments_that_do_not_fit_are_named():
    with pytest.raises(TokenizerError, match="no preset 'nope'"):
        load("sample:byte-bpe", preset="nope")
    with pytest.warns(TokenizerWarning, match="pattern is for tiktoken rank files"):
        load("sample:byte-bpe", pattern=".")
    with pytest.raises(TypeError, match="load first"):
        diagnose("sample:byte-bpe")
