"""Patterns of either syntax match as they do in `tokenizers` 1.0, or are refused."""

import random

import pytest

from tests.support import version_2
from tests.support.patterns import KNOWN, random_pattern, random_text
from tests.support.random_models import seeds
from tests.tokenizers_1.engine import our_encode, their_encode
from toktrace import TokenizerError

SYNTAXES = ("oniguruma", "fancy_regex")


def regex(source, syntax):
    return {"Regex": {"pattern": source, "syntax": syntax}}


@pytest.mark.parametrize("syntax", SYNTAXES)
@pytest.mark.parametrize("batch", seeds(2))
def test_random_patterns(syntax, batch):
    compared = 0
    for seed in range(batch * 150, batch * 150 + 150):
        rng = random.Random(seed)
        source = random_pattern(rng)
        # Replace shows the empty matches too.
        replace = {"type": "Replace", "pattern": regex(source, syntax), "content": "\ue000"}
        try:
            ours = our_encode(normalizer=replace)
        except TokenizerError:
            continue
        try:
            theirs = their_encode(normalizer=replace)
        except ValueError as error:
            pytest.fail(f"the engine refuses {source!r}: {error}")
        for text in (random_text(rng) for _ in range(12)):
            assert ours(text) == theirs(text), (source, text)
        compared += 1
    assert compared > 50


@pytest.mark.parametrize("source", sorted(set(KNOWN.values())))
@pytest.mark.parametrize("syntax", SYNTAXES)
def test_well_known_patterns(source, syntax):
    """The engine has handwritten scanners for several of them."""
    split = {"type": "Split", "pattern": regex(source, syntax)}
    ours, theirs = our_encode(pre_tokenizer=split), their_encode(pre_tokenizer=split)
    for seed in seeds(100):
        rng = random.Random(seed)
        text = random_text(rng, 30) + version_2.random_text(rng, 30)
        assert ours(text) == theirs(text), text
