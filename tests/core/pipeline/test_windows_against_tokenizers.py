"""Pairs, truncation, windows and word ids are those of `tokenizers`, errors included."""

import random

import pytest

from tests.core.pipeline.test_against_tokenizers import PANICKED, has_ambiguous_added_tokens
from tests.support.random_models import ours, seeds, theirs
from tests.support.random_windows import applied_limits, columns, random_call, random_pair_document
from toktrace import Tokenizer, TokenizerError

REFUSED = "refused"


def their_answer(engine, call):
    engine.encode_special_tokens = not call["parse_special"]
    try:
        if "max_length" in call:
            engine.enable_truncation(
                call["max_length"],
                stride=call["stride"],
                strategy=call["truncation"],
                direction=call["truncation_side"],
            )
        found = engine.encode(call["text"], call["pair"], add_special_tokens=call["add_special"])
    except BaseException as error:
        if not isinstance(error, Exception) and type(error).__name__ != "PanicException":
            raise
        # It also panics over offsets, for a few normalizers.
        is_ours = isinstance(error, Exception) or "stride" in str(error) or "not yet" in str(error)
        return REFUSED if is_ours else PANICKED
    return columns(found)


def our_answer(tokenizer, call):
    try:
        return columns(tokenizer.tokenize(**call))
    except TokenizerError:
        return REFUSED


@pytest.mark.parametrize("batch", seeds(6))
def test_random_pipelines(batch):
    with_windows = refused = 0
    for seed in range(batch * 25, batch * 25 + 25):
        rng = random.Random(seed)
        document = random_pair_document(rng)
        try:
            pipeline = ours(document)
        except TokenizerError as error:
            assert "TemplateProcessing" in str(error)
            continue
        if has_ambiguous_added_tokens(pipeline):
            continue
        tokenizer = Tokenizer(pipeline).with_options(applied_limits(document))
        engine = theirs(document)
        # A call's truncation stays on the engine, so the calls without one go first.
        for call in sorted((random_call(rng) for _ in range(10)), key=len):
            if (expected := their_answer(engine, call)) is PANICKED:
                continue
            assert our_answer(tokenizer, call) == expected, (seed, call)
            refused += expected == REFUSED
            with_windows += expected != REFUSED and len(expected) > 1
    assert with_windows > 12
    assert refused > 5
