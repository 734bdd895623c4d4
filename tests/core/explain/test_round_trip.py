import random

import pytest

from tests.support import random_models
from tests.support.random_models import random_text, seeds
from toktrace import TokenizerError
from toktrace.explain.excerpts import excerpt_round_trip
from toktrace.explain.loss_causes import LossKind
from toktrace.explain.mismatches import mismatches
from toktrace.explain.round_trip import round_trip
from toktrace.formats import sentencepiece
from toktrace.pipeline.incremental import IncrementalEncoding
from toktrace.pipeline.options import with_options
from toktrace.sources.resolve import open_source

ENDING = "<|endoftext|>"


def sample(name, settings=None):
    return with_options(open_source(f"sample:{name}"), settings or {})


def losses(pipeline, text):
    found = round_trip(pipeline, text).losses
    return [(loss.byte_span, loss.original, loss.decoded, loss.cause.culprit) for loss in found]


def assert_accounts_for_everything(result, data, offset=0):
    rebuilt, done = b"", 0
    for (start, end), decoded_span, original, decoded, _ in result.losses:
        assert done <= start - offset
        assert data[start - offset : end - offset].decode() == original != decoded
        rebuilt += data[done : start - offset]
        assert decoded_span == (len(rebuilt), len(rebuilt) + len(decoded.encode()))
        rebuilt, done = rebuilt + decoded.encode(), end - offset
    assert rebuilt + data[done:] == result.decoded.encode()


@pytest.mark.parametrize("name", ["byte-bpe", "split-sequence"])
def test_a_byte_level_model_is_exact_whatever_the_post_processor_adds(name):
    text = "Tide\0 at  🤗\r\n"
    result = round_trip(sample(name), text)
    assert (result.decoded, result.summary, result.lost_bytes) == (text, "exact", 0)


def test_the_summary_and_the_count_of_lost_bytes():
    result = round_trip(sample("wordpiece"), "The 🤗")
    assert result.decoded == "the [UNK]"
    assert (result.summary, result.lost_bytes) == ("lowercased, 🤗 lost as [UNK]", 5)


@pytest.mark.parametrize(
    ("name", "settings", "text", "expected"),
    [
        ("wordpiece", {}, "THE sea", ((0, 3), "THE", "the", "normalizer.lowercase")),
        ("wordpiece", {}, "séa", ((1, 3), "é", "e", "normalizer.strip_accents")),
        ("wordpiece", {}, "s\x04ea", ((1, 2), "\x04", "", "normalizer.clean_text")),
        ("wordpiece", {}, "a  b", ((2, 3), " ", "", "pre_tokenizer (BertPreTokenizer)")),
        ("wordpiece", {}, "a .", ((1, 2), " ", "", "decoder.cleanup")),
        ("wordpiece", {"decoder.cleanup": False}, "a.", ((1, 1), "", " ", "decoder (WordPiece)")),
        (
            "wordpiece",
            {"model.max_input_chars_per_word": 3},
            "a tide",
            ((2, 6), "tide", "[UNK]", "model.max_input_chars_per_word"),
        ),
        ("suffix-lost", {}, "the sea", ((3, 4), " ", "", "decoder.suffix")),
        (
            "byte-bpe",
            {"pre_tokenizer.add_prefix_space": True},
            "the",
            ((0, 0), "", " ", "pre_tokenizer.add_prefix_space"),
        ),
        (
            "byte-bpe",
            {f"added_tokens[{ENDING}].lstrip": True},
            f"a \n{ENDING}",
            ((1, 3), " \n", "", f"added_tokens[{ENDING}].lstrip"),
        ),
        (
            "byte-bpe",
            {f"added_tokens[{ENDING}].rstrip": True},
            f"{ENDING} a",
            ((13, 14), " ", "", f"added_tokens[{ENDING}].rstrip"),
        ),
        (
            "byte-bpe",
            {"truncation": {"max_length": 1}, "truncation.enabled": True},
            "a sea",
            ((1, 5), " sea", "", "truncation.max_length"),
        ),
        ("sp-unigram", {}, "a  b", ((2, 3), " ", "", "normalizer.remove_extra_whitespaces")),
        ("sp-unigram", {}, "ﬁsh", ((0, 3), "ﬁ", "fi", "normalizer.precompiled_charsmap")),
        ("sp-unigram", {}, "a𐐀", ((1, 5), "𐐀", " ⁇ ", "model.unk_id")),
        ("sp-unigram", {}, "𐐀", ((0, 4), "𐐀", " ⁇ ", "model.unk_id")),
        (
            "sp-bpe",
            {"decoder.add_dummy_prefix": False},
            " a",
            ((1, 1), "", " ", "normalizer.add_dummy_prefix"),
        ),
        ("sp-bpe", {}, "a▁b", ((1, 4), "▁", " ", "decoder (SentencePiece)")),
    ],
)
def test_each_loss_has_its_place_and_its_cause(name, settings, text, expected):
    assert losses(sample(name, settings), text) == [expected]


def test_a_character_that_the_model_drops_inside_a_token():
    model = {"type": "BPE", "vocab": {"a": 0, "b": 1, "ab": 2}, "merges": [["a", "b"]]}
    pipeline = random_models.ours({"model": model, "decoder": {"type": "Fuse"}})
    assert losses(pipeline, "aébx") == [
        ((1, 3), "é", "", "model.unk_token"),
        ((4, 5), "x", "", "model.unk_token"),
    ]
    assert round_trip(pipeline, "aéb").losses[0].kind is LossKind.DROPPED


@pytest.mark.parametrize(
    ("name", "settings", "text", "kind"),
    [
        ("wordpiece", {}, "A", LossKind.REWRITTEN),
        ("wordpiece", {}, "🤗", LossKind.UNKNOWN),
        ("wordpiece", {"model.max_input_chars_per_word": 3}, "tide", LossKind.TOO_LONG),
        ("sp-bpe", {}, "a▁b", LossKind.GARBLED),
        ("byte-bpe", {f"added_tokens[{ENDING}].lstrip": True}, f"a {ENDING}", LossKind.ABSORBED),
        (
            "byte-bpe",
            {"truncation": {"max_length": 1}, "truncation.enabled": True},
            "a sea",
            LossKind.TRUNCATED,
        ),
    ],
)
def test_each_kind_of_loss(name, settings, text, kind):
    assert [loss.kind for loss in round_trip(sample(name, settings), text).losses] == [kind]


def test_an_unknown_token_absorbs_whitespace_only_where_it_is_typed():
    flags = dict.fromkeys(("single_word", "rstrip", "normalized", "special"), False)
    document = {
        "added_tokens": [{"id": 0, "content": "<unk>", "lstrip": True, **flags}],
        "model": {"type": "BPE", "vocab": {"<unk>": 0, "a": 1}, "merges": [], "unk_token": "<unk>"},
        "decoder": {"type": "CTC", "pad_token": "_", "word_delimiter_token": "|", "cleanup": False},
    }
    pipeline = random_models.ours(document)
    assert losses(pipeline, "a,\na") == [((1, 3), ",\n", "<unk>", "model.unk_token")]
    assert losses(pipeline, "a\n<unk>") == [((1, 2), "\n", "", "added_tokens[<unk>].lstrip")]


@pytest.mark.parametrize("batch", seeds(4))
def test_the_losses_account_for_all_that_the_engine_decodes_otherwise(batch):
    lossy = 0
    for rng in map(random.Random, range(batch * 10, batch * 10 + 10)):
        document = random_models.random_document(rng) | {"post_processor": None}
        pipeline, engine = random_models.ours(document), random_models.theirs(document)
        for text in [random_text(rng) for _ in range(8)]:
            try:
                ids = pipeline.encode(text)
            except TokenizerError:  # The model has no unknown token for this text.
                continue
            result = round_trip(pipeline, text)
            assert result.decoded == engine.decode(ids, skip_special_tokens=False)
            assert_accounts_for_everything(result, text.encode())
            lossy += bool(result.losses)
    assert lossy > 40


@pytest.mark.parametrize("seed", seeds(6))
def test_the_losses_account_for_everything_in_sentencepiece(seed):
    rng = random.Random(seed)
    pipeline = sentencepiece.read(random_models.random_sentencepiece(rng))
    for text in [random_text(rng) for _ in range(20)]:
        assert_accounts_for_everything(round_trip(pipeline, text), text.encode())


@pytest.mark.parametrize("name", ["wordpiece", "suffix-bpe", "suffix-lost", "sp-bpe"])
def test_excerpts_have_the_losses_of_the_whole_and_none_from_their_edges(name):
    rng, pipeline = random.Random(1), sample(name)
    text = " ".join(random_text(rng, oddness=0.1) for _ in range(200))
    document, whole = IncrementalEncoding(pipeline, text), round_trip(pipeline, text)
    found, position, count = set(), 0, 0
    while position < document.size_bytes:
        excerpt = document.excerpt(position, position + 1)
        part = excerpt_round_trip(document, excerpt)
        spans = [excerpt.byte_span, *(loss.byte_span for loss in part.losses)]
        start, end = min(spans)[0], max(end for _, end in spans)
        assert_accounts_for_everything(part, text.encode()[start:end], start)
        found |= {(loss.byte_span, loss.decoded) for loss in part.losses}
        position, count = excerpt.byte_span[1], count + 1
    assert count > 2
    assert found == {(loss.byte_span, loss.decoded) for loss in whole.losses}


@pytest.mark.parametrize("seed", seeds(20))
def test_mismatches_turn_one_string_into_the_other(seed):
    rng = random.Random(seed)
    a = random_text(rng, 80)
    b = "".join(rng.choice([char] * 12 + ["", char + "x", "y"]) for char in a)
    rebuilt = list(a)
    for start, end, other_start, other_end in reversed(list(mismatches(a, b))):
        rebuilt[start:end] = b[other_start:other_end]
    assert "".join(rebuilt) == b
