"""Comparing two large models, against loading them."""

import gc
import time
from functools import partial
from pathlib import Path

from tests.benchmarks.measuring import Row, medians
from toktrace.comparison.comparison import compare
from toktrace.pipeline.flags import EncodeFlags
from toktrace.sources.resolve import open_source

_BESIDE = {
    "a copy": "tokenizer.json",
    "its GGUF": "ggml-vocab-llama-bpe.gguf",
    "its rank file": "tokenizer.model",
}
_FLAGS = EncodeFlags(parse_special=False)
"""The rank file's special tokens have other names, which would spare it most of the proof."""


def proving(inputs, repeats):
    """`diff` with no input, proof and hunt included, against loading both files. CPU time."""
    for name, path in inputs.paths("llama3").items():
        for what, file in _BESIDE.items():
            if (other := Path(path).with_name(file)).exists():
                figures = medians(repeats, partial(_compare_and_load, path, other))
                yield Row(f"{name} and {what}", *figures, "ms", 3)


def _compare_and_load(*paths):
    gc.collect()
    start = time.process_time()
    a, b = map(open_source, paths)
    loaded = time.process_time()
    proof = compare(a, b, None, _FLAGS).proof
    end = time.process_time()
    if proof.verdict != "proved" and not proof.exceptions:
        raise SystemExit(f"{paths[1]}: nothing was proved, so no time is reported")
    return (end - loaded) * 1000, (loaded - start) * 1000
