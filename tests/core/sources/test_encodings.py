import dataclasses
import hashlib
import tempfile
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from unittest import mock

import platformdirs
import pytest
import tiktoken.load
from tiktoken_ext import openai_public

from toktrace.base.errors import TokenizerError
from toktrace.formats.presets import PRESETS
from toktrace.sources import encodings
from toktrace.sources.encodings import BASE_URL, encoding_file

RANKS = b"YQ== 0\nYg== 1\n"


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append(self.path)
        self.send_response(self.server.status)
        self.send_header("Content-Length", str(len(RANKS)))
        self.end_headers()
        self.wfile.write(self.server.body)

    def log_message(self, *_):
        pass


@pytest.fixture(autouse=True)
def server(tmp_path, monkeypatch):
    """Stands in for OpenAI's store in every test, with empty caches."""
    server = HTTPServer(("127.0.0.1", 0), Handler)
    server.requests, server.status, server.body = [], 200, RANKS
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    monkeypatch.setattr(encodings, "BASE_URL", f"http://127.0.0.1:{server.server_port}")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.delenv("TIKTOKEN_CACHE_DIR", raising=False)
    monkeypatch.delenv("DATA_GYM_CACHE_DIR", raising=False)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    monkeypatch.setattr(platformdirs, "user_cache_path", lambda name: tmp_path / name)
    for name in ("o200k_base", "o200k_harmony"):
        preset = dataclasses.replace(PRESETS[name], sha256=hashlib.sha256(RANKS).hexdigest())
        monkeypatch.setitem(PRESETS, name, preset)
    yield server
    server.shutdown()
    server.server_close()


def test_presets_that_share_a_file_download_it_once(server):
    assert encoding_file("o200k_base").read_bytes() == RANKS
    assert encoding_file("o200k_harmony", offline=True).read_bytes() == RANKS
    assert server.requests == ["/o200k_base.tiktoken"]


@pytest.mark.parametrize("variable", [None, "TIKTOKEN_CACHE_DIR", "DATA_GYM_CACHE_DIR"])
def test_a_file_that_tiktoken_cached_is_found(server, tmp_path, monkeypatch, variable):
    if variable:
        monkeypatch.setenv(variable, str(tmp_path / "chosen"))
    tiktoken.load.read_file_cached(f"{encodings.BASE_URL}/o200k_base.tiktoken")
    assert encoding_file("o200k_base").read_bytes() == RANKS
    assert len(server.requests) == 1


def test_a_damaged_cache_is_replaced(server):
    encoding_file("o200k_base").write_bytes(b"YQ== 0\n")
    assert encoding_file("o200k_base").read_bytes() == RANKS
    assert len(server.requests) == 2


@pytest.mark.parametrize(
    ("status", "body", "cause"),
    [(200, RANKS.upper(), "SHA-256"), (200, RANKS[:5], "5 bytes"), (404, RANKS, "Not Found")],
)
def test_a_bad_download_is_refused_and_not_kept(server, tmp_path, status, body, cause):
    server.status, server.body = status, body
    with pytest.raises(TokenizerError, match=f"o200k_base.*{cause}.*give the path"):
        encoding_file("o200k_base")
    assert not [path for path in tmp_path.rglob("*") if path.is_file()]


def test_offline_asks_nobody(server):
    with pytest.raises(TokenizerError, match="offline"):
        encoding_file("o200k_base", offline=True)
    assert server.requests == []


def test_a_cache_that_cannot_be_written_is_named(tmp_path):
    for folder in ("toktrace", "data-gym-cache"):
        (tmp_path / folder).write_text("a file where the folder should be")
    with pytest.raises(TokenizerError, match="TIKTOKEN_CACHE_DIR"):
        encoding_file("o200k_base")


def test_other_presets_ask_for_their_file(server):
    with pytest.raises(TokenizerError, match="path of that file"):
        encoding_file("llama3")
    assert server.requests == []


@pytest.mark.parametrize("name", ["r50k_base", "p50k_base", "p50k_edit", "cl100k_base"])
def test_addresses_and_hashes_are_tiktokens(name):
    with mock.patch.object(openai_public, "load_tiktoken_bpe") as load:
        openai_public.ENCODING_CONSTRUCTORS[name]()
    preset = PRESETS[name]
    url = f"{BASE_URL}/{preset.openai_file}.tiktoken"
    load.assert_called_once_with(url, expected_hash=preset.sha256)
