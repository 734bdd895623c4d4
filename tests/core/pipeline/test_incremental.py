"""A document that is edited and encoded in blocks equals one encode of its whole text."""

import random

import pytest

from tests.support.random_models import (
    ours,
    random_document,
    random_sentencepiece,
    random_text,
    seeds,
)
from tests.support.version_2 import random_document_2
from toktrace import TokenizerError
from toktrace.base.cancellation import with_checkpoint
from toktrace.formats import sentencepiece
from toktrace.pipeline import incremental as document_module
from toktrace.pipeline.flags import EncodeFlags
from toktrace.pipeline.incremental import IncrementalEncoding
from toktrace.sources.resolve import open_source

SAMPLES = ["byte-bpe", "suffix-bpe", "wordpiece", "sp-bpe", "sp-unigram", "split-sequence"]


@pytest.fixture
def small_blocks(monkeypatch):
    monkeypatch.setattr(document_module, "BLOCK_BYTES", 24)


def long_text(rng, parts=20):
    oddness = rng.choice([0.05, 0.3, 0.7])
    return "".join(random_text(rng, oddness=oddness) for _ in range(parts))


def assert_edits_are_exact(pipeline, rng):
    flags = rng.random() < 0.7, rng.random() < 0.7
    document = IncrementalEncoding(pipeline, long_text(rng), EncodeFlags(*flags))
    for _ in range(6):
        text, size = document.text, document.size_bytes
        whole = pipeline.tokenize(text, EncodeFlags(*flags))
        start = rng.randint(0, size)
        excerpt = document.excerpt(start, min(size, start + rng.randint(0, 60)))
        if rng.random() < 0.6:
            assert document.tokens() == whole, text
            assert document.token_count == len(whole)
            excerpt = document.excerpt(*excerpt.byte_span)
            assert whole[excerpt.first_index :][: len(excerpt.tokens)] == excerpt.tokens
        low, high = excerpt.byte_span
        assert low <= start <= high
        inside = [t for t in whole if t.byte_span and low < t.byte_span[0] < high]
        assert [t for t in excerpt.tokens if t.byte_span and low < t.byte_span[0] < high] == inside
        assert text.encode()[excerpt.context_start :].startswith(excerpt.context.encode())

        first = rng.choice([0, len(text), rng.randint(0, len(text)), rng.randint(0, len(text))])
        last = min(len(text), first + rng.choice([0, 1, 3, 70]))
        inserted = random_text(rng, rng.choice([0, 1, 2, 30]))
        offsets = (len(text[:at].encode()) for at in (first, last))
        document = document.edited(*offsets, inserted)
        assert document.text == text[:first] + inserted + text[last:]


@pytest.mark.usefixtures("small_blocks")
@pytest.mark.parametrize("draw", [random_document, random_document_2])
@pytest.mark.parametrize("batch", seeds(8))
def test_random_pipelines(batch, draw):
    checked = 0
    for seed in range(batch * 15, batch * 15 + 15):
        rng = random.Random(seed)
        try:
            pipeline = ours(draw(rng))
        except TokenizerError:
            continue
        assert_edits_are_exact(pipeline, rng)
        checked += 1
    assert checked > 10


@pytest.mark.usefixtures("small_blocks")
@pytest.mark.parametrize("seed", seeds(30))
def test_random_sentencepiece_models(seed):
    rng = random.Random(seed)
    assert_edits_are_exact(sentencepiece.read(random_sentencepiece(rng)), rng)


@pytest.mark.usefixtures("small_blocks")
@pytest.mark.parametrize("name", SAMPLES)
@pytest.mark.parametrize("seed", seeds(3))
def test_samples(name, seed):
    assert_edits_are_exact(open_source(f"sample:{name}"), random.Random(seed))


@pytest.mark.parametrize("name", SAMPLES)
@pytest.mark.parametrize("sentence", ["The tide turns at 10:45. ", "港の灯台は、夜に光る。"])
def test_an_edit_in_a_long_text_encodes_little(name, sentence):
    text = sentence * 4000
    middle = len(sentence.encode()) * 2000
    document = IncrementalEncoding(open_source(f"sample:{name}"), text)
    first_look = document.excerpt(middle, middle + 100, most_bytes=8000)
    # A running total needs all the text before the place.
    assert first_look is None if name == "sp-unigram" else first_look.first_index is None
    assert document.token_count is None
    document.complete()
    edited = document.edited(middle, middle, "x")
    assert (
        edited.excerpt(0, middle + 100 if name == "sp-unigram" else 2 * middle, most_bytes=5000)
        is not None
    )


def test_without_a_proved_cut_the_whole_text_is_needed():
    document = IncrementalEncoding(open_source("sample:byte-bpe"), "tide" * 4000)
    assert document.excerpt(0, 10, most_bytes=5000) is None
    assert document.excerpt(0, 10).byte_span == (0, 16_000)


def test_completing_can_be_cancelled_and_taken_up_again():
    pipeline, text = open_source("sample:byte-bpe"), "The tide turns. " * 3000
    document, calls = IncrementalEncoding(pipeline, text), iter(range(40))
    with pytest.raises(StopIteration), with_checkpoint(calls.__next__):
        document.complete()
    assert document.token_count is None
    assert document.tokens() == pipeline.tokenize(text)
