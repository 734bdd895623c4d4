import json
from dataclasses import replace
from itertools import count

import pytest
from tokenizers import Tokenizer

import toktrace
from tests.support.cli import run
from tests.support.every_format import NAMES, pipeline_of
from tests.support.random_models import ours
from toktrace.comparison.comparison import compare
from toktrace.comparison.pattern_parts import differing_parts
from toktrace.comparison.proof.splits import SplitProver, split_rule
from toktrace.comparison.proof.verdict import prove
from toktrace.models.bpe import Bpe
from toktrace.models.merging import Merges
from toktrace.pipeline.flags import DEFAULT_FLAGS, PLAIN_TEXT
from toktrace.stages.added_tokens import AddedToken, AddedTokens
from toktrace.stages.base import Rewriter, TextStage
from toktrace.stages.digit_groups import DigitGroups
from toktrace.stages.newline_runs import NewlineRuns
from toktrace.stages.normalizers import Lowercase
from toktrace.stages.post_processors import Truncation
from toktrace.stages.pre_tokenizers import GPT2_PATTERN, FixedLength, Split
from toktrace.stages.steps import PatternSplit
from toktrace.stages.token_matching import LongestFirstTokens
from toktrace.text.alignment import NO_EDITS
from toktrace.text.byte_alphabet import ALPHABET
from toktrace.text.patterns import Pattern

AT_MOST_37 = GPT2_PATTERN.replace(r"\p{N}+|", r"\p{N}{1,37}|")
SPELL = {"type": "ByteLevel", "add_prefix_space": False, "trim_offsets": True, "use_regex": False}


def document(pattern=GPT2_PATTERN, merges=("4 2", "a b", "ab c"), **more):
    pieces = [*ALPHABET, *sorted({merge.replace(" ", "") for merge in merges})]
    split = {"type": "Split", "pattern": {"Regex": pattern}, "behavior": "Isolated"}
    return {
        "added_tokens": [],
        "pre_tokenizer": {"type": "Sequence", "pretokenizers": [{**split, "invert": False}, SPELL]},
        "model": {"type": "BPE", "vocab": dict(zip(pieces, count())), "merges": list(merges)},
        "decoder": SPELL,
        **more,
    }


def diff(folder, *documents, more=()):
    paths = [folder / "a.json", folder / "b.json"]
    for path, each in zip(paths, documents, strict=True):
        path.write_text(json.dumps(each))
    status, out, _ = run("diff", *paths, *more)
    return status, " ".join(out.split())


def with_tokens(kind, *texts, **flags):
    tokens = tuple(AddedToken(900 + at, text, **flags) for at, text in enumerate(texts))
    return replace(ours(document()), added_tokens=kind(tokens))


@pytest.mark.parametrize("name", NAMES)
def test_every_format_is_proved_the_same_as_a_copy(name, tmp_path):
    (tmp_path / "a").mkdir(), (tmp_path / "b").mkdir()
    proof = prove(*(pipeline_of(name, tmp_path / side) for side in "ab"), DEFAULT_FLAGS)
    assert proof.obstacles == ()


def test_a_cut_in_a_long_number_is_grown_until_the_ids_differ(tmp_path):
    documents = document(), document(AT_MOST_37)
    found = compare(*map(ours, documents))
    assert (found.same, found.same_ids, found.proved) == (False, False, False)
    assert len(found.text) == 38 and found.text.endswith("42")
    first, second = (Tokenizer.from_str(json.dumps(it)).encode(found.text).ids for it in documents)
    assert first != second
    status, out = diff(tmp_path, *documents)
    assert status == 1 and out.startswith(
        f"A a.json B b.json ✗ differs: other ids for {found.text}"
    )
    assert r"is `…| ?\p{N}+|…` in A and `…| ?\p{N}{1,37}|…` in B" in out


def test_a_cut_that_no_merge_crosses_changes_no_ids(tmp_path):
    status, out = diff(tmp_path, *(document(it, ["a b"]) for it in (GPT2_PATTERN, AT_MOST_37)))
    assert status == 0 and "✓ proved the same" in out and "no merge crosses such a cut" in out


def test_what_is_not_proved_says_what_stands_in_the_way(tmp_path):
    documents = document(r"(a)\1|\S+|\s"), document(r"aa|\S+|\s")
    status, out = diff(tmp_path, *documents)
    assert status == 0 and "! not proved" in out and "a pattern has a backreference" in out
    found = compare(*map(ours, documents)).to_dict()
    assert (found["same"], found["same_ids"], found["proved"]) == (True, True, False)


def test_equal_ids_and_other_decodes_are_said_apart(tmp_path):
    documents = document(), document(decoder={"type": "Fuse"})
    status, out = diff(tmp_path, *documents)
    assert status == 1 and "equal ids for every text ✗ the decodes differ" in out
    found = compare(*map(ours, documents))
    assert (found.same, found.same_ids, found.proved) == (False, True, True)
    _, out = diff(tmp_path, *documents, more=["-t", "a b c"])
    assert "the decodes differ in 2 places · the ids are equal" in out


def test_the_public_result_is_proved_only_for_every_text():
    tok = toktrace.load("sample:byte-bpe")
    whole, on_text = toktrace.compare(tok, tok), toktrace.compare(tok, tok, "a")
    assert (whole.same_ids, whole.proved, on_text.same_ids, on_text.proved) == (1, 1, 1, 0)


def test_other_unicode_tables_leave_a_proof_for_the_other_characters():
    a = ours(document(merges=["' s"]))
    split = Split(Pattern(GPT2_PATTERN, "llama_cpp"))
    proof = prove(a, replace(a, pre_tokenizer=(split, a.pre_tokenizer[1])), DEFAULT_FLAGS)
    assert proof.text.endswith("'s") and (0x1C89, 0x1C8A) in proof.exceptions


@pytest.mark.parametrize(
    ("texts", "flags", "text"),
    [
        (("<a>", "<bb>"), {}, None),
        (("  ", "   ", "    "), {}, None),
        (("xy", "yzw"), {}, "xyzw"),
        (("<a>",), {"rstrip": True}, "<a>\xa0"),
    ],
)
def test_matching_from_the_left_against_longest_first(texts, flags, text):
    a, b = (with_tokens(kind, *texts, **flags) for kind in (AddedTokens, LongestFirstTokens))
    proof = prove(a, b, DEFAULT_FLAGS)
    assert (proof.verdict, proof.text) == ("differs" if text else "proved", text)


def test_a_proof_holds_for_the_flags_in_force():
    a, b = with_tokens(AddedTokens, "<a>"), with_tokens(AddedTokens)
    assert (prove(a, b, DEFAULT_FLAGS).text, prove(a, b, PLAIN_TEXT).verdict) == ("<a>", "proved")


@pytest.mark.parametrize(
    ("merges", "text"), [(["a b", "b c", "ab c"], None), (["a b", "b c", "a bc"], "abc")]
)
def test_a_list_of_merges_against_a_rank_file(merges, text):
    a = ours(document(merges=merges))
    ranks = Merges("result rank", {"ab": 0, "bc": 1, "abc": 2})
    b = replace(a, model=Bpe(a.model.vocabulary, ranks, ignore_merges=True))
    proof = prove(a, b, DEFAULT_FLAGS)
    assert (proof.verdict, proof.text) == ("differs" if text else "proved", text)


@pytest.mark.parametrize(("merges", "text"), [(["a b", "c d"], None), (["a b", "b c"], "abc")])
def test_the_order_of_two_merges_matters_only_if_they_compete(merges, text):
    proof = prove(*(ours(document(merges=it)) for it in (merges, merges[::-1])), DEFAULT_FLAGS)
    assert (proof.verdict, proof.text) == ("differs" if text else "proved", text)


def test_stored_truncation_blocks_a_proof_even_when_it_is_off():
    a = ours(document())
    assert prove(a, replace(a, truncation=Truncation(8)), DEFAULT_FLAGS).verdict == "not proved"


def test_tokens_that_normalize_to_one_text_block_a_proof():
    a = replace(with_tokens(AddedTokens, "ab", "AB", normalized=True), normalizer=(Lowercase(),))
    assert "picks one at random" in prove(a, a, DEFAULT_FLAGS).obstacles[0][1]


def test_an_unknown_stage_or_field_blocks_a_proof(monkeypatch):
    class Novel(TextStage, Rewriter):
        kind = "Novel"

        def rewrite(self, text):
            return text, NO_EDITS

    a = ours(document())
    novel = replace(a, normalizer=(Novel(),))
    assert "no rule for the Novel of A" in prove(novel, novel, DEFAULT_FLAGS).obstacles[0][1]
    monkeypatch.setattr(a.steps[0], "limit", 3, raising=False)
    assert "no rule for limit in A's" in prove(a, a, DEFAULT_FLAGS).obstacles[0][1]


@pytest.mark.parametrize(
    "stage",
    [NewlineRuns(), FixedLength(3), DigitGroups(), DigitGroups(2, "before", True)],
    ids=repr,
)
def test_a_split_without_a_pattern_cuts_as_its_rule(stage):
    by_rule = PatternSplit(*split_rule(stage))
    for text in ("1234567", "a12b345\n\n6789 ²²²²1", "\n123\nab\n", "é", "1"):
        assert by_rule.split(text).words == stage.split(text).words


def test_a_pattern_that_both_splits_share_need_not_be_understood():
    a, b = ([PatternSplit(Pattern(r"(a)\1")), PatternSplit(Pattern(it))] for it in ("b+", "bb*"))
    assert SplitProver().compare(a, b).is_proved


def test_short_patterns_are_shown_whole_and_dialects_are_named():
    assert differing_parts(Pattern(r"\d"), Pattern(r"\d+")) == (r"`\d`", r"`\d+`")
    assert differing_parts(Pattern("a"), Pattern("b", "rust")) == ("`a` (oniguruma)", "`b` (rust)")
    assert differing_parts(Pattern("a"), Pattern("a", "rust"))[1] == "read as rust"


@pytest.mark.parametrize(
    ("first", "second", "text"),
    [
        (["q z", "x y", "z k", "u v"], ["x y", "z k", "u v", "q z"], "qzk"),
        (["q z", "x y", "k q", "u v"], ["x y", "k q", "u v", "q z"], "kqz"),
        (["4 2", "x y"], ["x y"], "422"),
    ],
)
def test_a_merge_that_is_moved_far_or_hidden_by_ignore_merges_gives_a_text(first, second, text):
    a, b = (document(r"\d+|\D+", first) for _ in "ab")
    b["model"]["merges"] = second
    a["model"]["ignore_merges"] = b["model"]["ignore_merges"] = True
    assert prove(ours(a), ours(b), DEFAULT_FLAGS).text == text
    engines = [Tokenizer.from_str(json.dumps(each)) for each in (a, b)]
    assert engines[0].encode(text).ids != engines[1].encode(text).ids
