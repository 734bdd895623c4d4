"""Each component that has a Unicode table agrees with `tokenizers` 1.0, character by character.

A run takes a sample, and every character on which two of our tables differ. With
TOKTRACE_EFFORT=1000 it takes every code point.
"""

import random

import pytest

from scripts import sweep
from tests.support.random_models import EFFORT, seeds
from tests.tokenizers_1.engine import our_encode, their_encode
from toktrace.sources.samples import sample_names
from toktrace.text.unicode import ranges, table

FORMS = ("NFC", "NFD", "NFKC", "NFKD")
_FLAGS = dict.fromkeys(("lstrip", "rstrip", "normalized", "special"), False)
_BERT = dict.fromkeys(("clean_text", "handle_chinese_chars", "strip_accents", "lowercase"), True)
_SPLITS = ("BertPreTokenizer", "Whitespace", "WhitespaceSplit", "UnicodeScripts", "Digits")
COMPONENTS = {
    **{k: {"normalizer": {"type": k}} for k in (*FORMS, "Lowercase", "StripAccents", "Nmt")},
    "BertNormalizer": {"normalizer": {"type": "BertNormalizer", **_BERT}},
    **{kind: {"pre_tokenizer": {"type": kind}} for kind in (*_SPLITS, "Punctuation")},
    "Contiguous": {"pre_tokenizer": {"type": "Punctuation", "behavior": "Contiguous"}},
    "single_word": {"added_tokens": [{"id": 512, "content": "to", "single_word": True, **_FLAGS}]},
}


def members(name):
    return {code for low, high in ranges(name) for code in range(low, high + 1)}


def renewed(name):
    return sorted(members(f"tokenizers.{name}") ^ members(f"tokenizers_1.{name}"))


@pytest.fixture(scope="module")
def codes():
    changed = [code for name in ("punctuation", "numeric", "normalizing") for code in renewed(name)]
    capitals = (members(f"tokenizers_1_lowercase.{n}") for n in table("tokenizers_1_lowercase"))
    return sorted({*sweep.code_points(1200 * EFFORT, 0), *changed}.union(*capitals))


@pytest.mark.parametrize("name", COMPONENTS)
def test_each_code_point(name, codes):
    ours, theirs = our_encode(**COMPONENTS[name]), their_encode(**COMPONENTS[name])
    for start in range(0, len(codes), 256):
        text = " ".join(f"to{chr(code)}\u0301" for code in codes[start : start + 256])
        assert ours(text) == theirs(text), f"from U+{codes[start]:04X}"


@pytest.mark.parametrize("form", FORMS)
def test_recent_characters_combine(form):
    ours, theirs = our_encode(**COMPONENTS[form]), their_encode(**COMPONENTS[form])
    recent = [chr(code) for code in renewed("normalizing")]
    for seed in seeds(1500):
        rng = random.Random(seed)
        start = rng.randrange(len(recent))
        near = [*recent[start : start + 12], *"aeS가\u11a8\u0301\u0307\u0323\u0334"]
        text = "".join(rng.choices(near, k=rng.randint(2, 7)))
        assert ours(text) == theirs(text), ascii(text)


def test_the_sweep_on_the_samples(capsys):
    models = [f"sample:{name}" for name in sample_names() if not name.startswith("sp-")]
    assert sweep.main([*models, "--sample", "1500"]) == 0
    assert capsys.readouterr().out.count("0 disagreements with tokenizers 1.") == len(models)
