"""Models trained with random options give the ids and decodes of SentencePiece."""

import random
import string

import pytest
from sentencepiece import SentencePieceProcessor
from sentencepiece.sentencepiece_model_pb2 import ModelProto

from tests.support.invariants import assert_consistent
from tests.support.random_models import random_sentencepiece, random_text, seeds
from toktrace.formats import sentencepiece
from toktrace.models.unigram import Unigram
from toktrace.pipeline.flags import TEXT_ONLY


def both(rng):
    data = random_sentencepiece(rng)
    return sentencepiece.read(data), SentencePieceProcessor(model_proto=data)


@pytest.mark.parametrize("seed", seeds(60))
def test_random_models(seed):
    rng = random.Random(seed)
    pipeline, engine = both(rng)
    entries = [piece for _, piece in pipeline.entries()]
    for text in [*(random_text(rng, rng.choice([3, 12, 80])) for _ in range(25)), *entries]:
        expected = engine.encode(text, add_bos=engine.bos_id() >= 0)
        assert pipeline.encode(text) == expected, text
        for ids in (expected, rng.choices(range(pipeline.size), k=rng.randint(1, 5))):
            assert pipeline.decode(ids) == engine.decode(ids), ids
        assert_consistent(pipeline, text)


@pytest.mark.parametrize("seed", seeds(3))
def test_unigram_rounds_and_rebases_its_running_total_as_the_engine_does(seed):
    rng = random.Random(seed)
    pipeline, engine = next(m for m in iter(lambda: both(rng), None) if type(m[0].model) is Unigram)
    text = "".join(random_text(rng, oddness=0.05) for _ in range(8000))
    ids = engine.encode(text)
    assert sum(map(engine.get_score, ids)) < -100_000
    assert pipeline.encode(text, TEXT_ONLY) == ids


@pytest.mark.parametrize("seed", seeds(12))
def test_a_long_text_cut_into_fine_words(seed):
    rng = random.Random(seed)
    proto = ModelProto.FromString(random_sentencepiece(rng))
    known = {piece.piece for piece in proto.pieces}
    for piece in sorted({*string.ascii_letters, "e.", ".t", "t▁", "é,"} - known):
        proto.pieces.add(piece=piece, score=-rng.random() * 9)
    data, text = proto.SerializeToString(), "".join(random_text(rng) for _ in range(200))
    expected = SentencePieceProcessor(model_proto=data).encode(text)
    assert sentencepiece.read(data).encode(text, TEXT_ONLY) == expected
