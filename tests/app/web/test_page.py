import asyncio
import json
import shutil
from contextlib import asynccontextmanager
from pathlib import Path

import aiohttp
import pytest

from toktrace.services.token_window import TokenWindow
from toktrace.sources.samples import sample_folder
from toktrace_app.session.launch import BrowserPolicy, Launch
from toktrace_app.web import actions, clusters, drops, memory, server


@asynccontextmanager
async def serving(root=None):
    guarded = server.GuardedServer(Launch(browser=BrowserPolicy(root), text="abc"))
    async with guarded.listening(0) as address, aiohttp.ClientSession() as client:
        yield address, client


async def event(tab, name, holding=""):
    async with asyncio.timeout(30):
        while True:
            for each in await tab.receive_json():
                if each["event"] == name and holding in str(each):
                    return each


@pytest.mark.parametrize(
    "message",
    [
        [],
        {"action": "perform", "arguments": {}},
        {"action": "edit", "arguments": {"version": 1}},
        {"action": "toggle_marks", "arguments": {"page": 1}},
        {"action": "select_span", "arguments": {"start": "0", "end": True}},
        {"action": "select_span", "arguments": {"start": 0, "end": 1 << 60}},
        {"action": "open_picker", "arguments": {"kind": "command"}},
        {"action": "show_tab", "arguments": {"tab": "__class__"}},
    ],
)
def test_a_message_of_another_shape_is_refused(message, tmp_path):
    page = memory.opened_page(Launch(browser=BrowserPolicy()), tmp_path, None)
    page.store.close()
    with pytest.raises(actions.BadMessageError):
        actions.perform(page, message)


def test_an_edit_that_crosses_a_new_text_is_dropped(tmp_path):
    page = memory.opened_page(Launch(browser=BrowserPolicy(), text="abc"), tmp_path, None)

    def type_x(version):
        edit = {"version": version, "start": 1, "end": 2, "text": "x"}
        actions.perform(page, {"action": "edit", "arguments": edit})
        return page.state.buffer.text

    assert type_x(old := page.editor.news(page.state)["version"]) == "axc"
    assert page.editor.news(page.state) is None
    actions.perform(page, {"action": "try_text", "arguments": {"text": "new"}})
    new = page.editor.news(page.state)["version"]
    assert (type_x(old), type_x(new)) == ("new", "nxw")
    page.store.close()


async def test_what_a_browser_kept_is_confined_like_any_name(tmp_path):
    shutil.copytree(sample_folder("sp-bpe"), tmp_path / "root/inside")
    shutil.copytree(sample_folder("sp-bpe"), tmp_path / "outside")
    async with serving(tmp_path / "root") as (address, client):
        async with client.ws_connect(address + "session") as tab:
            await tab.send_json(None)
            kept = (await event(tab, "record"))["record"]
        for changes, name, outcome in (
            ({"source": "inside"}, "region", "inside</bdi>"),
            ({"source": "../outside"}, "toast", "outside the shared folder"),
            ({"source": "transformers:inside"}, "toast", "can be opened here"),
            ({"source": 1}, "toast", "could not be read"),
        ):
            async with client.ws_connect(address + "session") as tab:
                await tab.send_json({**kept, "models": [{**kept["models"][0], **changes}]})
                await event(tab, name, outcome)
        async with client.ws_connect(address + "session") as tab:
            await tab.send_json({**kept, "trace": "../outside/tokenizer.model"})
            await event(tab, "toast", "outside the shared folder")
            await tab.send_str("{")
            async for _ in tab:
                pass
            assert tab.close_code == aiohttp.WSCloseCode.UNSUPPORTED_DATA


def test_a_record_of_version_1_opens_whole(tmp_path):
    """The fixture has a chat on show, beside a dataset with audit options."""
    (tmp_path / "chats.jsonl").write_text('{"text": "a"}\n' * 3)
    launch = Launch(browser=BrowserPolicy(tmp_path))
    kept = json.loads(Path(__file__).with_name("record-v1.json").read_bytes())
    kept["launch"] = memory.fingerprint(launch)
    page = memory.opened_page(launch, tmp_path, kept)
    while (record := memory.record(page, kept["launch"])) is None:
        page.store.wait_for_posted()
    page.store.close()
    assert (page.state.mode, page.state.buffer.text) == ("chat", kept["texts"]["chat"])
    assert page.state.dataset.spec.training.max_length == 40
    assert json.loads(json.dumps(record)) | {"texts": kept["texts"]} == kept


async def test_a_drop_is_bounded_and_stays_in_its_folder(monkeypatch):
    monkeypatch.setattr(drops, "MAX_DROP_BYTES", 1)

    async def drop(name, size):
        form = aiohttp.FormData(quote_fields=False)
        form.add_field("file", b"a" * size, filename=name)
        async with client.post(address + "drop", data=form) as response:
            return response.status, await response.text()

    async with serving() as (address, client):
        assert (await drop("long.txt", 200_000))[0] == 400
        status, name = await drop("../../up.txt", 1)
        assert (status, name.split("/")[::2]) == (200, ["dropped", "_.._up.txt"])
        assert await drop("../../up.txt", 1) == (200, name)
        assert (await drop("../../up.txt", 2))[1] != name
        async with client.get(address) as response:
            assert "script-src 'self';" in (policy := response.headers["Content-Security-Policy"])
            assert "style-src 'self';" in policy


@pytest.mark.parametrize(
    ("text", "edges", "expected"),
    [
        ("aé\r\n", [0, 1, 2, 3, 4, 5], [(1, 3, "é")]),
        ("कि.", [0, 3, 6, 7], [(0, 2, "कि")]),
        (" 👩\u200d🚀", [0, 3, 5, 8, 12], [(0, 4, "·👩\u200d🚀")]),
        ("بيت", [0, 2, 3, 4, 6], [(1, 3, "\u200dي\u200d")]),
        ("دار", [0, 2, 3, 4, 6], [(1, 3, "ا")]),
    ],
)
def test_tokens_of_one_character_are_grouped_under_its_joined_form(text, edges, expected):
    spans = [(edges[index], end) for index, end in enumerate(edges[1:])]
    window = TokenWindow(text.encode(), (0, edges[-1]), [0] * len(spans), spans)
    assert [group[:3] for group in clusters.groups(window, 0, len(spans)).values()] == expected
