"""A long text's round trip and findings are those that the slow way gives."""

import random

import pytest

from tests.support.long_texts import SAMPLES, TEXT, as_long
from tests.support.random_models import ours, random_document, random_text, seeds
from toktrace import TokenizerError
from toktrace.doctor.examine import text_findings
from toktrace.explain.long_round_trip import round_trip_of
from toktrace.explain.round_trip import round_trip
from toktrace.pipeline.encoded import EncodedText
from toktrace.pipeline.options import with_options
from toktrace.sources.resolve import open_source
from toktrace.text import spans


def long_way(pipeline, text):
    with as_long():
        return round_trip_of(EncodedText(pipeline, text))


@pytest.mark.parametrize("name", SAMPLES)
def test_the_same_losses_and_findings(name, monkeypatch):
    pipeline = open_source(f"sample:{name}")
    assert tuple(long_way(pipeline, TEXT).losses) == round_trip(pipeline, TEXT).losses
    expected = [each.to_dict() for each in text_findings(pipeline, TEXT)]
    monkeypatch.setattr(spans, "_MAX_IN_TUPLE", 10)
    with as_long():
        assert [each.to_dict() for each in text_findings(pipeline, TEXT)] == expected


@pytest.mark.parametrize("direction", ["Left", "Right"])
def test_what_truncation_cuts_off_is_lost(direction):
    limit = {"max_length": 90, "strategy": "LongestFirst", "stride": 0, "direction": direction}
    changes = {"truncation": limit, "truncation.enabled": True}
    pipeline = with_options(open_source("sample:wordpiece"), changes)
    found = long_way(pipeline, TEXT)
    assert "truncated" in [loss.cause.label for loss in found.losses]
    assert tuple(found.losses) == round_trip(pipeline, TEXT).losses


@pytest.mark.parametrize("seed", seeds(30))
def test_the_losses_account_for_every_change(seed):
    rng = random.Random(seed)
    text = "the tide " * 3 + "".join(random_text(rng) for _ in range(20))
    try:
        pipeline = ours(random_document(rng))
        decoded = round_trip(pipeline, text).decoded
    except TokenizerError:
        return
    data, rebuilt, done = text.encode(), b"", 0
    for (start, end), (low, _), _, after, _ in long_way(pipeline, text).losses:
        assert done <= start
        rebuilt += data[done:start]
        assert len(rebuilt) == low
        rebuilt, done = rebuilt + after.encode(), end
    assert (rebuilt + data[done:]).decode() == decoded
