"""Stand-ins for vLLM, SGLang, TGI and TEI, and servers that misbehave."""

import json
import socket
import threading
from contextlib import contextmanager

import pytest
import tokenizers

from tests.support.cli import run
from tests.support.servers import serving, stand_in
from toktrace.sources.samples import sample_folder

KEY = "sk-0123456789-secret"
CONFIG = json.loads((sample_folder("byte-bpe") / "tokenizer_config.json").read_bytes())
TEMPLATE = CONFIG["chat_template"]
QUESTION = {"role": "user", "content": "When is high tide?"}
ANSWER = {"role": "assistant", "content": "At noon."}


def real(sample):
    return tokenizers.Tokenizer.from_file(str(sample_folder(sample) / "tokenizer.json"))


def diff(*arguments):
    result = run("diff", *arguments, "--format", "json")
    assert result.status in (0, 1), result.err
    return json.loads(result.out)


def words(text):
    return " ".join(text.split())


@pytest.mark.parametrize("kind", ["vLLM", "SGLang", "TGI", "TEI"])
def test_each_is_told_apart_and_explained(kind):
    served = real("wordpiece")
    with serving(stand_in(kind, served)) as (url, _):
        for flags in ((), ("--no-add-special",), ("--no-parse-special",)):
            found = diff("sample:wordpiece", f"{url}/v1/", "-t", "The [MASK] tide", *flags)
            assert (found["same"], found["b"]) == (True, f"{url} ({kind})")
        assert "cannot turn parse_special off" in found["notes"][0]
        served.normalizer.lowercase = False
        (found,) = diff(url, "sample:wordpiece", "-t", "The")["differences"]
    assert (found["setting"], found["a"], found["confirmed"]) == (
        "normalizer.lowercase",
        "false",
        True,
    )


@pytest.mark.parametrize("kind", ["vLLM", "SGLang", "TGI"])
def test_chats_agree_once_the_defaults_are_allowed_for(kind):
    with serving(stand_in(kind, real("byte-bpe"), TEMPLATE)) as (url, _):
        for chat in ([QUESTION], [QUESTION, ANSWER]):
            assert diff("sample:byte-bpe", url, "--chat", "-t", json.dumps(chat))["same"]
        found = diff("sample:byte-bpe", url)
    assert (found["same"], found["checked"]) == (True, ["ids", "chat_template"])


@pytest.mark.parametrize("kind", ["vLLM", "TGI"])
def test_another_template(kind):
    with serving(stand_in(kind, real("byte-bpe"), "Be brief." + TEMPLATE)) as (url, _):
        found = diff("sample:byte-bpe", url, "--chat", "-t", json.dumps([QUESTION]))
        hunted = diff("sample:byte-bpe", url)
    (difference,) = found["differences"]
    assert (difference["phase"], difference["byte_span"]) == ("chat_template", [0, 0])
    assert "only B writes 'Be brief.'" in difference["cause"]
    assert (hunted["same"], hunted["same_ids"]) == (False, True)


def test_one_prompt_with_other_ids_is_put_down_to_the_tokenizer():
    served = real("byte-bpe")
    served.normalizer = tokenizers.normalizers.Lowercase()
    with serving(stand_in("vLLM", served, TEMPLATE)) as (url, _):
        found = diff("sample:byte-bpe", url, "--chat", "-t", json.dumps([QUESTION]))
    assert [(it["phase"], it["confirmed"]) for it in found["differences"]] == [("normalizer", True)]


def raw(*blocks, forever=b"", pause=0.0):
    def answer(request):
        for block in blocks:
            request.wfile.write(block)
        while forever:
            request.wfile.write(forever)
            threading.Event().wait(pause)

    return answer


OK = b"HTTP/1.1 200 OK\r\n"
FAULTS = {
    "not JSON": raw(OK, b"\r\n<html>"),
    "not HTTP": raw(b"SSH-2.0\r\n"),
    "without a reply": raw(),
    "in the middle of a reply": raw(OK, b"Content-Length: 90\r\n\r\n[1"),
    "past the limit": raw(OK, b"\r\n[", forever=b"1," * 50_000),
    "does not tokenize as": lambda _: (200, {"tokens": []}),
    "status 404": lambda _: (404, {"error": "no such route"}),
    "not an id": lambda _: (200, {"tokens": ["a"], "max_model_len": 1}),
    "Loading model": lambda _: (503, {"error": {"message": "Loading model"}}),
    "wants an API key": lambda _: (401, {}),
}


@pytest.mark.parametrize("message", FAULTS)
def test_a_bad_reply_is_a_clear_error(message):
    with serving(FAULTS[message]) as (url, _):
        result = run("diff", "sample:wordpiece", url)
    assert (result.status, result.out) == (2, "")
    assert message in words(result.err) and url in result.err


@pytest.mark.parametrize("head", [OK, OK + b"\r\n"])
def test_a_reply_that_trickles_times_out(head, monkeypatch):
    monkeypatch.setenv("TOKTRACE_TIMEOUT", "0.2")
    with serving(raw(head, forever=b"1", pause=0.02)) as (url, _):
        result = run("diff", "sample:wordpiece", url)
    assert (result.status, "timed out" in result.err) == (2, True)


@contextmanager
def unanswered(*, listens):
    with socket.socket() as own:
        own.bind(("127.0.0.1", 0))
        if listens:
            own.listen()
        yield f"http://127.0.0.1:{own.getsockname()[1]}"


@pytest.mark.parametrize(("listens", "message"), [(True, "timed out"), (False, "refused the")])
def test_a_silent_or_stopped_server(listens, message, monkeypatch):
    monkeypatch.setenv("TOKTRACE_TIMEOUT", "0.2")
    with unanswered(listens=listens) as url:
        result = run("diff", "sample:wordpiece", url)
    assert (result.status, message in result.err) == (2, True)


def test_a_server_that_breaks_midway_is_an_error_and_no_difference():
    sound = stand_in("vLLM", real("wordpiece"))
    with serving(lambda it: sound(it) if len(asked) < 20 else (500, {})) as (url, asked):
        result = run("diff", "sample:wordpiece", url)
    assert (result.status, "status 500" in result.err) == (2, True)


def test_the_key_goes_to_the_named_host_alone(monkeypatch):
    monkeypatch.setenv("TOKTRACE_API_KEY", KEY)
    sound = stand_in("vLLM", real("wordpiece"))
    with serving(sound) as (other, elsewhere), serving(sound) as (url, asked):
        for name in ("http_proxy", "HTTP_PROXY", "ALL_PROXY"):
            monkeypatch.setenv(name, other)
        assert KEY not in json.dumps(diff("sample:wordpiece", url, "-t", "a"))
        moved = raw(f"HTTP/1.1 307 Moved\r\nLocation: {other}/tokenize\r\n\r\n".encode())
        with serving(moved) as (redirecting, _):
            result = run("diff", "sample:wordpiece", redirecting)
    assert {request.headers["Authorization"] for request in asked} == {f"Bearer {KEY}"}
    assert (result.status, "redirect" in result.err, elsewhere) == (2, True, [])


@pytest.mark.parametrize("status", [200, 400, 401, 503])
@pytest.mark.parametrize("padding", [0, 140])
def test_a_key_that_the_server_repeats_is_not_written(status, padding, monkeypatch):
    monkeypatch.setenv("TOKTRACE_API_KEY", KEY)
    with serving(
        lambda it: (status, {"error": "x" * padding + it.headers["Authorization"]})
    ) as found:
        result = run("diff", "sample:wordpiece", found[0])
    assert (result.status, KEY[:6] in result.out + result.err) == (2, False)


@pytest.mark.parametrize("form", ["http://me:{key}@{host}", "http://{host}/?key={key}"])
@pytest.mark.parametrize("command", [("diff", "sample:wordpiece"), ("encode", "-t", "a")])
def test_a_secret_in_a_url_is_refused_and_not_repeated(form, command):
    with serving(raw()) as (url, asked):
        result = run(*command, form.format(key=KEY, host=url.removeprefix("http://")))
    assert (result.status, KEY in result.out + result.err, asked) == (2, False, [])
