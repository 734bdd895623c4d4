"""A difference names the GGUF key that removes it, and that very setting works."""

import shlex

import pytest

from tests.support.cases import FOLDER
from tests.support.gguf_files import key_case
from toktrace.comparison.comparison import compare
from toktrace.export.markdown import markdown_text
from toktrace.formats.load import load_path
from toktrace.pipeline.options import parse_setting, with_options
from toktrace.report.diff import comparison_report

CASE = FOLDER / "gguf-missing-pre"
TEXT = "the ropes.\n\nthe ferry , at 1045</s>"


def with_advice(pipeline, cause):
    """Apply the `--set B:NAME=VALUE` flags that end a cause."""
    words = shlex.split(cause[cause.index("--set") :])
    for name, _, typed in (word.removeprefix("B:").partition("=") for word in words[1::2]):
        pipeline = with_options(pipeline, {name: parse_setting(pipeline, name, typed)})
    return pipeline


def test_a_missing_pre_is_named_with_the_value_that_fits_the_source():
    source, converted = load_path(CASE / "original.json"), load_path(CASE / "vocab.gguf")
    text = "the ropes.\n\nthe ferry at 1045"
    first = compare(source, converted, text).differences[0]
    assert (first.setting, first.a, first.b) == ("tokenizer.ggml.pre", '"llama-bpe"', "missing")
    assert first.confirmed
    assert with_advice(converted, first.cause).encode(text)[-9:] == source.encode(text)[-9:]


@pytest.mark.parametrize(
    ("name", "spoiled", "text"),
    [
        ("pre", {"pre": "starcoder"}, TEXT),
        ("add_eos_token", {"add_eos_token": True}, TEXT),
        ("bos_token_id", {"bos_token_id": 9}, TEXT),
        ("clean_spaces", {"clean_spaces": False}, TEXT),
        ("token_type[259]", {"token_type[the]": "CONTROL"}, "at the ferry"),
    ],
)
def test_a_spoiled_key_of_a_bpe_is_found(name, spoiled, text):
    sound = with_options(load_path(CASE / "fixed" / "vocab.gguf"), {"add_bos_token": True})
    assert_mended(sound, spoiled, text, name)


@pytest.mark.parametrize(
    ("case", "name", "value"),
    [
        ("cased", "normalizer.lowercase", True),
        ("accented", "normalizer.strip_accents", True),
        ("uncased", "seperator_token_id", 0),
        ("nfc", "normalizer.nfc", False),
        ("first", "metaspace.prepend_scheme", "never"),
        ("first_ignored", "add_space_prefix", False),
    ],
)
def test_a_spoiled_key_of_another_type_is_found(tmp_path, case, name, value):
    sound = load_path(key_case(case).write(tmp_path))
    assert_mended(sound, {f"tokenizer.ggml.{name}": value}, "E É e\u0301", name)


def assert_mended(sound, settings, text, name):
    spoiled = with_options(sound, settings)
    first = compare(sound, spoiled, text).differences[0]
    assert first.setting == f"tokenizer.ggml.{name}"
    assert compare(sound, with_advice(spoiled, first.cause), text).same


def test_no_key_is_named_where_none_helps():
    sound = load_path(CASE / "fixed" / "vocab.gguf")
    source = with_options(load_path(CASE / "original.json"), {"normalizer": {"type": "Lowercase"}})
    causes = [each.cause for each in compare(source, sound, "THE").differences]
    assert causes
    assert not any("--set" in cause for cause in causes)


def test_a_text_that_b9222_encodes_otherwise_gets_a_note(tmp_path):
    pipeline = load_path(key_case("uncased").write(tmp_path))
    assert any(
        "b9222 gives B other ids" in it for it in compare(pipeline, pipeline, "e\u0301").notes
    )
    assert compare(pipeline, pipeline, "é").notes == ()


def test_the_report_gives_one_key_once_and_not_the_stages_made_from_it():
    comparison = compare(load_path(CASE / "original.json"), load_path(CASE / "vocab.gguf"))
    assert len(comparison.hunt.examples) > 1
    text = markdown_text("diff", comparison_report(comparison)).replace("\\", "")
    assert text.count("B:tokenizer.ggml.pre=") == 1
    assert text.index("B:tokenizer.ggml.pre=") < text.index("Settings")
    assert "Detokenizer" not in text and "pre_tokenizer.1" not in text
    assert "Detokenizer" in str(comparison.to_dict()["settings"])


def test_one_key_behind_several_stages_does_not_hide_another_key(monkeypatch):
    monkeypatch.setattr("toktrace.comparison.hunt._MAX_CAUSES", 2)
    faults = {"pre": "deepseek-llm", "token_type[0]": "NORMAL"}
    spoiled = with_options(load_path(CASE / "fixed" / "vocab.gguf"), faults)
    examples = compare(load_path(CASE / "original.json"), spoiled, None).hunt.examples
    assert sorted(each.difference.setting for each in examples) == [
        "tokenizer.ggml.pre",
        "tokenizer.ggml.token_type[0]",
    ]
