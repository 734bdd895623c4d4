import base64
import copy
import json
import random

import pytest
from mistral_common.tokens.tokenizers.base import SpecialTokenPolicy
from mistral_common.tokens.tokenizers.tekken import Tekkenizer

from tests.support.fuzzing import damaged, loads_and_works
from tests.support.gguf_files import awkward_text
from tests.support.invariants import assert_consistent, assert_tiles
from tests.support.random_models import seeds
from tests.support.rank_files import random_tokens
from toktrace.base.errors import TokenizerError
from toktrace.formats import tekken
from toktrace.formats.load import load_path
from toktrace.formats.presets import PRESETS
from toktrace.pipeline.flags import PLAIN_TEXT

SPECIALS = ["<unk>", "<s>", "</s>", "[INST]", "[THINK]", "<é>", "<｜a b｜>"]


def document_of(tokens, version="v13", cut=0):
    document = {
        "config": {
            "pattern": PRESETS["o200k_base"].pattern,
            "default_vocab_size": len(tokens) - cut + 25,
            "default_num_special_tokens": 25,
            "version": version,
        },
        "vocab": [
            {"rank": rank, "token_bytes": base64.b64encode(token).decode(), "token_str": None}
            for rank, token in enumerate(tokens)
        ],
    }
    if version not in ("v3", "v7"):
        document["special_tokens"] = [
            {"rank": rank, "token_str": name, "is_control": True}
            for rank, name in enumerate(SPECIALS)
        ]
    return document


SMALL = document_of([*random_tokens(random.Random(0), []), b"ab"])


def save(document, folder):
    (folder / "tekken.json").write_text(json.dumps(document))
    return folder / "tekken.json"


def changed(path, value):
    document = parent = copy.deepcopy(SMALL)
    for key in path[:-1]:
        parent = parent[key]
    parent[path[-1]] = value
    return document


@pytest.mark.parametrize("seed", seeds(1))
@pytest.mark.parametrize("version", ["v3", "v7", "v11", "v13", "v15"])
def test_against_mistral_common(tmp_path, version, seed):
    rng = random.Random(f"{version} {seed}")
    texts = [awkward_text(rng, 12, SPECIALS) for _ in range(40)]
    path = save(document_of(random_tokens(rng, texts), version, cut=100), tmp_path)
    pipeline, engine = load_path(path), Tekkenizer.from_file(path)
    assert (pipeline.size, pipeline.special_ids) == (engine.n_words, engine.special_ids)
    assert list(map(pipeline.piece, range(25))) == engine.vocab()[:25]
    assert pipeline.origin.warnings == ()
    for text in texts:
        ids = engine.encode(text, bos=True, eos=False)
        assert pipeline.encode(text) == ids, text
        assert pipeline.encode(text, PLAIN_TEXT) == ids[1:]
        assert_consistent(pipeline, text)
        assert_tiles(pipeline.tokenize(text), text)
        for _ in range(4):
            ids.insert(rng.randrange(len(ids)), rng.randrange(25))
        assert pipeline.decode(ids) == engine.decode(ids, SpecialTokenPolicy.KEEP)
        assert pipeline.decode(ids, True) == engine.decode(ids, SpecialTokenPolicy.IGNORE)


def test_a_special_token_out_of_its_place_is_added_by_rank(tmp_path):
    path = save(changed(("special_tokens", 1, "rank"), 4), tmp_path)
    pipeline, engine = load_path(path), Tekkenizer.from_file(path)
    assert pipeline.encode("") == engine.encode("", bos=True, eos=False) == [4]
    assert pipeline.decode([4]) == engine.decode([4], SpecialTokenPolicy.KEEP)
    assert "has the rank 4" in pipeline.origin.warnings[0]


def test_a_later_version_loads_with_a_warning(tmp_path):
    pipeline = load_path(save(changed(("config", "version"), "v99"), tmp_path))
    assert "v99" in pipeline.origin.warnings[0]


@pytest.mark.parametrize(
    ("path", "value", "message"),
    [
        (("config", "pattern"), 3, "pattern must be text"),
        (("config", "pattern"), "(", "cannot use the pattern"),
        (("config", "default_vocab_size"), 999, "the 257 that vocab lists"),
        (("config", "default_num_special_tokens"), 10**9, "past the limit"),
        (("config", "default_num_special_tokens"), 2, "has 7 special tokens"),
        (("special_tokens",), None, "special_tokens is missing"),
        (("special_tokens", 3, "token_str"), "<s>", '"<s>" twice'),
        (("special_tokens", 1, "rank"), 10**12, r"special_tokens\[1\].rank"),
        (("vocab", 256, "rank"), 7, r"vocab\[256\].rank is 7"),
        (("vocab", 256, "token_bytes"), "a", r"vocab\[256\].token_bytes .* not base64"),
        (("vocab", 256, "token_bytes"), "YQ==", '"a" twice'),
        (("vocab", 5, "token_bytes"), "eHk=", r"vocab\[5\] must be the single byte"),
        (("vocab", 5), [], r"vocab\[5\] must be an object"),
    ],
)
def test_refusals_name_the_place(tmp_path, path, value, message):
    with pytest.raises(TokenizerError, match=f"tekken.json: .*{message}"):
        load_path(save(changed(path, value), tmp_path))


def test_any_value_in_any_place_works_or_is_refused():
    paths = [(key,) for key in SMALL] + [("config", key) for key in SMALL["config"]]
    for key, index in (("vocab", 256), ("special_tokens", 1)):
        paths += [(key, index), *((key, index, inner) for inner in SMALL[key][index])]
    values = [None, True, -1, 0, 1.0, 2**70, "", "é", "\ud800", "x" * 9999, [], [[]], {}, {"a": 1}]
    outcomes = {
        loads_and_works(tekken.read, json.dumps(changed(path, value)).encode(), "ab é")
        for path in paths
        for value in values
    }
    assert outcomes == {True, False}


@pytest.mark.parametrize("seed", seeds(1))
def test_a_damaged_file_works_or_is_refused(seed):
    rng, data = random.Random(seed), json.dumps(SMALL, separators=(",", ":")).encode()
    outcomes = {loads_and_works(tekken.read, damaged(data, rng), "ab é") for _ in range(400)}
    assert outcomes == {True, False}
