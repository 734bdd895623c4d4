import gc
import io
import json
import random
import weakref
from pathlib import Path

import pytest
from sentencepiece import SentencePieceTrainer

import toktrace
from tests.support import random_models
from tests.support.random_models import random_text, seeds
from toktrace import TokenizerError
from toktrace.api.tokenizer import pipeline_of
from toktrace.comparison.comparison import compare, compare_pair
from toktrace.comparison.pair import ModelPair
from toktrace.comparison.search.counterexamples import ProbeResult, find_counterexamples
from toktrace.comparison.search.probes import tricky_probes
from toktrace.comparison.search.shrinking import shrink
from toktrace.explain.flips import other_values
from toktrace.formats import sentencepiece
from toktrace.pipeline.flags import EncodeFlags
from toktrace.pipeline.options import added_token_options, stage_options, with_options
from toktrace.sources.resolve import open_source

CASES = Path(__file__).parents[2] / "cases"
ENDING = "<|endoftext|>"


def sample_document(name):
    return json.loads(Path(open_source(f"sample:{name}").origin.path).read_text(encoding="utf-8"))


def changed(name, change):
    document = sample_document(name)
    change(document)
    return open_source(f"sample:{name}"), random_models.ours(document)


def blames(comparison):
    return [(d.kind, d.phase, d.setting, d.confirmed) for d in comparison.differences]


def case_comparison(slug, twin=False, hunt=False):
    case = json.loads((CASES / slug / "case.json").read_text(encoding="utf-8"))
    files = case["fixed"] if twin else case
    a, b = (
        open_source(str(CASES / slug / files[key]), preset=case.get("preset"))
        for key in ("model", "other")
    )
    return case, compare(a, b, None if hunt else files["text"], EncodeFlags(files["add_special"]))


@pytest.mark.parametrize(
    ("slug", "phase"),
    [
        ("gguf-missing-pre", "pre_tokenizer"),
        ("ignore-merges", "model"),
        ("split-sequence", "pre_tokenizer"),
    ],
)
def test_known_cases_are_blamed_and_their_twins_are_the_same(slug, phase):
    case, comparison = case_comparison(slug)
    assert not comparison.same
    assert {(d.phase, d.confirmed) for d in comparison.differences} == {(phase, True)}
    assert all(word in d.cause for d in comparison.differences for word in case["cause_words"])
    twin = case_comparison(slug, twin=True)[1]
    assert (twin.same, twin.differences) == (True, [])


@pytest.mark.parametrize(
    "slug", ["gguf-space-after-control", "pieces-from-other-model", "precompiled-drops-mark"]
)
def test_a_case_gets_its_cause_named_on_its_text_and_its_twin_is_the_same(slug):
    case, comparison = case_comparison(slug)
    assert comparison.differences[0].confirmed
    assert all(word in comparison.differences[0].cause for word in case["cause_words"])
    assert case_comparison(slug, twin=True)[1].same


@pytest.mark.parametrize(
    "slug", ["gguf-space-after-control", "pieces-from-other-model", "split-sequence"]
)
def test_the_hunt_names_the_cause_of_a_case_and_finds_nothing_in_its_twin(slug):
    case, comparison = case_comparison(slug, hunt=True)
    assert all(word in comparison.differences[0].cause for word in case["cause_words"])
    assert case_comparison(slug, twin=True, hunt=True)[1].same


def test_the_hunt_finds_the_mark_that_precompiled_drops():
    """The twin's two formats differ too, in their spaces, but not by this."""
    comparison = case_comparison("precompiled-drops-mark", hunt=True)[1]
    assert comparison.text == "o\u0302\u0301"
    assert "Precompiled" in comparison.differences[0].cause
    twin = case_comparison("precompiled-drops-mark", twin=True, hunt=True)[1]
    assert not any("Precompiled" in found.cause for _, found in twin.hunt.examples)


def test_accents_that_only_an_older_llama_cpp_keeps_are_noted():
    for hunt in (False, True):
        assert "accent" in case_comparison("gguf-keeps-accents", hunt=hunt)[1].notes[0]
    twin = case_comparison("gguf-keeps-accents", twin=True)[1]
    # llama.cpp decodes a space before the first word, which the source does not.
    assert (twin.notes, [found.kind for found in twin.differences]) == ((), ["decoded"])


def test_a_cause_quotes_the_words_of_its_own_place():
    a, b = (open_source(f"sample:{name}") for name in ("byte-bpe", "split-sequence"))
    pair = ModelPair(a, b)
    for text in ("771045", "881045"):
        assert compare_pair(pair, text, EncodeFlags()) == compare(a, b, text)


def test_a_space_that_only_follows_bos_is_no_difference():
    assert case_comparison("nul-in-text")[1].same


@pytest.mark.parametrize(
    ("name", "setting", "value", "kind"),
    [
        ("wordpiece", "normalizer.lowercase", False, "tokens"),
        ("wordpiece", "normalizer.handle_chinese_chars", False, "tokens"),
        ("wordpiece", "model.max_input_chars_per_word", 99, "tokens"),
        ("wordpiece", "model.unk_token", "[MASK]", "tokens"),
        ("wordpiece", "decoder.cleanup", False, "decoded"),
        ("wordpiece", "added_tokens[[MASK]].single_word", True, "tokens"),
        ("byte-bpe", "pre_tokenizer.add_prefix_space", True, "tokens"),
        ("byte-bpe", f"added_tokens[{ENDING}].rstrip", True, "tokens"),
        ("suffix-bpe", "model.end_of_word_suffix", None, "tokens"),
        ("suffix-bpe", "model.fuse_unk", True, "tokens"),
        ("suffix-bpe", "decoder.suffix", "@@", "decoded"),
        ("split-sequence", "pre_tokenizer.0.pattern", r"\p{N}", "tokens"),
        ("sp-bpe", "normalizer.add_dummy_prefix", False, "tokens"),
        ("sp-bpe", "model.byte_fallback", False, "tokens"),
        ("sp-bpe", "post_processor.add_eos_token", True, "post_processor"),
        ("sp-unigram", "normalizer.precompiled_charsmap", None, "tokens"),
        ("sp-unigram", "decoder.unk_surface", "?", "decoded"),
    ],
)
def test_the_hunt_finds_one_changed_setting_and_a_minimal_text(name, setting, value, kind):
    a = open_source(f"sample:{name}")
    b = with_options(a, {setting: value})
    comparison = compare(a, b)
    text = comparison.text
    assert [it.setting for it in comparison.inventory.settings] == [setting]
    assert {(d.kind, d.setting, d.confirmed) for d in comparison.differences} == {
        (kind, setting, True)
    }
    shorter = filter(None, (text[:at] + text[at + 1 :] for at in range(len(text))))
    assert all(compare(a, b, other).same for other in shorter)


def test_one_flipped_option_gets_all_the_blame():
    verdicts = [same for seed in seeds(40) for same in flipped_verdicts(seed)]
    assert verdicts.count(True) > 200
    assert verdicts.count(False) > 60


def flipped_verdicts(seed):
    rng = random.Random(seed)
    if seed % 4:
        a = random_models.ours(random_models.random_document(rng))
    else:
        a = sentencepiece.read(random_models.random_sentencepiece(rng))
    options = stage_options(a) + added_token_options(a)
    flips = [(option.name, value) for option in options for value in other_values(a, option)[:1]]
    for setting, value in rng.sample(flips, min(4, len(flips))):
        b = with_options(a, {setting: value})
        for text in [random_text(rng) for _ in range(4)]:
            try:
                comparison = compare(a, b, text)
            except TokenizerError:
                continue
            assert {d.setting for d in comparison.differences} == (
                set() if comparison.same else {setting}
            ), seed
            yield comparison.same


def test_same_means_what_the_engine_says_and_a_difference_has_a_cause():
    verdicts = [same for seed in seeds(30) for same in mixed_verdicts(seed)]
    assert verdicts.count(True) > 30
    assert verdicts.count(False) > 30


def mixed_verdicts(seed):
    rng = random.Random(seed)
    first, other = (random_models.random_document(rng) | {"post_processor": None} for _ in range(2))
    second = first | {key: other[key] for key in rng.sample(sorted(other), 2)}
    pipelines = [random_models.ours(document) for document in (first, second)]
    engines = [random_models.theirs(document) for document in (first, second)]
    for text in [random_text(rng, 4) for _ in range(6)]:
        try:
            comparison = compare(*pipelines, text)
        except TokenizerError:
            continue
        ids = [pipeline.encode(text) for pipeline in pipelines]
        decoded = [
            e.decode(i, skip_special_tokens=False) for e, i in zip(engines, ids, strict=True)
        ]
        assert comparison.same == (ids[0] == ids[1] and decoded[0] == decoded[1]), seed
        assert comparison.same != bool(comparison.differences)
        json.dumps(comparison.to_dict())
        yield comparison.same


def test_a_difference_that_does_not_reach_the_tokens_is_not_blamed():
    a = open_source("sample:byte-bpe")
    b = with_options(a, {"normalizer": {"type": "NFC"}, "pre_tokenizer.add_prefix_space": True})
    assert blames(compare(a, b, "the e\u0301")) == [
        ("tokens", "pre_tokenizer", "pre_tokenizer.add_prefix_space", True),
        ("tokens", "normalizer", "normalizer", True),
    ]


def test_renumbering_is_told_once_and_apart():
    def shift(document):
        vocabulary = document["model"]["vocab"]
        document["model"]["vocab"] = {"<pad>": 0} | {p: id_ + 1 for p, id_ in vocabulary.items()}
        document["normalizer"] = {"type": "Lowercase"}

    a, b = changed("byte-bpe", shift)
    comparison = compare(a, b, "a tide And the sea")
    assert [(d.kind, d.phase) for d in comparison.differences] == [
        ("tokens", "normalizer"),
        ("renumbered", "model"),
    ]
    assert "1 higher in B" in comparison.differences[1].cause
    assert compare(a, b).differences[0].phase == "normalizer"


def test_a_missing_merge_is_found_and_named():
    removed = []
    a, b = changed("byte-bpe", lambda document: removed.extend(document["model"]["merges"].pop()))
    comparison = compare(a, b)
    assert comparison.inventory.merges.only == ((" ".join(removed),), ())
    assert blames(comparison) == [("tokens", "model", "model.merges", True)]
    assert f"{removed[0]!r} + {removed[1]!r} in A but not in B" in comparison.differences[0].cause


def test_two_merges_in_another_order_are_found():
    vocabulary = {piece: id_ for id_, piece in enumerate(["q", "j", "z", "qj", "jz"])}
    merges = [["q", "j"], ["j", "z"]]
    a, b = (
        random_models.ours({"model": {"type": "BPE", "vocab": vocabulary, "merges": order}})
        for order in (merges, merges[::-1])
    )
    comparison = compare(a, b)
    assert comparison.text == "qjz"
    assert comparison.differences[0].a == "'q' + 'j' (rank 0)"
    assert comparison.differences[0].b == "'j' + 'z' (rank 0)"


def test_another_score_is_found():
    def unigram(score):
        vocabulary = [["<unk>", 0.0], ["q", -2.0], ["j", -2.0], ["qj", score]]
        return random_models.ours({"model": {"type": "Unigram", "vocab": vocabulary, "unk_id": 0}})

    comparison = compare(unigram(-3.0), unigram(-5.0))
    assert (comparison.text, blames(comparison)) == (
        "qj",
        [("tokens", "model", "model.scores", True)],
    )


def test_truncation_is_blamed_for_the_text_that_it_cuts():
    a = with_options(open_source("sample:byte-bpe"), {"truncation": {"max_length": 1}})
    comparison = compare(a, with_options(a, {"truncation.enabled": True}), "a sea")
    assert blames(comparison) == [("post_processor", "post_processor", "truncation.enabled", True)]
    assert comparison.differences[0].byte_span == (1, 5)


def test_unrelated_models_part_at_the_first_phase_that_differs():
    a, b = open_source("sample:byte-bpe"), open_source("sample:wordpiece")
    first = compare(a, b, "THE").differences[0]
    assert (first.phase, first.byte_span[0]) == ("normalizer", 0)
    assert "lowercase" in first.cause


def test_the_public_function_says_how_much_it_tried():
    tok = toktrace.load("sample:byte-bpe")
    comparison = toktrace.compare(tok, tok)
    assert (comparison.same, comparison.text, comparison.differences) == (True, None, [])
    assert comparison.to_dict()["hunt"]["texts"] > 500
    with pytest.raises(TypeError, match=r"toktrace\.load"):
        toktrace.compare("sample:byte-bpe", tok, "a")


@pytest.mark.parametrize("text", ["the Sea", None])
def test_a_tokenizer_is_freed_after_it_was_compared(text):
    a = toktrace.load("sample:wordpiece")
    b = a.with_options({"normalizer.lowercase": False})
    pipelines = [weakref.ref(pipeline_of(each)) for each in (a, b)]
    comparison = toktrace.compare(a, b, text)
    del a, b
    gc.collect()
    assert not comparison.same
    assert [pipeline() for pipeline in pipelines] == [None, None]


def test_a_search_needs_only_ids():
    def check(text):
        differs = text.split() != text.split(" ")
        return ProbeResult(differs, [("ids", (0, len(text.encode())))] if differs else [])

    found, effort = find_counterexamples(tricky_probes(), check, max_causes=1)
    assert [len(text) for text in found.values() if text.isspace()] == [1]
    assert not effort.is_complete


def test_a_control_character_is_quoted_as_everywhere_else():
    a = open_source("sample:wordpiece")
    b = with_options(a, {"normalizer.clean_text": False})
    assert "'a\\x1bb' in B" in compare(a, b, "a\x1bb").differences[0].cause


def test_shrinking_keeps_only_what_is_needed():
    assert shrink("the tide at sea", lambda text: "d" in text and "s" in text) == "ds"


def test_a_text_that_only_one_can_encode_is_a_difference():
    vocabulary = [["<unk>", 0.0], ["a", -1.0], [" ", -1.0]]
    a, b = (
        random_models.ours({"model": {"type": "Unigram", "vocab": vocabulary, "unk_id": id_}})
        for id_ in (0, None)
    )
    comparison = compare(a, b, "a é a")
    assert blames(comparison) == [("refused", "model", "model.unk_id", True)]
    assert (comparison.same, comparison.differences[0].byte_span) == (False, (2, 4))
    assert len(compare(a, b).text) == 1
    with pytest.raises(TokenizerError):
        compare(b, b, "é")


def test_a_setting_of_one_side_alone_is_put_plainly():
    a = open_source("sample:suffix-bpe")
    cause = compare(a, with_options(a, {"decoder": None}), "the").differences[0].cause
    assert cause.startswith('A sets decoder.suffix to "</w>", and B has no decoder')


def test_a_piece_of_another_type_is_named():
    def trained(**symbols):
        file = io.BytesIO()
        SentencePieceTrainer.train(
            sentence_iterator=iter(["the tide at sea"]),
            model_writer=file,
            model_type="bpe",
            vocab_size=20,
            minloglevel=2,
            **symbols,
        )
        return sentencepiece.read(file.getvalue())

    a, b = trained(control_symbols=["tt"]), trained(user_defined_symbols=["tt"])
    (difference,) = compare(a, b, "tt").differences
    assert difference.cause == "pieces.type of 'tt' is CONTROL in A and USER_DEFINED in B"
