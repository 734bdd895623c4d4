import json
import shutil
import sys
from pathlib import Path

import pytest

from tests.support.every_format import GGUF
from toktrace import TokenizerError
from toktrace.engines.reference import open_engine
from toktrace.engines.transformers import load_pipeline
from toktrace.engines.verify import run_checks
from toktrace.sources.resolve import open_source

SAMPLES = Path(__file__).parents[3] / "sample_models/models"


def folder_with(tmp_path, **config):
    """A model whose file splits digits one by one."""
    text = (SAMPLES / "split-sequence/tokenizer.json").read_text(encoding="utf-8")
    (tmp_path / "tokenizer.json").write_text(text.replace("{1,3}", ""), encoding="utf-8")
    (tmp_path / "tokenizer_config.json").write_text(json.dumps(config))
    return str(tmp_path)


def test_the_class_overrides_the_file(tmp_path, capfd):
    folder = folder_with(tmp_path, tokenizer_class="GPT2Tokenizer", chat_template="{{ 1 }}")
    pipeline = open_source(f"transformers:{folder}")
    assert capfd.readouterr() == ("", "")
    from transformers import AutoTokenizer

    text = "it's 350 or 500 g.\n<b><|end|>"
    ids = AutoTokenizer.from_pretrained(folder)(text)["input_ids"]
    assert pipeline.encode(text) == ids != open_source(folder).encode(text)
    assert pipeline.origin.chat_templates == {"default": "{{ 1 }}"}
    assert pipeline.origin.configs["tokenizer_config.json"]["tokenizer_class"] == "GPT2Tokenizer"
    assert all(check.agrees for check in run_checks(pipeline, open_engine(pipeline)))


def test_a_models_own_code_is_never_run(tmp_path):
    mark = tmp_path / "ran"
    (tmp_path / "own.py").write_text(f"open({str(mark)!r}, 'w').close()\nclass Own: ...\n")
    folder = folder_with(
        tmp_path, tokenizer_class="Own", auto_map={"AutoTokenizer": ["own.Own", "own.Own"]}
    )
    with pytest.raises(TokenizerError, match="which toktrace never runs"):
        load_pipeline(folder)
    assert not mark.exists()


def test_a_tokenizer_written_in_python_has_no_pipeline(tmp_path):
    with pytest.raises(TokenizerError, match="ByT5Tokenizer, which does not run on tokenizers"):
        load_pipeline(folder_with(tmp_path, tokenizer_class="ByT5Tokenizer"))


def test_a_missing_or_empty_folder_is_named(tmp_path):
    with pytest.raises(TokenizerError, match="absent: no such file or folder"):
        load_pipeline(str(tmp_path / "absent"))
    with pytest.raises(TokenizerError, match="cannot load it"):
        load_pipeline(str(tmp_path))


def test_without_transformers_the_cure_is_given(monkeypatch):
    monkeypatch.setitem(sys.modules, "transformers", None)
    with pytest.raises(TokenizerError, match="transformers is not installed; run: pip install"):
        load_pipeline(str(SAMPLES / "byte-bpe"))


def test_a_named_file_is_never_swapped_for_the_folders_tokenizer_json(tmp_path):
    folder = folder_with(tmp_path, tokenizer_class="LlamaTokenizer")
    shutil.copy(SAMPLES / "sp-bpe/tokenizer.model", folder)
    with pytest.raises(
        TokenizerError, match=r"not read tokenizer\.model; .* takes tokenizer\.json"
    ):
        load_pipeline(f"{folder}/tokenizer.model")
    (tmp_path / "tokenizer.json").rename(tmp_path / "old.json")
    assert load_pipeline(f"{folder}/tokenizer.model").piece(1) == "<s>"
    with pytest.raises(TokenizerError, match=r"not read old\.json; .* takes tokenizer\.model"):
        load_pipeline(f"{folder}/old.json")


def test_a_gguf_file_is_given_to_transformers_by_name(tmp_path, monkeypatch):
    from transformers import AutoTokenizer

    path = shutil.copy(GGUF, folder_with(tmp_path))
    monkeypatch.setattr("toktrace.engines.transformers.find_spec", lambda name: None)
    with pytest.raises(TokenizerError, match="only where PyTorch is installed"):
        load_pipeline(path)
    # PyTorch is too heavy to install here, so another tokenizer stands in for the result.
    built = AutoTokenizer.from_pretrained(SAMPLES / "wordpiece")
    monkeypatch.setattr("toktrace.engines.transformers.find_spec", lambda name: name)

    def from_pretrained(folder, gguf_file, **_):
        assert [each.name for each in Path(folder).iterdir()] == [gguf_file]
        assert Path(folder, gguf_file).samefile(path)
        return built

    monkeypatch.setattr(AutoTokenizer, "from_pretrained", from_pretrained)
    pipeline = load_pipeline(path)
    assert (pipeline.model.kind, pipeline.origin.name) == ("WordPiece", "transformers:vocab.gguf")
    assert path in pipeline.origin.files
