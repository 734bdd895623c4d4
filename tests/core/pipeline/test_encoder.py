"""The word caches."""

import random
import tracemalloc

from toktrace.pipeline import encoder
from toktrace.sources.resolve import open_source


def test_memory_stays_bounded_however_many_words_are_seen(monkeypatch):
    monkeypatch.setattr(encoder, "CACHE_BYTES", 50_000)
    pipeline, rng = open_source("sample:byte-bpe"), random.Random(0)
    text = "The tide turns."
    before = pipeline.encode(text)
    tracemalloc.start()
    for _ in range(10):
        pipeline.encode(" ".join("".join(rng.choices("abcdefgh", k=7)) for _ in range(500)))
    held, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert held < 200_000
    assert pipeline.encode(text) == before
