"""What a MODEL means, and what a confined user may make it mean."""

import hashlib
import shutil
from pathlib import Path

import pytest

from tests.support.small_models import text_formats, write_files
from toktrace.base.errors import TokenizerError
from toktrace.sources.resolve import Confinement, open_source
from toktrace.sources.samples import sample_folder, sample_names

FORMATS = text_formats()
PAIR = FORMATS["vocab.json+merges.txt"]


@pytest.fixture(autouse=True)
def alone(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path / "cache"))


def test_every_sample_is_listed_and_opens():
    folders = sample_folder("byte-bpe").parent.iterdir()
    assert set(sample_names()) == {folder.name for folder in folders if folder.is_dir()}
    for name in sample_names():
        origin = open_source(f"sample:{name}").origin
        assert (origin.name, origin.source) == (name, f"sample:{name}")
    with pytest.raises(TokenizerError, match="no such sample; the samples are byte-bpe"):
        open_source("sample:../byte-bpe")


def test_a_folder_says_which_format_it_took(tmp_path):
    path = write_files(tmp_path / "gpt2", FORMATS["tokenizer.json"] | PAIR | FORMATS["tiktoken"])
    origin = open_source("gpt2").origin
    assert (origin.name, origin.source, origin.path) == ("gpt2", "gpt2", str(path))
    assert origin.sha256 == hashlib.sha256(path.read_bytes()).hexdigest()
    assert "took tokenizer.json; it also has vocab.json" in origin.notes[0]
    assert open_source(path).origin.name == "gpt2"
    assert open_source("gpt2/vocab.json").origin.name == "gpt2/vocab.json"


def test_the_usual_vocabulary_beside_a_tokenizer_json_needs_no_note(tmp_path):
    write_files(tmp_path / "gpt2", FORMATS["tokenizer.json"] | PAIR)
    assert open_source("gpt2").origin.notes == ()


def test_a_broken_first_choice_is_not_passed_over(tmp_path):
    write_files(tmp_path / "m", PAIR | {"tokenizer.json": ""})
    with pytest.raises(TokenizerError, match=r"tokenizer\.json: is empty.*also has vocab\.json"):
        open_source("m")


def test_a_tokenizer_in_its_usual_subfolder(tmp_path):
    write_files(tmp_path / "diffusion/tokenizer", PAIR)
    assert "took tokenizer/vocab.json" in open_source("diffusion").origin.notes[0]


@pytest.mark.parametrize("name", ["sample:wordpiece", "cl100k_base", "org/name", "transformers:x"])
def test_an_existing_path_comes_first(tmp_path, name):
    write_files(tmp_path / name, PAIR)
    assert open_source(name).origin.format == "vocab.json+merges.txt"


def test_a_presets_name_comes_before_a_hub_id():
    with pytest.raises(TokenizerError, match="is a preset"):
        open_source("llama3")


def test_transformers_builds_its_own_pipeline(tmp_path):
    write_files(tmp_path / "m", PAIR)
    pipeline = open_source("transformers:m")
    assert pipeline.origin.source == "transformers:m"
    assert pipeline.encode("the tide") == open_source("m").encode("the tide")


def test_a_missing_path(tmp_path):
    write_files(tmp_path, FORMATS["tokenizer.json"])
    with pytest.raises(TokenizerError, match=r"no such file.*did you mean tokenizer\.json"):
        open_source("tokeniser.json")
    for source in (Path("gpt2"), "x" * 5000, "tokenizer.json/x", "~nobody-here/x", "\ud800"):
        with pytest.raises(TokenizerError, match=r"no such file or folder(?!, and)"):
            open_source(source)
    for source in ("", "a\0b"):
        with pytest.raises(TokenizerError, match="names no model"):
            open_source(source)


@pytest.fixture
def confined(tmp_path):
    write_files(tmp_path / "private", PAIR | {"a.jinja": "secret"})
    write_files(tmp_path / "shared/m", PAIR)
    return Confinement(tmp_path / "shared")


def test_a_confined_user_opens_samples_and_shared_files_alone(tmp_path, confined):
    (confined.root / "link").symlink_to("../private")
    (confined.root / "alias").symlink_to("m")
    for name in ("m", "alias/merges.txt", "sample:sp-bpe"):
        assert open_source(name, confined=confined).origin.source == name
    for name in ("../private", str(tmp_path / "private"), "link", "link/vocab.json", "../absent"):
        with pytest.raises(TokenizerError, match="outside the shared folder"):
            open_source(name, confined=confined)
    for name in ("private", "transformers:private", "cl100k_base", "~"):
        for each in (confined, Confinement()):
            with pytest.raises(TokenizerError, match="only samples"):
                open_source(name, confined=each)


def test_links_beside_a_shared_model_are_confined_too(tmp_path, confined):
    folder = confined.root / "m"
    (folder / "chat_template.jinja").symlink_to("../../private/a.jinja")
    (folder / "additional_chat_templates").symlink_to("../../private")
    assert set(open_source(folder).origin.chat_templates) == {"default", "a"}
    assert open_source("m", confined=confined).origin.chat_templates == {}
    (folder / "merges.txt").unlink()
    (folder / "merges.txt").symlink_to("../../private/merges.txt")
    with pytest.raises(TokenizerError, match=r"merges\.txt: is outside"):
        open_source("m", confined=confined)
    shutil.rmtree(folder)
    (confined.root / "tokenizer").symlink_to("../private")
    with pytest.raises(TokenizerError, match="no tokenizer in it"):
        open_source(".", confined=confined)


@pytest.mark.parametrize(
    "content", ['{"version": "1.0"}', "a 0\nb 1\n", "{" * 10**6, b"\n\0\xff"], ids=range(4)
)
def test_a_files_content_is_not_its_name(content):
    with pytest.raises(
        TokenizerError, match=r"^.{,90} names no model; .*not from a file's content"
    ):
        open_source(content)


@pytest.mark.parametrize("name", ["localhost:8080", "127.0.0.1:8000/v1"])
def test_a_servers_address_without_its_scheme_is_no_hub_id(name):
    with pytest.raises(TokenizerError, match=f"give diff http://{name}"):
        open_source(name)
