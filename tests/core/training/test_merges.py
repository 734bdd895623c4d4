import random
from collections import Counter
from itertools import pairwise

import pytest

from toktrace.training.merges import Markers, learn_merges


def recounted_merges(words, markers):
    """The textbook algorithm, which counts every pair afresh for each merge."""
    split = [(markers.symbols(word), count) for word, count in words.items()]
    while True:
        counts = Counter()
        for symbols, count in split:
            for pair in pairwise(symbols):
                counts[pair] += count
        allowed = [pair for pair in counts if not markers.would_forge(pair)]
        if not allowed:
            return
        best = min(allowed, key=lambda pair: (-counts[pair], pair))
        yield best
        for symbols, _ in split:
            at = 0
            while at < len(symbols) - 1:
                if (symbols[at], symbols[at + 1]) == best:
                    symbols[at : at + 2] = [markers.joined(best)]
                at += 1


def test_the_commonest_pair_merges_first_and_ties_go_by_code_point():
    merges = learn_merges({"hug": 3, "pug": 2, "pun": 1}, Markers("", ""))
    assert list(merges) == [("u", "g"), ("h", "ug"), ("p", "ug"), ("p", "u"), ("pu", "n")]


@pytest.mark.parametrize("markers", [("", ""), ("##", ""), ("", "<>"), ("##", "<>")])
def test_the_index_agrees_with_recounting(markers):
    for seed in range(60):
        rng = random.Random(seed)
        words = {
            "".join(rng.choices("aaab#<>", k=rng.randint(1, 12))): rng.randint(1, 4)
            for _ in range(rng.randint(1, 15))
        }
        learned = list(learn_merges(words, Markers(*markers)))
        assert learned == list(recounted_merges(words, Markers(*markers))), seed


def test_no_merge_makes_a_reserved_piece():
    assert list(learn_merges({"unk": 1}, Markers("", ""), {"unk"})) == [("n", "k")]
