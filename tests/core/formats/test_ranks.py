import base64
import dataclasses
import hashlib
import random
import unicodedata
from unittest import mock

import pytest
import tiktoken
from tiktoken_ext import openai_public

from tests.support.fuzzing import damaged, loads_and_works
from tests.support.gguf_files import awkward_text
from tests.support.invariants import assert_consistent, assert_tiles
from tests.support.random_models import seeds
from tests.support.rank_files import random_tokens, rank_lines
from toktrace.base.errors import TokenizerError
from toktrace.formats import presets, ranks
from toktrace.formats.load import load_path
from toktrace.formats.presets import PRESETS
from toktrace.pipeline.flags import PLAIN_TEXT

BYTES = [bytes([byte]) for byte in range(256)]
SMALL = rank_lines([*BYTES, b"ab", b" ab"])


@pytest.fixture
def load(tmp_path):
    def load(data, **options):
        (tmp_path / "ranks").write_bytes(data)
        return load_path(tmp_path / "ranks", **options)

    return load


def engine_for(name, tokens):
    """tiktoken's own definition where it has one, with these tokens for its download."""
    mergeable = {token: rank for rank, token in enumerate(tokens)}
    preset = PRESETS[name]
    if preset.openai_file:
        with mock.patch.object(openai_public, "load_tiktoken_bpe", return_value=mergeable):
            definition = openai_public.ENCODING_CONSTRUCTORS[name]()
        return tiktoken.Encoding(**definition | {"explicit_n_vocab": None})
    specials = preset.special_tokens(len(tokens))
    return tiktoken.Encoding(
        name, pat_str=preset.pattern, mergeable_ranks=mergeable, special_tokens=specials
    )


@pytest.mark.parametrize("seed", seeds(2))
@pytest.mark.parametrize("name", PRESETS)
def test_presets_against_tiktoken(load, name, seed):
    rng = random.Random(f"{name} {seed}")
    specials = list(PRESETS[name].special_tokens(0))[:12]
    texts = [awkward_text(rng, rng.choice([4, 12, 150]), specials) for _ in range(30)]
    tokens = random_tokens(rng, texts)
    pipeline, engine = load(rank_lines(tokens), preset=name), engine_for(name, tokens)
    special_ids = set(engine._special_tokens.values())
    assert {t.content: t.id for t in pipeline.added_tokens.tokens} == engine._special_tokens
    for text in texts:
        given = unicodedata.normalize("NFC", text) if name == "qwen" else text
        assert pipeline.encode(text, PLAIN_TEXT) == engine.encode_ordinary(given), text
        ids = engine.encode(given, allowed_special="all")
        bos = [len(tokens)] if name in ("llama3", "llama4") else []
        assert pipeline.encode(text) == bos + ids, text
        # 200018 has two names in o200k_harmony, and tiktoken decodes it to either.
        some = [id_ for id_ in ids if rng.random() < 0.8 and id_ != 200018]
        assert pipeline.decode(some) == engine.decode(some)
        assert pipeline.decode(some, True) == engine.decode(
            [i for i in some if i not in special_ids]
        )
        assert_consistent(pipeline, text)
        if given == text:
            assert_tiles(pipeline.tokenize(text), text)


@pytest.mark.parametrize(
    ("name", "count", "piece", "id_"),
    [
        ("llama3", 256, "<|eot_id|>", 128009),
        ("llama4", 2048, "<|image_start|>", 200080),
        ("qwen", 208, "<|im_end|>", 151645),
    ],
)
def test_special_tokens_are_numbered_as_their_owners_do(name, count, piece, id_):
    specials = PRESETS[name].special_tokens(PRESETS[name].rank_count)
    assert (len(specials), specials[piece]) == (count, id_)


def test_harmonys_twice_named_id_counts_once(load):
    pipeline = load(SMALL, preset="o200k_harmony")
    assert pipeline.encode("<|endofprompt|><|reserved_200018|>") == [200018, 200018]
    assert pipeline.decode([200018]) == "<|endofprompt|>"
    assert pipeline.size == len(list(pipeline.entries()))


@pytest.mark.parametrize(
    "save",
    [
        lambda data: data,
        lambda data: data.replace(b"\n", b"\r\n"),
        lambda data: b"\xef\xbb\xbf" + data,
        lambda data: data.decode().encode("utf-16"),
        lambda data: data.rstrip(),
        lambda data: data + b"\n\n",
    ],
)
def test_a_known_file_is_recognised_however_it_was_saved(load, monkeypatch, save):
    sha256 = hashlib.sha256(SMALL).hexdigest()
    known = dataclasses.replace(PRESETS["llama3"], sha256=sha256, rank_count=258)
    monkeypatch.setitem(presets.PRESETS, "llama3", known)
    pipeline = load(save(SMALL))
    assert pipeline.origin.facts["preset"] == "llama3"
    assert pipeline.encode("ab ab") == [258, 256, 257]


def test_an_unknown_file_is_never_guessed(load):
    with pytest.raises(TokenizerError, match=r"258 tokens.*--preset.*cl100k_base.*--pattern"):
        load(SMALL)


def test_an_unknown_preset_lists_the_known(load):
    with pytest.raises(TokenizerError, match=r"'gpt5'.*o200k_base"):
        load(SMALL, preset="gpt5")


def test_a_pattern_is_in_tiktokens_dialect_and_loses_its_gaps(load):
    tokens = load(rank_lines([*BYTES, b"1234"]), pattern=r"\p{N}{1,3}+").tokenize("x1234")
    assert tokens.byte_spans == [(1, 2), (2, 3), (3, 4), (4, 5)]


def test_a_pattern_replaces_only_the_presets_pattern(load):
    assert load(SMALL, preset="r50k_base", pattern=".").encode("ab<|endoftext|>") == [97, 98, 50256]


def test_a_special_token_on_a_ranks_id_decodes_as_the_rank(load):
    pipeline = load(SMALL + b"eHk= 50256\n", preset="r50k_base")
    assert pipeline.decode(pipeline.encode("<|endoftext|>")) == "xy"
    assert "another file" in pipeline.origin.warnings[0]


def test_a_missing_byte_fails_only_where_it_stays_alone(load):
    pipeline = load(rank_lines([*BYTES[:97], b"ab", *BYTES[98:]]), pattern=".+")
    assert "0x61" in pipeline.origin.warnings[0]
    assert pipeline.encode("abb") == [97, 98]
    with pytest.raises(TokenizerError, match="'a', which has no rank"):
        pipeline.encode("ba")


def test_an_empty_token_and_a_repeated_one_load_as_in_tiktoken(load):
    pipeline = load(SMALL + b"= 258\n" + base64.b64encode(b"ab") + b" 300\n", pattern=".+")
    assert (pipeline.encode("ab"), pipeline.decode([258, 300])) == ([300], "ab")
    assert "more than once" in pipeline.origin.warnings[0]


@pytest.mark.parametrize(
    ("ending", "message"),
    [
        (b"eHk", "line 259 is 'eHk'.*cut short"),
        (b"eHk= x\neHo= 300\n", "line 259 is 'eHk= x'.*mend"),
        (b"eHk 300\n", "line 259"),
        (b"eHk= 99999999999\n", "line 259"),
        (b"eHk= 5\n", "rank 5 to more than one"),
    ],
)
def test_a_broken_line_is_named(load, ending, message):
    with pytest.raises(TokenizerError, match=f"ranks: .*{message}"):
        load(SMALL + ending, preset="qwen")


@pytest.mark.parametrize("seed", seeds(1))
def test_a_damaged_file_works_or_is_refused(seed):
    rng = random.Random(seed)
    outcomes = {
        loads_and_works(lambda file: ranks.read(file, "cl100k_base"), damaged(SMALL, rng), "ab é")
        for _ in range(600)
    }
    assert outcomes == {True, False}
