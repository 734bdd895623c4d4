"""Pairs and truncation give the ids and type ids of `tokenizers` 1.0, which has no windows."""

import json
import random

import pytest
from tokenizers import Truncation

from tests.support.random_models import seeds
from tests.support.random_windows import applied_limits, random_call, with_random_ends
from tests.support.version_2 import random_document_2, random_text
from tests.tokenizers_1.test_random_pipelines import compiled, read
from toktrace import Tokenizer, TokenizerError


def their_answer(engine, text, pair, add_special, parse_special, **limit):
    flags = {"add_special_tokens": add_special, "encode_special_tokens": not parse_special}
    if limit:
        flags["truncation"] = Truncation(
            limit["max_length"], limit["truncation"], limit["truncation_side"]
        )
    try:
        found = engine.encode(text if pair is None else (text, pair), **flags)
    except ValueError:
        return None
    return found.ids, found.type_ids


def our_answer(tokenizer, call):
    try:
        found = tokenizer.tokenize(**call | {"stride": 0})
    except TokenizerError:
        return None
    return found.ids, found.type_ids


@pytest.mark.parametrize("batch", seeds(6))
def test_random_pipelines(batch):
    compared = 0
    for seed in range(batch * 25, batch * 25 + 25):
        rng = random.Random(seed)
        document = with_random_ends(rng, random_document_2(rng))
        pipeline, engine = read(json.dumps(document)), compiled(json.dumps(document))
        assert (pipeline is None) == (engine is None), seed
        if pipeline is None:
            continue
        tokenizer = Tokenizer(pipeline).with_options(applied_limits(document))
        for _ in range(10):
            call = random_call(rng, random_text)
            assert our_answer(tokenizer, call) == their_answer(engine, **call), (seed, call)
            compared += 1
    assert compared > 30
