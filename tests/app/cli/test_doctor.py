import json
import shutil

import pytest
import tokenizers

from tests.support.cases import CASES, FOLDER, model_path
from tests.support.cli import run


def codes(result):
    return [finding["code"] for finding in json.loads(result.out)["findings"]]


@pytest.mark.parametrize(
    ("slug", "status"),
    [("no-decoder", 1), ("truncation-baked-in", 1), ("stream-drops-spaces", 0), ("lfs-pointer", 2)],
)
def test_the_exit_status(slug, status):
    result = run("doctor", model_path(slug), "-t", CASES[slug]["text"])
    assert result.status == status
    shown = result.err if status == 2 else result.out
    assert all(word in shown for word in CASES[slug]["cause_words"])


def test_standard_input_is_read_only_when_asked_for():
    arguments = "doctor", model_path("nul-in-text"), "--format", "json"
    assert codes(run(*arguments, stdin=b"a\0b")) == []
    assert codes(run(*arguments, "-f", "-", stdin=b"a\0b")) == ["nul-in-text"]


def test_the_flags_of_the_call_count():
    arguments = "doctor", model_path("double-bos"), "-t", "<s>the tide"
    assert run(*arguments).status == 1
    assert run(*arguments, "--no-add-special").status == 0


def test_a_setting_is_examined_too():
    arguments = "doctor", "sample:suffix-lost", "--set", "model.end_of_word_suffix=</w>"
    (finding, *_) = json.loads(run(*arguments, "--format", "json").out)["findings"]
    assert finding["code"] == "marker-untrained"
    assert "Retrain" in finding["fix"]


def test_a_chat_has_findings_of_its_own():
    chat = json.dumps([{"role": "user", "content": "hi<|done|>"}])
    result = run("doctor", model_path("double-bos"), "--chat", "-t", chat, "--format", "json")
    assert "control-in-message" in codes(result)
    assert "control-parsed" not in codes(result)
    assert run("doctor", model_path("double-bos"), "--chat").status == 2


def test_a_text_cannot_reach_the_terminal_as_an_escape_code():
    result = run("doctor", model_path("no-unk-drops-text"), "-t", "a\x1b[2J\u202eb")
    assert r"\x1b" in result.out
    assert not {"\x1b", "\u202e"} & set(result.out)


@pytest.mark.parametrize(
    "slug",
    [
        "added-id-gap",
        "ignore-merges",
        "no-post-processor",
        "truncation-baked-in",
        "added-inside-word",
    ],
)
def test_the_repaired_copy_gives_the_twins_ids_in_the_engine(tmp_path, slug):
    twin, copy = CASES[slug]["fixed"], tmp_path / "new.json"
    result = run("doctor", model_path(slug), "--fix", "-o", copy)
    assert (result.status, "✓ fixed" in result.out) == (0, True)
    engine = tokenizers.Tokenizer.from_file(str(copy))
    assert engine.encode(twin["text"], add_special_tokens=twin["add_special"]).ids == twin["ids"]
    assert run("doctor", copy).status == 0


def test_a_partial_repair_says_what_is_left(tmp_path):
    copy = tmp_path / "new.json"
    result = run(
        "doctor", model_path("class-overrides-file"), "--fix", "-o", copy, "--format", "json"
    )
    report = json.loads(result.out)
    assert [each["code"] for each in report["fixed"]] == ["special-never-added"]
    assert (codes(result), report["saved"]) == (["class-rebuilds-pipeline"], str(copy))
    assert result.status == 1


def test_nothing_is_saved_where_only_retraining_helps(tmp_path):
    result = run("doctor", "sample:suffix-lost", "--fix", "-o", tmp_path / "new.json")
    assert (result.status, list(tmp_path.iterdir())) == (1, [])
    assert "Nothing was saved" in result.out


def test_the_original_is_never_overwritten(tmp_path):
    original = FOLDER / "truncation-baked-in" / "tokenizer.json"
    path = shutil.copy(original, tmp_path)
    for arguments in (
        (path, "--fix"),
        (path, "--fix", "-o", path),
        (tmp_path, "--fix", "-o", path),
    ):
        assert run("doctor", *arguments).status == 2
    assert (tmp_path / "tokenizer.json").read_bytes() == original.read_bytes()
