"""Options by dotted name."""

import json
import pickle
import random
import warnings

import pytest

import toktrace
from tests.support.random_models import ours, random_document, random_text, theirs
from toktrace import TokenizerError, TokenizerWarning
from toktrace.pipeline.options import parse_setting, stage_options, with_options
from toktrace.sources.resolve import open_source


@pytest.mark.parametrize("seed", range(40))
def test_flipping_a_flag_equals_loading_a_file_with_it_flipped(seed):
    rng = random.Random(seed)
    document = random_document(rng) | {"post_processor": None, "added_tokens": []}
    pipeline, text = ours(document), random_text(rng, 20)
    before = pipeline.encode(text)
    for option in stage_options(pipeline):
        if option.type == "bool":
            flipped = json.loads(json.dumps(document))
            part = flipped[option.slot]
            if part["type"] == "Sequence":
                part = next(v for v in part.values() if isinstance(v, list))[option.index]
            part[option.field.name] = not option.value
            changed = with_options(pipeline, {option.name: not option.value})
            assert changed.encode(text) == theirs(flipped).encode(text).ids, option.name
    assert pipeline.encode(text) == before


def test_a_changed_tokenizer_shares_the_vocabulary_and_says_that_it_is_modified():
    pipeline = open_source("sample:byte-bpe")
    changed = with_options(pipeline, {"pre_tokenizer.add_prefix_space": True})
    assert changed.model.vocabulary is pipeline.model.vocabulary
    assert changed.label == f"{pipeline.label} (modified)"
    assert changed.encode("tide") == pipeline.encode(" tide")
    assert pickle.loads(pickle.dumps(changed)).encode("tide") == changed.encode("tide")


def test_an_index_is_needed_only_where_several_members_have_the_option():
    pipeline = open_source("sample:split-sequence")
    assert with_options(pipeline, {"pre_tokenizer.use_regex": True}).changes == (
        ("pre_tokenizer.3.use_regex", True),
    )
    with pytest.raises(TokenizerError, match=r"pre_tokenizer\.0\.pattern or pre_tokenizer\.1"):
        with_options(pipeline, {"pre_tokenizer.pattern": "a"})


def test_an_added_token_is_named_by_its_content():
    tokenizer = toktrace.load("sample:wordpiece")
    changed = tokenizer.with_options({"added_tokens[[MASK]].lstrip": True})
    assert changed.tokenize("a  [MASK]", add_special=False).byte_spans == [(0, 1), (1, 9)]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"model.end_of_word_sufix": "x"}, "did you mean model.end_of_word_suffix"),
        ({"model.fuse_unk": "yes"}, "must be true or false"),
        ({"added_tokens[nope].lstrip": True}, "no added token 'nope'"),
        ({"decoder": {"type": "Nope"}}, "unknown type"),
    ],
)
def test_a_bad_option_is_named(options, message):
    with pytest.raises(TokenizerError, match=message):
        toktrace.load("sample:suffix-bpe").with_options(options)


@pytest.mark.parametrize(
    ("name", "typed", "value"),
    [
        ("model.end_of_word_suffix", "</w>", "</w>"),
        ("model.end_of_word_suffix", "null", None),
        ("model.end_of_word_suffix", '"null"', "null"),
        ("decoder.suffix", "12", "12"),
        ("model.fuse_unk", "True", True),
        ("decoder", "null", None),
    ],
)
def test_typed_values(name, typed, value):
    assert parse_setting(open_source("sample:suffix-bpe"), name, typed) == value


def test_a_marker_that_no_entry_carries_gives_a_warning():
    with pytest.warns(TokenizerWarning, match="no vocabulary entry carries that suffix"):
        toktrace.load("sample:suffix-lost").with_options({"model.end_of_word_suffix": "</w>"})
    with warnings.catch_warnings(action="error"):
        bare = toktrace.load("sample:suffix-bpe").with_options({"model.end_of_word_suffix": None})
        bare.with_options({"model.end_of_word_suffix": "</w>"})
