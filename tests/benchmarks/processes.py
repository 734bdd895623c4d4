"""What needs a fresh process: starting up, peak memory, and growth with the input."""

import json
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

from tests.benchmarks.inputs import MEGABYTE, sized
from tests.benchmarks.measuring import Row, medians, require_equal

# The peak is VmHWM, because getrusage counts the parent's memory from before the exec.
_PROGRAM = """
import sys, time
def peak_megabytes():
    with open("/proc/self/status") as status:
        return int(status.read().split("VmHWM:")[1].split()[0]) / 1024
with open(sys.argv[2], encoding="utf-8", newline="") as file:
    text = file.read()
start = time.perf_counter()
{load}
loaded = time.perf_counter()
{before}
ids, spans = {encode}
end = time.perf_counter()
print([(end - start) * 1000, (end - loaded) * 1000, {memory}, hash(tuple(ids))])
"""
_OURS = {
    "load": "import toktrace; model = toktrace.load(sys.argv[1])",
    "encode": "(found := model.tokenize(text, add_special=False)).ids, found.byte_spans",
    "before": "",
    "memory": "peak_megabytes()",
}
_TOKENIZERS = _OURS | {
    "load": "import tokenizers; model = tokenizers.Tokenizer.from_file(sys.argv[1])",
    "encode": "(found := model.encode(text, add_special_tokens=False)).ids, found.offsets",
}
_ALLOCATIONS = _OURS | {
    "before": "import tracemalloc; model.encode(text[:99]); tracemalloc.start()",
    "memory": "tracemalloc.get_traced_memory()[1] / 2**20",
}
_LOADED = ("gpt2", "xlm-roberta-base", "llama3", "gemma-3")
_SENTENCE = "The harbour pilot counts 12 boats, and then rows out to meet the ferry."


def _run(program, path, text):
    """Milliseconds in all, milliseconds to encode, peak megabytes, and a hash of the ids."""
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "text")
        file.write_bytes(text.encode())
        command = [sys.executable, "-c", _PROGRAM.format(**program), path, file]
        return json.loads(subprocess.run(command, capture_output=True, check=True).stdout)


def _both(path, text):
    ours, theirs = _run(_OURS, path, text), _run(_TOKENIZERS, path, text)
    require_equal(ours[3:], theirs[3:], path)
    return ours[0], theirs[0], ours[2], theirs[2]


def loading(inputs, repeats):
    """Import, load and a first encode, and the peak memory of that, against `tokenizers`."""
    for name, path in inputs.paths(*_LOADED).items():
        figures = medians(repeats, partial(_both, path, _SENTENCE))
        yield Row(f"{name}, time", *figures[:2], "ms", 1)
        yield Row(f"{name}, peak memory", *figures[2:], "MB", 1)


def memory(inputs, repeats):
    """Peak memory to encode 10 MB of English with spans, against `tokenizers`."""
    text = sized(inputs.texts["English"], 10 * MEGABYTE)
    for name, path in inputs.paths("gpt2", "bert-base-uncased", "t5-small", "gemma-3").items():
        yield Row(name, *_both(path, text)[2:], "MB", 1)


def scaling(inputs, repeats):
    """1 MB against 100 KB of the same kind of text; the worst model for each."""
    english = inputs.texts["English"]
    kinds = {
        "ordinary text": english,
        "one letter": "a",
        "only spaces": " ",
        "no spaces": "".join(filter(str.isalpha, english)),
        "combining marks": "\u0301\u0323",
    }
    paths = inputs.paths("gpt2", "bert-base-uncased", "mistral-v1", "t5-small", "o200k")
    for kind, unit in kinds.items():
        texts = [sized(unit, size) for size in (MEGABYTE, MEGABYTE // 10)]
        times, peaks = [], []
        for name, path in paths.items():
            figures = medians(min(repeats, 3), partial(_encode_times, path, texts))
            times.append(Row(f"{kind}, time ({name})", *figures, "ms", 15))
            figures = [_run(_ALLOCATIONS, path, text)[2] for text in texts]
            peaks.append(Row(f"{kind}, memory ({name})", *figures, "MB", 12))
        for rows in filter(None, (times, peaks)):
            yield max(rows, key=lambda row: row.ours / row.peer)


def _encode_times(path, texts):
    return [_run(_OURS, path, text)[1] for text in texts]
