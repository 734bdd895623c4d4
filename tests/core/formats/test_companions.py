"""The files beside a model give names and templates, and never ids."""

import json
import os

import pytest

from tests.support.small_models import TEXT, text_formats, write_files
from toktrace.formats.load import load_path

MODEL = text_formats()["tokenizer.json"]


def load_with(folder, **files):
    texts = {
        name.replace("__", "."): it if isinstance(it, str) else json.dumps(it)
        for name, it in files.items()
    }
    return load_path(write_files(folder, MODEL | texts))


def test_names_are_read_and_ids_stay(tmp_path):
    config = {
        "bos_token": {"content": "tide"},
        "pad_token": None,
        "add_bos_token": True,
        "extra_special_tokens": {"image_token": "<image>"},
        "added_tokens_decoder": {"9000": {"content": "turns"}},
        "model_max_length": float("inf"),
    }
    tokens = {"bos_token": "old", "eos_token": "end"}
    pipeline = load_with(
        tmp_path / "a", tokenizer_config__json=config, special_tokens_map__json=tokens
    )
    assert pipeline.origin.named_tokens == {
        "bos_token": "tide",
        "eos_token": "end",
        "image_token": "<image>",
    }
    assert pipeline.origin.configs["tokenizer_config.json"] == config
    assert pipeline.encode(TEXT) == load_with(tmp_path / "b").encode(TEXT)


def test_templates_come_from_files_before_configs(tmp_path):
    pipeline = load_with(tmp_path, chat_template__json={"chat_template": "processor"})
    assert pipeline.origin.chat_templates == {"default": "processor"}
    listed = [{"name": "default", "template": "a"}, {"name": "rag", "template": "b"}]
    pipeline = load_with(tmp_path, tokenizer_config__json={"chat_template": listed})
    assert pipeline.origin.chat_templates == {"default": "a", "rag": "b"}
    write_files(tmp_path / "additional_chat_templates", {"tools.jinja": "{{ tools }}"})
    pipeline = load_with(tmp_path, chat_template__jinja="x\r\ny")
    assert pipeline.origin.chat_templates == {"default": "x\ny", "tools": "{{ tools }}"}


def test_a_template_may_look_like_a_page(tmp_path):
    template = "<html><body>{{ messages }}</body></html>"
    pipeline = load_with(tmp_path, chat_template__jinja=template)
    assert pipeline.origin.chat_templates == {"default": template}


@pytest.mark.parametrize(
    "content",
    ["", "{", "[1]", "[" * 100_000, "version https://git-lfs.github.com/spec/v1"],
    ids=len,
)
def test_a_broken_one_is_a_warning(tmp_path, content):
    origin = load_with(tmp_path, config__json=content).origin
    (warning,) = origin.warnings
    assert warning.startswith(f"{tmp_path / 'config.json'}: ")
    assert origin.configs == {}


def test_a_pipe_beside_the_model_is_not_read(tmp_path):
    os.mkfifo(tmp_path / "config.json")
    assert "not an ordinary file" in load_with(tmp_path).origin.warnings[0]
