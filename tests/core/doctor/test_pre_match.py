"""The `pre` name for a source tokenizer."""

import json

import pytest
import tokenizers

import toktrace
from tests.support.cli import run
from tests.support.repairs import SOURCE, vocabulary_gguf
from toktrace.doctor.pre_match import Fit, match_pre
from toktrace.formats.gguf.pre_table import DISTINCT_NAMES, PRE_TABLE, PreSpelling

LLAMA3 = json.loads(SOURCE.read_bytes())["pre_tokenizer"]["pretokenizers"][0]["pattern"]["Regex"]
GPT2 = r"'s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+"


def source(pattern):
    return toktrace.load(SOURCE).with_options({"pre_tokenizer.0.pattern": pattern})._pipeline


@pytest.mark.parametrize(
    ("pattern", "name"),
    [
        (LLAMA3, "llama-bpe"),
        (LLAMA3.replace(r"\p{N}{1,3}", r"\p{N}\p{N}?\p{N}?"), "llama-bpe"),
        (LLAMA3.replace("{1,3}", ""), "qwen2"),
        (GPT2, "gpt-2"),
    ],
)
def test_a_known_split_is_found_however_it_is_written(pattern, name):
    match = match_pre(source(pattern), "A")
    assert (match.name, match.fit) == (name, Fit.PROVED_BUT_FOR_RARE_CHARACTERS)


@pytest.mark.parametrize("name", DISTINCT_NAMES[::5])
def test_a_rows_own_split_is_proved(tmp_path, name):
    if PRE_TABLE[name].spelling is PreSpelling.BYTES:
        match = match_pre(toktrace.load(vocabulary_gguf(tmp_path / "a", pre=name))._pipeline, "A")
        assert (PRE_TABLE[match.name].splits, match.fit) == (PRE_TABLE[name].splits, Fit.PROVED)


@pytest.mark.parametrize(
    ("pattern", "nearest"),
    [(LLAMA3.replace("|'d", ""), LLAMA3), (GPT2.replace(r"N}+|", "N}{1,37}|"), GPT2)],
)
def test_with_no_match_the_nearest_comes_with_a_text_that_the_engine_cuts_otherwise(
    pattern, nearest
):
    def words(regex):
        split = tokenizers.pre_tokenizers.Split(tokenizers.Regex(regex), "isolated")
        return split.pre_tokenize_str(match.text)

    match = match_pre(source(pattern), "A")
    assert (match.fit, match.name) == (Fit.DIFFERS, match_pre(source(nearest), "A").name)
    assert words(pattern) != words(nearest)


@pytest.mark.parametrize(("ignore_merges", "name"), [(True, "llama-bpe"), (False, "smaug-bpe")])
def test_ignore_merges_decides_where_an_entry_has_no_merge(tmp_path, ignore_merges, name):
    document = json.loads(SOURCE.read_bytes())
    document["model"]["merges"].pop()
    document["model"]["ignore_merges"] = ignore_merges
    (tmp_path / "a.json").write_text(json.dumps(document))
    assert match_pre(toktrace.load(tmp_path / "a.json")._pipeline, "A").name == name


def test_doctor_names_it_for_the_source_alone_and_opens_a_gguf_with_an_unknown_name(tmp_path):
    assert "get_vocab_base_pre return 'llama-bpe'" in " ".join(run("doctor", SOURCE).out.split())
    unknown = vocabulary_gguf(tmp_path / "old.gguf", pre="my-model")
    result = run("doctor", unknown, "--fix", "-o", tmp_path / "new.gguf")
    assert (result.status, "--set tokenizer.ggml.pre=llama-bpe --fix" in result.out) == (1, True)
    assert "engine-refuses" not in result.out
    words = "--set", "pre=llama-bpe", "--fix", "-o", tmp_path / "new.gguf"
    assert run("doctor", unknown, *words).status == 0
