"""Against `tokenizers` 1.0, which has an environment of its own: `make bench` prepares it."""

import json
import os
import random
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

from tests.benchmarks.inputs import MEGABYTE, SAMPLE_TEXT
from tests.benchmarks.measuring import Row, medians, require_equal

PYTHON = Path(sys.prefix, "tokenizers-1", "bin", "python")

_ENCODE_LINES = """
import itertools, sys, tokenizers
tokenizers.set_max_threads(int(sys.argv[3]))
engine, count = tokenizers.Tokenizer.from_file(sys.argv[1]).compile(), 0
with open(sys.argv[2], encoding="utf-8", newline="\\n") as file:
    while lines := list(itertools.islice(file, 1000)):
        count += sum(len(each.ids) for each in engine.encode_batch(lines, add_special_tokens=False))
print(count)
"""
_ENCODE_WHOLE = """
import gc, sys, time, tokenizers, toktrace
tokenizers.set_max_threads(1)
text = sys.stdin.buffer.read().decode()
ours, engine = toktrace.load(sys.argv[1]), tokenizers.Tokenizer.from_file(sys.argv[1]).compile()
found = []
for encode in (
    lambda: ours.encode(text, add_special=False),
    lambda: engine.encode(text, add_special_tokens=False).ids,
):
    gc.collect()
    start = time.perf_counter()
    ids = encode()
    found.append([(time.perf_counter() - start) * 1000, hash(tuple(ids))])
print(found)
"""


def is_there(inputs):
    if not PYTHON.exists():
        inputs.missing["tokenizers 1.0"] = f"there is no {PYTHON}"
    return PYTHON.exists()


def _run(*arguments, data=b""):
    """Seconds from the launch to the end, and the JSON that it printed."""
    start = time.perf_counter()
    done = subprocess.run([PYTHON, *arguments], input=data, capture_output=True, check=True)
    return time.perf_counter() - start, json.loads(done.stdout)


def ids_alone(path, text):
    ours, theirs = _run("-c", _ENCODE_WHOLE, path, data=text.encode())[1]
    require_equal(ours[1:], theirs[1:], path)
    return ours[0], theirs[0]


def _write_corpus(inputs, path, size_bytes):
    """Equal bytes of each text, in shuffled lines. `stats` would join an empty line to the last."""
    lines = []
    for text in (*inputs.texts.values(), SAMPLE_TEXT.read_text(encoding="utf-8")):
        own = [f"{line}\n".encode() for line in text.splitlines() if line]
        lines += own * (size_bytes // 4 // sum(map(len, own)) + 1)
    random.Random(0).shuffle(lines)
    path.write_bytes(b"".join(lines)[:size_bytes].rpartition(b"\n")[0])


def _both(path, corpus, jobs):
    flags = "-f", corpus, "--jobs", str(jobs), "--format", "json"
    ours, document = _run("-m", "toktrace_app", "stats", path, *flags)
    theirs, count = _run("-c", _ENCODE_LINES, path, corpus, str(jobs))
    require_equal([document["models"][0]["total"]["tokens"]], [count], path)
    return ours, theirs


def stats(inputs, repeats):
    """`stats` on 100 MB of mixed scripts, against tokenizers 1.0 giving the same lines' ids."""
    if not is_there(inputs):
        return
    with tempfile.TemporaryDirectory() as folder:
        _write_corpus(inputs, corpus := Path(folder, "corpus.txt"), 100 * MEGABYTE)
        for name, path in inputs.paths("gpt2", "llama3", "gemma-3").items():
            for jobs in sorted({1, os.cpu_count()}):
                times = medians(min(repeats, 3), partial(_both, path, corpus, jobs))
                yield Row(f"{name}, on {jobs} core{'s' if jobs > 1 else ''}", *times, "s", 3)
        _write_corpus(inputs, corpus, 10 * MEGABYTE)  # These lose text, which is slow to count.
        for name, path in inputs.paths("bert-base-uncased", "t5-small").items():
            yield Row(f"{name}, 10 MB on 1 core", *_both(path, corpus, 1), "s", 3)
