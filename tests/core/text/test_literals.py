"""`Literals` against one pattern that lists every string, the longest first."""

import random
import re

import pytest

from toktrace.text.literals import Literals


@pytest.mark.parametrize("count", [2, 12, 600])
def test_the_leftmost_match_and_then_the_longest(count):
    chosen = random.Random(count)

    def text(longest):
        return "".join(chosen.choices("a.\n", k=chosen.randint(1, longest)))

    for _ in range(20):
        strings = sorted({text(12) for _ in range(count)}, key=len, reverse=True)
        literals, pattern = Literals(strings), re.compile("|".join(map(re.escape, strings)))
        for sample in (text(60) for _ in range(10)):
            assert list(literals.find(sample)) == [each.span() for each in pattern.finditer(sample)]
