"""Inference servers on the loopback interface: a real llama-server, and stand-ins for the others.

The stand-ins are written from the routes in the source of vLLM 0.35, SGLang 1.0, TGI db931fc and
TEI 0d124dc. They tokenize with `tokenizers`, and render chats with Jinja.
"""

import json
import shutil
import socket
import subprocess
import threading
import time
import urllib.request
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import NamedTuple

import gguf
import jinja2
import numpy as np

from tests.support import libllama

_BESIDE_LIBRARY = Path(libllama.LIBRARY or "").parent.parent / "bin"
LLAMA_SERVER = shutil.which("llama-server", path=_BESIDE_LIBRARY) or shutil.which("llama-server")
_WIDTH = 32


class Request(NamedTuple):
    path: str
    headers: dict
    body: dict


@contextmanager
def serving(answer):
    """`answer(request)` gives a status and a JSON value, or None once it has written its own.

    Yields the URL and the list of requests.
    """
    requests = []

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"
        disable_nagle_algorithm = True

        def do_POST(self):
            self.body = json.loads(
                self.rfile.read(int(self.headers["Content-Length"] or 0)) or "{}"
            )
            requests.append(Request(self.path, dict(self.headers), self.body))
            with suppress(ConnectionError):
                if (reply := answer(self)) is None:
                    self.close_connection = True
                    return
                data = json.dumps(reply[1]).encode()
                self.send_response(reply[0])
                self.send_header("Content-Length", str(len(data)))
                self.end_headers()
                self.wfile.write(data)

        do_GET = do_POST

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}", requests
        finally:
            server.shutdown()


def stand_in(kind, tokenizer, template="", **named_tokens):
    """An `answer` for `serving`. `kind` is vLLM, SGLang, TGI or TEI."""
    environment = jinja2.Environment(trim_blocks=True, lstrip_blocks=True)

    def ids(text, add_special):
        return tokenizer.encode(text, add_special_tokens=add_special).ids

    def listed(text, add_special):
        return [{"id": id_, "text": "", "start": 0, "stop": 0} for id_ in ids(text, add_special)]

    def rendered(body, **variables):
        variables = {**named_tokens, **body.get("chat_template_kwargs", {}), **variables}
        source = environment.from_string(template)
        return source.render(messages=body["messages"], tools=body.get("tools"), **variables)

    def python_server(path, body):
        if path != "/tokenize":
            return 404, {"detail": "Not Found"}
        if "prompt" in body:
            tokens = ids(body["prompt"], body.get("add_special_tokens", True))
        elif "messages" in body:
            prompt = rendered(body, add_generation_prompt=body.get("add_generation_prompt", True))
            tokens = ids(prompt, body.get("add_special_tokens", False))
        else:
            error = {"message": "Field required", "type": "BadRequestError", "code": 400}
            return 400, {"error": error} if kind == "vLLM" else {"object": "error", **error}
        pieces = {"token_strs": None} if kind == "vLLM" else {}
        return 200, {"count": len(tokens), "max_model_len": 4096, "tokens": tokens, **pieces}

    def rust_server(path, body):
        if (kind, path) == ("TGI", "/chat_tokenize"):
            prompt, last = rendered(body, add_generation_prompt=True), body["messages"][-1]
            if last["role"] == "assistant":
                prompt = prompt[: prompt.rfind(last["content"]) + len(last["content"])].rstrip()
            return 200, {"tokenize_response": listed(prompt, False), "templated_text": prompt}
        if path != "/tokenize":
            return 404, ""
        if "inputs" not in body:
            return 422, "Failed to deserialize the JSON body: missing field `inputs`"
        if kind == "TGI":
            return 200, listed(body["inputs"], True)
        if not body["inputs"]:
            return 400, {"error": "`inputs` cannot be empty", "error_type": "Empty"}
        return 200, [listed(body["inputs"], body.get("add_special_tokens", True))]

    route = python_server if kind in ("vLLM", "SGLang") else rust_server
    return lambda request: route(request.path, request.body)


def write_tiny_model(vocabulary, path, template=None):
    """The smallest GGUF that llama-server starts with: a vocabulary, and one layer of zeros."""
    fields = gguf.GGUFReader(vocabulary).fields
    writer = gguf.GGUFWriter(path, "llama")
    for key, field in fields.items():
        is_replaced = template is not None and key.startswith("tokenizer.chat_template")
        if (key.startswith("tokenizer.") or key == "general.name") and not is_replaced:
            kind, *inner = field.types
            writer.add_key_value(key, field.contents(), kind, inner[0] if inner else None)
    if template is not None:
        writer.add_chat_template(template)
    writer.add_context_length(256)
    writer.add_embedding_length(_WIDTH)
    writer.add_feed_forward_length(_WIDTH)
    writer.add_block_count(1)
    writer.add_head_count(1)
    writer.add_layer_norm_rms_eps(1e-5)
    rows = {"token_embd": len(fields["tokenizer.ggml.tokens"].data)}
    for name in ("attn_q", "attn_k", "attn_v", "attn_output", "ffn_gate", "ffn_up", "ffn_down"):
        rows[f"blk.0.{name}"] = _WIDTH
    for name, count in rows.items():
        writer.add_tensor(f"{name}.weight", np.zeros((count, _WIDTH), "f2"))
    for name in ("output_norm", "blk.0.attn_norm", "blk.0.ffn_norm"):
        writer.add_tensor(f"{name}.weight", np.ones(_WIDTH, "f4"))
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    return path


@contextmanager
def llama_server(model, *arguments):
    """Yields its URL once it is ready."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    command = [LLAMA_SERVER, "-m", model, "--host", "127.0.0.1", "--port", str(port), *arguments]
    command += ["-c", "256", "-t", "1", "-np", "1", "--no-warmup", "--no-webui", "--offline"]
    url, deadline = f"http://127.0.0.1:{port}", time.monotonic() + 60
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as server:
        try:
            while True:
                with suppress(OSError), direct.open(f"{url}/health", timeout=5):
                    break
                assert server.poll() is None and time.monotonic() < deadline, "it did not start"
                time.sleep(0.05)
            yield url
        finally:
            server.kill()
