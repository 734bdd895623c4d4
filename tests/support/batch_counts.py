"""Counting texts a batch at a time, beside counting each alone with its spans."""

from collections import Counter

from toktrace.base.errors import TokenizerError
from toktrace.corpus.batch_tokens import BatchTokenCounter
from toktrace.corpus.counting import TokenCounter, count_unit
from toktrace.corpus.lines import Unit
from toktrace.corpus.stats import StatsByScript
from toktrace.corpus.text_batch import TextBatch
from toktrace.pipeline import runs

WORDS = (
    *("The", "tide", "turns,", "café", "Привет", "«мир»", "中文。", "かな", "🤗", "12345", "ﬃ"),
    *("שלום", "it's", "e\u0301", "  ", "\r\n", *"    \t\n\x1c\u3000▁\ufffd"),
)


def mixed_line(rng):
    words = rng.choices(rng.choice([WORDS, ("the", " tide", " a", " мир")]), k=rng.randint(1, 9))
    return "".join(words) + rng.choice(["", "\n", "\n", "\r\n", "\n\n"])


def assert_counts_alike(pipeline, texts, flags, what=None):
    """Gives the use that was made of tokenizers 1.0 for the figures, and for the ids alone."""
    expected, counter = StatsByScript(), TokenCounter(pipeline, flags)
    counts = [count_unit(Unit(0, t, 0, len(t)), [counter], [expected])[0] for t in texts]
    found = []
    for ids_only in (False, True):
        into, batch = StatsByScript(), TextBatch(texts)
        counter = BatchTokenCounter(pipeline, flags, ids_only=ids_only, may_use_engine=True)
        batch.add_sizes([into])
        assert counter.count_batch(batch, into).tolist() == counts, what
        found.append(into)
    assert found[0].scripts == expected.scripts, what
    assert found[1].id_counts == Counter(i for t in texts for i in _ids(pipeline, t, flags)), what
    return [each.engine for each in found]


def _ids(pipeline, text, flags):
    try:
        ids = runs.ids_of(pipeline.run(text, flags.parse_special))
    except TokenizerError:
        return []
    return ids + [id_ for id_ in pipeline.layout(flags.add_special) if id_ is not None]
