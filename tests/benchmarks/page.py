"""The served page in Chromium, beside a bare textarea that holds the same text."""

import statistics
import tempfile
from pathlib import Path

import toktrace
from tests.benchmarks.inputs import MEGABYTE, sized
from tests.benchmarks.measuring import Row
from tests.support.browser import CHROMIUM, blank_page
from tests.support.served import served

_MODELS = ("gpt2", "bert-base-uncased")
_WORDS = ("zebra", "quartz", "jazz", "kiwi", "oxygen", "vortex")
_KEY_MILLISECONDS = 120
_BARE = '<textarea style="width: 1190px; height: 136px; font: 16px/1.55 monospace"></textarea>'
_PUT_CARET = """at => {
  const area = document.querySelector("textarea");
  area.setSelectionRange(at, at);
  area.blur();
  area.focus();
}"""
# From the key's own time until the first frame that has each card's new id has been painted.
_WATCH = """ids => {
  const shown = () => [...document.querySelectorAll(".details .accent")].map(id => id.textContent);
  window.painted = new Promise(resolve => addEventListener("keydown", key => {
    const afterPaint = () => requestAnimationFrame(() => {
      const channel = new MessageChannel();
      channel.port1.onmessage = () => resolve(performance.now() - key.timeStamp);
      channel.port2.postMessage(0);
    });
    if (!ids) return addEventListener("input", afterPaint, { once: true });
    new MutationObserver((_, observer) => {
      if (String(shown()) === String(ids)) observer.disconnect(), afterPaint();
    }).observe(document.body, { subtree: true, childList: true, characterData: true });
  }, { once: true }));
}"""


def _type_words(page, at, expected):
    page.evaluate(_PUT_CARET, at)
    page.wait_for_timeout(1000)
    times = []
    for word in _WORDS:
        for count, letter in enumerate(word, 1):
            page.evaluate(_WATCH, expected(word[:count]))
            page.keyboard.press(letter)
            times.append(page.evaluate("painted"))
            page.wait_for_timeout(_KEY_MILLISECONDS)
        for _ in word:
            page.keyboard.press("Backspace")
        page.wait_for_timeout(3 * _KEY_MILLISECONDS)
    return statistics.median(times)


def page_keys(inputs, repeats):
    """From a key to both models' new tokens painted on the page, against a bare textarea."""
    paths = list(inputs.paths(*_MODELS).values())
    if len(paths) < len(_MODELS) or CHROMIUM is None:
        return
    tokenizers = list(map(toktrace.load, paths))

    def expected(typed):
        return [each.tokenize(f"a {typed}", add_special=False)[-1].id for each in tokenizers]

    for name, size in (("2 KB", 2000), ("1 MB", MEGABYTE)):
        text = sized(inputs.texts["English"].replace("\r", ""), size)
        at = text.index(" the ", len(text) // 2)
        text, caret = f"{text[:at]} {text[at:]}", len(text[:at].encode("utf-16-le")) // 2 + 1
        with tempfile.TemporaryDirectory() as folder, blank_page() as page:
            page.set_content(_BARE)
            page.evaluate("text => { document.querySelector('textarea').value = text }", text)
            bare = _type_words(page, caret, lambda typed: None)
            Path(folder, "text").write_bytes(text.encode())
            with served(*paths, "-f", Path(folder, "text")) as (_, address):
                page.goto(address)
                page.wait_for_function("() => document.querySelectorAll('.verdict').length == 2")
                ours = _type_words(page, caret, expected)
        yield Row(f"{name}, in the middle", ours, bare, "ms", 3)
