"""What the doctor says of a GGUF's keys, and of llama.cpp b9222.

That its account of b9222 is true is checked against that build in test_against_llama_cpp.py.
"""

import warnings

import pytest

import toktrace
from tests.support.cases import FOLDER
from tests.support.gguf_files import KEY_TOKENS, key_case, pre_case, write_gguf
from toktrace.doctor.subject import Subject
from toktrace.doctor.text_checks.context import TextContext
from toktrace.doctor.text_checks.llama_cpp import text_changed_since_b9222
from toktrace.formats.load import load_path
from toktrace.pipeline.encoded import EncodedText


def load(path):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", toktrace.TokenizerWarning)
        return toktrace.load(path)


def findings(tokenizer, code):
    return [finding for finding in toktrace.diagnose(tokenizer) if finding.code == code]


@pytest.mark.parametrize(
    ("case", "words", "example"),
    [
        (pre_case("glm4", 0, 3), "merges even a word", "zzz"),
        (pre_case("dbrx", 0, 3), "space before punctuation under 'dbrx'", " ,"),
        (pre_case("pixtral", 0, 3), "splits as llama-bpe", "\u0301"),
        (pre_case("tekken", 0, 3), "combining mark under 'tekken'", "cafe\u0301"),
        (pre_case("afmoe", 0, 3), "does not take ~", "~"),
        (pre_case("talkie", 0, 3), "refuses the name 'talkie'", None),
        (key_case("cased"), "ignores tokenizer.ggml.normalizer.lowercase", "É"),
        (key_case("nfc"), "ignores tokenizer.ggml.normalizer.nfc", "e\u0301"),
        (key_case("small"), "too small for its default MASK id", None),
        (key_case("integer_scores"), "int32 scores", None),
    ],
    ids=lambda value: getattr(value, "name", ""),
)
def test_a_change_since_b9222_is_noted_with_an_example(tmp_path, case, words, example):
    found = findings(load(case.write(tmp_path)), "gguf-pre-changed")
    (finding,) = (each for each in found if words in each.message)
    assert finding.severity == "note"
    assert finding.example is None if example is None else example in finding.example


@pytest.mark.parametrize("case", [pre_case("qwen2", 0, 3), key_case("first_ignored")])
def test_a_file_that_both_builds_read_alike_gets_no_note(tmp_path, case):
    assert findings(load(case.write(tmp_path)), "gguf-pre-changed") == []


def test_a_text_is_noted_only_if_b9222_gives_it_other_ids(tmp_path):
    subject = Subject(load_path(key_case("uncased").write(tmp_path)))

    def noted(text):
        context = TextContext(subject, EncodedText(subject.pipeline, text))
        return list(text_changed_since_b9222(context))

    (finding,) = noted("e\u0301")
    assert "keeps an accent" in finding.message
    assert noted("é") == []


def test_an_unknown_key_is_warned_of_at_load_and_by_the_doctor(tmp_path):
    path = write_gguf(tmp_path / "a", key_case("uncased").fields | {"separator_token_id": 2})
    with pytest.warns(toktrace.TokenizerWarning, match="separator_token_id"):
        tokenizer = toktrace.load(path)
    (finding,) = findings(tokenizer, "gguf-key-unknown")
    assert finding.settings == ("tokenizer.ggml.separator_token_id",)
    assert "it knows tokenizer.ggml.seperator_token_id" in finding.message


def test_the_recommended_pre_can_be_set():
    tokenizer = load(FOLDER / "gguf-missing-pre" / "vocab.gguf")
    (finding,) = findings(tokenizer, "gguf-pre-missing")
    assert "--set tokenizer.ggml.pre=llama-bpe" in finding.fix
    mended, twin = tokenizer.with_options(finding.options), FOLDER / "gguf-missing-pre" / "fixed"
    assert mended.encode("ropes.\n\n1045") == load(twin / "vocab.gguf").encode("ropes.\n\n1045")
    assert findings(mended, "gguf-pre-missing") == []


@pytest.mark.parametrize(
    ("code", "piece", "token_type"),
    [
        ("marker-typed-normal", "<s>", 1),
        ("marker-retyped", "</s>", 1),
        ("marker-not-special", "<s>", 4),
    ],
)
def test_the_recommended_token_type_can_be_set(tmp_path, code, piece, token_type):
    fields = key_case("first_ignored").fields
    fields["token_type"][KEY_TOKENS.index(piece)] = token_type
    tokenizer = load(write_gguf(tmp_path / "a", fields))
    (finding,) = findings(tokenizer, code)
    assert finding.options == {f"tokenizer.ggml.token_type[{KEY_TOKENS.index(piece)}]": "CONTROL"}
    assert findings(tokenizer.with_options(finding.options), code) == []


def test_what_llama_cpp_refuses_is_an_error(tmp_path):
    fields = key_case("first").fields | {"metaspace.prepend_scheme": "always"}
    (finding,) = findings(load(write_gguf(tmp_path / "a", fields)), "engine-refuses")
    assert "prepend_scheme is 'always'" in finding.message
