from urllib.parse import urlsplit

import pytest
import tokenizers

from tests.support.browser import blank_page, needs_chromium, opened, paste
from tests.support.served import served
from toktrace.sources.samples import sample_folder

pytestmark = needs_chromium
expect = pytest.importorskip("playwright.sync_api").expect

MODEL = sample_folder("byte-bpe") / "tokenizer.json"
MARKUP = '<img src=x onerror="alert(1)">'


def shows_ids_of(page, text):
    ids = tokenizers.Tokenizer.from_file(str(MODEL)).encode(text).ids
    expect(page.locator(".model").first.locator(".k")).to_have_text(list(map(str, ids)))


def show_ids(page):
    page.locator("#toolbar").get_by_text("Ids").click()
    page.locator("#editor").focus()


def test_the_text_is_kept_byte_for_byte_through_editing_reloads_and_a_restart():
    arguments, press = ("sample:byte-bpe", "-t", ""), "Control+{}".format
    with blank_page() as page:
        with served(*arguments) as (_, address):
            page.goto(address)
            show_ids(page)
            paste(page, text := "\ufeffa\r\n🤗␍\rb")
            page.keyboard.type(" aaa")
            shows_ids_of(page, text + " aaa")
            page.keyboard.press(press("z"))
            shows_ids_of(page, text)

            method = page.context.new_cdp_session(page)
            for draft in ("に", "にほ"):
                ends = {"selectionStart": len(draft), "selectionEnd": len(draft)}
                method.send("Input.imeSetComposition", {"text": draft, **ends})
            method.send("Input.insertText", {"text": "日本"})
            for key in ("a", "x", "v", "v"):
                page.keyboard.press(press(key))
            page.keyboard.press("Backspace")
            shows_ids_of(page, text := f"{text}日本{text}日")

            page.keyboard.type("!")
            page.reload()
            shows_ids_of(page, text := text + "!")
            page.goto("about:blank")
            page.go_back()
            shows_ids_of(page, text)
            assert page.errors == []
        expect(page.get_by_role("alert")).to_contain_text("the server has stopped")
        page.locator("#editor").press(press("End"))
        page.keyboard.type("?")
        with served(*arguments, "--port", urlsplit(address).port) as (_, again):
            page.goto(again)
            shows_ids_of(page, text + "?")


def test_tokens_are_grouped_linked_explained_and_never_markup():
    with opened("-t", f"Café न\n{MARKUP}\nمرحبا", viewport={"width": 390, "height": 800}) as page:
        first, second = page.locator(".model").nth(0), page.locator(".model").nth(1)
        expect(first.locator(".cluster .whole")).to_have_text(["न"])
        expect(first.locator(".cluster .k")).to_have_text(["E0", "A4", "A8"])
        expect(first.locator(".line").nth(1)).to_have_text(MARKUP.replace(" ", "·") + "↵")
        lefts = [k.bounding_box()["x"] for k in first.locator(".line").nth(2).locator(".k").all()]
        assert len(lefts) > 1
        assert lefts == sorted(lefts, reverse=True)
        assert page.evaluate("document.documentElement.scrollWidth") <= 390

        second.locator(".strip").focus()
        for key in ("Home", "ArrowRight", "ArrowRight"):
            page.keyboard.press(key)
        expect(first.locator(".chosen")).to_have_text(["fé"])
        expect(page.get_by_role("tooltip")).to_contain_text("continuing_subword_prefix gives fe")
        assert page.evaluate("String([...CSS.highlights.get('selected')])") == "fé"

        page.locator("#editor").press("Control+Home")
        page.keyboard.type("x\n")
        expect(first.locator(".line")).to_have_count(4)
        expect(first.locator(".line").nth(2)).to_contain_text("onerror")

        page.get_by_text("The lost suffix").click()
        expect(first).to_contain_text("suffix-lost")
        expect(first.locator(".verdict")).to_contain_text("✗")
        page.locator("#editor").press("Control+z")
        expect(page.locator("#editor")).to_have_value(f"x\nCafé न\n{MARKUP}\nمرحبا")


def test_dropped_files_outlast_a_reload_and_a_restart_and_a_csv_keeps_its_mark():
    drop = """([name, text]) => {
      const dataTransfer = new DataTransfer();
      dataTransfer.items.add(new File([text], name));
      dispatchEvent(new DragEvent("drop", { dataTransfer }));
    }"""
    with blank_page() as page:
        with served("sample:wordpiece") as (_, address):
            page.goto(address)
            page.wait_for_selector(".strip .k")
            page.evaluate(drop, ["tokenizer.json", MODEL.read_text("utf-8")])
            page.evaluate(drop, ["notes.txt", "one\r\ntwo"])
            expect(page.locator(".model .count")).to_have_count(2)
            page.get_by_label("Close model A").click()
            show_ids(page)
            shows_ids_of(page, "one\r\ntwo")
            page.reload()
            shows_ids_of(page, "one\r\ntwo")
            assert page.requests.count(address + "drop") == 2

            page.locator("#tools summary").click()
            with page.expect_download() as download:
                page.locator("#tools button", has_text="CSV").click()
            assert download.value.path().read_bytes().startswith(b"\xef\xbb\xbf")
            assert page.errors == []
        with served("sample:wordpiece", "--port", urlsplit(address).port) as (_, again):
            page.goto(again)
            shows_ids_of(page, "one\r\ntwo")
            assert page.requests.count(again + "drop") == 1
        assert [url for url in page.requests if not url.startswith((address, again))] == []
