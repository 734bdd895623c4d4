import random

from toktrace.base.sequences import common_prefix_length, first_difference


def test_the_first_difference_is_the_end_of_the_common_prefix():
    rng = random.Random(0)
    for _ in range(500):
        start = rng.choices("ab", k=rng.randrange(40))
        a, b = (start + rng.choices("ab", k=rng.randrange(3)) for _ in range(2))
        expected = max(n for n in range(min(len(a), len(b)) + 1) if a[:n] == b[:n])
        assert first_difference(a, b) == (None if a == b else expected)
        assert common_prefix_length(["x", *a], ["y", "z", *b], 1, 2) == expected
