"""Hub ids, against a hub of our own on the loopback interface."""

import hashlib
import json
import os
import re
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest
from huggingface_hub import constants, scan_cache_dir

from toktrace.base.errors import TokenizerError
from toktrace.sources.hub_cache import cache_folder
from toktrace.sources.hub_ids import HubId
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
        if self.command == "GET":
            hub.sent[name] = hub.sent.get(name, 0) + len(data)
        return self.answer(status, data, X_Repo_Commit=commit, ETag=f'"{etag}"')

    do_HEAD = do_GET


@pytest.fixture
def hub(tmp_path, monkeypatch):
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
    address = f"http://127.0.0.1:{server.server_port}"
    template = address + "/{repo_id}/resolve/{revision}/{filename}"
    monkeypatch.setattr(constants, "ENDPOINT", address)
    monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
    monkeypatch.setenv("HF_ENDPOINT", address)
    monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("HF_TOKEN", "made-up")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.delenv("HF_HUB_OFFLINE", raising=False)
    monkeypatch.delenv("TRANSFORMERS_OFFLINE", raising=False)
    monkeypatch.chdir(tmp_path)
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    yield server
    server.shutdown()
    server.server_close()


def same_ids(pipeline, sample):
    return pipeline.encode(TEXT) == open_source(f"sample:{sample}").encode(TEXT)


def make_stale():
    os.utime(cache_folder() / "models--org--model/refs/main", (0, 0))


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
    assert not scan_cache_dir(cache_folder()).warnings


@pytest.mark.parametrize("lists", [True, False])
def test_the_second_load_needs_neither_the_hub_nor_its_library(hub, lists):
    hub.lists = lists
    open_source("org/model")
    hub.requests.clear()
    code = "import sys, toktrace; toktrace.load('org/model'); "
    code += "assert 'huggingface_hub' not in sys.modules"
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
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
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
    assert not scan_cache_dir(cache_folder()).warnings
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
