"""Random pipelines and texts give the ids and decodes of `tokenizers`."""

import random

import pytest

from tests.support.invariants import assert_consistent
from tests.support.random_models import ours, random_document, random_text, seeds, theirs
from toktrace import TokenizerError
from toktrace.pipeline.flags import EncodeFlags
from toktrace.pipeline.options import with_options

PANICKED = object()


def unless_it_panics(call, *arguments, **keywords):
    try:
        return call(*arguments, **keywords)
    except BaseException as error:
        if type(error).__name__ != "PanicException":
            raise
        return PANICKED


def has_ambiguous_added_tokens(pipeline):
    """The engine's answer then depends on the order of a hash map, or it never answers."""
    patterns = [pipeline.normalize(t.content) for t in pipeline.added_tokens.tokens if t.normalized]
    return "" in patterns or len(set(patterns)) < len(patterns)


@pytest.mark.parametrize("batch", seeds(10))
def test_random_pipelines(batch):
    compared = 0
    for seed in range(batch * 25, batch * 25 + 25):
        rng = random.Random(seed)
        document = random_document(rng)
        try:
            pipeline = ours(document)
        except TokenizerError as error:
            assert "TemplateProcessing" in str(error)
            continue
        if has_ambiguous_added_tokens(pipeline):
            continue
        engine = theirs(document)
        for _ in range(12):
            text = random_text(rng, rng.choice([4, 12, 60]))
            add_special, parse_special, skip = (rng.random() < 0.6 for _ in range(3))
            engine.encode_special_tokens = not parse_special
            expected = unless_it_panics(engine.encode, text, add_special_tokens=add_special)
            if expected is PANICKED:
                continue
            assert pipeline.encode(text, EncodeFlags(add_special, parse_special)) == expected.ids, (
                seed,
                text,
            )
            assert_consistent(pipeline, text, parse_special)
            ids = rng.choice([expected.ids, rng.choices(range(pipeline.size), k=6)])
            decoded = unless_it_panics(engine.decode, ids, skip_special_tokens=skip)
            assert decoded in (PANICKED, pipeline.decode(ids, skip)), (seed, ids)
            compared += 1
    assert compared > 200


@pytest.mark.parametrize("seed", seeds(20))
def test_stored_limits_apply_only_when_switched_on(seed):
    rng = random.Random(seed)
    side = lambda: rng.choice(["Left", "Right"])  # noqa: E731
    document = {
        "pre_tokenizer": {"type": "Whitespace"},
        "model": {"type": "WordLevel", "vocab": {"?": 0, "the": 1, "a": 2}, "unk_token": "?"},
        "post_processor": {"type": "BertProcessing", "sep": ["a", 2], "cls": ["a", 2]},
    }
    limited = document | {
        "truncation": {
            "max_length": rng.randint(2, 9),
            "direction": side(),
            "strategy": "LongestFirst",
            "stride": 0,
        },
        "padding": {
            "strategy": rng.choice(["BatchLongest", {"Fixed": 7}]),
            "direction": side(),
            "pad_to_multiple_of": rng.choice([None, 4]),
            "pad_id": 1,
            "pad_type_id": 0,
            "pad_token": "the",
        },
    }
    text, add_special = random_text(rng), rng.random() < 0.5
    applied = with_options(ours(limited), {"truncation.enabled": True, "padding.enabled": True})
    for pipeline, engine in ((ours(limited), theirs(document)), (applied, theirs(limited))):
        expected = engine.encode(text, add_special_tokens=add_special).ids
        assert pipeline.tokenize(text, EncodeFlags(add_special)).ids == expected
