"""Which entries no text gives, against the real engines."""

import itertools
import json
import random

import pytest
import sentencepiece
import tokenizers
from sentencepiece.sentencepiece_model_pb2 import ModelProto

from tests.core.pipeline.test_against_tokenizers import (
    PANICKED,
    has_ambiguous_added_tokens,
    unless_it_panics,
)
from tests.support import random_models
from tests.support.reach import wrongly_listed
from toktrace.explain.reach.census import unreachable
from toktrace.explain.why import explain_token
from toktrace.sources.resolve import open_source
from toktrace.text.byte_alphabet import ALPHABET, spell


def encoder(document):
    engine = random_models.theirs(document)

    def encode(text):
        found = unless_it_panics(engine.encode, text, add_special_tokens=False)
        return [] if found is PANICKED else found.ids

    return encode


def texts_around(rng, pipeline):
    """Random texts, and each unreachable piece between random neighbours."""
    yield from (random_models.random_text(rng) for _ in range(100))
    for id_ in unreachable(pipeline):
        text = pipeline.piece(id_).removeprefix("##").removesuffix("</w>")
        for form in {text, text.replace("▁", " ").replace("Ġ", " ")}:
            yield form
            yield "".join(random_models.random_text(rng, 2) + form for _ in range(6))


_MARK = {"type": "Metaspace", "replacement": "▁", "prepend_scheme": "always", "split": True}
_BYTES = {"type": "ByteLevel", "add_prefix_space": False, "trim_offsets": False, "use_regex": True}
STAGES = {
    "bert": ({"type": "Lowercase"}, {"type": "BertPreTokenizer"}),
    "metaspace": ({"type": "NFKC"}, _MARK),
    "unsplit": (None, _MARK | {"split": False}),
    "bytes": ({"type": "NFC"}, _BYTES),
}


@pytest.mark.parametrize("seed", random_models.seeds(1))
@pytest.mark.parametrize("name", STAGES)
def test_random_models_behind_the_usual_stages(name, seed):
    rng = random.Random(f"{name} {seed}")
    stages = dict(zip(("normalizer", "pre_tokenizer"), STAGES[name], strict=True))
    document = random_models.random_document(rng) | stages | {"post_processor": None}
    if has_ambiguous_added_tokens(random_models.ours(document)):
        document["added_tokens"] = []
    pipeline = random_models.ours(document)
    assert wrongly_listed(pipeline, encoder(document), texts_around(rng, pipeline)) == ([], [])


@pytest.mark.parametrize("seed", random_models.seeds(3))
def test_random_sentencepiece_models(seed, tmp_path):
    rng = random.Random(seed)
    model = ModelProto.FromString(random_models.random_sentencepiece(rng))
    model.normalizer_spec.escape_whitespaces = True  # As it was when the pieces were learned.
    (tmp_path / "a.model").write_bytes(data := model.SerializeToString())
    pipeline = open_source(tmp_path / "a.model")
    encode = sentencepiece.SentencePieceProcessor(model_proto=data).encode
    assert wrongly_listed(pipeline, encode, texts_around(rng, pipeline)) == ([], [])


@pytest.mark.parametrize("seed", random_models.seeds(15))
def test_unigram_pieces_that_others_outscore(seed):
    rng = random.Random(seed)
    words = ["".join(p) for n in range(2, 6) for p in itertools.product("ab", repeat=n)]
    pieces, top = ["a", "b", *rng.sample(words, 25)], 1 if seed % 5 == 0 else -1
    vocab = [["<unk>", 0], *([p, rng.uniform(-4 * len(p) ** 0.7, top)] for p in pieces)]
    document = {"version": "1.0", "model": {"type": "Unigram", "vocab": vocab, "unk_id": 0}}
    encode = encoder(document)
    expected = {id_: "outscored" for id_, p in enumerate(pieces, 1) if encode(p) != [id_]}
    assert unreachable(random_models.ours(document)) == expected


def byte_level(merges, pattern):
    pairs = [[spell(left), spell(right)] for left, right in merges]
    vocab = {p: i for i, p in enumerate(dict.fromkeys([*ALPHABET, *map("".join, pairs)]))}
    splits = tokenizers.pre_tokenizers
    engine = tokenizers.Tokenizer(tokenizers.models.BPE(vocab, list(map(tuple, pairs))))
    engine.pre_tokenizer = splits.Sequence(
        [
            splits.Split(tokenizers.Regex(pattern), "isolated"),
            splits.ByteLevel(add_prefix_space=False, use_regex=False),
        ]
    )
    return json.loads(engine.to_str())


def test_a_lead_byte_that_every_continuation_joins_unless_that_is_taken_first():
    whole = [(b"\xd0", bytes([byte])) for byte in range(0x80, 0xC0)]
    assert unreachable(random_models.ours(byte_level(whole, r"\p{L}+")))[0xD0] == "no-context"
    document = byte_level([(b"\xb0", b"z"), *whole], r"\p{L}+")
    found = explain_token(random_models.ours(document), 0xD0)
    assert (found.reach, found.text) == ("in context", "аz")
    assert 0xD0 in encoder(document)(found.text)


@pytest.mark.parametrize(("pattern", "is_reached"), [(r"\p{L}+", False), (r"[\p{L}\p{M}]+", True)])
def test_a_part_that_only_one_rare_block_completes(pattern, is_reached):
    """The only marks that start with F3 are the variation selectors from U+E0100."""
    document = byte_level([(b"a", b"\xf3")], pattern)
    pipeline = random_models.ours(document)
    assert unreachable(pipeline).get(256) == (None if is_reached else "split")
    assert (256 in encoder(document)("a\U000e0100")) == is_reached


def test_a_piece_that_only_the_normalizer_writes():
    replace = [{"type": "Replace", "pattern": {"String": a}, "content": b} for a, b in ("bc", "ab")]
    document = {
        "version": "1.0",
        "normalizer": {"type": "Sequence", "normalizers": replace},
        "model": {"type": "BPE", "vocab": {"a": 0, "b": 1, "c": 2}, "merges": []},
    }
    assert encoder(document)("abc") == [1, 2, 2]
    assert unreachable(random_models.ours(document)) == {0: "rewritten"}


@pytest.mark.parametrize("name", ["wordpiece", "suffix-bpe", "sp-bpe"])
def test_why_agrees_with_the_list(name):
    pipeline = open_source(f"sample:{name}")
    never = unreachable(pipeline)
    for id_ in sorted({*list(never)[::4], *range(0, pipeline.size, 23)}):
        assert (explain_token(pipeline, id_).reach == "not reached") == (id_ in never)
