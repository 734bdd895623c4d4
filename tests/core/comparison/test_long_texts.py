"""On a long text the verdict is of all of it, and a list that is cut short says so."""

import pytest

from tests.support.long_texts import PROSE, TEXT, as_long
from toktrace.comparison import differences
from toktrace.comparison.comparison import compare_pair
from toktrace.comparison.pair import ModelPair
from toktrace.pipeline.flags import DEFAULT_FLAGS
from toktrace.pipeline.options import with_options
from toktrace.report.blocks import plain
from toktrace.report.diff import verdict
from toktrace.sources.resolve import open_source


def changed(name, changes):
    pipeline = open_source(f"sample:{name}")
    return pipeline, with_options(pipeline, changes)


def compared(pipelines, text, **options):
    return compare_pair(ModelPair(*pipelines, **options), text, DEFAULT_FLAGS)


@pytest.mark.parametrize(
    ("name", "changes"),
    [
        ("wordpiece", {}),
        ("wordpiece", {"normalizer.lowercase": False}),
        ("wordpiece", {"decoder.cleanup": False}),
        ("suffix-bpe", {"decoder.suffix": "@@"}),
        ("sp-unigram", {"normalizer.remove_extra_whitespaces": False}),
        ("byte-bpe", {"pre_tokenizer.add_prefix_space": True}),
    ],
)
def test_the_same_differences_as_the_slow_way(name, changes):
    pipelines = changed(name, changes)
    expected = compared(pipelines, TEXT).to_dict()
    assert expected["same"] == (not changes)
    with as_long():
        assert compared(pipelines, TEXT).to_dict() == expected


@pytest.mark.parametrize("changes", [{"normalizer.lowercase": False}, {"decoder.cleanup": False}])
def test_a_difference_at_the_very_end_is_found(changes):
    text = "the tide turns " * 200 + "End ."
    with as_long():
        found = compared(changed("wordpiece", changes), text)
    assert [each.byte_span[0] >= 3000 for each in found.differences] == [True]
    assert found.explained_bytes is None


@pytest.mark.parametrize("changes", [{"normalizer.lowercase": False}, {"decoder.cleanup": False}])
def test_a_list_that_is_cut_short_says_so(changes, monkeypatch):
    monkeypatch.setattr(differences, "MAX_PLACES", 5)
    pipelines, text = changed("wordpiece", changes), PROSE[:2000]
    with as_long():
        found, whole = compared(pipelines, text), compared(pipelines, text, lists_all=True)
    end = found.to_dict()["explained_bytes"]
    assert found.differences == [it for it in whole.differences if it.byte_span[0] < end]
    assert len(found.differences) < len(whole.differences)
    assert found.token_counts == whole.token_counts
    assert "at least" in plain(verdict(found).text)
    assert f"up to byte {end:,}" in found.notes[-1]
