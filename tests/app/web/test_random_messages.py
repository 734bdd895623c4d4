"""Whatever a page sends, the server answers or hangs up, shows no bug, and keeps the text right."""

import asyncio
import html
import json
import random
import re
import shutil
from collections import Counter
from contextlib import suppress
from enum import EnumType
from pathlib import Path
from typing import Literal, get_args, get_origin

import aiohttp
import pytest

import toktrace
from tests.core.formats.test_reader_fuzz import ODD_VALUES, mutate
from tests.support.cli import run
from tests.support.fuzzing import damaged
from tests.support.random_models import random_text, seeds
from tests.support.weights import model_folder, token_count, trained
from toktrace_app.session.launch import BrowserPolicy, Launch
from toktrace_app.session.state import Slot
from toktrace_app.web import actions, server

SAMPLES = Path(__file__).parents[3] / "sample_models"
CONTROL = re.compile(r'data-action="(\w+)" data-arguments="([^"]*)"')
CHAT = '[{"role": "user", "content": "é"}, {"role": "assistant", "content": null}]'
STRINGS = [
    *("", " ", "0", "-1", "7", "9" * 30, "1, 2, 99999", "\0", "\ud800", "{{", "(", CHAT),
    *("sample:wordpiece", "sample:sp-unigram", "sample:suffix-lost", "model", "chats.jsonl"),
    *("trace.json", "text.txt", "model/tokenizer.json", "is:untrained", "script:han", "json"),
]
NUMBERS = [0, 0, 1, 1, 2, 3, 5, 40, -1, -9, 10**6, 2**53 - 1]


@pytest.fixture(autouse=True)
def _nothing_is_logged(caplog):
    yield
    logged = [each.exc_text or each.message for each in caplog.get_records("call")]
    assert not logged, logged[0][-700:]


@pytest.fixture
async def site(tmp_path):
    for name in ("chats.jsonl", "text.txt"):
        shutil.copy(SAMPLES / name, tmp_path)
    model_folder(tmp_path / "model", {"wte": trained(token_count())})
    run("trace", "sample:sp-bpe", "a tide", "-o", tmp_path / "trace.json")
    launch = Launch(
        ("sample:byte-bpe", "sample:sp-bpe"), "the tïde", browser=BrowserPolicy(tmp_path)
    )
    guarded = server.GuardedServer(launch)
    async with guarded.listening(0) as address, aiohttp.ClientSession() as client:
        yield address, client


class Tab:
    """It clicks what is drawn, as a person would, and also makes messages up."""

    def __init__(self, site, rng):
        self.site, self.rng, self.record, self.log = site, rng, None, []

    async def open(self, kept):
        address, client = self.site
        self.socket = await client.ws_connect(address + "session", autoping=False, max_msg_size=0)
        self.regions, self.last = {}, {}
        return await self.send(kept)

    async def send(self, message):
        """Whether the server is still listening once it has dealt with the message."""
        self.log.append(message)
        await self.socket.send_json(message)
        with suppress(ConnectionError):
            await self.socket.ping()
        return await self.receive(lambda received: received.type is aiohttp.WSMsgType.PONG)

    async def receive(self, is_awaited):
        async with asyncio.timeout(60):
            async for received in self.socket:
                if received.type is aiohttp.WSMsgType.PING:
                    await self.socket.pong()
                for event in received.json() if received.type is aiohttp.WSMsgType.TEXT else ():
                    assert "has a bug" not in str(event), (str(event)[-400:], self.log[-6:])
                    self.last[event["event"]] = event
                    self.record = event.get("record", self.record)
                    if event["event"] == "region":
                        self.regions[event["id"]] = event["html"] or ""
                if is_awaited(received):
                    return True
        return False

    def message(self):
        rng, arguments = self.rng, {}
        drawn = CONTROL.findall("".join(self.regions.values()))
        name = rng.choice(sorted({name for name, _ in drawn if rng.random() < 0.8}) or [None])
        if name and rng.random() < 0.6:
            arguments = json.loads(html.unescape(rng.choice([a for n, a in drawn if n == name])))
        else:
            name = rng.choice(sorted(actions._ACTIONS))
        _, signature, types = actions._ACTIONS[name]
        for key in list(signature.parameters)[1:]:
            if key not in arguments or rng.random() < 0.1:
                arguments[key] = self.value(types[key])
        return {"action": name, "arguments": arguments}

    def value(self, kind):
        rng = self.rng
        if get_origin(kind) is Literal:
            return rng.choice(get_args(kind))
        if isinstance(kind, EnumType):
            return rng.choice(list(kind.__members__))
        if kind is Slot:
            return int(rng.choice(re.findall(r"slot&#34;: (\d+)", str(self.regions)) or "0"))
        choices = {int: NUMBERS, bool: [True, False]}
        return rng.choice(choices.get(kind) or [*STRINGS, *[random_text(rng)] * 4])


async def assert_the_ids_are_right(site, text):
    tab = Tab(site, None)
    await tab.open(None)
    await tab.send({"action": "try_text", "arguments": {"text": text}})
    await tab.receive(lambda _: tab.record)
    await tab.send({"action": "copy_tokens", "arguments": {"what": "ids"}})
    assert "copy" in tab.last or await tab.receive(lambda _: "copy" in tab.last)
    copied = list(map(int, re.findall(r"\d+", tab.last["copy"]["text"])))
    assert copied == toktrace.load("sample:byte-bpe").encode(text)
    await tab.socket.close()


@pytest.mark.parametrize("seed", seeds(1))
async def test_random_messages_and_records(site, seed):
    rng, counts = random.Random(seed), Counter()
    tab = Tab(site, rng)
    is_open = await tab.open(None)
    await tab.receive(lambda _: tab.record)
    for _ in range(120):
        if not is_open:
            await tab.socket.close()
            record = json.loads(json.dumps(tab.record))
            is_open = await tab.open(mutate(record, rng) if rng.random() < 0.7 else record)
        elif rng.random() < 0.08:
            is_open = await tab.send(mutate(tab.message(), rng))
            is_open = is_open and await tab.send(rng.choice(ODD_VALUES))
            assert not is_open
            counts["refused"] += 1
        else:
            is_open = await tab.send(message := tab.message())
            assert is_open, message
            counts[message["action"]] += 1
    await tab.socket.close()
    assert len(counts) > 15 and counts["refused"]
    await assert_the_ids_are_right(site, "a" + random_text(rng))


@pytest.mark.parametrize("seed", seeds(1))
async def test_random_requests(site, seed):
    (address, client), rng, statuses = site, random.Random(seed), Counter()
    routes = ["", "session", "drop", "static/", "static/report.css", "download/"]
    endings = [
        "",
        "",
        "page.js",
        "%00",
        "%ff",
        "é",
        "a" * 300,
        "?fontsize=",
        "?fontsize=" + "9" * 5000,
    ]
    for _ in range(60):
        method = rng.choice(["GET", "GET", "HEAD", "POST", "PUT"])
        headers = {"Range": rng.choice(["bytes=0-", "bytes=9-1", "bytes=-0", "é"])}
        url = address + rng.choice(routes) + rng.choice(endings)
        async with client.request(method, url, headers=headers) as response:
            statuses[response.status] += 1
    assert max(statuses) < 500 and statuses[200] and statuses[404]


@pytest.mark.parametrize("seed", seeds(1))
# aiohttp quotes a damaged header in a warning, which pytest-xdist cannot pass on.
@pytest.mark.filterwarnings("ignore:::aiohttp.multipart")
async def test_a_damaged_drop_is_refused_or_taken(site, seed):
    (address, client), rng, statuses = site, random.Random(seed), Counter()
    headers = {"Content-Type": "multipart/form-data; boundary=edge"}
    for _ in range(60):
        name = rng.choice(["a.txt", "tokenizer.json", "é.jsonl", "", ".", "a" * 300])
        part = f'--edge\r\nContent-Disposition: form-data; name="f"; filename="{name}"\r\n\r\na\r\n'
        body = (part * rng.choice([0, 1, 1, 1, 2]) + "--edge--\r\n").encode()
        body = damaged(body, rng) if rng.random() < 0.7 else body
        async with client.post(address + "drop", data=body, headers=headers) as response:
            statuses[response.status] += 1
    assert set(statuses) == {200, 400}
