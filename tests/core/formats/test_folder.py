"""Which file a folder stands for, and which files a load reads."""

import shutil

import pytest

from tests.support.every_format import GGUF
from tests.support.gguf_files import write_gguf
from tests.support.small_models import text_formats, write_files
from toktrace.formats.folder import by_preference
from toktrace.sources.resolve import open_source


@pytest.mark.parametrize("name", text_formats())
def test_every_file_that_was_read_is_listed(tmp_path, monkeypatch, name):
    files = text_formats()[name] | {"generation_config.json": "{", "chat_template.jinja": "x"}
    write_files(tmp_path, files | {"README.md": "Not a part of the model."})
    monkeypatch.chdir(tmp_path)
    for source in (next(iter(files)), "."):
        origin = open_source(source, pattern=r"\w+|\W").origin
        assert sorted(origin.files) == sorted(str(tmp_path / each) for each in files)


def test_a_partner_found_by_content_is_listed(tmp_path):
    pair = text_formats()["vocab.json+merges.txt"]
    write_files(tmp_path, {"a": pair["merges.txt"], "b": pair["vocab.json"], "c": "notes"})
    assert open_source(tmp_path / "a").origin.files == (str(tmp_path / "a"), str(tmp_path / "b"))


def test_the_files_behind_transformers_are_listed(tmp_path):
    files = text_formats()["vocab.json+merges.txt"]
    write_files(tmp_path, files)
    origin = open_source(f"transformers:{tmp_path}").origin
    assert sorted(origin.files) == sorted(str(tmp_path / each) for each in files)


def test_names_that_hold_no_tokenizer_are_never_chosen():
    others = [
        "imatrix.gguf",
        "Big-imatrix.gguf",
        "Big-Q8_0.imatrix.gguf",
        "imatrix_x.gguf",
        "Big-BF16-imatrix.gguf",
        "mmproj-f16.gguf",
        "Big.MMPROJ-Q8_0.gguf",
        "Big-00002-of-00003.gguf",
        "tokenizer_config.json",
    ]
    models = ["Big-00001-of-00003.gguf", "Big-Q8_0.gguf", "Big-IQ4_XS-imatrix.gguf"]
    assert by_preference([*others, *reversed(models)]) == models


def test_a_gguf_without_a_vocabulary_is_passed_over(tmp_path):
    write_gguf(tmp_path / "adapter.gguf", {})
    shutil.copy(GGUF, tmp_path / "model.gguf")
    origin = open_source(tmp_path).origin
    assert origin.files == (str(tmp_path / "model.gguf"),)
