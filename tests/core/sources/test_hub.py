"""Hub ids, against a hub of our own on the loopback interface."""

import hashlib
import json
import os
import re
import subprocess
import sys
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest
from huggingface_hub import constants, hf_hub_download, scan_cache_dir

from tests.support.class_folders import write_folder
from toktrace.base.errors import TokenizerError
from toktrace.sources.hub_ids import HubId
from toktrace.sources.hub_urls import parse_url
from toktrace.sources.resolve import Confinement, open_source
from toktrace.sources.samples import sample_folder

WEIGHTS = (2).to_bytes(8, "little") + b"{}" + bytes(3 << 20)
TEXT = "the tide turns"


def sample_bytes(name, file="tokenizer.json"):
    return (sample_folder(name) / file).read_bytes()


class Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def answer(self, status, body=b"", **headers):
        self.send_response(status)
        for name, value in {"Content_Length": len(body), **headers}.items():
            self.send_header(name.replace("_", "-"), str(value))
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body)

    def do_GET(self):
        hub, path = self.server, unquote(urlsplit(self.path).path)
        listing = re.fullmatch(r"/api/models/(.+?)(?:/revision/(.+))?()", path)
        match = listing or re.fullmatch(r"/(.+?)/resolve/([^/]+)/(.+)", path)
        if not match or (listing and not hub.lists):
            return self.answer(404)
        repo, revision, name = match.groups()
        hub.requests.append(name)
        commit = hashlib.sha1(b"".join(hub.files.values())).hexdigest()
        hub.tokens.add(self.headers["Authorization"])
        if self.headers["Authorization"] == "Bearer expired":
            return self.answer(401, X_Error_Message="Invalid credentials in Authorization header")
        if hub.status:
            return self.answer(hub.status)
        if repo not in ("org/model", "model"):
            return self.answer(401, X_Error_Code="RepoNotFound")
        if revision not in (None, "main", "v1", commit):
            return self.answer(404, X_Error_Code="RevisionNotFound")
        if listing:
            siblings = [{"rfilename": name} for name in hub.files]
            info = {"id": repo, "sha": commit, "siblings": siblings}
            return self.answer(200, json.dumps(info).encode())
        if hub.token and self.headers["Authorization"] != f"Bearer {hub.token}":
            return self.answer(401, X_Error_Code="GatedRepo")
        if name not in hub.files:
            return self.answer(404, X_Error_Code="EntryNotFound", X_Repo_Commit=commit)
        data, status = hub.files[name], 200
        etag = hashlib.sha1(data).hexdigest()
        if span := re.fullmatch(r"bytes=(\d+)-(\d+)", self.headers["Range"] or ""):
            data, status = data[int(span[1]) : int(span[2]) + 1], 206
        if self.command == "GET" and hub.mishaps.get(name):
            return hub.mishaps[name].pop()(self, data, commit)
        if self.command == "GET":
            hub.sent[name] = hub.sent.get(name, 0) + len(data)
        return self.answer(status, data, X_Repo_Commit=commit, ETag=f'"{etag}"')

    do_HEAD = do_GET


@contextmanager
def serving():
    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    server.files = {
        "tokenizer.json": sample_bytes("byte-bpe"),
        "tokenizer_config.json": b'{"eos_token": "<|endoftext|>"}',
        "chat_template.jinja": b"{{ messages }}",
        "additional_chat_templates/tools.jinja": b"{{ tools }}",
        "original/tokenizer.model": sample_bytes("sp-bpe", "tokenizer.model"),
        "model.safetensors": WEIGHTS,
    }
    server.requests, server.sent = [], {}
    server.lists, server.status, server.token = True, None, None
    server.tokens, server.mishaps, server.closing = set(), {}, threading.Event()
    server.address = f"http://127.0.0.1:{server.server_port}"
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    yield server
    server.closing.set()
    server.shutdown()
    server.server_close()


@pytest.fixture
def hub(tmp_path, monkeypatch):
    with serving() as server:
        point_at(server.address, tmp_path, monkeypatch)
        yield server


def point_at(address, tmp_path, monkeypatch):
    template = address + "/{repo_id}/resolve/{revision}/{filename}"
    monkeypatch.setattr(constants, "ENDPOINT", address)
    monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("HF_ENDPOINT", address)
    monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("HF_TOKEN", "made-up")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.delenv("HF_HUB_OFFLINE", raising=False)
    monkeypatch.delenv("TRANSFORMERS_OFFLINE", raising=False)
    monkeypatch.chdir(tmp_path)


def same_ids(pipeline, sample):
    return pipeline.encode(TEXT) == open_source(f"sample:{sample}").encode(TEXT)


def make_stale():
    os.utime(Path(constants.HF_HUB_CACHE) / "models--org--model/refs/main", (0, 0))


def test_a_download_takes_the_tokenizer_and_its_configs_alone(hub):
    events = []
    pipeline = open_source("org/model", progress=lambda *event: events.append(event))
    assert same_ids(pipeline, "byte-bpe")
    assert (pipeline.origin.name, pipeline.origin.source) == ("model", "org/model")
    assert pipeline.origin.named_tokens == {"eos_token": "<|endoftext|>"}
    assert set(pipeline.origin.chat_templates) == {"default", "tools"}
    assert set(hub.sent) == set(hub.files) - {"model.safetensors", "original/tokenizer.model"}
    size = len(hub.files["tokenizer.json"])
    assert events[-1] == ("tokenizer.json", size, size)
    assert not scan_cache_dir(constants.HF_HUB_CACHE).warnings


@pytest.mark.parametrize("lists", [True, False])
def test_the_second_load_needs_neither_the_hub_nor_its_client(hub, lists):
    hub.lists = lists
    open_source("org/model")
    hub.requests.clear()
    code = "import sys, toktrace; toktrace.load('org/model'); "
    code += "assert 'huggingface_hub.utils' not in sys.modules"
    subprocess.run([sys.executable, "-c", code], check=True)
    assert hub.requests == []


def test_a_stale_copy_is_renewed_or_else_used_with_a_note(hub):
    open_source("org/model")
    hub.files["tokenizer.json"] = sample_bytes("wordpiece")
    assert same_ids(open_source("org/model"), "byte-bpe")
    make_stale()
    hub.status = 503
    pipeline = open_source("org/model")
    assert same_ids(pipeline, "byte-bpe")
    assert "cached copy" in pipeline.origin.notes[0]
    hub.status = None
    assert same_ids(open_source("org/model"), "wordpiece")


def test_offline_mode_takes_the_cache_or_says_so(hub, monkeypatch):
    open_source("org/model")
    make_stale()
    hub.requests.clear()
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    assert same_ids(open_source("org/model"), "byte-bpe")
    with pytest.raises(TokenizerError, match=r"no such file.*HF_HUB_OFFLINE"):
        open_source("org/other")
    assert hub.requests == []


def test_one_cached_file_does_not_stand_for_the_repository(hub):
    for name in ("org/model@v1:original/tokenizer.model", "org/model@v1:original"):
        assert same_ids(open_source(name), "sp-bpe")
    assert same_ids(open_source("org/model@v1"), "byte-bpe")


def test_a_commit_is_never_stale(hub):
    commit = open_source("model").origin.facts["hub_commit"]
    hub.requests.clear()
    assert same_ids(open_source(f"model@{commit}"), "byte-bpe")
    assert hub.requests == []


def test_a_vocabulary_brings_its_merges(hub):
    hub.files = {"vocab.json": b'{"a": 0, "b": 1, "ab": 2}', "merges.txt": b"#version\na b\n"}
    pipeline = open_source("org/model")
    assert pipeline.encode("ab") == [2]
    assert pipeline.origin.warnings[0].startswith("org/model:vocab.json: ")


def test_only_the_metadata_of_a_gguf_is_fetched(hub):
    path = Path(__file__).parents[2] / "cases/gguf-missing-pre/fixed/vocab.gguf"
    hub.files = {"Q4/model.gguf": path.read_bytes() + WEIGHTS}
    local, remote = open_source(path), open_source("org/model")
    assert remote.encode(TEXT) == local.encode(TEXT)
    assert remote.origin.sha256 == local.origin.sha256
    assert hub.sent["Q4/model.gguf"] < len(WEIGHTS) / 2
    assert not scan_cache_dir(constants.HF_HUB_CACHE).warnings
    hub.requests.clear()
    open_source("org/model")
    assert hub.requests == []


def test_the_token_opens_a_gated_model(hub, monkeypatch):
    hub.token = "right"
    with pytest.raises(TokenizerError, match=r"gated.*hf auth login"):
        open_source("org/model")
    monkeypatch.setenv("HF_TOKEN", "right")
    assert same_ids(open_source("org/model"), "byte-bpe")


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("org/other", "no such file or folder, and the hub has no such model"),
        ("org/model@v2", "no revision 'v2'"),
        ("org/model:other.json", "has no file"),
        ("org/model:model.safetensors", "model weights"),
    ],
)
def test_what_the_hub_lacks_is_said_in_one_line(hub, name, message):
    with pytest.raises(TokenizerError, match=f"^{name}: .*{message}.*$"):
        open_source(name)
    assert sum(hub.sent.values()) <= 4096


def test_a_hub_that_is_down_is_said_to_be(hub):
    hub.shutdown()
    hub.server_close()
    with pytest.raises(TokenizerError, match="cannot be reached"):
        open_source("org/model")


def test_progress_may_cancel(hub):
    def cancel(name, done, total):
        if done:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        open_source("org/model", progress=cancel)
    assert same_ids(open_source("org/model"), "byte-bpe")


@pytest.mark.parametrize(
    "name",
    ["tokenizer.json", "./model", "/no/such", "a/b/c", "org/x.GGUF", "my model", "here/gtp2"],
)
def test_a_mistyped_path_never_reaches_the_hub(hub, tmp_path, name):
    (tmp_path / "here").mkdir()
    with pytest.raises(TokenizerError, match=f"^{name}: no such file or folder"):
        open_source(name)
    assert hub.requests == []


def test_a_confined_user_downloads_only_if_allowed(hub):
    with pytest.raises(TokenizerError, match="only samples"):
        open_source("org/model", confined=Confinement())
    assert hub.requests == []
    assert same_ids(open_source("org/model", confined=Confinement(downloads=True)), "byte-bpe")


def test_an_id_cannot_name_a_place_outside_the_cache():
    assert HubId.parse("org/model@refs/pr/1:a/b.json") == HubId(
        "org/model", "refs/pr/1", "a/b.json"
    )
    for name in ("org/model:../x", "org/model:/etc/x", "org/model@../x", "../model", "C:\\model"):
        assert HubId.parse(name) is None


@pytest.mark.parametrize(
    ("url", "hub_id"),
    [
        ("https://huggingface.co/org/name", "org/name"),
        ("HTTP://www.HuggingFace.co/org/name/?library=transformers#top", "org/name"),
        ("huggingface.co/org/name.git", "org/name"),
        ("hf.co/org/name:Q4_K_M", "org/name:Q4_K_M"),
        ("https://hf.co/org/name/tree/main", "org/name"),
        ("https://hf.co/org/tree/tree/v1/a/b/", "org/tree@v1:a/b"),
        ("https://hf.co/gpt2/blob/main/vocab.json", "gpt2:vocab.json"),
        ("https://hf.co/org/name/resolve/v1/a%20b.gguf?download=true", "org/name@v1:a b.gguf"),
        ("https://hf.co/org/name/blob/refs%2Fpr%2F3/x.json", "org/name@refs/pr/3:x.json"),
        ("https://hf.co/org/name/raw/refs/pr/3/x.json", "org/name@refs/pr/3:x.json"),
        ("https://hf.co/org/name/discussions/4", "org/name"),
    ],
)
def test_a_url_means_a_hub_id(url, hub_id):
    assert parse_url(url) == HubId.parse(hub_id)


def test_a_url_is_fetched_from_the_endpoint(hub):
    assert same_ids(open_source("hf.co/org/model"), "byte-bpe")
    assert same_ids(open_source(f"{hub.address}/org/model/tree/v1/original"), "sp-bpe")


@pytest.mark.parametrize("path", ["", "datasets/a/b", "a/b/c", "a/b/blob/main/%2E%2E/x"])
def test_another_page_of_the_hub_is_refused(path):
    with pytest.raises(TokenizerError, match="not a model's page"):
        parse_url(f"https://huggingface.co/{path}")


def test_a_url_of_another_host_is_never_called(hub):
    with serving() as other:
        for address in (other.address, other.address.replace("//", "//huggingface.co@")):
            with pytest.raises(TokenizerError, match="only URLs of the Hugging Face hub"):
                open_source(f"{address}/org/model/resolve/main/tokenizer.json")
        assert other.requests == hub.requests == []


def test_the_token_does_not_follow_a_redirect(hub):
    with serving() as storage:

        def redirect(handler, _, commit):
            handler.answer(302, Location=storage.address + handler.path, X_Repo_Commit=commit)

        hub.mishaps["tokenizer.json"] = [redirect]
        assert same_ids(open_source("org/model"), "byte-bpe")
        assert (hub.tokens, storage.tokens) == ({"Bearer made-up"}, {None})


QUANTIZED = [
    *("a-imatrix.gguf", "imatrix.gguf", "mmproj-F16.gguf", "mtp-Q8_0.gguf", "README.md"),
    *("m-BF16.gguf", "m.f16.gguf", "m-IQ4_XS.gguf", "m-Q4_K_M.gguf", "m-UD-Q4_K_M.gguf"),
    *("m-Q6_K_L.gguf", "big/m-Q6_K-00002-of-00002.gguf", "big/m-Q6_K-00001-of-00002.gguf"),
    *("Q8_0/model-00001-of-00002.gguf", "Q8_0/model-00002-of-00002.gguf"),
]


@pytest.mark.parametrize(
    ("tag", "chosen"),
    [
        (None, "m-Q4_K_M.gguf"),
        ("latest", "m-Q4_K_M.gguf"),
        ("q4_k_m", "m-Q4_K_M.gguf"),
        ("UD-Q4_K_M", "m-UD-Q4_K_M.gguf"),
        ("F16", "m.f16.gguf"),
        ("Q6_K", "big/m-Q6_K-00001-of-00002.gguf"),
        ("q8_0", "Q8_0/model-00001-of-00002.gguf"),
        ("M-iq4_xs.gguf", "m-IQ4_XS.gguf"),
    ],
)
def test_a_quantization_picks_its_model(tag, chosen):
    choices = HubId("org/model", file=tag).choices(QUANTIZED)
    assert choices[0] == chosen
    assert not re.search("imatrix|mmproj|00002-of", " ".join(choices))


def test_a_quantization_is_fetched_once_and_a_missing_one_lists_the_others(hub):
    data = (Path(__file__).parents[2] / "cases/gguf-missing-pre/fixed/vocab.gguf").read_bytes()
    hub.files |= {"m-Q8_0.gguf": data, "small/m-Q2_K.gguf": data}
    assert open_source("org/model:q2_k").origin.path.endswith("small/m-Q2_K.gguf")
    hub.requests.clear()
    assert open_source("org/model:q2_k").origin.format == "gguf"
    assert hub.requests == []
    with pytest.raises(TokenizerError, match="quantization 'Q5_0'; it has Q8_0 and Q2_K"):
        open_source("org/model:Q5_0")


@pytest.mark.parametrize(("token", "cause"), [("expired", "invalid"), ("sécret", "a character")])
def test_a_bad_token_is_named_but_not_shown(hub, monkeypatch, token, cause):
    monkeypatch.setenv("HF_TOKEN", token)
    with pytest.raises(TokenizerError, match=f"the token in HF_TOKEN.* {cause}") as raised:
        open_source("org/model")
    assert "cret" not in str(raised.value)


def cut(handler, data, commit):
    handler.answer(200, data[:10], Content_Length=len(data), X_Repo_Commit=commit)


def silence(handler, *_):
    handler.server.closing.wait()


def stall(*arguments):
    cut(*arguments)
    silence(*arguments)


def trickle(handler, *arguments):
    cut(handler, *arguments)
    with suppress(OSError):
        while not handler.server.closing.wait(0.02):
            handler.wfile.write(b" ")


def push(handler, data, _):
    handler.answer(200, data, X_Repo_Commit="0" * 40)


@pytest.mark.parametrize(
    ("file", "mishap", "cause"),
    [
        ("tokenizer.json", silence, "stalled"),
        ("tokenizer.json", stall, "tokenizer.json stalled after 10 bytes"),
        ("tokenizer_config.json", stall, "tokenizer_config.json stalled"),
        ("tokenizer.json", trickle, "tokenizer.json stalled"),
        ("tokenizer.json", cut, "tokenizer.json was cut after 10 bytes"),
        ("tokenizer.json", push, "changed during the download"),
    ],
)
def test_a_failed_download_says_why_and_keeps_nothing(hub, monkeypatch, file, mishap, cause):
    hub.mishaps[file] = [mishap] * 9
    with monkeypatch.context() as patch, pytest.raises(TokenizerError, match=cause):
        patch.setattr(constants, "HF_HUB_DOWNLOAD_TIMEOUT", 0.5)
        open_source("org/model")
    kept = {path.name for path in Path(constants.HF_HUB_CACHE).rglob("*") if path.is_file()}
    assert kept <= {"tokenizer_config.json", "chat_template.jinja", "tools.jinja"} - {file}
    hub.mishaps[file] = [cut]
    assert same_ids(open_source("org/model"), "byte-bpe")


def test_the_cache_is_shared_with_huggingface_hub(hub):
    hf_hub_download("org/model", "tokenizer_config.json")
    path = open_source("org/model").origin.path
    assert hf_hub_download("org/model", "tokenizer.json") == path
    assert all(size == len(hub.files[name]) for name, size in hub.sent.items())


@pytest.mark.parametrize("lists", [True, False])
def test_a_class_with_no_vocabulary_loads_from_its_config(hub, lists):
    hub.lists = lists
    hub.files = {"tokenizer_config.json": b'{"tokenizer_class": "ByT5Tokenizer"}'}
    assert open_source("org/model").encode("a") == [100, 1]
    hub.requests.clear()
    open_source("org/model")
    assert hub.requests == []


@pytest.mark.parametrize("lists", [True, False])
@pytest.mark.parametrize("name", ["XLMRobertaTokenizer", "MarianTokenizer", "M2M100Tokenizer"])
def test_a_repository_gives_the_ids_of_its_class(hub, tmp_path_factory, name, lists):
    folder = write_folder(tmp_path_factory.mktemp("model"), name)
    hub.lists, hub.files = lists, {path.name: path.read_bytes() for path in folder.iterdir()}
    pipeline = open_source("org/model")
    assert pipeline.origin.facts["tokenizer_class"] == name
    assert pipeline.encode(TEXT) == open_source(folder).encode(TEXT)


def test_a_cached_config_does_not_stand_for_a_vocabulary(hub, monkeypatch):
    hf_hub_download("org/model", "tokenizer_config.json")
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    with pytest.raises(TokenizerError, match="cache has no such tokenizer"):
        open_source("org/model")
