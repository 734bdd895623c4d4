import pytest
from tokenizers import pre_tokenizers

from tests.support.rewrites import sweep_texts
from toktrace.text.unicode import WHITESPACE, contains, ranges


@pytest.mark.parametrize(
    ("name", "engine"),
    [
        ("whitespace", pre_tokenizers.WhitespaceSplit()),
        ("punctuation", pre_tokenizers.Punctuation("removed")),
        ("numeric", pre_tokenizers.Digits(individual_digits=True)),
    ],
)
def test_the_engine_cuts_before_the_members_of_a_set(name, engine):
    for text in sweep_texts("a_a"):
        cuts = [end for _, (_, end) in engine.pre_tokenize_str(text) if end % 3 == 1]
        assert cuts == [at for at, char in enumerate(text) if contains(f"tokenizers.{name}", char)]


def test_word_characters_stay_with_letters():
    for text in sweep_texts("a_a"):
        cuts = [end for _, (_, end) in pre_tokenizers.Whitespace().pre_tokenize_str(text)]
        others = [at for at, char in enumerate(text) if not contains("tokenizers.word", char)]
        assert [cut for cut in cuts if cut % 3 == 1] == others


def test_the_whitespace_constant_is_the_measured_set():
    measured = ranges("tokenizers.whitespace")
    assert [*map(ord, WHITESPACE)] == [c for low, high in measured for c in range(low, high + 1)]
