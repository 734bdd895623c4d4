from tokenizers import pre_tokenizers

from tests.support.rewrites import random_texts, sweep_texts
from toktrace.text.scripts import script_starts


def test_equals_the_engine():
    engine = pre_tokenizers.UnicodeScripts()
    for text in [*random_texts(2000), *sweep_texts("_", "a_")]:
        expected = [start for _, (start, _) in engine.pre_tokenize_str(text)]
        assert script_starts(text) == expected, ascii(text)


def test_leading_spaces_belong_to_no_piece():
    assert script_starts("  ab かー漢 1") == [2, 5, 9]
    assert script_starts("  ") == []
