import gc
import random
import weakref

import pytest

from tests.support import random_models
from tests.support.random_models import random_text, seeds
from toktrace import TokenizerError
from toktrace.explain.excerpts import excerpt_marks, excerpt_round_trip
from toktrace.explain.flips import flipped
from toktrace.explain.regions import differing_regions
from toktrace.explain.round_trip import round_trip
from toktrace.explain.setting_effects import marks
from toktrace.pipeline.flags import EncodeFlags
from toktrace.pipeline.incremental import IncrementalEncoding
from toktrace.pipeline.options import with_options
from toktrace.sources.resolve import open_source

ENDING = "<|endoftext|>"


def by_setting(found):
    return {mark.setting: mark for mark in found}


def marked_pieces(pipeline, text, setting):
    tokens, mark = pipeline.tokenize(text), by_setting(marks(pipeline, text))[setting]
    return [tokens[index].piece for change in mark.tokens for index in change.indexes]


def test_the_subword_prefix_marks_only_the_tokens_that_carry_it():
    pipeline, text = open_source("sample:wordpiece"), "the qzx the"
    assert marked_pieces(pipeline, text, "model.continuing_subword_prefix") == ["##z", "##x"]
    assert marked_pieces(pipeline, text, "add_special") == ["[CLS]", "[SEP]"]
    decoders = by_setting(marks(pipeline, text))["decoder.prefix"]
    assert decoders.tokens == ()
    assert [(c.decoded_span, c.after) for c in decoders.decoded] == [
        ((5, 5), " ##"),
        ((6, 6), " ##"),
    ]


def test_stripping_is_marked_only_where_there_is_whitespace():
    pipeline = open_source("sample:byte-bpe")
    found = by_setting(marks(pipeline, f"the {ENDING}the"))
    assert f"added_tokens[{ENDING}].rstrip" not in found
    left = found[f"added_tokens[{ENDING}].lstrip"]
    assert (left.value, left.flipped) == (False, True)
    assert [(c.decoded_span, c.before, c.after) for c in left.decoded] == [((3, 4), " ", "")]
    assert marked_pieces(pipeline, f"the{ENDING}", "parse_special") == [ENDING]


def test_a_flip_that_cannot_encode_leaves_the_others():
    model = {
        "type": "WordPiece",
        "vocab": {"a": 0, "##b": 1},
        "unk_token": "[UNK]",
        "continuing_subword_prefix": "##",
        "max_input_chars_per_word": 100,
    }
    decoder = {"type": "WordPiece", "prefix": "##", "cleanup": True}
    found = by_setting(marks(random_models.ours({"model": model, "decoder": decoder}), "ab"))
    assert "unknown token" in found["model.continuing_subword_prefix"].error
    assert found["decoder.prefix"].decoded


def test_flipped_pipelines_are_kept_but_not_without_bound():
    pipeline, name = open_source("sample:wordpiece"), "model.max_input_chars_per_word"
    first = flipped(pipeline, name, 1)
    assert flipped(pipeline, name, 1) is first
    for limit in range(2, 100):
        flipped(pipeline, name, limit)
    assert flipped(pipeline, name, 1) is not first


@pytest.mark.parametrize("batch", seeds(4))
def test_applying_a_mark_gives_what_the_flipped_tokenizer_gives(batch):
    rngs = map(random.Random, range(batch * 10, batch * 10 + 10))
    checked = [mark for rng in rngs for mark in checked_marks(rng)]
    assert sum(bool(mark.tokens) for mark in checked) > 20
    assert sum(bool(mark.decoded) for mark in checked) > 20


def checked_marks(rng):
    pipeline = random_models.ours(random_models.random_document(rng))
    for text in [random_text(rng) for _ in range(5)]:
        try:
            pipeline.encode(text)
        except TokenizerError:  # The model has no unknown token for this text.
            continue
        found = [mark for mark in marks(pipeline, text) if not mark.error]
        for mark in found:
            change = {mark.setting: mark.flipped}
            flags = change if mark.setting.endswith("_special") else {}
            other = pipeline if flags else with_options(pipeline, change)
            ids = pipeline.encode(text)
            for _, indexes, instead in reversed(mark.tokens):
                ids[indexes.start : indexes.stop] = [token.id for token in instead]
            assert ids == other.encode(text, EncodeFlags(**flags))
            if pipeline.layout(True).count(None) == 1:
                decoded = bytearray(round_trip(pipeline, text).decoded.encode())
                for _, (start, end), _, after in reversed(mark.decoded):
                    decoded[start:end] = after.encode()
                assert decoded.decode() == round_trip(other, text, EncodeFlags(**flags)).decoded
            yield mark


def test_a_pipeline_and_its_flipped_copies_are_freed_together():
    pipeline = with_options(open_source("sample:wordpiece"), {"decoder.cleanup": False})
    assert marks(pipeline, "The tides") and round_trip(pipeline, "The tides").losses
    held = pipeline, pipeline.decoder[0], flipped(pipeline, "decoder.prefix", "@@")
    references = list(map(weakref.ref, held))
    del pipeline, held
    gc.collect()
    assert [reference() for reference in references] == [None] * 3


@pytest.mark.parametrize(
    "name", ["byte-bpe", "wordpiece", "suffix-bpe", "sp-bpe", "split-sequence"]
)
def test_excerpts_mark_the_tokens_that_the_whole_text_marks(name):
    rng, pipeline = random.Random(2), open_source(f"sample:{name}")
    text = f" {ENDING} ".join(random_text(rng, 40, oddness=0.05) for _ in range(40))
    document, tokens = IncrementalEncoding(pipeline, text), pipeline.tokenize(text)

    def marked(found, among):
        return [
            (mark.setting, among[index])
            for mark in found
            for change in mark.tokens
            for index in change.indexes
        ]

    found, position, count = [], 0, 0
    while position < document.size_bytes:
        excerpt = document.excerpt(position, position + 1)
        part = excerpt_marks(document, excerpt)
        found += marked(part, excerpt.tokens)
        decoded = excerpt_round_trip(document, excerpt).decoded.encode()
        for _, (start, end), before, _ in (change for mark in part for change in mark.decoded):
            assert decoded[start:end].decode() in before
        position, count = excerpt.byte_span[1], count + 1
    assert count > 2
    assert sorted(found, key=repr) == sorted(marked(marks(pipeline, text), tokens), key=repr)


@pytest.mark.parametrize(
    ("text", "lists", "expected"),
    [
        ("ab cd", [[(0, 2), (2, 5)], [None, (0, 2), (3, 5), None]], []),
        ("ab cd", [[(0, 2), (2, 5)], [(0, 0), (0, 2), (2, 5)]], []),
        ("ab cd", [[(0, 2), (2, 5)], [(0, 2), (3, 4), (4, 5)]], [(3, 5)]),
        ("ab cd", [[(0, 2), (2, 5)], [(0, 3), (3, 5)]], [(0, 5)]),
        ("abcd", [[(0, 2), (2, 4)], [(0, 2), (2, 4)], [(0, 1), (1, 2), (2, 4)]], [(0, 2)]),
        ("a🤗", [[(0, 1), (1, 3), (3, 5)], [(0, 1), (1, 3), (3, 4), (4, 5)]], [(1, 5)]),
        ("a\x04b", [[(0, 1), (1, 2), (2, 3)], [(0, 1), (2, 3)]], [(1, 2)]),
    ],
)
def test_regions_go_by_source_bytes(text, lists, expected):
    assert differing_regions(text.encode(), lists) == expected
    moved = [[span and (span[0] + 7, span[1] + 7) for span in spans] for spans in lists]
    assert differing_regions(text.encode(), moved, 7) == [(a + 7, b + 7) for a, b in expected]
