"""Patterns match as they do in their home engines."""

import copy
import pickle
import random

import pytest

from tests.support.patterns import (
    KNOWN,
    engine_answers,
    our_answers,
    random_pattern,
    random_text,
    rust_matches,
)
from toktrace.base.errors import TokenizerError
from toktrace.text import unicode
from toktrace.text.patterns import Pattern

DIALECTS = ["oniguruma", "rust"]

TRAPS = [
    (r"\p{N}{1,3}+", "1234567"),
    (r"a{2}?b", "aab b"),
    (r"a{,2}", "aaa{,2}"),
    (r"a{,}", "aa{,}"),
    (r"a{2}{2}", "aaaaa{2}"),
    (r"a*", "baab"),
    (r"|a", "aa"),
    (r"^.|.$", "abc\ndef\n"),
    (r"\n^", "a\nb\n"),
    (r"a\Z", "a\na\n\n"),
    (r"\s+$", "a \n \n b \n  "),
    (r"\h+", "a g\t0F"),
    (r"\s", "\x1c\x85\u180e\u200b"),
    (r"\w", "²\u200d"),
    (r"[\w]", "²\u200d"),
    (r"\b.", "a²b\u200dc"),
    (r"\<a\>", "<a> aa"),
    (r"\pL", "apL"),
    (r"[a-z&&[^aeiou]]+", "strange&"),
    (r" ?[^(\s|[.,!?…。，、।۔،])]+", "a (b|c), d…e"),
    (r"[[:punct:]]", "$+¿€"),
    (r"[]a-c-e]", "]abd-e"),
    (r"(?i:ss)", "ß ẞ ſS"),
    (r"(?i:ß)", "ss ẞ ſS"),
    (r"(?i:[ß])", "ss ẞ ſS"),
    (r"(?i:ss{1})", "ß"),
    (r"(?i:sss)", "ßs sß"),
    (r"(?i:'s|k)", "'ſ \u212a 'S"),
    (r"(?i:i)", "İıIi"),
    (r"(?i)\p{Lu}", "aA"),
    (r"(?i)[\P{Lu}]", "aA1"),
    (r"a(?i)b|c", "aB C aC"),
    (r"(a(?i)b)c", "aBC aBc"),
    (r"(?m).", "a\n"),
    ("(?x)a b#c\n[ ] +", "ab  "),
    (r"\xc3\xa9|\x{1F917}|\u4e2d", "éÃ©🤗中"),
    (r"\p{Han}+|\p{ hira }", "中々あ𠀀"),
    (r"(?<=a+|bc)b", "aab bcb"),
    (r"(?>a|ab)c", "ac abc"),
    (r"(.)\1+", "aabéé"),
    (r"\R", "\r\n\x85"),
    (r"\d{1,3}(?=(?:\d{3})*\b)", "1234567 12a"),
    (r"\A\d{1,2}(?=(?:\d{3})+\z)|\G\d{3}", "1234567"),
]


@pytest.mark.parametrize("dialect", DIALECTS)
@pytest.mark.parametrize(("source", "text"), TRAPS)
def test_where_dialects_differ(source, text, dialect):
    assert our_answers(Pattern(source, dialect), [text]) == engine_answers(source, dialect, [text])


@pytest.mark.parametrize(("name", "dialect"), KNOWN)
def test_known_patterns(name, dialect):
    rng, source = random.Random(name), KNOWN[name, dialect]
    texts = [random_text(rng, 16) for _ in range(150)]
    pattern = Pattern(source, dialect)
    assert our_answers(pattern, texts) == engine_answers(source, dialect, texts)
    if name not in ("clip", "deepseek"):
        assert all(pattern.tile(text) == pattern.split(text)[1::2] for text in texts)


@pytest.mark.parametrize("guarded", [False, True])
@pytest.mark.parametrize("dialect", DIALECTS)
def test_random_patterns(dialect, guarded, monkeypatch):
    if guarded:
        monkeypatch.setattr(
            "toktrace.text.patterns.pattern._Program.plain_length", property(lambda self: -1)
        )
    rng, compared = random.Random(guarded), 0
    for _ in range(120):
        source, texts = random_pattern(rng, 1), [random_text(rng) for _ in range(8)]
        try:
            pattern = Pattern(source, dialect)
        except TokenizerError:
            continue
        assert our_answers(pattern, texts) == engine_answers(source, dialect, texts), source
        for text in texts:
            check_methods_agree(pattern, text)
        compared += 1
    assert compared > 80


def check_methods_agree(pattern, text):
    spans, parts = pattern.spans(text), pattern.split(text)
    assert "".join(parts) == text
    assert [text[start:end] for start, end in spans] == parts[1::2]
    assert pattern.match_end(text) == (spans[0][1] if spans and spans[0][0] == 0 else None)
    if (tiles := pattern.tile(text)) is not None:
        assert tiles == parts[1::2]
        assert all(tiles)
        assert not any(parts[::2])


@pytest.mark.parametrize("dialect", DIALECTS)
@pytest.mark.parametrize("source", [r"\p{L}", r"\p{N}", r"\s", r"\w", r"\p{Han}", r"(?i:[\p{Ll}])"])
def test_classes_on_both_sides_of_every_edge(source, dialect):
    table = {"oniguruma": "oniguruma", "rust": "rust_regex"}[dialect]
    edges = {
        code
        for name in (f"{table}.ll", f"{table}.cn", f"{table}.l", f"{table}.n", f"{table}.z")
        for low, high in unicode.ranges(name)
        for code in (low - 1, low, high, high + 1)
    }
    chars = [chr(code) for code in sorted(edges) if 0 < code < 0xD800 or 0xE000 < code < 0x110000]
    assert our_answers(Pattern(source, dialect), chars) == engine_answers(source, dialect, chars)


def test_rust_names_a_script_in_three_ways():
    for name in ("sc=Greek", "IsGreek", "Script_Extensions:Grek"):
        source, texts = rf"\p{{{name}}}", ["aα\u0342"]
        assert our_answers(Pattern(source, "rust"), texts) == rust_matches(source, texts)


def test_literal_text_is_not_a_pattern():
    assert Pattern.literal("a.").split("a.aba.a.") == ["", "a.", "ab", "a.", "", "a.", ""]
    assert Pattern.literal("🤗[").spans("é🤗[") == [(1, 3)]
    assert Pattern.literal("").spans("ab") == [(0, 0), (1, 1), (2, 2)]
    assert Pattern.literal("\x80").spans("abc") == []


def test_only_our_own_patterns_may_name_a_table():
    source = r"[\p{tokenizers.punctuation}x]+"
    assert Pattern(source, "pinned").spans("a¿x b") == [(1, 3)]
    for name, dialect in ((source, "oniguruma"), (r"\p{nowhere.set}", "pinned")):
        with pytest.raises(TokenizerError, match="property"):
            Pattern(name, dialect)


def test_tile_gives_up_on_gaps_and_empty_matches():
    assert Pattern(r"\S+|\s").tile("ab  c") == ["ab", " ", " ", "c"]
    assert Pattern(r"\S+| ").tile("ab\nc") is None
    assert Pattern(r"\d").tile("12") is None
    assert Pattern(r".*").tile("ab") == ["ab"]
    assert Pattern(r".*").tile("") is None


def test_a_pattern_is_a_value():
    pattern = Pattern("a+")
    assert pattern.spans("aa") == [(0, 2)]
    assert pickle.loads(pickle.dumps(pattern)) == copy.deepcopy(pattern) == pattern
    assert len({pattern, Pattern("a+"), Pattern("a+", "rust"), Pattern.literal("a+")}) == 3
    with pytest.raises(AttributeError):
        pattern.source = "b"


def test_llama_cpp_has_its_own_classes():
    assert Pattern(r"\d+|[^\P{L}a-z]|\s+$", "llama_cpp").split("1٣aÉ \n ")[1::2] == [
        "1",
        "É",
        " \n ",
    ]
    assert Pattern(r"\p{Han}", "llama_cpp").spans("々中") == [(1, 2)]


def test_a_long_text_with_a_few_rare_characters():
    pattern, tail = Pattern(KNOWN["o200k", "rust"], "rust"), "\n𝐀𝐚𝐀 𝟏𐐨🤗\U000e0041𠀀"
    assert pattern.tile("a" * 200_000 + "1" + tail)[2:] == rust_matches(pattern.source, [tail])[0]
