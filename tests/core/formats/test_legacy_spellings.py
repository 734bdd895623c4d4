"""Old and sloppy tokenizer.json files: what `tokenizers` loads, we load alike, or else we speak."""

import copy
import json
import random

import pytest
from tokenizers import Tokenizer

from tests.support.random_models import random_document, random_text, seeds
from toktrace.base.errors import TokenizerError
from toktrace.formats import tokenizer_json

MODEL = {
    "type": "BPE",
    "vocab": {"a": 0, "b": 1, "ab": 2, "▁": 3, "Ġ": 4, "#version": 5},
    "merges": [["a", "b"]],
}
META = {"type": "Metaspace", "replacement": "▁"}
BERT = {"clean_text": True, "handle_chinese_chars": True, "strip_accents": None, "lowercase": True}
ENDS = {"sep": ["b", 1], "cls": ["a", 0]}
SPELLINGS = [
    {"normalizer": {"type": "Bert", **BERT}},
    {"normalizer": BERT},
    {"normalizer": {"normalizers": [{"strip_left": True, "strip_right": True}]}},
    {"normalizer": {"type": "Precompiled", "precompiled_charsmap": None}},
    {"pre_tokenizer": {"type": "Delimiter", "delimiter": "a"}},
    {"pre_tokenizer": {"type": "ByteLevel", "add_prefix_space": True, "trim_offsets": True}},
    {"pre_tokenizer": {**META, "str_rep": "_", "add_prefix_space": True}},
    {"pre_tokenizer": {**META, "add_prefix_space": False}},
    {"pre_tokenizer": {**META, "add_prefix_space": False, "prepend_scheme": "never"}},
    {"pre_tokenizer": {**META, "add_prefix_space": False, "prepend_scheme": "first"}},
    {"decoder": {**META, "add_prefix_space": True}},
    {"decoder": {"suffix": "b"}},
    {"post_processor": {"type": "RobertaProcessing", **ENDS}},
    {"post_processor": ENDS},
    {"comment": "a key of someone's own"},
    {"model": {**MODEL, "merges": ["a b"]}},
    {"model": {**MODEL, "merges": ["#version: 0.2", "a b"]}},
    {"model": {"vocab": MODEL["vocab"], "merges": []}},
    {"model": {"vocab": MODEL["vocab"], "unk_token": "a"}},
    {"model": {"vocab": [["a", -1.0], ["b", -2]], "unk_id": 0}},
]


def attempt(function):
    """The result, or None where the engine fails or panics."""
    try:
        return function()
    except BaseException as error:
        if isinstance(error, KeyboardInterrupt):
            raise
        return None


def disagreement(document, texts):
    engine = attempt(lambda: Tokenizer.from_str(json.dumps(document)))
    warnings = []
    try:
        ours = tokenizer_json.read(document, warnings.append)
    except TokenizerError as error:
        if engine and attempt(lambda: engine.encode(texts[0])) is not None:
            return f"refused: {error}"
        return None
    if engine is None:
        return None if warnings else "loaded in silence"
    engine.no_truncation()
    engine.no_padding()
    for text in texts:
        ids = attempt(lambda text=text: engine.encode(text).ids)
        decoded = attempt(lambda ids=ids: engine.decode(ids, skip_special_tokens=False))
        if decoded is not None and (ours.encode(text), ours.decode(ids)) != (ids, decoded):
            return f"differs on {text!r}"
    return None


@pytest.mark.parametrize("spelling", SPELLINGS, ids=lambda it: json.dumps(it)[:60])
def test_a_legacy_spelling(spelling):
    assert disagreement({"model": MODEL, **spelling}, [" aB ab", "ab b"]) is None


def fields(value, path=()):
    """The path of every field, but not of a vocabulary's entries."""
    for key in value if isinstance(value, dict) else range(len(value)):
        if isinstance(key, str):
            yield (*path, key)
        if isinstance(value[key], dict | list) and key not in ("vocab", "merges"):
            yield from fields(value[key], (*path, key))


def variants(document, rng):
    paths = list(fields(document))
    for *path, key in rng.sample(paths, min(len(paths), 12)):
        for way in ("left out", "null"):
            container = changed = copy.deepcopy(document)
            for step in path:
                container = container[step]
            kind = container.get("type")
            container[key] = None
            if way == "left out":
                del container[key]
            yield (*path, kind, key, way), changed


@pytest.mark.parametrize("seed", seeds(40))
def test_any_field_left_out_or_null(seed):
    rng = random.Random(seed)
    document, texts = random_document(rng), [random_text(rng) for _ in range(3)]
    for token in document["added_tokens"]:
        token["normalized"] = False  # The engine is erratic where one normalizes to nothing.
    found = {change: disagreement(changed, texts) for change, changed in variants(document, rng)}
    assert {change: what for change, what in found.items() if what} == {}
