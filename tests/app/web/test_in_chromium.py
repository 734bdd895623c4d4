import re
from time import monotonic
from urllib.parse import urlsplit

import pytest
import tokenizers

from tests.support.browser import blank_page, needs_chromium, paste
from tests.support.cli import run
from tests.support.every_format import AWKWARD
from tests.support.served import Screen, served
from toktrace.services.saved_traces import TraceFile
from toktrace.sources.samples import sample_folder

pytestmark = needs_chromium


@pytest.fixture
def page():
    with blank_page() as page:
        yield page


def test_the_terminal_view_types_pastes_downloads_and_asks_before_it_ends(page, tmp_path):
    engine = tokenizers.Tokenizer.from_file(str(sample_folder("byte-bpe") / "tokenizer.json"))
    screen, asked = Screen(), []

    def shows(pattern):
        deadline = monotonic() + 30
        while not re.search(pattern, screen.text):
            assert monotonic() < deadline, screen.text
            page.wait_for_timeout(20)

    # The terminal is a canvas, so what it is sent is drawn a second time where it can be read.
    def watch(websocket):
        websocket.on("framereceived", lambda frame: isinstance(frame, bytes) and screen.feed(frame))

    page.on("websocket", watch)
    with served("sample:byte-bpe", "-t", " love", "--terminal") as (_, address):
        page.goto(address)
        shows(rf"\b{engine.token_to_id('Ġlove')} +Ġlove +0\.\.5")
        page.keyboard.type("Tokenizers")
        shows(rf"\b{engine.token_to_id('Tokenizers')} +Tokenizers +0\.\.10")

        paste(page, pasted := "\r\n\x1b[201~q\r")
        shows("␍")
        page.once("dialog", lambda dialog: (asked.append(dialog.type), dialog.dismiss()))
        page.evaluate("location.reload()")

        page.keyboard.press("Control+s")
        shows("Markdown")
        with page.expect_download() as download:
            page.keyboard.press("Enter")
        assert download.value.suggested_filename == "toktrace-trace.json"
        download.value.save_as(tmp_path / "trace.json")
        (absent,) = TraceFile(tmp_path / "trace.json").models
        assert absent.tokens.ids == engine.encode(f"Tokenizers{pasted} love").ids
        assert asked == ["beforeunload"]

        assert page.errors == []
        assert [url for url in page.requests if not url.startswith(address)] == []
        page.keyboard.press("Control+q")
        shows("text is not kept")
        page.keyboard.press("ArrowDown")
        page.keyboard.press("Enter")
        page.wait_for_selector("text=The app has ended")
        assert page.goto(f"http://{urlsplit(address).netloc}/").status == 403


def test_an_exported_page_stands_alone(page, tmp_path):
    path = tmp_path / "trace.html"
    assert run("trace", "sample:byte-bpe", "-o", path, stdin="Tokenizers" + AWKWARD).status == 0
    page.goto(path.as_uri())
    token = page.locator("[data-tip]").first
    tip = "token => getComputedStyle(token, '::after').content"
    assert token.evaluate(tip) == "none"
    token.hover()
    assert "0..10" in token.evaluate(tip)
    page.get_by_text("distinct words").click()
    page.locator(".folded summary").first.click()
    assert page.get_by_text("Token + izers").first.is_visible()

    colours = set()
    for scheme in ("light", "dark"):
        page.emulate_media(color_scheme=scheme)
        colours.add(token.evaluate("token => getComputedStyle(token).color"))
    assert len(colours) == 2
    assert (page.requests, page.errors) == ([path.as_uri()], [])
