import pytest

from tests.support.browser import needs_chromium, opened

pytestmark = needs_chromium
expect = pytest.importorskip("playwright.sync_api").expect


def test_a_pair_is_stepped_through_and_outlasts_a_reload():
    with opened("sample:wordpiece", "-t", "what") as page:
        tokens = page.locator(".window .t")
        page.get_by_role("button", name="Pair").click()
        page.get_by_label("Second text").fill("the way is not the time")
        page.get_by_label("Max length").fill("8")
        page.keyboard.press("Enter")
        expect(page.locator(".window .headline")).to_have_text("Window 1 of 2 · 8 tokens")
        page.get_by_label("Next window").click()
        expect(tokens).to_have_text(["[CLS]", "what", "[SEP]", "the", "time", "[SEP]"])
        page.get_by_text("Open in the editor").click()
        expect(page.locator("#editor")).to_have_value("the way is not the time")
        page.locator("#editor").press("Control+z")  # It must not bring the first text back.
        page.reload()
        expect(page.get_by_label("First text")).to_have_value("what")
        expect(tokens).to_have_text(["[CLS]", "what", "[SEP]", "the", "way", "is", "not", "[SEP]"])
