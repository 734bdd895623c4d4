"""A batch that is counted from its ids has the figures of its lines, each counted with spans."""

import random

import pytest

from tests.support.batch_counts import assert_counts_alike, mixed_line
from tests.support.every_format import SAMPLES
from tests.support.random_models import ours, random_document, random_text, seeds
from toktrace import TokenizerError
from toktrace.corpus import lines
from toktrace.corpus.counting import TokenCounter
from toktrace.pipeline.flags import TEXT_ONLY, EncodeFlags
from toktrace.services.stats import Corpus
from toktrace.sources.resolve import open_source


@pytest.mark.parametrize("name", SAMPLES)
@pytest.mark.parametrize("seed", seeds(1))
def test_the_samples(name, seed):
    rng = random.Random(seed)
    texts = [mixed_line(rng) for _ in range(120)]
    assert_counts_alike(open_source(f"sample:{name}"), texts, EncodeFlags(seed % 2 == 0, True))


@pytest.mark.parametrize("batch", seeds(2))
def test_random_pipelines(batch):
    for seed in range(batch * 20, batch * 20 + 20):
        rng = random.Random(seed)
        try:
            pipeline = ours(random_document(rng))
        except TokenizerError:  # Some post-processors cannot be chained.
            continue
        texts = [text for _ in range(15) for text in (random_text(rng, 4), mixed_line(rng)) if text]
        assert_counts_alike(pipeline, texts, EncodeFlags(seed % 2 == 0, seed % 3 > 0), seed)


@pytest.mark.parametrize("name", ["byte-bpe", "sp-bpe"])
def test_lines_that_lose_nothing_need_no_spans(name, tmp_path, monkeypatch):
    (tmp_path / "a.txt").write_bytes("the tide, мир 中文かな 🤗\n".encode() * 50)
    monkeypatch.delattr(TokenCounter, "count")
    corpus = Corpus([str(tmp_path)], pytest.fail)
    (model,) = corpus.count([open_source(f"sample:{name}")], TEXT_ONLY).total.models
    assert (model.total.lines, len(model.scripts)) == (50, 5)


def test_ids_are_counted_once_in_a_line_of_several_parts(tmp_path, monkeypatch):
    monkeypatch.setattr(lines, "PART_CHARS", 1000)
    text, pipeline = "the tide turns, " * 500, open_source("sample:wordpiece")
    (tmp_path / "a.txt").write_bytes(text.encode())
    report = Corpus([str(tmp_path)], pytest.fail).count([pipeline], EncodeFlags(), ids_only=True)
    assert sorted(report.total.models[0].id_counts.elements()) == sorted(pipeline.encode(text))


def test_lines_keep_their_numbers_and_the_empty_lines_after_them():
    rng = random.Random(0)
    for _ in range(300):
        text, size = "".join(rng.choices("ab\r\n\n", k=30)), rng.choice([1, 5, 12, 99])
        starts = [at for at in range(1, 30) if text[at - 1] == "\n" and text[at] in "ab"]
        pairs = zip([0, *starts], [*starts, 30], strict=True)
        expected = [(text.count("\n", 0, low) + 1, text[low:high]) for low, high in pairs]
        found = list(lines.stretches(text[at : at + size] for at in range(0, 30, size)))
        assert [unit[:2] for unit in lines.units_of(found)] == expected
        assert sum(getattr(each, "unit_count", 1) for each in found) == len(expected)
