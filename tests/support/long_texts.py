"""Treating a short text as a long one, in tiny blocks, so that the two ways can be compared."""

from contextlib import ExitStack, contextmanager
from pathlib import Path
from unittest import mock

from toktrace.explain import decoded, long_round_trip
from toktrace.pipeline import encoded

SAMPLES = ["byte-bpe", "suffix-bpe", "suffix-lost", "wordpiece", "sp-bpe", "sp-unigram"]
PROSE = (Path(__file__).parents[2] / "sample_models" / "text.txt").read_text(encoding="utf-8")
ODD = " a 🤗  b <s> x</s> [MASK]  y<|endoftext|>z ﬁne\t\r\n Café \0 a\u200bb don't ' x . "
TEXT = PROSE[:700] + ODD + PROSE[500:1000] + ODD + PROSE[-200:] + "  "
_SMALL = {
    encoded: {"LONG_BYTES": 20, "BLOCK_CHARS": 30, "_STRETCH_BYTES": 64, "_MAX_UNCUT_CHARS": 0},
    long_round_trip: {"_BATCH_TOKENS": 40},
    decoded: {"_WINDOW_TOKENS": 8},
}


@contextmanager
def as_long():
    with ExitStack() as patches:
        for module, values in _SMALL.items():
            patches.enter_context(mock.patch.multiple(module, **values))
        yield
