"""Which class a folder gets, and its default tokens, against AutoTokenizer."""

import itertools
import json
import runpy
import shutil
from pathlib import Path

import pytest
from transformers import AutoTokenizer

from tests.support.cli import run
from toktrace.formats.classes.choice import chosen_class, table
from toktrace.sources.resolve import open_source
from toktrace.sources.samples import sample_folder

SCRIPT = Path(__file__).parents[4] / "scripts/transformers_classes.py"
DECLARED = (None, "LlamaTokenizerFast", "BartTokenizer", "PreTrainedTokenizerFast")
MODEL_TYPES = (None, "llama", "gemma", "phi3", "mistral", "qwen2", "granite", "made-up")


def folder_with(folder, **configs):
    shutil.copy(sample_folder("suffix-bpe") / "tokenizer.json", folder)
    for name, config in configs.items():
        (folder / f"{name}.json").write_text(json.dumps({k: v for k, v in config.items() if v}))
    return folder


def test_the_table_is_what_the_installed_transformers_says():
    recorded, current = dict(table()), runpy.run_path(str(SCRIPT))["table"]()
    assert recorded | {"transformers": current["transformers"]} == current


@pytest.mark.parametrize("model_type", MODEL_TYPES)
def test_the_class_and_its_tokens_are_auto_tokenizers(tmp_path, model_type):
    for declared, file in itertools.product(DECLARED, ("tokenizer_config", "config")):
        configs = {"tokenizer_config": {}, "config": {"model_type": model_type}}
        configs[file]["tokenizer_class"] = declared
        theirs = AutoTokenizer.from_pretrained(folder_with(tmp_path, **configs))
        origin = open_source(tmp_path).origin
        assert (chosen_class(origin.configs) or "TokenizersBackend") == type(theirs).__name__
        assert origin.named_tokens == theirs.special_tokens_map


def test_a_config_replaces_or_unsets_a_default_token(tmp_path):
    folder_with(tmp_path, config={"model_type": "gpt2"})
    (tmp_path / "tokenizer_config.json").write_text('{"bos_token": null, "unk_token": "?"}')
    expected = {"eos_token": "<|endoftext|>", "unk_token": "?"}
    assert open_source(tmp_path).origin.named_tokens == expected


def test_a_default_token_reaches_the_template(tmp_path):
    template = {"chat_template": "{{ messages[0].content }}{{ eos_token }}"}
    folder_with(tmp_path, config={"model_type": "gpt2"}, tokenizer_config=template)
    messages = [{"role": "user", "content": "tide"}]
    prompt = AutoTokenizer.from_pretrained(tmp_path).apply_chat_template(messages, tokenize=False)
    result = run("trace", tmp_path, "--chat", "-t", json.dumps(messages), "--format", "json")
    assert prompt == "tide<|endoftext|>"
    assert json.loads(result.out)["models"][0]["prompt"] == prompt
