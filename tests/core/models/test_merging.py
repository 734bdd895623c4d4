"""The BPE loop: long words, and the account that it gives."""

import random

import pytest
from tokenizers import Tokenizer, models

from toktrace.models import merging
from toktrace.models.bpe import Bpe
from toktrace.models.merging import Merges
from toktrace.models.vocabulary import Vocabulary


def both(pairs):
    pieces = dict.fromkeys([*"abc", *(left + right for left, right in pairs)])
    ids = {piece: index for index, piece in enumerate(pieces)}
    ranks = {f"{left} {right}": rank for rank, (left, right) in enumerate(pairs)}
    return Bpe(Vocabulary(ids), Merges("pair rank", ranks, " ")), Tokenizer(models.BPE(ids, pairs))


@pytest.mark.parametrize("seed", range(60))
def test_a_long_word_merged_by_windows_equals_the_engine(seed, monkeypatch):
    rng = random.Random(seed)
    monkeypatch.setattr(merging, "WINDOW", rng.choice([3, 8, 96]))
    pieces, pairs = list("abc"), []
    for _ in range(rng.randint(3, 40)):
        pairs.append((rng.choice(pieces), rng.choice(pieces)))
        pieces.append("".join(pairs[-1]))
    if seed % 2:
        rng.shuffle(pairs)
    model, engine = both(pairs)
    word = "".join(rng.choice(pieces) * rng.choice([1, 1, 30]) for _ in range(40))
    expected = engine.encode(word)
    assert model.encode(word)[0] == expected.ids
    accounts = model.explain(word)
    assert [part for a in accounts for part in a.parts_after(len(a.steps))] == expected.tokens


def test_each_step_names_its_rank_and_the_candidate_it_beat():
    model, _ = both([("b", "c"), ("a", "b"), ("a", "bc")])
    (account,) = model.explain("abcab")
    steps = [(s.result, s.merged.priority, s.beat and s.beat.priority) for s in account.steps]
    assert steps == [("bc", 0, 1), ("ab", 1, 2), ("abc", 2, None)]
    assert account.parts_after(1) == ["a", "bc", "a", "b"]


def test_a_focus_leaves_out_the_far_stretches_of_a_long_word():
    model, _ = both([("a", "b")])
    (account,) = model.explain("ab" * 5000, focus=(5001, 5001))
    assert account.span[0] <= 5001 < account.span[1] < account.span[0] + 200
