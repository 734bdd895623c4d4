"""GGUF against llama.cpp: the recorded answers of f5e6915c2 always, and a library if one is named.

That library may be f5e6915c2 or b9222. With b9222 the same tests check the doctor's account of
that build: what it refuses, and that undoing the listed changes gives its ids exactly.
"""

import json
import pickle
import random
import unicodedata

import pytest

from tests.support import libllama
from tests.support.gguf_files import (
    BYTE_PIECES,
    KEY_CASES,
    MODELS,
    RECORDED,
    USER_DEFINED,
    Case,
    awkward_text,
    engine_answers,
    key_case,
    pre_case,
    random_case,
    recorded_case,
)
from tests.support.invariants import assert_consistent, assert_tiles
from tests.support.random_models import charsmap, seeds
from tests.support.rewrites import swept_chars
from toktrace.formats.gguf import b9222, keys
from toktrace.formats.gguf.pre_table import PRE_TABLE
from toktrace.formats.load import load_path
from toktrace.pipeline import incremental
from toktrace.pipeline.flags import EncodeFlags
from toktrace.text.byte_alphabet import ALPHABET
from toktrace.text.unicode import table

ROWS = {row["name"]: row for row in map(json.loads, RECORDED.read_text().splitlines())}
DISTINCT_SPLITS = list({pre.splits: name for name, pre in PRE_TABLE.items()}.values())
live = pytest.mark.skipif(
    not libllama.LIBRARY, reason="LIBLLAMA does not name the libllama.so of llama.cpp"
)


def assert_answers(pipeline, case, answer):
    assert answer, f"llama.cpp failed on {case.name}"
    questions = [(text, *flags) for text in case.texts for flags in libllama.FLAG_PAIRS]
    for question, ids in zip(questions, answer["ids"], strict=True):
        assert pipeline.encode(question[0], EncodeFlags(*question[1:])) == ids, (
            case.name,
            question,
        )
    questions = [(ids, skip) for ids in case.id_lists for skip in (False, True)]
    for question, text in zip(questions, answer["decoded"], strict=True):
        assert pipeline.decode(*question) == text, (case.name, question)
    assert pipeline.origin.facts["stop_ids"] == answer["stop_ids"], case.name


def assert_as_the_library(cases, folder):
    for case, answer in zip(cases, engine_answers(cases, folder), strict=True):
        pipeline = load_path(folder / f"{case.name}.gguf")
        if not libllama.is_b9222():
            assert_answers(pipeline, case, answer)
        elif refused := b9222.older_build(pipeline.origin).refusals:
            is_only_misread = list(refused) == ["tokenizer.ggml.scores"]
            assert (answer is not None) == is_only_misread, (case.name, refused)
        else:
            assert_answers(b9222.older_build(pipeline.origin).older, case, answer)


def test_every_type_and_every_pre_has_recorded_answers():
    assert set(keys.MODELS) == set(MODELS) <= {name.partition("-")[0] for name in ROWS}
    assert {name[4:] for name in ROWS if name.startswith("pre-")} == set(PRE_TABLE)


@pytest.mark.parametrize("name", ROWS)
def test_recorded_answers(tmp_path, name):
    case = recorded_case(name)
    assert case.fingerprint() == ROWS[name]["fingerprint"], "run scripts/record_llama_cpp.py"
    pipeline = load_path(case.write(tmp_path))
    assert_answers(pipeline, case, ROWS[name])
    for text in case.texts:
        assert_consistent(pipeline, text)
        drops_text = name in ("pre-soprano", "pre-whitespace", "pre-nemotron-3.5-embed")
        if (name.startswith("pre-") and not drops_text) or case.fields["model"] == "llama":
            assert_tiles(pipeline.tokenize(text), text)


@live
@pytest.mark.parametrize("seed", seeds(1))
def test_every_split(tmp_path, seed):
    assert_as_the_library([pre_case(name, seed + 1, 40) for name in DISTINCT_SPLITS], tmp_path)


@live
def test_every_pre_name_and_key(tmp_path):
    cases = [*(pre_case(name, 0, 3) for name in PRE_TABLE), *map(key_case, KEY_CASES)]
    assert_as_the_library(cases, tmp_path)


@live
@pytest.mark.parametrize("seed", seeds(1))
def test_nfc(tmp_path, seed):
    rows = [row.split() for line in table("llama_cpp_nfc").values() for row in line.split(",")]
    listed = ["".join(chr(int(code, 16)) for code in row if int(code, 16) > 32) for row in rows]
    listed += ["\u1100\u1161\u11a8\u11a7가각"] * 50
    rng = random.Random(seed)
    marks = [char for char in "".join(listed) if unicodedata.combining(char)]
    clusters = [*listed, *(row[1:] for row in listed)]
    clusters += ["".join(rng.choices(row + "".join(rng.sample(marks, 2)), k=4)) for row in listed]
    hangul = map(chr, range(0xAC00, 0xAC1C))
    tokens = ["<pad>", "</s>", "<unk>", *sorted({*"".join(listed), *hangul})]
    texts = ["".join(clusters[at : at + 50]) for at in range(0, len(clusters), 50)]
    fields = {"model": "t5", "tokens": tokens, "normalizer.nfc": True}
    assert_as_the_library([Case("a", fields, texts, [])], tmp_path)


@live
@pytest.mark.parametrize("model", MODELS)
def test_random_vocabularies(tmp_path, model):
    assert_as_the_library([random_case(model, seed + 100, 15) for seed in seeds(8)], tmp_path)


@live
def test_long_runs(tmp_path):
    runs = {char: [char * 2**power for power in range(11)] for char in "Ġ1a"}
    merges = [f"{run} {run}" for each in runs.values() for run in each[:-1]]
    tokens = [*ALPHABET, *(run for each in runs.values() for run in each[1:])]
    texts = [f"x{char * count}{end}" for char in " 1a" for count in (13, 515) for end in ("", "y")]
    fields = {"model": "gpt2", "tokens": tokens, "merges": merges, "unknown_token_id": 0}
    names = (name for name in DISTINCT_SPLITS if name != "whitespace")  # It aborts on spaces.
    cases = [Case(name, fields | {"pre": name}, texts, []) for name in names]
    assert_as_the_library(cases, tmp_path)


@live
@pytest.mark.parametrize("seed", seeds(3))
def test_overlapping_special_tokens_of_one_length(tmp_path, seed):
    rng = random.Random(seed)
    specials = {"".join(rng.choices("abcd", k=rng.randint(2, 4))): None for _ in range(300)}
    tokens = [*BYTE_PIECES, *specials]
    types = [6] * 256 + [USER_DEFINED] * len(specials)
    texts = ["".join(rng.choices("abcd", k=30)) for _ in range(40)]
    case = Case("a", {"model": "llama", "tokens": tokens, "token_type": types}, texts, [])
    assert_as_the_library([case], tmp_path)


@live
def test_the_start_of_a_user_defined_piece_bypasses_the_table(tmp_path):
    protected = ["ﬁﬁ!", "▁▁", "aé", "🤗x"]
    tokens = ["<pad>", "</s>", "<unk>", *protected, *"▁afiﬁ\ufffd—.é", "\ufffd\ufffd"]
    fields = {
        "model": "t5",
        "tokens": tokens,
        "token_type": [USER_DEFINED if piece in protected else 1 for piece in tokens],
        "scores": [-1.0] * len(tokens),
        "precompiled_charsmap": charsmap(),
    }
    rng = random.Random(0)
    texts = ["".join(rng.choices("ﬁﬂ！▁▂—…aéèª🤗🤖😀𐐀 ", k=4)) for _ in range(300)]
    assert_as_the_library([Case("a", fields, texts, [])], tmp_path)


@live
def test_the_character_tables(tmp_path):
    chars = swept_chars().replace("\0", "")
    named = [char for char in chars if char < "\U00040000"]
    tokens = [*named, *(f"▁{char}" for char in named)]
    texts = [
        "".join(f"a{char}b " for char in chars[at : at + 512]) for at in range(0, len(chars), 512)
    ]
    cases = [Case("wordpiece", {"model": "bert", "tokens": tokens}, texts, [])]
    # With a merge across each side of the character, the ids show where it was cut off.
    merges = [pair for byte in ALPHABET for pair in (f"a {byte}", f"{byte} b")]
    tokens = list(dict.fromkeys([*ALPHABET, *(pair.replace(" ", "") for pair in merges)]))
    for name in ("qwen35", "deepseek-llm", "afmoe", "kimi-k2", "default", "tekken"):
        fields = {"model": "gpt2", "pre": name, "tokens": tokens, "merges": merges}
        cases.append(Case(name, fields, texts, []))
    assert_as_the_library(cases, tmp_path)


def assert_blocks_equal_the_whole(pipeline, parts, rng):
    text = "".join(rng.choice([*parts, awkward_text(rng, 3), " the ab "]) for _ in range(40))
    assert incremental.IncrementalEncoding(pipeline, text).tokens() == pipeline.tokenize(text), text


@pytest.mark.parametrize("seed", seeds(1))
@pytest.mark.parametrize("name", DISTINCT_SPLITS)
def test_documents_are_cut_safely_for_every_split(tmp_path, monkeypatch, name, seed):
    monkeypatch.setattr(incremental, "BLOCK_BYTES", 24)
    case = pre_case(name, seed, 7)
    assert_blocks_equal_the_whole(load_path(case.write(tmp_path)), case.texts, random.Random(seed))


@pytest.mark.parametrize("seed", seeds(5))
@pytest.mark.parametrize("model", MODELS)
def test_documents_are_cut_safely_for_every_type(tmp_path, monkeypatch, model, seed):
    monkeypatch.setattr(incremental, "BLOCK_BYTES", 24)
    case = random_case(model, seed, 6)
    pipeline = pickle.loads(pickle.dumps(load_path(case.write(tmp_path))))
    assert_blocks_equal_the_whole(pipeline, case.texts, random.Random(seed))
