"""What is imported before the first ids. Every module here delays each start."""

import subprocess
import sys

_ANALYSES = "chat comparison corpus doctor engines explain export tracefile training weights"
_NOT_AT_FIRST = (
    *(f"toktrace.{folder}" for folder in _ANALYSES.split()),
    *("toktrace.pipeline.options", "toktrace.pipeline.record", "toktrace.pipeline.version_2"),
    *("toktrace.formats.new_file", "toktrace.formats.presets", "toktrace.models.version_2"),
    *("aiohttp", "gguf", "google", "huggingface_hub", "jinja2", "numpy", "pyarrow", "regex"),
)

_LIBRARY = """
import sys, toktrace
toktrace.load("sample:byte-bpe").tokenize("The tide").byte_spans
print(*sys.modules)
"""
_APP = """
import functools, os, sys
from toktrace_app.cli import main
from toktrace_app.tui import app, launch, screen

def on_first_paint(self, _):
    while not all(slot.model for slot in self.state.slots):
        self.store.wait_for_posted()
    self._show()
    print(*sys.modules, file=sys.__stdout__, flush=True)
    os._exit(0)

launch._claim_terminal = lambda: True
app.ToktraceApp.run = functools.partialmethod(app.ToktraceApp.run, headless=True)
screen.Inspector.perform = on_first_paint
main(["sample:byte-bpe", "sample:wordpiece", "-t", "The tide"])
"""


def _imported(script, names):
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, timeout=60)
    modules = set(done.stdout.decode().split())
    assert "toktrace.models.bpe" in modules, done.stderr.decode()
    return modules.intersection(names)


def test_loading_a_model_imports_only_the_tokenizer():
    fronts = ("toktrace.services", "toktrace.report", "toktrace_app", "click", "rich", "textual")
    unused = ("toktrace.text.normal_forms", "subprocess", "shutil", "logging")
    assert not _imported(_LIBRARY, (*_NOT_AT_FIRST, *fronts, *unused))


def test_the_first_paint_imports_no_analysis():
    assert not _imported(_APP, (*_NOT_AT_FIRST, "toktrace_app.web", "toktrace_app.tui.tabs.diff"))
