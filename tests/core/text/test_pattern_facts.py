"""The static facts of a pattern, against what matching really does."""

import random
from itertools import pairwise, product

import pytest

from tests.support.patterns import KNOWN, random_pattern, random_text
from toktrace.base.errors import TokenizerError
from toktrace.text.patterns import Pattern


def random_patterns(seed, count):
    rng = random.Random(seed)
    for _ in range(count):
        try:
            yield Pattern(random_pattern(rng, 1), rng.choice(["oniguruma", "rust"]))
        except TokenizerError:
            continue


SHORT_TEXTS = ["".join(chars) for size in range(1, 5) for chars in product("ab \n", repeat=size)]


def test_facts_allow_everything_that_a_match_does():
    patterns = list(random_patterns(1, 150))
    assert len(patterns) > 100
    for pattern in patterns:
        for match in {found for text in SHORT_TEXTS for found in pattern.split(text)[1::2]}:
            assert all(map(pattern.can_consume, match)), pattern
            assert all(pattern.can_join(*pair) for pair in pairwise(match)), pattern


def count_sound_cuts(pattern, texts):
    cuts = 0
    for text in texts:
        for index, (before, after) in enumerate(pairwise(text), 1):
            if not pattern.can_join(before, after) and not pattern.can_look_past(before):
                right = [(start + index, end + index) for start, end in pattern.spans(text[index:])]
                assert pattern.spans(text[:index]) + right == pattern.spans(text), (pattern, text)
                cuts += 1
    return cuts


def test_a_cut_that_the_facts_allow_changes_no_match():
    local = [pattern for pattern in random_patterns(2, 150) if pattern.is_local]
    assert sum(count_sound_cuts(pattern, SHORT_TEXTS[::3]) for pattern in local) > 5000


@pytest.mark.parametrize(("name", "dialect"), KNOWN)
def test_known_patterns_may_be_cut_between_a_word_and_a_space(name, dialect):
    pattern, rng = Pattern(KNOWN[name, dialect], dialect), random.Random(name)
    assert pattern.is_local
    assert pattern.can_join("a", "b")
    assert not pattern.can_join("a", " ")
    assert not pattern.can_look_past("a")
    assert pattern.can_look_past(" ") == (name != "clip")
    assert count_sound_cuts(pattern, [random_text(rng) for _ in range(40)]) > 10


@pytest.mark.parametrize(
    "source",
    ["^a", "a$", "$ ", r"\ba", "(?<=a)b", r"(a)\1", "a*", "a(?=bc)", r"\Ga", r"\s+\Z", r"a\s*$"],
)
def test_what_is_not_local(source):
    assert not Pattern(source).is_local


def test_a_failed_attempt_consumes_but_a_lookahead_does_not():
    pattern = Pattern("(?:ab?c)+(?=d)")
    joined = {a + b for a, b in product("abcd", repeat=2) if pattern.can_join(a, b)}
    assert joined == {"ab", "ac", "bc", "ca"}
    assert not pattern.can_consume("d")
    assert [char for char in "abcd" if pattern.can_look_past(char)] == ["c"]
