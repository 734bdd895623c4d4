"""`verify` on the installed llama.cpp, and `diff` against a real llama-server."""

import json
import os
import shutil
from pathlib import Path

import pytest

from tests.support import libllama
from tests.support.cli import run
from tests.support.servers import LLAMA_SERVER, llama_server, write_tiny_model
from toktrace.engines import llama_cpp
from toktrace.formats.gguf.metadata import read_metadata
from toktrace.pipeline.pipeline import Pipeline

CASES = Path(__file__).parents[2] / "cases"
BPE = CASES / "gguf-missing-pre" / "fixed" / "vocab.gguf"
BERT = CASES / "gguf-keeps-accents" / "fixed" / "vocab.gguf"
SPM = CASES / "gguf-space-after-control" / "vocab.gguf"
TEMPLATE = (
    "{{ bos_token }}{% for m in messages %}{{ m.role }}: {{ m.content }};{% endfor %}"
    "{% if add_generation_prompt %}assistant: {% endif %}"
)
QUESTION = {"role": "user", "content": "When is high tide?"}

needs_library = pytest.mark.skipif(not libllama.LIBRARY, reason="LIBLLAMA is not set")
needs_server = pytest.mark.skipif(not LLAMA_SERVER, reason="llama-server is not installed")


def words(result):
    return " ".join((result.out + result.err).split())


def diff(*arguments):
    result = run("diff", *arguments, "--format", "json")
    assert result.status in (0, 1), result.err
    return json.loads(result.out)


@needs_library
@pytest.mark.parametrize("path", [BPE, BERT, SPM])
def test_verify(path):
    result = run("verify", path)
    assert (result.status, "ids and decodes agree with llama.cpp" in words(result)) == (0, True)
    assert ("older build" in words(result)) == (path == BERT and libllama.is_b9222())


@needs_library
def test_verify_fails_where_toktrace_is_wrong(monkeypatch):
    monkeypatch.setattr(Pipeline, "encode", lambda *_: [7])
    result = run("verify", BERT, "-t", "e\u0301")
    assert (result.status, "disagrees with llama.cpp" in words(result)) == (1, True)


@needs_library
def test_verify_takes_a_file_of_which_only_the_keys_were_fetched(tmp_path):
    path = write_tiny_model(BPE, tmp_path / "model.gguf")
    with path.open("rb") as stream:
        size = read_metadata(stream, path.stat().st_size).byte_count
    os.truncate(path, size)
    assert run("verify", path, "-t", "the tide").status == 0


@needs_server
@pytest.mark.parametrize("has_library", [True, False])
def test_verify_finds_the_programs_on_path(has_library, monkeypatch):
    monkeypatch.delenv("LIBLLAMA", raising=False)
    monkeypatch.setenv("PATH", str(Path(LLAMA_SERVER).parent))
    if not has_library:
        monkeypatch.setattr(llama_cpp, "_libraries", lambda: iter(()))
    result = run("verify", BPE, "-t", "the tide\\n of 1045\n")
    assert (result.status, "ids and decodes agree" in words(result)) == (0, has_library)


@needs_library
def test_verify_finds_the_library_of_llama_cpp_python(tmp_path, monkeypatch):
    folder = tmp_path / "llama_cpp" / "lib"
    folder.mkdir(parents=True)
    (folder.parent / "__init__.py").write_text("raise ImportError")
    (folder / "libllama.so").symlink_to(libllama.LIBRARY)
    monkeypatch.delenv("LIBLLAMA")
    monkeypatch.syspath_prepend(tmp_path)
    assert next(llama_cpp._libraries()) == str(folder / "libllama.so")


def test_verify_without_a_usable_llama_cpp(tmp_path, monkeypatch):
    monkeypatch.setenv("LIBLLAMA", str(shutil.copy(BPE, tmp_path / "libllama.so")))
    result = run("verify", BPE)
    assert (result.status, "cannot be called" in words(result)) == (2, True)
    monkeypatch.delenv("LIBLLAMA")
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr(llama_cpp, "_libraries", lambda: iter(()))
    result = run("verify", BPE)
    assert (result.status, "llama.cpp is not installed" in words(result)) == (2, True)


@needs_server
@pytest.mark.parametrize("vocabulary", [BPE, SPM])
def test_a_server_agrees_with_its_own_file(vocabulary, tmp_path, monkeypatch):
    path = write_tiny_model(vocabulary, tmp_path / "model.gguf", TEMPLATE)
    answered = [QUESTION, {"role": "assistant", "content": "At"}]
    with llama_server(path, "--api-key", "sk-0123456789") as url:
        assert "wants an API key" in words(run("diff", path, url))
        monkeypatch.setenv("TOKTRACE_API_KEY", "sk-wrong")
        assert "rejects the API key" in words(run("diff", path, url))
        monkeypatch.setenv("TOKTRACE_API_KEY", "sk-0123456789")
        found = diff(path, url)
        assert (found["same"], found["checked"]) == (True, ["ids", "chat_template"])
        assert found["b"] == f"{url} (llama-server)"
        assert diff(path, url, "-t", "<s>a", "--no-add-special", "--no-parse-special")["same"]
        for chat in (
            [QUESTION],
            answered,
            {"messages": [QUESTION], "add_generation_prompt": False},
        ):
            assert diff(path, url, "--chat", "-t", json.dumps(chat))["same"]


@needs_server
def test_a_server_whose_file_lacks_its_split_and_has_another_template(tmp_path):
    broken = CASES / "gguf-missing-pre"
    sound = write_tiny_model(BPE, tmp_path / "sound.gguf", TEMPLATE)
    served = write_tiny_model(
        broken / "vocab.gguf", tmp_path / "b.gguf", TEMPLATE.replace(";", "!")
    )
    with llama_server(served) as url:
        by_key, by_split = diff(sound, url), diff(broken / "original.json", url)
    assert by_key["explanation"]["complete"] and by_split["explanation"]["complete"]
    assert by_key["explanation"]["changes"][0]["set"] == "tokenizer.ggml.pre=default"
    assert "tokenizer.ggml.pre = 'default'" in str(by_split["explanation"])
    template = by_key["differences"][-1]
    assert (template["setting"], template["confirmed"]) == ("chat_template", True)
    assert "A writes ';' where B writes '!'" in template["cause"]


@needs_server
@needs_library
def test_an_older_server_is_explained_as_that(tmp_path):
    if not libllama.is_b9222():
        pytest.skip("the installed llama.cpp is not b9222")
    path = write_tiny_model(BERT, tmp_path / "model.gguf")
    with llama_server(path) as url:
        found = diff(path, url)
    (change,) = found["explanation"]["changes"]
    assert (found["explanation"]["complete"], change["phase"]) == (True, "normalizer")
    assert "b9222, which keeps an accent" in change["as_if"]
