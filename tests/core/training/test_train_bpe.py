import json
import pickle
import random
from itertools import product
from pathlib import Path

import pytest
import tokenizers

import toktrace
from tests.support.invariants import assert_consistent
from tests.support.random_models import random_text
from toktrace import TokenizerError, TokenizerWarning, train_bpe
from toktrace.formats.json_writer import tokenizer_text

pytestmark = pytest.mark.filterwarnings("error::toktrace.TokenizerWarning")

TEXT = (Path(__file__).parents[3] / "sample_models/text.txt").read_text(encoding="utf-8")
TRICKY = "### ##a a## </w> a</w>b </w></w> é🤗 <é>"
MARKERS = list(product([None, "##", "▁▁"], [None, "</w>", "◼"]))
SPLITS = {
    "usual": None,
    "drops spaces": {"type": "WhitespaceSplit"},
    "keeps spaces": toktrace.CompositePreTokenizer([toktrace.RegexPreTokenizer(r" ?\p{L}+")]),
    "metaspace": {"type": "Metaspace", "replacement": "␣"},
}


def saved(tokenizer):
    return tokenizer_text(tokenizer._pipeline)


def test_the_suffix_reaches_training_encoding_and_decoding():
    tokenizer = train_bpe(
        ["Wel come to the 🤗 Tok en izers libr ary."], vocab_size=100, end_of_word_suffix="</w>"
    )
    text = "Welcome to the 🤗 Tokenizers library."
    engine = tokenizers.Tokenizer.from_str(saved(tokenizer))
    ids = tokenizer.encode(text)
    assert ids == engine.encode(text).ids
    assert tokenizer.decode(ids) == engine.decode(ids) == "Welcome to the 🤗 Tokenizers library ."


@pytest.mark.parametrize("split", SPLITS)
@pytest.mark.parametrize("byte_level", [False, True])
@pytest.mark.parametrize(("prefix", "suffix"), MARKERS)
def test_every_combination_decodes_and_saves(prefix, suffix, byte_level, split):
    tokenizer = train_bpe(
        [TEXT[:600], TRICKY, TRICKY, TRICKY],
        vocab_size=1200,
        continuing_subword_prefix=prefix,
        end_of_word_suffix=suffix,
        byte_level=byte_level,
        pre_tokenizer=SPLITS[split],
        special_tokens=["<é>"],
    )
    engine = tokenizers.Tokenizer.from_str(saved(tokenizer))
    # Reversed, characters stand in places where training never saw them.
    words = TRICKY.removesuffix(" <é>") + " " + TEXT[:60][::-1].strip()
    drops_spaces = split == "drops spaces" or (split == "usual" and not byte_level)
    expected = words
    if drops_spaces:
        cutter = (
            engine.pre_tokenizer
            if split == "usual"
            else tokenizers.pre_tokenizers.Split(" ", "removed")
        )
        pieces = [word for word, _ in cutter.pre_tokenize_str(words)]
        expected = (" " if prefix or suffix else "").join(pieces)
    assert tokenizer.decode(tokenizer.encode(words)) == expected
    assert tokenizer.decode(tokenizer.encode("<é>")) == "<é>"
    rng = random.Random(0)
    for text in (words, TRICKY, *(random_text(rng) for _ in range(4))):
        ids = tokenizer.encode(text)
        assert ids == engine.encode(text).ids
        assert not ids or tokenizer.decode(ids) == engine.decode(ids, skip_special_tokens=False)
    assert_consistent(tokenizer._pipeline, words)


def test_byte_level_brings_back_text_that_it_never_saw():
    tokenizer = train_bpe(TEXT[:300], vocab_size=600, byte_level=True, end_of_word_suffix="</w>")
    text = "  \0\r\n𠮷 \t☃ "
    assert tokenizer.decode(tokenizer.encode(text)) == text


def test_the_size_is_met_and_the_order_of_texts_does_not_matter():
    lines = TEXT.split("\n")
    first, second = (train_bpe(iter(each), vocab_size=500) for each in (lines, lines[::-1]))
    assert saved(first) == saved(second)
    assert sorted(json.loads(saved(first))["model"]["vocab"].values()) == list(range(500))


def test_special_tokens_keep_their_ids_and_are_not_trained_on():
    tokenizer = train_bpe(
        ["AB<x>AB<y>"],
        vocab_size=20,
        special_tokens={"<x>": 1, "<y>": 90},
        unknown_token="<unk>",
        fuse_unknown_tokens=True,
        beginning_of_sentence_token="<s>",
        normalizer={"type": "Lowercase"},
    )
    engine = tokenizers.Tokenizer.from_str(saved(tokenizer))
    assert engine.get_vocab() == {
        "<unk>": 0,
        "<x>": 1,
        "<s>": 2,
        "a": 3,
        "b": 4,
        "ab": 5,
        "<y>": 90,
    }
    text = "Ab<y>zz<x>"
    assert tokenizer.encode(text) == engine.encode(text).ids == [2, 5, 90, 0, 1]
    assert pickle.loads(pickle.dumps(tokenizer)).beginning_of_sentence_token == "<s>"


def test_an_alphabet_that_does_not_fit_is_kept_with_a_warning():
    with pytest.warns(TokenizerWarning, match="vocab_size is 3, .* take 6"):
        tokenizer = train_bpe(["abc"], vocab_size=3, end_of_word_suffix="</w>")
    assert tokenizer.decode(tokenizer.encode("cab a")) == "cab a"


def test_a_marker_that_is_also_a_character_is_warned_of():
    with pytest.warns(TokenizerWarning, match="end_of_word_suffix '_' is also a character"):
        train_bpe(["snake_case"], vocab_size=50, end_of_word_suffix="_")


@pytest.mark.parametrize(
    ("texts", "options", "message"),
    [
        ([], {}, "nothing to train on"),
        ([" \n"], {}, "nothing to train on"),
        (["a\ud800"], {}, "lone surrogate"),
        (["a"], {"vocab_size": 0}, "vocab_size must be"),
        (["a"], {"vocab_size": "9"}, "vocab_size must be"),
        (["a"], {"merges": []}, "learns its merges"),
        (["a"], {"special_tokens": {"<a>": 0, "<b>": 0}}, "the id 0, which"),
    ],
)
def test_bad_arguments(texts, options, message):
    with pytest.raises(TokenizerError, match=message):
        train_bpe(texts, **{"vocab_size": 9, **options})
