"""A long text, encoded in blocks, has the tokens of one encode of all of it."""

import random

import pytest

from tests.support.long_texts import SAMPLES, TEXT, as_long
from tests.support.random_models import ours, random_document, random_text, seeds
from toktrace import TokenizerError
from toktrace.base.cancellation import with_progress
from toktrace.pipeline.encoded import EncodedText
from toktrace.pipeline.flags import EncodeFlags
from toktrace.pipeline.options import with_options
from toktrace.sources.resolve import open_source
from toktrace.text.spans import PackedSpans


def assert_as_whole(pipeline, text, flags):
    whole = pipeline.tokenize(text, flags)
    with as_long():
        found = EncodedText(pipeline, text, flags)
        assert isinstance(found.own.byte_spans, PackedSpans)
        assert found.ids == whole.ids
        assert found.tokens == whole
        for some in (slice(2), slice(3, 9), slice(-3, None), slice(None, -5, -1)):
            assert found.tokens[some] == whole[some]


@pytest.mark.parametrize("name", SAMPLES)
def test_a_sample_is_encoded_in_many_blocks(name):
    shares = []
    with with_progress(lambda _, share: shares.append(share)):
        assert_as_whole(open_source(f"sample:{name}"), TEXT, EncodeFlags())
    assert len(set(shares)) > 20


@pytest.mark.parametrize("seed", seeds(30))
def test_random_pipelines(seed):
    rng = random.Random(seed)
    text = "the tide " * 3 + "".join(random_text(rng) for _ in range(20))
    flags = EncodeFlags(rng.random() < 0.7, rng.random() < 0.7)
    try:
        pipeline = ours(random_document(rng))
        pipeline.encode(text, flags)
    except TokenizerError:
        return
    assert_as_whole(pipeline, text, flags)


@pytest.mark.parametrize("direction", ["Left", "Right"])
@pytest.mark.parametrize("limit", ["truncation", "padding"])
def test_truncation_and_padding_see_the_whole_text(limit, direction):
    value = {
        "truncation": {"max_length": 50, "strategy": "LongestFirst", "stride": 0},
        "padding": {"strategy": {"Fixed": 5000}, "pad_id": 0, "pad_type_id": 0, "pad_token": "x"},
    }[limit]
    changes = {limit: value | {"direction": direction}, f"{limit}.enabled": True}
    pipeline = with_options(open_source("sample:wordpiece"), changes)
    assert len(pipeline.encode(TEXT)) in (50, 5000)
    assert_as_whole(pipeline, TEXT, EncodeFlags())
