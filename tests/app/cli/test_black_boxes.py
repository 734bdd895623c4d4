"""Black boxes in `diff` and `check`, and everything that must not open one."""

import json
import shutil
from functools import partial

import pytest
import tokenizers

import toktrace
from tests.support.cli import run
from tests.support.servers import serving, stand_in
from tests.support.sessions import settle, started
from toktrace.services.black_boxes import is_black_box
from toktrace.services.models import Confinement, open_source
from toktrace.sources.samples import sample_folder
from toktrace_app.session import models
from toktrace_app.session.launch import BrowserPolicy, ModelSpec
from toktrace_app.session.storage import StoredSession

WORDPIECE = sample_folder("wordpiece") / "tokenizer.json"
BYTE_BPE = sample_folder("byte-bpe")


def real(path=WORDPIECE):
    return tokenizers.Tokenizer.from_file(str(path))


def cased():
    tokenizer = real()
    tokenizer.normalizer.lowercase = False
    return tokenizer


def words(result):
    return " ".join((result.out + result.err).split())


@pytest.mark.parametrize("form", ["{}", "tensor([{}])", "input_ids={}", '{{"tokens": {}}}'])
def test_pasted_ids(form):
    ids = "ids:" + form.format(cased().encode("the Tide").ids)
    result = run("diff", ids, "sample:wordpiece", "-t", "the Tide")
    assert result.status == 1
    assert "A behaves as if normalizer.lowercase were false" in words(result)
    assert "--set B:normalizer.lowercase=false" in words(result)
    mended = ("--set", "B:normalizer.lowercase=false")
    assert run("diff", ids, "sample:wordpiece", "-t", "the Tide", *mended).status == 0


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["ids:2 3"], "needs the text"),
        (["ids:", "-t", "a"], "ids:"),
        (["ids:[[2, 3], [2, 3]]", "-t", "a"], "2 rows"),
        (["ids:[2, 5, ..., 3]", "-t", "a"], "leaves some out"),
        (["ids:[-100, 3]", "-t", "a"], "not labels"),
        (["ids:2 3", "-t", "a", "--set", "B:normalizer=null"], "B, a black box"),
    ],
)
def test_ids_that_cannot_be_compared(arguments, message):
    result = run("diff", "sample:wordpiece", *arguments)
    assert (result.status, message in words(result)) == (2, True)


def test_check_explains_by_the_traces_model_while_that_is_there(tmp_path):
    model, trace = shutil.copy(WORDPIECE, tmp_path), tmp_path / "trace.json"
    run("trace", model, "-t", "the Tide", "-o", trace)
    with serving(stand_in("TEI", real())) as (url, _):
        result = run("check", trace, "--model", url)
    assert (result.status, "only the ids were compared" in words(result)) == (0, True)
    with serving(stand_in("TEI", cased())) as (url, _):
        explained = run("check", trace, "--model", url)
        (tmp_path / "tokenizer.json").unlink()
        bare = run("check", trace, "--model", url)
    assert (explained.status, bare.status) == (1, 1)
    assert "differs is normalizer" in words(explained) and "lowercase were" in words(explained)
    assert "from token 2" in words(bare) and "no cause can be named" in words(bare)


def test_check_takes_a_model_beside_a_black_box(tmp_path):
    trace, ids = tmp_path / "trace.json", f"ids:{real().encode('Tide').ids}"
    run("trace", "sample:wordpiece", "sample:wordpiece", "-t", "Tide", "-o", trace)
    both = "--model", ids, "--model", "sample:wordpiece"
    assert run("check", trace, *both).status == 0
    assert run("check", trace, *both, "--set", "B:normalizer.lowercase=false").status == 1


def test_check_sends_a_server_a_traces_chat_only_if_it_is_plain_text(tmp_path):
    template = json.loads((BYTE_BPE / "tokenizer_config.json").read_bytes())["chat_template"]
    trace, chat = tmp_path / "trace.json", [{"role": "user", "content": "Hi"}]
    run("trace", "sample:byte-bpe", "--chat", "-t", json.dumps(chat), "-o", trace)
    tokenizer = real(BYTE_BPE / "tokenizer.json")
    with serving(stand_in("vLLM", tokenizer, template)) as (url, _):
        assert run("check", trace, "--model", url).status == 0
    with serving(stand_in("vLLM", tokenizer, "!" + template)) as (url, asked):
        assert "differs is chat_template" in words(run("check", trace, "--model", url))
        chat[0]["content"] = [{"type": "image_url", "image_url": {"url": f"{url}/picture"}}]
        trace.write_text(json.dumps({**json.loads(trace.read_bytes()), "text": json.dumps(chat)}))
        asked.clear()
        assert "no chat template was checked" in words(run("check", trace, "--model", url))
    assert not any("messages" in request.body for request in asked)


@pytest.fixture(params=["exec", "http"])
def forbidden(request, tmp_path):
    """The name of a black box that the test must not start or call."""
    with serving(stand_in("vLLM", real())) as (url, asked):
        yield url if request.param == "http" else f"exec:touch {tmp_path / 'ran'}"
    assert (asked, (tmp_path / "ran").exists()) == ([], False)


@pytest.mark.parametrize("is_path", [False, True])
def test_a_trace_cannot_name_one(forbidden, is_path, tmp_path):
    trace = tmp_path / "trace.json"
    document = json.loads(run("trace", "sample:wordpiece", "-t", "a", "--format", "json").out)
    document["models"][0] |= {"source": forbidden, "name": forbidden, "source_is_path": is_path}
    trace.write_text(json.dumps(document))
    assert run("check", trace).status == 2
    assert run("check", trace, "--model", "ids:1").status == 1


def test_a_model_file_cannot_name_one(forbidden, tmp_path):
    shutil.copy(WORDPIECE, tmp_path)
    keys = "name_or_path", "tokenizer_file", "vocab_file", "tokenizer_class"
    (tmp_path / "tokenizer_config.json").write_text(json.dumps(dict.fromkeys(keys, forbidden)))
    assert run("diff", tmp_path, "sample:wordpiece", "-t", "a").status == 0


def test_no_other_command_or_loader_opens_one(forbidden, tmp_path):
    for command in ("encode", "trace", "doctor", "verify"):
        result = run(command, forbidden, "-t", "a")
        assert (result.status, "only to diff and check --model" in words(result)) == (2, True)
    with pytest.raises(toktrace.TokenizerError):
        toktrace.load(forbidden)
    with pytest.raises(toktrace.TokenizerError):
        open_source(forbidden, confined=Confinement(tmp_path, downloads=True))


def test_a_stored_session_cannot_name_one(forbidden):
    store = started(stored=StoredSession(models=(ModelSpec(forbidden),)))
    assert "only to diff and check" in repr(store.state)


@pytest.mark.parametrize("in_browser", [False, True])
def test_the_picker_cannot_open_one(forbidden, in_browser, tmp_path):
    store = started("wordpiece", browser=BrowserPolicy(tmp_path) if in_browser else None)
    state = settle(store, partial(models.add, spec=ModelSpec(forbidden)))
    assert "only to diff and check" in repr(state)


def test_a_file_of_that_name_is_a_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(WORDPIECE, "exec:touch ran")
    assert run("diff", "sample:wordpiece", "exec:touch ran", "-t", "a").status == 0
    assert not (tmp_path / "ran").exists()


def test_the_urls_of_models_are_not_servers():
    assert is_black_box("http://localhost:8080") and is_black_box("HTTPS://localhost/llm/v1")
    for url in ("https://huggingface.co/org/name", "https://hf.co/a", "http://localhost/a.gguf"):
        assert not is_black_box(url)
