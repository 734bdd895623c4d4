"""The real app in a real terminal, beside a bare Textual TextArea."""

import statistics
import sys
import tempfile
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import toktrace
from tests.benchmarks.inputs import MEGABYTE, sized
from tests.benchmarks.measuring import Row, medians
from tests.benchmarks.terminal import Terminal

_BARE = """
from textual.app import App
from textual.widgets import TextArea
class Bare(App):
    def compose(self):
        yield TextArea("ready")
Bare().run()
"""
_BARE_SHOWN = "eady"  # The cursor sets the first letter apart.
_WITH_CARET = """
import sys
from pathlib import Path
from toktrace_app.tui.launch import Launch, run
text = Path(sys.argv[1]).read_bytes().decode()
run(Launch(models=tuple(sys.argv[3:]), text=text, caret_byte=int(sys.argv[2])))
"""
_MODELS = ("gpt2", "bert-base-uncased")
# Each letter of these is typed at the caret, and makes a token whose id has not been on screen.
_WORDS = ("zebra", "quartz", "jazz", "kiwi", "oxygen", "vortex", "yacht", "pizza")
_KEY_SECONDS = 0.12
_BACKSPACE = "\x7f"


def _texts(inputs):
    long = sized(inputs.texts["English"], MEGABYTE)
    one_line = long.replace("\r", " ").replace("\n", " ")
    return {"2 KB": sized(long, 2000), "1 MB": long, "1 MB on one line": one_line}


@contextmanager
def _file(text):
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "text").write_bytes(text.encode())
        yield str(Path(folder, "text"))


def _ids_at(tokenizers, text, byte):
    """Patterns for the id of each model's token that holds a byte."""
    tokens = (each.tokenize(text, add_special=False) for each in tokenizers)
    return [rf"\b{next(t.id for t in row if t.byte_span[1] > byte)}\b" for row in tokens]


def _type_words(terminal, expected):
    times = []
    for word in _WORDS:
        for count, letter in enumerate(word, 1):
            terminal.press(letter)
            times.append(terminal.until_shown(*expected(word[:count])))
            terminal.idle(_KEY_SECONDS)
        terminal.press(_BACKSPACE * len(word))
        terminal.idle(3 * _KEY_SECONDS)
    return statistics.median(times)


def _bare_key():
    with Terminal([sys.executable, "-c", _BARE]) as terminal:
        terminal.until_shown(_BARE_SHOWN)
        terminal.idle(0.5)
        return _type_words(terminal, lambda typed: [typed])


def keys(inputs, repeats):
    """From a key to both models' new ids on screen at 160×48, against a bare TextArea."""
    paths = list(inputs.paths(*_MODELS).values())
    if len(paths) < len(_MODELS):
        return
    tokenizers = list(map(toktrace.load, paths))

    def expected(typed):
        return _ids_at(tokenizers, f"a {typed} a", len(typed) + 1)

    for name, text in _texts(inputs).items():
        for place, at in (("top", 0), ("middle", len(text) // 2)):
            at = text.index(" the ", at)
            before = text[:at] + " "
            with _file(before + text[at:]) as file:
                command = [sys.executable, "-c", _WITH_CARET, file, str(len(before.encode()))]
                with Terminal([*command, *paths]) as terminal:
                    terminal.until_shown(*expected("the"))
                    terminal.idle(0.5)
                    ours = _type_words(terminal, expected)
            yield Row(f"{name}, at the {place}", ours, _bare_key(), "ms", 2.5)


def _launches(command, patterns):
    with Terminal(command) as terminal:
        ours = terminal.until_shown(*patterns)
    with Terminal([sys.executable, "-c", _BARE]) as terminal:
        return ours, terminal.until_shown(_BARE_SHOWN)


def launch(inputs, repeats):
    """From the command to both models' first ids on screen, against the bare app's first paint."""
    paths = list(inputs.paths(*_MODELS).values())
    if len(paths) < len(_MODELS):
        return
    for name, text in _texts(inputs).items():
        patterns = _ids_at(map(toktrace.load, paths), text[:200], 5)
        with _file(text) as file:
            command = [sys.executable, "-m", "toktrace_app", *paths, "-f", file]
            yield Row(name, *medians(repeats, partial(_launches, command, patterns)), "ms", 1.25)
