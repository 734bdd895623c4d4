"""Every command reads a model's configs in one way."""

import json
import shutil

import pytest

import toktrace
from tests.support.cli import run
from toktrace.chat import stop_tokens
from toktrace.corpus.audit.controls import ControlIds
from toktrace.doctor.examine import file_findings
from toktrace.pipeline.declared import stop_ids
from toktrace.sources.resolve import open_source


def folder(path, **files):
    path.mkdir()
    shutil.copy(open_source("sample:wordpiece").origin.path, path / "tokenizer.json")
    for name, content in files.items():
        (path / f"{name}.json").write_text(json.dumps(content))
    return str(path)


@pytest.mark.parametrize("part", [None, "text_config", "llm_config"])
def test_a_multimodal_config_counts_as_its_language_models(tmp_path, part):
    stated = {"eos_token_id": 3, "vocab_size": 4}
    pipeline = open_source(folder(tmp_path / "model", config={part: stated} if part else stated))
    assert stop_ids(pipeline) == {3}
    assert stop_tokens(pipeline) == ("[SEP]",)
    assert ControlIds(pipeline).vocab_size == 4
    assert any("vocab_size" in each.settings for each in file_findings(pipeline))


def test_a_size_beside_a_text_config_that_has_none_counts(tmp_path):
    config = {"vocab_size": 4, "text_config": {"hidden_size": 8}}
    assert ControlIds(open_source(folder(tmp_path / "model", config=config))).vocab_size == 4


def test_fix_copes_with_a_processors_own_template(tmp_path):
    a, b = (
        folder(
            tmp_path / name,
            tokenizer_config={"chat_template": name + "{{ messages[0].content }}"},
            chat_template={"chat_template": "{{ messages[0].role }}"},
        )
        for name in "ab"
    )
    run("diff", a, b, "--fix", "-o", str(tmp_path / "mended"))
    assert toktrace.compare(toktrace.load(a), toktrace.load(tmp_path / "mended")).same
