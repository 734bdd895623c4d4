import subprocess
import sys

import pytest
from tokenizers import normalizers

from tests.support.rewrites import assert_same_rewrite, changes, random_texts, sweep_texts
from toktrace.text import characters
from toktrace.text.normal_forms import normalize


def bert(step):
    steps = ("clean_text", "handle_chinese_chars", "strip_accents", "lowercase")
    return normalizers.BertNormalizer(**{name: name == step for name in steps})


ENGINES = {
    "lowercase": normalizers.Lowercase(),
    "strip_marks": normalizers.StripAccents(),
    "strip_nonspacing_marks": bert("strip_accents"),
    "bert_clean": bert("clean_text"),
    "pad_chinese": bert("handle_chinese_chars"),
    "nmt": normalizers.Nmt(),
}


@pytest.mark.parametrize("name", ENGINES)
def test_equals_the_engine(name):
    texts = [*random_texts(1000), *map(chr, range(128)), *sweep_texts()]
    if name == "strip_nonspacing_marks":
        texts = [normalize(text, "NFD")[0] for text in texts]
    assert_same_rewrite(getattr(characters, name), ENGINES[name].normalize_str, texts)


@pytest.mark.parametrize(
    ("name", "text", "new", "edits"),
    [
        ("lowercase", "ΟΔΟΣ İ\u212a", "οδοσ i\u0307k", [("İ", "i\u0307"), ("\u212a", "k")]),
        ("strip_marks", "e\u0301क\u093e", "eक", [("\u0301", ""), ("\u093e", "")]),
        ("strip_nonspacing_marks", "e\u0301क\u093e", "eक\u093e", [("\u0301", "")]),
        ("bert_clean", "a\n\x85b\xa0", "a b ", [("\x85", ""), ("\xa0", " ")]),
        ("pad_chinese", "a漢字か", "a 漢  字 か", [("", " ")] * 4),
        ("nmt", "\0\x01\t▁", "\0  ", [("\x01", ""), ("▁", " ")]),
    ],
)
def test_edits_cover_one_character_each(name, text, new, edits):
    rewritten = getattr(characters, name)(text)
    assert (rewritten[0], changes(text, rewritten)) == (new, edits)


def test_ascii_loads_no_table():
    code = f"""
from toktrace.text import characters, graphemes, normal_forms, scripts, unicode
text = "".join(map(chr, range(128)))
for name in {list(ENGINES)}:
    getattr(characters, name)(text)
normal_forms.normalize(text, "NFKC"), scripts.script_starts(text), graphemes.stands_alone("a")
print(unicode.table.cache_info().currsize)
"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "0"
