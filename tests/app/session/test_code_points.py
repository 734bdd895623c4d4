import pytest

from toktrace_app.session.code_points import search


@pytest.mark.parametrize(
    ("query", "text"),
    [
        ("0", "\x00"),
        ("U+200b", "\u200b"),
        ("\\u{1F917}", "🤗"),
        ("65 301", "e\u0301"),
        ("zwj", "\u200d"),
        ("nul", "\x00"),
        ("hugging face", "🤗"),
        ("snowman without", "⛄"),
    ],
)
def test_the_first_answer_is_the_one_meant(query, text):
    assert search(query)[0] == text


@pytest.mark.parametrize("query", ["D800", "110000"])
def test_what_has_no_utf8_form_is_not_offered(query):
    assert search(query) == []
