"""A pattern from a file is followed or refused, and cannot hang the program."""

import random
import subprocess
import sys

import pytest

from tests.support.patterns import KNOWN, engine_answers, our_answers
from toktrace.base.errors import TokenizerError
from toktrace.text.patterns import Pattern, cost, matchers
from toktrace.text.patterns.dialects import DIALECTS
from toktrace.text.patterns.parser import parse

SYNTAX = [
    *"ab[]][[^--&&(){},12?*+|\\\\:ix# <>=!.$é",
    *["(?", "(?x)", "(?i)", "[:alpha:]", r"\x", r"\p{", r"\p{L}", r"\d", r"\0", r"\u"],
]


@pytest.mark.parametrize("dialect", ["oniguruma", "rust"])
def test_scrambled_sources_are_refused_or_followed(dialect):
    rng, followed = random.Random(0), 0
    for _ in range(1200):
        source = "".join(rng.choices(SYNTAX, k=rng.randint(1, 8)))
        try:
            pattern = Pattern(source, dialect)
        except TokenizerError:
            continue
        texts = ["".join(rng.choices(source + "abAB1 \n", k=8)) for _ in range(3)]
        assert our_answers(pattern, texts) == engine_answers(source, dialect, texts), source
        followed += 1
    assert followed > 200


@pytest.mark.parametrize(
    ("source", "dialect", "cause"),
    [
        ("(a", "oniguruma", "never closed"),
        ("[a", "rust", "ends inside a character class"),
        ("(?s).", "oniguruma", "option 's'"),
        (r"\p{Klingon}", "rust", "'Klingon'"),
        (r"\p{sc=Han}", "oniguruma", "'sc=Han'"),
        (r"\xe9", "oniguruma", "byte"),
        (r"\X", "oniguruma", r"escape \\X"),
        ("(?~a)", "oniguruma", "absent operator"),
        ("(?:|a)*", "oniguruma", "can match nothing"),
        ("(?:ab){1}+", "oniguruma", "already has"),
        ("(?i)(?:.s)s", "oniguruma", "group's edge"),
        ("(?i)(?<=ss)a", "oniguruma", "lookbehind"),
        ("(?<=a?b?)c", "oniguruma", "all optional"),
        (r"\w+\.?\w+", "rust", "rewrites"),
        ("a?a|a?b", "rust", "rewrites"),
        ("\ud800", "oniguruma", "surrogate"),
        pytest.param("(" * 5000 + ")" * 5000, "oniguruma", "nests", id="groups"),
        pytest.param("[" * 5000 + "a" + "]" * 5000, "rust", "nests", id="classes"),
        pytest.param("a" + "{2}" * 5000, "oniguruma", "nests", id="repeats"),
        pytest.param("(?:" * 30 + "a" + (")" + "{2}" * 9) * 30, "oniguruma", "nests", id="both"),
        pytest.param("(?i)" + r"[\w]" * 9000, "oniguruma", "too large", id="folded"),
        pytest.param("(?:a" * 18 + ")+" * 18, "rust", "too large", id="doubling"),
        pytest.param("a" * 10**6, "oniguruma", "longer", id="length"),
        ("a{99999999999999999999999}", "rust", "counts past"),
        ("((a{1000}){1000}){1000}", "oniguruma", "too large"),
        ("a", "perl", "no dialect"),
        (None, "oniguruma", "must be text"),
    ],
)
def test_refusals_name_their_cause(source, dialect, cause):
    with pytest.raises(TokenizerError, match=cause) as caught:
        Pattern(source, dialect)
    assert len(str(caught.value)) < 400
    assert str(caught.value).isprintable()


@pytest.mark.parametrize("source", ["(?:a|a|aa)+[bc]", "(?:a|a|aa)+[bc]|", "(?:a{1,9}){1,99}[bc]"])
def test_runaway_backtracking_is_stopped(source, monkeypatch):
    monkeypatch.setattr(matchers, "BASE_TIMEOUT_SECONDS", 0.02)
    pattern = Pattern(source)
    for method in (pattern.spans, pattern.split, pattern.match_end):
        with pytest.raises(TokenizerError, match="backtracks too much") as caught:
            method("a" * 5000)
        assert source in str(caught.value)


@pytest.mark.parametrize(
    "source",
    [
        "a+b",
        "(?:a+)+b",
        "a(?=a*b)",
        r"\s*\n",
        r"\s*\n| |\s+",
        r"\s*\n|\s+?",
        r"\s*\n|\s+(?! )",
        r"\s*\n|\s+(?!\S)x",
        r"\s+$|\s",
        "a(?:a*b)?",
        "(?:a|a){30}b",
        "a{1,9999}b",
    ],
)
def test_what_can_rescan_a_text_is_not_called_linear(source):
    tree = parse(source, DIALECTS["oniguruma"])
    assert cost.safe_length(tree) < 10_000


@pytest.mark.parametrize(("name", "dialect"), KNOWN)
def test_known_patterns_are_linear(name, dialect):
    assert cost.is_linear(parse(KNOWN[name, dialect], DIALECTS[dialect]))


def test_even_an_empty_text_can_need_the_timeout():
    assert cost.safe_length(parse("(?:|)" * 40 + "(?=x)", DIALECTS["oniguruma"])) == -1


def test_trailing_space_is_found_past_a_long_run():
    text = " " * 300_000 + "a "
    assert Pattern(r"\s+$").spans(text) == [(300_001, 300_002)]


def test_known_patterns_do_not_import_regex():
    program = (
        "import sys; from toktrace.text.patterns import Pattern;"
        f"assert Pattern({KNOWN['o200k', 'rust']!r}, 'rust').tile('é 🤗 ' * 9999);"
        "assert 'regex' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", program], check=True)
