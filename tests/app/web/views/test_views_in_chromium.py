"""The views as a user meets them."""

import json
import re
from pathlib import Path

import pytest

from tests.support.browser import needs_chromium, opened
from tests.support.cases import model_path
from tests.support.sessions import CHATML, CHATS

pytestmark = needs_chromium
expect = pytest.importorskip("playwright.sync_api").expect

TABS = ("Why", "Pipeline", "Round trip", "Diff", "Findings", "Options", "Vocabulary", "Figures")
HOSTILE = "\"'></textarea></select><img src=x onerror=alert(1)><blink>"


def press(page, name, within="body"):
    page.locator(within).get_by_role("button", name=name).first.click()


def show(page, tab):
    button = page.locator("#depth nav").get_by_role("button", name=tab)
    if button.get_attribute("aria-expanded") == "false":
        button.click()
    expect(page.get_by_role("region", name=tab)).to_be_visible()
    expect(page.locator("#depth :is([aria-busy=true], .working)")).to_have_count(0)


def downloaded(page, title):
    page.locator("#tools summary").click()
    with page.expect_download() as download:
        press(page, re.compile(f"^{title}"), "#tools")
    return Path(download.value.path()).read_bytes()


def test_step_through_merges_by_keyboard_change_an_option_export_and_reopen():
    with opened("sample:byte-bpe", "-t", "the") as page:
        show(page, "Why")
        parts = page.locator(".tree .now code")
        expect(parts).to_have_text(["t", "he"])
        page.get_by_label("Step through each merge").press("Home")
        expect(parts).to_have_text(["t", "h", "e"])
        page.keyboard.press("ArrowRight")
        expect(parts).to_have_text(["t", "he"])
        page.locator(".tree button").first.press("End")
        expect(page.locator("#tip")).to_contain_text("Merge 1: h + e")

        show(page, "Options")
        page.get_by_role("switch", name="pre_tokenizer.add_prefix_space").click()
        press(page, "Put beside the original")
        show(page, "Diff")
        expect(page.locator(".differences h3").first).to_contain_text("add_prefix_space")
        press(page, "Hunt for a difference")
        expect(page.locator(".proof")).to_contain_text("differs")

        model = json.loads(downloaded(page, "tokenizer.json"))
        assert model["pre_tokenizer"]["add_prefix_space"] is True
        assert downloaded(page, "CSV").decode().count("\ufeff") == 1

        trace = {"name": "t.json", "mimeType": "text/plain", "buffer": downloaded(page, "JSON")}
        page.locator("#files").set_input_files(trace)
        expect(page.locator("#models")).to_contain_text("saved")
        show(page, "Why")
        expect(page.locator(".column").first.locator(".tree .now code")).to_have_text(["t", "he"])
        for tab in TABS:
            show(page, tab)
            expect(page.locator("#depth")).not_to_contain_text("has a bug")
        press(page, "Load its models", "#depth")
        expect(page.locator(".cost").first).to_be_visible()


def test_a_fix_mends_the_round_trip_and_a_reset_brings_the_fault_back():
    with opened(model_path("added-bytelevel-garbled"), "-t", "a smörgås") as page:
        show(page, "Findings")
        press(page, "Fix it")
        expect(page.locator("#models")).to_contain_text("round trip exact")
        show(page, "Options")
        press(page, "Reset", "#depth")
        expect(page.locator("#models")).to_contain_text("✗ round trip")


def test_a_dataset_is_stepped_through_and_a_chat_is_edited_as_messages():
    with opened("sample:byte-bpe", "-f", CHATS) as page:
        expect(page.locator("#input")).to_contain_text("3 of 20 rows flagged")
        press(page, "Step through its rows")
        expect(page.locator("#input .item")).to_contain_text("In row 12")
        show(page, "Options")
        page.get_by_label("audit max_length").fill("40")
        page.keyboard.press("Enter")
        show(page, "Figures")
        expect(page.locator("#depth svg").first).to_contain_text("max_length 40")
        page.reload()
        expect(page.locator("#depth svg").first).to_contain_text("max_length 40")

        press(page, "Chat", "#modes")
        press(page, "Add a message")
        expect(page.get_by_label("Content of message 3")).to_be_focused()
        page.keyboard.type("Blue scatters")
        expect(page.locator(".strip")).to_contain_text("Blue·scatters")
        press(page, "Remove message 3")
        expect(page.locator(".message")).to_have_count(2)
        press(page, "Undo")
        expect(page.get_by_label("Content of message 3")).to_have_value("Blue scatters")


def hostile_model(folder):
    """The hostile text is a piece, a special token, an option's value and an option's name."""
    special = {"id": 1, "content": f"[{HOSTILE}", "special": True}
    special |= dict.fromkeys(("single_word", "lstrip", "rstrip", "normalized"), False)
    vocab = {f"?{HOSTILE}": 0, special["content"]: 1, HOSTILE: 2}
    vocab |= {character: id_ for id_, character in enumerate(sorted(set(HOSTILE)), 3)}
    model = {"type": "BPE", "vocab": vocab, "merges": [], "unk_token": f"?{HOSTILE}"}
    folder.mkdir()
    document = {"version": "1.0", "added_tokens": [special], "model": model}
    (folder / "tokenizer.json").write_text(json.dumps(document))
    (folder / "chat_template.jinja").write_text(CHATML)
    return folder


def test_hostile_text_and_pieces_stay_text_in_every_view_and_fit_a_phone(tmp_path):
    messages = [{"role": HOSTILE, "content": HOSTILE, HOSTILE: HOSTILE}]
    rows = tmp_path / "<blink>.jsonl"
    rows.write_text(json.dumps({"messages": messages}) + "\n")
    models = hostile_model(tmp_path / "<blink>"), "sample:sp-unigram", "sample:wordpiece"
    texts = {
        "Text": f"{HOSTILE} z[{HOSTILE}",
        "Ids": "[2, 1, 0, 9999]",
        "Chat": json.dumps(messages),
    }
    with opened(*models, "-f", rows, "--dataset", viewport={"width": 390, "height": 800}) as page:

        def check():
            assert page.locator("img, blink, [onerror]").count() == 0
            assert "has a bug" not in page.inner_text("body")
            assert page.evaluate("document.documentElement.scrollWidth") <= 390

        tabs = {"Dataset": TABS[4:6], "Text": TABS, "Ids": TABS[:1], "Chat": TABS[:5]}
        for mode, names in tabs.items():
            press(page, mode, "#modes")
            if mode == "Chat":
                press(page, "JSON", "#input")
            if mode in texts:
                expect(page.locator("#modes [aria-pressed=true]")).to_have_text(mode)
                page.locator("#editor").fill(texts[mode])
            for tab in names:
                show(page, tab)
                if tab in ("Pipeline", "Options", "Vocabulary"):
                    expect(page.locator("#depth")).to_contain_text("<blink>")
                check()
        press(page, "Messages")
        expect(page.get_by_label("Content of message 1")).to_have_value(HOSTILE)
        check()
