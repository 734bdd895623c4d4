from itertools import pairwise

import regex

from tests.support.rewrites import random_texts
from toktrace.text.graphemes import is_boundary, stands_alone

# One or two of each class, all of them classed alike in every recent version of Unicode.
# Linkers come with their consonant, since Unicode 18 no longer asks for one.
ALPHABET = [
    *"a \r\n\0\u0301\u093c\u093e\u200d\u0600ष\u1100\u1161\u11a8가각©🤗\U0001f3fb🇯🇵",
    "क\u094d",
]


def clusters(text):
    cuts = [index for index in range(len(text) + 1) if is_boundary(text, index)]
    return [text[start:end] for start, end in pairwise(cuts)]


def test_familiar_clusters():
    expected = ["e\u0301", "\r\n", "👩\u200d💻", "🇯🇵", "🇯🇵", "क्षि", "\u1100\u1161\u11a8", "\u06001"]
    assert clusters("".join(expected)) == expected


def test_equals_another_implementation():
    for text in random_texts(3000, ALPHABET):
        assert clusters(text) == regex.findall(r"\X", text), ascii(text)


def test_characters_that_stand_alone_never_join():
    assert all(map(stands_alone, "a \nか漢가각🤗क"))
    for text in random_texts(3000):
        for cluster in clusters(text):
            assert not any(stands_alone(a) and stands_alone(b) for a, b in pairwise(cluster))
