"""Proofs about split patterns, held against the cuts that `tokenizers` itself makes."""

import random
import re
from collections import Counter
from itertools import product

import pytest
from tokenizers import Regex, pre_tokenizers

from tests.support.patterns import KNOWN, random_pattern, random_text
from tests.support.random_models import BEHAVIORS, seeds
from toktrace import TokenizerError
from toktrace.text.patterns import Pattern
from toktrace.text.patterns.charsets import includes
from toktrace.text.patterns.equivalence import (
    Budget,
    CutProduct,
    SplitRule,
    UndecidedError,
    cut_automaton,
)
from toktrace.text.patterns.equivalence.automaton import Mark

GPT2 = KNOWN["gpt2", "oniguruma"]
REAL = [
    *([source] for (_, dialect), source in KNOWN.items() if dialect == "oniguruma"),
    [r"\p{N}{1,3}", "[一-龥぀-ゟ゠-ヿ]+", KNOWN["deepseek", "oniguruma"]],
    [r"[\p{P}\$\+<=>\^~\|]+", GPT2, r"\p{N}+", "[0-9][0-9][0-9]"],
    [r"[\r\n]", r"\s?\p{L}+", r"\s?\p{P}+", r"\s+$", r"\p{N}"],
]
UNITS = re.compile(r"\\p\{\w+\}|\\.|\[(?:\\.|[^\]])+\]|\{[\d,]+\}|\(\?[:!]|\(\?i:|.")
NEW_UNITS = [
    *("", "", "+", "*", "?", "+?", "*?", "++", "?+", "{1,2}", "{1,3}", "{2,}", "|", " ?", "$"),
    *(r"\s", r"\S", r"\p{L}", r"\p{Ll}", r"\d", r"\p{N}", r"[\r\n]", r"(?!\S)", r"(?=\s)", r"\b"),
]


def rule(source, *more, dialect="oniguruma"):
    return SplitRule(Pattern(source, dialect), *more)


def compared(a, b):
    return CutProduct(cut_automaton(a, Budget()), cut_automaton(b, Budget()), Budget())


def engine_cuts(rules):
    splits = [
        pre_tokenizers.Split(
            Regex(pattern.source), re.sub("(?<=.)(?=[A-Z])", "_", how).lower(), inv
        )
        for pattern, how, inv in rules
    ]
    return pre_tokenizers.Sequence(splits).pre_tokenize_str


def automaton_cuts(automaton, text):
    """The words of the one row of marks with which the automaton accepts a text."""
    paths = [(0, ())]
    for char in text:
        index = next(i for i, chars in enumerate(automaton.classes) if includes(chars, ord(char)))
        paths = [(to, (*row, m)) for at, row in paths for m, to in automaton.options[at][index]]
    (marks,) = (row for at, row in paths if automaton.accepts[at])
    spans = []
    for at, mark in enumerate(marks):
        if mark is not Mark.DROPPED:
            spans.append((spans.pop()[0] if mark is Mark.JOINS else at, at + 1))
    return [(text[start:end], (start, end)) for start, end in spans]


def mutated(rng, rules):
    at = rng.randrange(len(rules))
    pattern, behavior, invert = rules[at]
    units, roll = UNITS.findall(pattern.source), rng.random()
    if roll < 0.6:
        place = rng.randrange(len(units))
        units[place : place + rng.randint(0, 1)] = [rng.choice(NEW_UNITS)]
    elif roll < 0.85:
        branches = re.split(r"(?<!\\)\|", pattern.source)
        moved = branches.pop(rng.randrange(len(branches)))
        for _ in range(rng.choice([0, 1, 1, 2])):
            branches.insert(rng.randint(0, len(branches)), moved)
        units = ["|".join(branches)]
    elif roll < 0.95:
        behavior, invert = rng.choice(BEHAVIORS), rng.random() < 0.5
    else:
        return rng.sample([*rules, rules[at]], len(rules) + rng.randint(0, 1))
    return [*rules[:at], rule("".join(units), behavior, invert), *rules[at + 1 :]]


def check_mutation(seed):
    """A proof must hold on every short text, and a shortest text must be one."""
    rng = random.Random(seed)
    a = list(map(rule, rng.choice(REAL)))
    try:
        b = mutated(rng, a)
        found = compared(a, b)
    except (TokenizerError, UndecidedError):
        return "refused"
    first, second, text = engine_cuts(a), engine_cuts(b), found.shortest_text
    excepted = found.exceptions()
    assert text is None or first(text) != second(text), (b, text)
    letters = {*"a1 \n'.", *rng.sample("stlAS\r\t/é中²\u0301ſ", 4)}
    few = rng.sample(sorted(letters), 3)
    for chars, length in [*((letters, n) for n in range(1, 5)), (few, 5), (few, 6)]:
        if text is not None and length >= len(text):
            if excepted is None:
                break
            chars = [char for char in chars if not includes(excepted, ord(char))]
        for short in map("".join, product(chars, repeat=length)):
            assert first(short) == second(short), (b, short, text)
    return "proved" if text is None else "differs"


def check_random_rules(seed):
    rng = random.Random(seed)
    try:
        rules = [
            rule(random_pattern(rng), rng.choice(BEHAVIORS), rng.random() < 0.3)
            for _ in range(rng.choice([1, 1, 2, 3]))
        ]
        automaton = cut_automaton(rules, Budget(200_000))
    except (TokenizerError, UndecidedError):
        return "refused"
    cuts = engine_cuts(rules)
    for text in (random_text(rng) for _ in range(40)):
        assert automaton_cuts(automaton, text) == cuts(text), (rules, text)
        assert all(automaton.can_give(word) for word, _ in cuts(text))
    return "checked"


def test_mutations_of_real_patterns_are_judged_as_the_engine_cuts():
    outcomes = Counter(map(check_mutation, seeds(50)))
    assert outcomes["proved"] > 5 and outcomes["differs"] > 15


def test_random_sequences_of_splits_are_marked_as_the_engine_cuts():
    assert Counter(map(check_random_rules, seeds(300)))["checked"] > 100


@pytest.mark.parametrize(
    ("a", "b", "text"),
    [
        (r"\d+", r"\d\d*", None),
        (r"\d+", r"\d{1,2}", "000"),
        ("ab|a", "ab?", None),
        ("a|ab", "ab|a", "ab"),
        ("a+?", "a", None),
        ("a++a", "b(?<!b)", None),
        ("(?>a|ab)c", "ac", None),
        (GPT2, GPT2.replace(r"\p{N}+|", r"\p{N}{1,37}|"), "0" * 38),
    ],
)
def test_the_shortest_text_that_is_cut_differently(a, b, text):
    assert compared([rule(a)], [rule(b)]).shortest_text == text


def test_tiktoken_s_possessive_pattern_cuts_as_gpt_2_s():
    possessive = rule(KNOWN["r50k", "rust"], "Removed", True, dialect="rust")
    assert compared([possessive], [rule(GPT2)]).shortest_text is None


def test_other_unicode_tables_are_told_as_exceptions():
    found = compared([rule(GPT2)], [rule(GPT2, dialect="llama_cpp")])
    assert includes(found.exceptions(), 0x1C89)  # A letter since Unicode 16.
    assert not includes(found.exceptions(), ord("é"))


def test_texts_are_made_around_given_pieces():
    found = compared([rule(r"\d+")], [rule(r"\d{1,3}")])
    assert list(found.texts_around(["ab", "7", "42"])) == ["0042"]


@pytest.mark.parametrize(
    ("source", "reason"),
    [(r"(a)\1", "backreference"), ("(?<=ab)c", "lookbehind"), ("a(?=[ab]{20}b)", "limit of")],
)
def test_what_cannot_be_decided_says_why(source, reason):
    with pytest.raises(UndecidedError, match=reason):
        cut_automaton([rule(source)], Budget(50_000))
