import random

import pytest
from tokenizers import Regex, pre_tokenizers

from tests.support.random_models import random_text
from toktrace import TokenizerError
from toktrace.stages.base import Boundary
from toktrace.stages.composite import Composite
from toktrace.text.patterns import oniguruma

PLAIN = [r"\p{N}{1,3}", r"\p{Han}+", r"t\w|th\w+", r" ?\p{L}+", r"(?i)[a-e]{2}", r"\w+?e", r"\p{P}"]
CONTEXTUAL = [r"\s+(?!\S)|\s+", r"\b\w", "e*", "^."]


def random_composite(rng):
    return Composite([*rng.sample(PLAIN, rng.randint(0, 3)), rng.choice(PLAIN + CONTEXTUAL)])


def test_guarded_splits_cut_as_the_composite_does():
    for seed in range(200):
        rng = random.Random(seed)
        stage = random_composite(rng)
        splits = [
            pre_tokenizers.Split(Regex(pattern.source), "isolated")
            for pattern in oniguruma.guarded(stage.parsed)
        ]
        text = random_text(rng) + "x"
        theirs = pre_tokenizers.Sequence(splits).pre_tokenize_str(text)
        assert stage.split(text).words == [word for word, _ in theirs], seed


@pytest.mark.parametrize("pattern", CONTEXTUAL)
def test_a_pattern_that_sees_its_surroundings_cannot_be_guarded(pattern):
    with pytest.raises(TokenizerError, match="depends on its surroundings"):
        oniguruma.guarded(Composite([pattern, "a"]).parsed)


def test_a_proved_cut_keeps_each_side_apart():
    proved = 0
    for seed in range(400):
        rng = random.Random(seed)
        stage, window = random_composite(rng), random_text(rng, 10, 0.2) + " the 1234 tide"
        at = rng.randrange(1, len(window))
        left, right = window[:at], window[at:]
        if stage.can_split_between(left, right) is not Boundary.SPLITS:
            continue
        proved += 1
        before, after = random_text(rng), random_text(rng)
        whole = stage.split(before + window + after).words
        first = words_up_to(stage.split(before + window).words, len(before) + at)
        rest = stage.split(window + after).words
        assert whole == first + rest[len(words_up_to(rest, at)) :], seed
    assert proved > 30


def words_up_to(words, end):
    count = next(n for n in range(len(words) + 1) if len("".join(words[:n])) == end)
    return words[:count]
