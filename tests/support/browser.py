"""The served page in headless Chromium."""

import os
import shutil
from contextlib import contextmanager

import pytest

from tests.support.served import served

_NAMES = ("chromium", "chromium-browser", "google-chrome")
_QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]
CHROMIUM = os.environ.get("CHROMIUM") or next(filter(None, map(shutil.which, _NAMES)), None)

needs_chromium = pytest.mark.skipif(
    CHROMIUM is None, reason="no Chromium on PATH; install it, or set CHROMIUM to its path"
)


@contextmanager
def blank_page(**options):
    """It lists its `requests` and `errors`. `options` are those of Playwright's `new_context`.

    Playwright holds an event loop, so it must be gone before any asynchronous test starts.
    """
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=30_000)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=_QUIET)
        permissions = ["clipboard-read", "clipboard-write"]
        page = browser.new_context(permissions=permissions, **options).new_page()
        page.requests, page.errors = [], []
        page.on("request", lambda request: page.requests.append(request.url))
        page.on("pageerror", lambda error: page.errors.append(error))
        page.on("console", lambda said: said.type == "error" and page.errors.append(said.text))
        yield page


@contextmanager
def opened(*arguments, **options):
    """The page of `toktrace serve ARGUMENTS`, once it has tokens. It must raise no error."""
    with served(*arguments) as (_, address), blank_page(**options) as page:
        page.goto(address)
        page.wait_for_selector(".strip .k")
        yield page
        assert page.errors == []
        assert [url for url in page.requests if not url.startswith(address)] == []


def paste(page, text):
    """Through the real clipboard."""
    page.evaluate("text => navigator.clipboard.writeText(text)", text)
    page.keyboard.press("Control+v")
