"""What the GGUF reader tells, warns of and refuses. The ids are in test_against_llama_cpp.py."""

import random
import struct

import gguf
import pytest

from tests.support.fuzzing import damaged, loads_and_works
from tests.support.gguf_files import BYTE_PIECES, CONTROL, NORMAL, write_gguf
from tests.support.invariants import assert_consistent
from tests.support.random_models import seeds
from toktrace.base.errors import TokenizerError
from toktrace.formats.gguf import read
from toktrace.formats.load import load_path
from toktrace.pipeline.flags import TEXT_ONLY
from toktrace.pipeline.incremental import IncrementalEncoding
from toktrace.pipeline.options import added_token_options, stage_options, with_options
from toktrace.pipeline.trace import PipelineTrace

TOKENS = ["<unk>", "<s>", "</s>", *"▁abĠ\n12é", "ab", "▁ab", "\n\n"]
FIELDS = {
    "model": "gpt2",
    "pre": "gpt-2",
    "tokens": TOKENS,
    "token_type": [CONTROL] * 3 + [NORMAL] * (len(TOKENS) - 3),
    "scores": [-1.0] * len(TOKENS),
    "merges": ["a b", "▁ ab", "1 2"],
    "bos_token_id": 1,
    "eos_token_id": 2,
    "unknown_token_id": 0,
}


@pytest.fixture
def load(tmp_path):
    return lambda **changes: load_path(write_gguf(tmp_path / "blob", FIELDS | changes))


def pieces_and_spans(pipeline, text):
    return [(token.piece, token.byte_span) for token in pipeline.tokenize(text, TEXT_ONLY)]


def test_names_and_templates_come_from_the_metadata(load):
    templates = {"tokenizer.chat_template": "{{ a }}", "tokenizer.chat_template.tool_use": "b"}
    origin = load(**templates, **{"tokenizer.chat_templates": ["tool_use"]}).origin
    assert origin.chat_templates == {"default": "{{ a }}", "tool_use": "b"}
    assert origin.named_tokens == {"bos_token": "<s>", "eos_token": "</s>", "unk_token": "<unk>"}
    assert (origin.format, origin.engine, origin.warnings) == ("gguf", "llama.cpp", ())
    assert origin.facts["tokenizer.ggml.pre"] == "gpt-2"


def test_tokens_that_become_control_tokens_by_their_spelling_are_listed(load):
    assert load(token_type=None).origin.made_control == ("</s>",)


def test_the_default_id_11_names_no_token(load):
    assert "bos_token" not in load(bos_token_id=None).origin.named_tokens


def test_weights_are_neither_read_nor_hashed(tmp_path):
    path = write_gguf(tmp_path / "model.gguf", FIELDS)
    small = load_path(path)
    with path.open("ab") as file:
        file.truncate(600 << 20)
    assert load_path(path).origin.sha256 == small.origin.sha256


def test_a_big_endian_file_loads_with_a_warning(tmp_path):
    pipeline = load_path(write_gguf(tmp_path / "a", FIELDS, endianess=gguf.GGUFEndian.BIG))
    assert pipeline.encode("ab</s>") == [TOKENS.index("ab"), 2]
    assert "big-endian" in pipeline.origin.warnings[0]


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"pre": None}, "has no tokenizer.ggml.pre"),
        ({"bos_token_id": 99}, "bos_token_id is 99"),
        ({"bos_token_id": None, "add_bos_token": True}, "its default, id 11"),
        ({"model": "gemma4", "bos_token_id": None}, "names none"),
        ({"model": "llama", "scores": None}, "the score 0"),
        ({"model": "bert", "unknown_token_id": None}, "gives the id -1"),
        ({"model": "bert", "token_type": [6] * 14}, "BYTE tokens in a bert"),
        ({"metaspace.prepend_scheme": "always"}, "refuses for BPE"),
        ({"pre": "whitespace"}, "abort on two spaces"),
        ({"tokenizer.ggml.lower_case": True}, "'tokenizer.ggml.lower_case', which llama.cpp"),
        ({"general.name": "Phi-3"}, "lacking <|endoftext|>"),
        ({"tokens": [*TOKENS[:-2], "<PAD>", "[PAD]"]}, "fim_pad_token_id"),
    ],
)
def test_traps_are_warned_of(load, changes, words):
    assert any(words in warning for warning in load(**changes).origin.warnings)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"pre": "next-year"}, "pre is 'next-year'"),
        ({"model": "rwkv"}, "model is 'rwkv'"),
        ({"model": "hybriddna"}, "model is 'hybriddna'"),
        ({"model": "plamo3"}, "no BYTE token <0x00>"),
        ({"metaspace.prepend_scheme": "last"}, "prepend_scheme is 'last'"),
        ({"model": "no_vocab"}, "holds no tokenizer"),
        ({"model": None}, "holds no tokenizer"),
        ({"tokens": None}, "has no tokens"),
        ({"merges": None}, r"has no tokenizer\.ggml\.merges"),
        ({"tokens": [*TOKENS[:-1], "a"]}, "'a' as both id 4 and id 13"),
        ({"token_type": [1]}, "1 values for 14 tokens"),
        ({"tokens": [1, 2]}, r"tokens has the type int32\[\]"),
        ({"add_bos_token": 1}, "add_bos_token has the type uint32"),
        ({"model": "t5", "scores": [float("nan")] * 14}, "not a number"),
    ],
)
def test_refusals_name_the_file_and_the_cause(load, changes, message):
    with pytest.raises(TokenizerError, match=f"blob: .*{message}"):
        load(**changes)


def test_special_tokens_have_a_limit(load, monkeypatch):
    monkeypatch.setattr("toktrace.formats.gguf.token_table.MAX_SPECIAL_TOKENS", 2)
    with pytest.raises(TokenizerError, match="limit of 2 tokens"):
        load()


def test_a_later_part_of_a_split_model_points_to_the_first(tmp_path):
    path = tmp_path / "part.gguf"
    path.write_bytes(b"GGUF" + struct.pack("<IQQQ8sIH", 3, 0, 1, 8, b"split.no", 2, 1))
    with pytest.raises(TokenizerError, match="00001-of"):
        load_path(path)


def test_a_pre_that_does_not_apply_is_not_checked(load):
    assert load(model="llama", pre="next-year").encode("ab") == [1, TOKENS.index("▁ab")]


def test_kimi_needs_no_merges(load):
    assert load(pre="kimi-k2", merges=None).encode("ab") == [4, 5]


def test_odd_tokens_are_read_as_c_strings(tmp_path):
    path = write_gguf(tmp_path / "a", FIELDS | {"model": "llama", "tokens": [*TOKENS[:11], *"@#$"]})
    data = path.read_bytes()
    for old, new in ((b"@", b"\0"), (b"#", b"\xc3"), (b"$", b"\xa9")):
        data = data.replace(struct.pack("<Q", 1) + old, struct.pack("<Q", 1) + new)
    path.write_bytes(data)
    pipeline = load_path(path)
    assert pipeline.piece(11) == "[EMPTY_11]"
    assert pipeline.decode([12, 13]) == "é"
    assert "not UTF-8" in pipeline.origin.warnings[0]


def test_a_merge_without_a_result_falls_apart_and_says_so(load):
    pipeline = load()
    assert pieces_and_spans(pipeline, "12中ab") == [("1", (0, 1)), ("2", (1, 2)), ("ab", (5, 7))]
    assert (
        "'12' is not in the vocabulary"
        in PipelineTrace(pipeline, "12", TEXT_ONLY).words[0].account.note
    )


def test_wordpiece_spans_skip_spaces_and_cover_accents(load):
    found = pieces_and_spans(load(model="bert"), " ÁB\u200b z")
    assert found == [("▁ab", (1, 4)), ("<unk>", (8, 9))]


def test_fallback_bytes_own_one_byte_each(load):
    pipeline = load(model="gemma4", tokens=[*TOKENS, *BYTE_PIECES], token_type=None, scores=None)
    assert pipeline.tokenize("a中", TEXT_ONLY).byte_spans == [(0, 1), (1, 2), (2, 3), (3, 4)]


def test_an_absorbed_space_belongs_to_its_token(load):
    pipeline = with_options(load(), {"added_tokens[<s>].rstrip": True})
    assert pieces_and_spans(pipeline, "<s> \na") == [("<s>", (0, 5)), ("a", (5, 6))]


@pytest.mark.parametrize(
    "changes",
    [{"model": name} for name in ("llama", "bert", "t5", "gemma4")] + [{"pre": "superbpe"}],
)
def test_every_option_can_be_changed(load, changes):
    pipeline = load(**changes, tokens=[*TOKENS, *BYTE_PIECES], token_type=None, scores=None)
    for option in [*stage_options(pipeline), *added_token_options(pipeline)]:
        others = {"bool": [not option.value], "str": option.choices or ["<unk>"], "int": [2]}
        for value in others.get(option.type, ()):
            assert_consistent(with_options(pipeline, {option.name: value}), "ab ab</s> a\n\n1212")


@pytest.mark.parametrize("model", ["llama", "gpt2", "bert", "t5", "gemma4"])
def test_a_long_line_can_be_encoded_a_block_at_a_time(load, model):
    pipeline = load(
        model=model,
        tokens=[*TOKENS, *BYTE_PIECES],
        token_type=[CONTROL] * 3 + [NORMAL] * 267,
        scores=None,
    )
    assert IncrementalEncoding(pipeline, "ab a " * 9000).excerpt(20_000, 20_100, most_bytes=8000)


def test_unigram_words_depend_on_each_other_where_sums_are_rounded(load):
    scores = [-1e-9, -30.0] * 7
    assert load(model="t5", scores=scores).model.words("▁a▁b") == ["▁a▁b"]
    assert load(model="t5").model.words("▁a▁b") == ["▁a", "▁b"]


@pytest.mark.parametrize("seed", seeds(1))
@pytest.mark.parametrize("model", ["llama", "gpt2", "bert", "t5", "gemma4"])
def test_a_damaged_file_works_or_is_refused(tmp_path, model, seed):
    table = struct.pack("<I", 1024) + bytes(1024) + b"a\0"
    fields = FIELDS | {"model": model, "precompiled_charsmap": table if model == "t5" else None}
    data, rng = write_gguf(tmp_path / "a", fields).read_bytes(), random.Random(seed)
    outcomes = {loads_and_works(read, damaged(data, rng), "<s>ab é12\n\n") for _ in range(400)}
    assert outcomes == {True, False}
