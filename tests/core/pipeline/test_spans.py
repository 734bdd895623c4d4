"""True spans: each rule, on a case small enough to check by eye."""

import random

import pytest
from tokenizers import pre_tokenizers

from tests.support.invariants import assert_tiles
from tests.support.random_models import ours, random_text
from toktrace import TokenizerError
from toktrace.pipeline.flags import TEXT_ONLY
from toktrace.pipeline.trace import PipelineTrace
from toktrace.sources.resolve import open_source

METASPACE = {"type": "Metaspace", "replacement": "▁", "prepend_scheme": "always"}
BYTE_LEVEL = {"type": "ByteLevel", "add_prefix_space": False, "trim_offsets": True}
BYTES = [f"<0x{byte:02X}>" for byte in range(256)]


def pipeline(pieces, merges=(), model=(), **slots):
    vocab = {piece: index for index, piece in enumerate(pieces)}
    return ours({"model": {"vocab": vocab, "merges": list(merges), **dict(model)}, **slots})


def spans(tokenizer, text):
    return [(token.piece, token.byte_span) for token in tokenizer.tokenize(text)]


def test_a_span_may_end_inside_a_character():
    tokenizer = pipeline(pre_tokenizers.ByteLevel.alphabet(), pre_tokenizer=BYTE_LEVEL)
    assert tokenizer.tokenize(" 🤗").byte_spans == [(0, 1), (1, 2), (2, 3), (3, 4), (4, 5)]


def test_inserted_text_has_no_width_and_an_added_token_no_span():
    ends = {"type": "BertProcessing", "sep": ["$", 2], "cls": ["$", 2]}
    tokenizer = pipeline("▁a$", pre_tokenizer=METASPACE, post_processor=ends)
    expected = [None, (0, 0), (0, 1), (1, 2), (2, 3), None]
    assert tokenizer.tokenize("a a").byte_spans == expected


def test_tokens_of_one_rewritten_character_share_its_span():
    tokenizer = pipeline("fia", normalizer={"type": "NFKC"})
    assert spans(tokenizer, "ﬃa") == [("f", (0, 3)), ("f", (0, 3)), ("i", (0, 3)), ("a", (3, 4))]


def test_fallback_bytes_own_one_byte_each():
    tokenizer = pipeline(BYTES, model={"byte_fallback": True})
    assert spans(tokenizer, "é\0") == [("<0xC3>", (0, 1)), ("<0xA9>", (1, 2)), ("<0x00>", (2, 3))]


def test_absorbed_whitespace_belongs_to_the_token():
    flags = {"single_word": False, "normalized": False, "special": True}
    mask = {"id": 1, "content": "<m>", "lstrip": True, "rstrip": True, **flags}
    tokenizer = pipeline("a", added_tokens=[mask])
    assert spans(tokenizer, "a  <m> a") == [("a", (0, 1)), ("<m>", (1, 7)), ("a", (7, 8))]


@pytest.mark.parametrize(
    "normalizer", [{"type": "Replace", "pattern": {"String": "-"}, "content": ""}, None]
)
def test_deleted_text_belongs_to_no_token_unless_it_lies_inside_one(normalizer):
    tokenizer = pipeline(["a", "b", "ab"], ["a b"], normalizer=normalizer)
    assert spans(tokenizer, "-a-b-a-") == [("ab", (1, 4)), ("a", (5, 6))]


@pytest.mark.parametrize("name", ["byte-bpe", "split-sequence", "sp-bpe"])
def test_spans_tile_the_input_where_nothing_is_lost(name):
    tokenizer, rng = open_source(f"sample:{name}"), random.Random(name)
    for _ in range(150):
        text = random_text(rng, 30)
        if tokenizer.decode(tokenizer.encode(text, TEXT_ONLY)) == text:
            assert_tiles(tokenizer.tokenize(text), text)


def test_the_record_says_what_each_stage_changed():
    normalizer = {"type": "Sequence", "normalizers": [{"type": "NFKC"}, {"type": "Lowercase"}]}
    tokenizer = pipeline("fia", normalizer=normalizer, pre_tokenizer={"type": "WhitespaceSplit"})
    stages = PipelineTrace(tokenizer, "ﬁ A").stages
    assert [(s.name, [p.text for p in s.pieces], s.changes) for s in stages] == [
        ("normalizer.0", ["fi A"], [("rewritten", (0, 3), "ﬁ", "fi")]),
        ("normalizer.1", ["fi a"], [("rewritten", (4, 5), "A", "a")]),
        ("pre_tokenizer", ["fi", "a"], [("deleted", (3, 4), " ", "")]),
    ]


@pytest.mark.parametrize("name", ["byte-bpe", "wordpiece", "sp-bpe", "sp-unigram"])
def test_the_words_at_a_place_are_those_of_the_whole_trace(name):
    tracing = PipelineTrace(open_source(f"sample:{name}"), "The  tide ﬁlls 港の灯台 at dusk. " * 3)
    for at in range(len(tracing.text.encode())):
        expected = [w for w in tracing.words if w.byte_span[0] <= at < w.byte_span[1]]
        assert not expected or tracing.words_in(at, at + 1) == expected


def test_a_lone_surrogate_is_refused_with_its_place():
    with pytest.raises(TokenizerError, match=r"U\+D800, at character 1"):
        pipeline("a").encode("a\ud800")
