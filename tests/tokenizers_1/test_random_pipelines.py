"""Random pipelines and texts give the ids and decodes of `tokenizers` 1.0."""

import json
import random

import pytest
from tokenizers import Tokenizer

from tests.core.pipeline.test_against_tokenizers import PANICKED, unless_it_panics
from tests.support.invariants import assert_consistent
from tests.support.random_models import ours, seeds
from tests.support.version_2 import random_document_1, random_document_2, random_text
from toktrace import TokenizerError
from toktrace.base.errors import Refusal
from toktrace.explain.flips import other_values
from toktrace.formats import tokenizer_json
from toktrace.formats.json_text import parse_json
from toktrace.formats.json_writer import tokenizer_text
from toktrace.pipeline.flags import EncodeFlags
from toktrace.pipeline.options import stage_options, with_options
from toktrace.pipeline.version_2 import as_version_2, model_faults


def compiled(text):
    try:
        return Tokenizer.from_str(text).compile()
    except ValueError:
        return None


def read(text):
    """The pipeline, or None where toktrace refuses the file or warns that the engine does."""
    warnings = []
    try:
        pipeline = tokenizer_json.read(parse_json(text), warnings.append)
    except TokenizerError:
        return None
    return None if Refusal in map(type, warnings) else pipeline


def assert_same(pipeline, engine, rng, seed, *, is_whole=True):
    for _ in range(10):
        text = random_text(rng, rng.choice([4, 12, 60]))
        add_special, parse_special, skip = (rng.random() < 0.6 for _ in range(3))
        flags = {"add_special_tokens": add_special, "encode_special_tokens": not parse_special}
        expected = engine.encode(text, **flags).ids
        found = pipeline.encode(text, EncodeFlags(add_special, parse_special))
        assert found == expected, (seed, text)
        if is_whole:
            assert_consistent(pipeline, text, parse_special)
        ids = rng.choice([expected, rng.choices(range(pipeline.size), k=6)])
        decoded = unless_it_panics(engine.decode, ids, skip_special_tokens=skip)
        assert decoded in (PANICKED, pipeline.decode(ids, skip)), (seed, ids)


@pytest.mark.parametrize("batch", seeds(6))
def test_documents_of_version_2(batch):
    compared = 0
    for seed in range(batch * 25, batch * 25 + 25):
        rng = random.Random(seed)
        text = json.dumps(random_document_2(rng))
        pipeline, engine = read(text), compiled(text)
        assert (pipeline is None) == (engine is None), seed
        if pipeline:
            assert_same(pipeline, engine, rng, seed)
            compared += 1
    assert compared > 8


@pytest.mark.parametrize("batch", seeds(6))
def test_documents_of_version_1_convert_as_in_the_engine(batch):
    compared = 0
    for seed in range(batch * 25, batch * 25 + 25):
        rng = random.Random(seed)
        document = random_document_1(rng)
        if (old := read(json.dumps(document))) is None:
            continue
        engine = compiled(json.dumps(document))
        try:
            new = as_version_2(old)
            is_refused = any(model_faults(new.model)) or any(old.origin.facts["old_spellings"])
        except TokenizerError:
            is_refused = True
        assert is_refused == (engine is None), seed
        if engine:
            assert_same(new, engine, rng, seed)
            saved = read(Tokenizer.from_str(json.dumps(document)).to_str(pretty=True))
            for slot in ("normalizer", "pre_tokenizer", "post_processor", "decoder"):
                assert getattr(saved, slot) == getattr(new, slot), seed
            assert saved.model.settings() == new.model.settings(), seed
            compared += 1
    assert compared > 4


@pytest.mark.parametrize("batch", seeds(4))
def test_a_saved_copy_with_changed_options_gives_the_same_ids(batch):
    compared = 0
    for seed in range(batch * 25, batch * 25 + 25):
        rng = random.Random(seed)
        if (pipeline := read(json.dumps(random_document_2(rng)))) is None:
            continue
        changes = [
            (option.name, value)
            for option in stage_options(pipeline)
            for value in other_values(pipeline, option)
            if option.name != "model.byte_level" or option.value  # See `_without_twin_pieces`.
        ]
        try:
            changed = with_options(pipeline, dict(rng.sample(changes, min(2, len(changes)))))
            text = tokenizer_text(changed)
        except TokenizerError:
            continue
        assert json.loads(text)["version"] == "2.0"
        assert_same(changed, Tokenizer.from_str(text).compile(), rng, seed)
        assert tokenizer_text(read(text)) == text
        compared += 1
    assert compared > 5


@pytest.mark.parametrize("seed", seeds(30))
def test_stored_limits(seed):
    rng = random.Random(seed)
    sides = rng.choices(["Left", "Right"], k=2)
    cut = {"max_length": rng.randint(0, 7), "strategy": "LongestFirst", "stride": 0}
    pad = {"strategy": rng.choice(["BatchLongest", {"Fixed": 7}]), "pad_token": "the", "pad_id": 1}
    pad |= {"pad_to_multiple_of": rng.choice([None, 4]), "pad_type_id": 0}
    document = {
        "version": "2.0",
        "pre_tokenizer": {"type": "Whitespace"},
        "model": {"type": "WordLevel", "vocab": {"?": 0, "the": 1, "a": 2}, "unk_token": "?"},
        "post_processor": {"type": "BertProcessing", "sep": ["a", 2], "cls": ["a", 2]},
        "truncation": cut | {"direction": sides[0]},
        "padding": pad | {"direction": sides[1]},
    }
    applied = with_options(ours(document), {"truncation.enabled": True, "padding.enabled": True})
    assert_same(applied, compiled(json.dumps(document)), rng, seed, is_whole=False)
