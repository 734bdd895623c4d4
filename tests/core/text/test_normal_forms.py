import unicodedata
from functools import partial

import pytest
from tokenizers import normalizers

from tests.support.rewrites import assert_same_rewrite, changes, random_texts, sweep_texts
from toktrace.text import normal_forms
from toktrace.text.normal_forms import is_inert, normalize

FORMS = ["NFC", "NFD", "NFKC", "NFKD"]


def decomposed_sweep():
    return [unicodedata.normalize("NFD", text) for text in sweep_texts("_\n")]


@pytest.mark.parametrize("form", FORMS)
def test_equals_the_engine(form):
    long_clusters = [text * 20 for text in random_texts(200, seed=1)]
    texts = [*random_texts(3000), *long_clusters, *sweep_texts("a_b", "a\u0345_\u0334")]
    engine = getattr(normalizers, form)()
    assert_same_rewrite(
        partial(normalize, form=form), engine.normalize_str, texts + decomposed_sweep()
    )


@pytest.mark.parametrize("form", FORMS)
def test_current_tables_equal_python(form):
    assert_same_rewrite(
        partial(normalize, form=form, current=True),
        partial(unicodedata.normalize, form),
        [*random_texts(3000), *sweep_texts("a_\u0334"), *decomposed_sweep()],
    )


def test_newer_characters_are_left_alone():
    assert normalize("\u32ff", "NFKC")[0] == "\u32ff"
    assert normalize("\u32ff", "NFKC", current=True)[0] == "令和"


@pytest.mark.parametrize(
    ("form", "text", "edits"),
    [
        ("NFKC", "oﬃﬁe", [("ﬃ", "ffi"), ("ﬁ", "fi")]),
        ("NFC", "e\u0301\u0302", [("e\u0301", "é")]),
        (
            "NFC",
            "\u1100\u1161\u11a8\u1100\u1161",
            [("\u1100\u1161\u11a8", "각"), ("\u1100\u1161", "가")],
        ),
        ("NFKC", "ｶﾞｶ", [("ｶﾞ", "ガ")]),
        ("NFD", "é\u0302", [("é", "e\u0301")]),
        ("NFD", "x\u0301\u0323\u0345", [("\u0301\u0323", "\u0323\u0301")]),
    ],
)
def test_edits_are_as_fine_as_they_can_be(form, text, edits):
    assert changes(text, normalize(text, form)) == edits


def test_a_flood_of_marks_is_ordered():
    count = 50_000
    new, _ = normalize("a" + "\u0301\u0323" * count, "NFC")
    assert new == "ạ" + "\u0323" * (count - 1) + "\u0301" * count


@pytest.mark.parametrize("current", [False, True])
@pytest.mark.parametrize("form", FORMS)
def test_text_can_be_cut_before_an_inert_character(form, current):
    for text in random_texts(1000):
        pieces = "".join("|" * is_inert(char) + char for char in text).split("|")
        joined = "".join(normalize(piece, form, current=current)[0] for piece in pieces)
        assert joined == normalize(text, form, current=current)[0], ascii(text)


def test_letters_are_inert_and_marks_are_not():
    assert all(map(is_inert, "a éかが漢가ﬃ🤗"))
    assert not any(map(is_inert, "\u0301\u09be\u1161\u11a8ㅏﾞ\u0f73"))


def test_a_python_that_lists_hangul_syllables_in_three_parts(monkeypatch):
    listed = unicodedata.decomposition
    three = {"각": "1100 1161 11A8"}
    monkeypatch.setattr(unicodedata, "decomposition", lambda char: three.get(char) or listed(char))
    assert {"\u0301", "\u11a8"} <= normal_forms._second_halves.__wrapped__()
