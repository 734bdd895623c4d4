"""The columns and windows of `tokenize`, where the random pipelines do not reach."""

import itertools
import pickle
import random
from pathlib import Path

import numpy as np
import pytest
import tokenizers

import toktrace
from tests.support.every_format import AWKWARD, NAMES, pipeline_of
from tests.support.random_models import random_text, seeds
from tests.support.random_windows import columns
from toktrace import TokenizerError
from toktrace.sources.samples import sample_folder

BERT = toktrace.load("sample:wordpiece")


@pytest.mark.parametrize("seed", seeds(5))
def test_char_spans_are_the_offsets_of_an_engine_that_does_not_trim(seed):
    rng, path = random.Random(seed), sample_folder("byte-bpe") / "tokenizer.json"
    engine, texts = tokenizers.Tokenizer.from_file(str(path)), [random_text(rng, 30) for _ in "ab"]
    engine.post_processor = None
    engine.enable_truncation(12, stride=1)
    theirs, ours = engine.encode(*texts), toktrace.load(path).tokenize(*texts, 12, 1)
    assert [it.char_spans for it in (ours, *ours.overflowing)] == [
        it.offsets for it in (theirs, *theirs.overflowing)
    ]


@pytest.mark.parametrize("name", NAMES)
def test_in_every_format_the_windows_hold_each_text_as_it_is_alone(name, tmp_path):
    tok = toktrace.Tokenizer(pipeline_of(name, tmp_path))
    alone = [tok.tokenize(text, add_special=False) for text in ("the tide", AWKWARD)]
    whole = tok.tokenize("the tide", AWKWARD)
    first = tok.tokenize("the tide", AWKWARD, len(whole) - len(alone[1]) + 3, 0, "only_second")
    rows = [
        (token, span, word)
        for window in (first, *first.overflowing)
        for token, span, word in [
            row for row in zip(window, window.char_spans, window.word_ids, strict=True) if row[1]
        ][len(alone[0]) :]
    ]
    assert rows == list(zip(alone[1], alone[1].char_spans, alone[1].word_ids, strict=True))
    assert [it for it in whole.sequence_ids if it is not None] == [
        number for number, each in enumerate(alone) for _ in each
    ]


def test_sentencepiece_has_a_bos_for_each_text_and_a_word_for_each_mark():
    tok = toktrace.load("sample:sp-bpe")
    found, second = tok.tokenize("Hello wide", "world"), tok.encode("world")
    assert found.ids == tok.encode("Hello wide") + second
    assert found.type_ids == [0] * (len(found) - len(second)) + [1] * len(second)
    assert [(token.piece, word) for token, word in zip(found, found.word_ids, strict=True)] == [
        *(("<s>", None), ("▁Hello", 0), ("▁wid", 1), ("e", 1)),
        *(("<s>", None), ("▁wor", 0), ("ld", 0)),
    ]


def test_a_gguf_of_berts_type_has_the_pair_of_its_original():
    folder = Path(__file__).parents[2] / "cases" / "gguf-keeps-accents" / "fixed"
    expected = tokenizers.Tokenizer.from_file(str(folder / "original.json")).encode("a b", "c")
    found = toktrace.load(folder / "vocab.gguf").tokenize("a b", "c")
    assert (found.ids, found.type_ids) == (expected.ids, expected.type_ids)


def test_the_side_is_the_calls_or_else_the_configs():
    left = BERT.with_options({"tokenizer_config.truncation_side": "left"})
    assert left.tokenize("a b c", max_length=3).ids == BERT.encode("c")
    assert left.tokenize("a b c", max_length=3, truncation_side="right").ids == BERT.encode("a")


def test_a_slice_and_a_pickle_keep_the_columns():
    found = BERT.tokenize("a b", "c é e f", max_length=8)
    part = found[::-1][1:4]
    assert (part.char_spans, part.type_ids) == ([(4, 5), (2, 3), (0, 1)], [1, 1, 1])
    assert (part.overflowing, found.overflowing[0].overflowing) == ([], [])
    assert columns(pickle.loads(pickle.dumps(found))) == columns(found)


def test_too_many_windows_are_refused_but_the_first_is_given():
    text = "a " * 20_000
    found = BERT.tokenize(text, text, max_length=13)
    assert found.ids == BERT.tokenize("a " * 5, "a " * 5).ids
    assert "window 1 of 16,000,000" in str(found)
    with pytest.raises(TokenizerError, match=r"16,000,000 windows.*limit.*only_second"):
        _ = found.overflowing
    with pytest.raises(TokenizerError, match="smaller stride"):
        _ = BERT.tokenize(text, max_length=1002, stride=999).overflowing


@pytest.mark.parametrize(
    ("arguments", "error", "cause"),
    [
        ({"pair": ["b"]}, TypeError, "pair must be a str"),
        ({"max_length": 2.5}, TokenizerError, "max_length must be a whole number"),
        ({"max_length": None, "truncation": "first"}, TokenizerError, "must be one of"),
        ({"max_length": -1}, TokenizerError, "from 0 up"),
        ({"max_length": 5, "truncation": "longest"}, TokenizerError, "only_first"),
        ({"max_length": 5, "stride": 3}, TokenizerError, "less than 3"),
        ({"max_length": 5, "truncation": "only_second"}, TokenizerError, "only one text"),
        (
            {"pair": "e", "max_length": 7, "truncation": "only_second"},
            TokenizerError,
            "the first text takes 4",
        ),
    ],
)
def test_a_call_that_cannot_work_says_why(arguments, error, cause):
    with pytest.raises(error, match=cause):
        BERT.tokenize("a b c d", **arguments)


def test_the_engines_surprises_are_pointed_out():
    def template(*names):
        return [{"Sequence": {"id": name, "type_id": 0}} for name in names]

    plain = {"single": template("A"), "pair": template("A", "B"), "special_tokens": {}}
    like_t5 = BERT.with_options({"post_processor": {"type": "TemplateProcessing", **plain}})
    bare = BERT.with_options({"post_processor": None})
    assert "type id 0 in the first window and 1" in str(like_t5.tokenize("a", "b c d", 3))
    assert "sequence ids do not name" in str(bare.tokenize("a", "b c d", 3))
    assert "leaves a text no room" in str(BERT.tokenize("a b c", max_length=1))
    assert "\n!" not in str(BERT.tokenize("a", "b c d", 6))


@pytest.mark.parametrize("truncation", [True, False, None, "do_not_truncate"])
@pytest.mark.parametrize("max_length", [None, np.uint8(9)])
def test_truncation_takes_what_transformers_takes(truncation, max_length):
    from transformers import AutoTokenizer

    engine = AutoTokenizer.from_pretrained(sample_folder("wordpiece"), model_max_length=12)
    texts = ["the way is not the time to go"] * 2
    theirs = engine(*texts, truncation=truncation, max_length=max_length and int(max_length))
    tokens = toktrace.load(engine).tokenize(*texts, max_length, np.uint8(1), truncation)
    assert tokens.ids == theirs["input_ids"]
    assert bool(tokens.overflowing) == (len(tokens) < 19)


def test_truncation_with_no_length_to_cut_at_says_so():
    with pytest.warns(toktrace.TokenizerWarning, match="no model_max_length"):
        toktrace.load("sample:sp-bpe").tokenize("the tide", truncation=True)


@pytest.mark.parametrize("side", ["right", "left"])
def test_a_class_that_runs_in_python_cuts_a_pair_as_it_does(side):
    from transformers import ByT5Tokenizer

    engine = ByT5Tokenizer(truncation_side=side)
    tok = toktrace.load(engine)
    for first, second, length in itertools.product(range(1, 8), range(1, 8), range(4, 12)):
        texts = "abcdefg"[:first], "ABCDEFG"[:second]
        theirs = engine(*texts, truncation=True, max_length=length)["input_ids"]
        assert tok.tokenize(*texts, length).ids == theirs
