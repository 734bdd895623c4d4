"""What WordPiece and Unigram say about a word."""

import itertools

from toktrace.models.unigram import Unigram
from toktrace.models.vocabulary import Vocabulary
from toktrace.models.wordpiece import WordPiece


def vocabulary(*pieces):
    return Vocabulary({piece: index for index, piece in enumerate(pieces)})


def test_wordpiece_lists_its_tries_longest_first():
    (account,) = WordPiece(vocabulary("[UNK]", "ti", "##de")).explain("tide")
    tries = [(each.piece, each.id) for each in account.tries]
    assert tries == [("tide", None), ("tid", None), ("ti", 1), ("##de", 2)]


def test_wordpiece_says_why_a_word_is_unknown():
    model = WordPiece(vocabulary("[UNK]", "ti"), max_input_chars_per_word=4)
    assert "No piece fits at 'x'" in model.explain("tix")[0].note
    assert "max_input_chars_per_word" in model.explain("tititi")[0].note


def test_unigram_ranks_every_other_path():
    scores = {"a": -1.0, "b": -2.25, "c": -3.5, "ab": -2.5, "bc": -7.0, "abc": -6.5}
    (account,) = Unigram(vocabulary(*scores), scores, -20.0).explain("abc")
    paths = [account.best, *account.runners_up(10)]
    assert [path.pieces for path in paths] == [("ab", "c"), ("abc",), ("a", "b", "c"), ("a", "bc")]
    assert all(a.total > b.total for a, b in itertools.pairwise(paths))
