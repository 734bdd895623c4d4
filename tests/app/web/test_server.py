import asyncio
import os
import select
import shutil
import signal
import socket
from contextlib import AsyncExitStack, asynccontextmanager
from urllib.parse import urlsplit

import aiohttp
import pytest

from tests.support.cli import run
from tests.support.served import Screen, children_of, served
from toktrace.sources.samples import sample_folder
from toktrace_app.session.launch import BrowserPolicy, Launch
from toktrace_app.session.storage import SessionFile, StoredSession
from toktrace_app.web import server

ROUTES = ("", "ws", "session", "drop", "static/app.js", "static/textual.js", "download/key")
F2 = "\x1bOQ"


@asynccontextmanager
async def serving(root=None, **launch):
    guarded = server.GuardedServer(Launch(browser=BrowserPolicy(root), **launch), is_terminal=True)
    async with guarded.listening(0) as address, aiohttp.ClientSession() as client:
        yield address, client


async def status(client, url, **headers):
    async with client.get(url, headers=headers) as response:
        return response.status


async def shows(tab, screen, text):
    try:
        async with asyncio.timeout(30):
            while text not in screen.text:
                screen.feed(await tab.receive_bytes())
    except (TimeoutError, TypeError):
        pytest.fail(f"{text!r} never showed on:\n{screen.text}")


async def test_every_route_needs_the_secret_the_host_and_the_origin():
    async with serving() as (address, client):
        parts = urlsplit(address)
        base = f"http://{parts.netloc}"
        assert (parts.hostname, len(parts.path) > 32) == ("127.0.0.1", True)
        for route in ROUTES:
            for start in (f"{base}/", f"{base}/é/", address[:-2] + "/", address[:-1] + "x/"):
                assert await status(client, start + route) == 403
            for host in ("other.test", f"localhost.other.test:{parts.port}"):
                assert await status(client, address + route, Host=host) == 403
            for origin in ("http://other.test", "null", "http://127.0.0.1:1"):
                assert await status(client, address + route, Origin=origin) == 403
        assert await status(client, address, Origin=base) == 200
        assert await status(client, address[:-1]) == 200
        assert await status(client, address + "static/textual.js") == 200
        for route in ("static/", "static/..%2Fserver.py", "download/key"):
            assert await status(client, address + route) == 404


async def test_each_server_has_its_own_secret():
    async with serving() as (first, _), serving() as (second, _):
        assert urlsplit(first).path != urlsplit(second).path


async def test_tabs_are_capped_and_a_bad_message_frees_its_place(monkeypatch):
    monkeypatch.setattr(server, "MAX_CONNECTIONS", 1)
    async with serving() as (address, client), client.ws_connect(address + "ws") as tab:
        with pytest.raises(aiohttp.WSServerHandshakeError, match="503"):
            await client.ws_connect(address + "ws")
        await tab.send_str('["resize", 1]')
        async with asyncio.timeout(30):
            async for _ in tab:
                pass
            assert tab.close_code == aiohttp.WSCloseCode.UNSUPPORTED_DATA
            while await status(client, address + "ws") == 503:
                await asyncio.sleep(0.01)


async def test_a_tab_sees_only_the_root_and_not_the_terminals_text(tmp_path):
    shutil.copytree(sample_folder("sp-bpe"), tmp_path / "root/inside")
    shutil.copytree(sample_folder("sp-bpe"), tmp_path / "outside")
    sessions = SessionFile()
    sessions.save(StoredSession(texts={"text": "a private draft"}))
    stored, screen = sessions.path.read_bytes(), Screen(120, 40)
    async with serving(tmp_path / "root") as (address, client):
        tab = await client.ws_connect(address + "ws?width=120&height=40")
        await shows(tab, screen, "round trip")
        assert "private" not in screen.text
        for name, outcome in (("../outside", "outside the shared"), ("inside", "inside · BPE")):
            await tab.send_json(["stdin", F2])
            await shows(tab, screen, "sp-unigram")
            await tab.send_json(["stdin", name + "\r"])
            await shows(tab, screen, "Replace A")
            await tab.send_json(["stdin", "\r"])
            await shows(tab, screen, outcome)
    assert sessions.path.read_bytes() == stored


@pytest.mark.skipif(not hasattr(os, "pidfd_open"), reason="it watches the app through a pidfd")
@pytest.mark.parametrize("ending", ["tab", "SIGINT", "SIGKILL"])
async def test_the_app_ends_with_its_tab_or_its_server(ending):
    async with AsyncExitStack() as stack:
        process, address = stack.enter_context(served("sample:byte-bpe", "--terminal"))
        client = await stack.enter_async_context(aiohttp.ClientSession())
        tab = await client.ws_connect(address + "ws")
        await shows(tab, Screen(80, 24), "byte-bpe")
        (child,) = children_of(process)
        stack.callback(os.close, watched := os.pidfd_open(child))
        if ending == "tab":
            await tab.close()
        else:
            process.send_signal(getattr(signal, ending))
            async for _ in tab:
                pass
            assert process.wait(30) == (0 if ending == "SIGINT" else -signal.SIGKILL)
        assert select.select([watched], [], [], 30)[0]


def test_a_mistake_is_told_before_listening(tmp_path):
    assert run("serve", tmp_path / "gone.json").status == 2
    assert run("serve", "--root", tmp_path / "gone").status == 2
    with socket.create_server(("127.0.0.1", 0)) as taken:
        result = run("serve", "--port", taken.getsockname()[1])
    assert (result.status, result.out, "in use" in result.err) == (2, "", True)
