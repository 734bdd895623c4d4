"""The summary's figures are those of the rows' own labels."""

import random

import pytest

import toktrace
from tests.support.training_data import STOP, ready
from toktrace.report.audit import row_list
from toktrace.report.blocks import percent

TOK = toktrace.load("sample:byte-bpe")


def rows_of(lengths):
    """Half of each row is its answer."""
    for length in lengths:
        ids = [300] * (length - 1) + [STOP]
        yield ready(ids, [-100] * (length // 2) + ids[length // 2 :])


@pytest.mark.parametrize("seed", range(6))
def test_the_figures_are_exact(seed):
    rng = random.Random(seed)
    lengths = [4 + int(rng.lognormvariate(4, 0.8)) for _ in range(rng.choice([1, 100, 333]))]
    limit = rng.choice([7, 64, 100, 5000])
    summary = toktrace.audit(TOK, rows_of(lengths), max_length=limit).summary

    def whole(at):
        return sum(length <= at for length in lengths) / len(lengths)

    assert whole(summary.max_length_99) >= 0.99 > whole(summary.max_length_99 - 1)
    assert (summary.max_length_100, summary.answers_whole) == (max(lengths), whole(limit))
    assert summary.tokens == sum(min(length, limit) for length in lengths)
    assert summary.trained_tokens == sum(max(0, min(n, limit) - n // 2) for n in lengths)
    assert sum(each.rows for each in summary.bins) == len(lengths)
    for each in summary.bins:
        assert each.rows == sum(each.shortest <= length <= each.longest for length in lengths)
        assert not (each.shortest <= limit < each.longest and min(lengths) <= limit < max(lengths))


def test_padding_and_a_last_line_end_are_no_part_of_an_answer():
    row = ready([300, 301, 302, STOP, 201, 0, 0], [-100, 301, 302, STOP, -100, -100, -100])
    result = toktrace.audit(TOK, [row], max_length=4)
    assert result.ok and result.summary.max_length_99 == 4


def test_row_numbers_are_listed_as_runs():
    assert row_list([2, 5, 6, 7, 14], 85) == "2, 5–7, 14 and 80 more"


def test_a_share_is_never_rounded_to_all_or_none():
    assert list(map(percent, (0, 1e-5, 0.5, 0.99999, 1))) == [
        "0%",
        "<0.1%",
        "50.0%",
        ">99.9%",
        "100%",
    ]
