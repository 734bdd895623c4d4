"""Encoding a long text: cold, warm, ids alone, and again after one edit."""

import random
import statistics
from functools import partial
from importlib.util import find_spec

import toktrace
from tests.benchmarks import bulk, peers
from tests.benchmarks.inputs import MEGABYTE, sized
from tests.benchmarks.measuring import Row, medians, milliseconds, require_equal
from toktrace.pipeline.flags import TEXT_ONLY
from toktrace.pipeline.incremental import IncrementalEncoding
from toktrace.sources.resolve import open_source

# Cold on English, on code and on Japanese, and warm.
LIMITS = {
    "gpt2": (1, 1, 2, 0.33),
    "bert-base-uncased": (1, 1, 2, 0.33),
    "mistral-v1": (1, 1, 2, 0.33),
    "t5-small": (1, 1, 2, 0.33),
    "o200k": (1.2, 1.5, 3, 0.7),
}


def _ours(path):
    tokenizer = toktrace.load(path)

    def encode(text):
        tokens = tokenizer.tokenize(text, add_special=False)
        return tokens.ids, tokens.byte_spans

    return encode


def _cold_then_warm(path, text):
    ours, peer = _ours(path), peers.with_offsets(path)
    return [milliseconds(encode, text) for encode in (ours, peer, ours, peer)]


def throughput(inputs, repeats):
    """Ids and spans from a freshly loaded model, against the home engine with offsets."""
    for name, path in inputs.paths(*LIMITS).items():
        *cold, warm = LIMITS[name]
        for (language, text), limit in zip(inputs.texts.items(), cold, strict=True):
            require_equal(_ours(path)(text)[0], peers.with_offsets(path)(text)[0], name)
            times = medians(repeats, partial(_cold_then_warm, path, text))
            yield Row(f"{name}, {language}, cold", *times[:2], "ms", limit)
            if language == "English":
                yield Row(f"{name}, {language}, warm", *times[2:], "ms", warm)


def _ids_alone(path, load_peer, text):
    ours, peer = partial(toktrace.load(path).encode, add_special=False), load_peer(path).encode
    times = milliseconds(ours, text), milliseconds(peer, text)
    require_equal(ours(text), peer(text), path)
    return times


def ids(inputs, repeats):
    """Ids alone from a freshly loaded model, against the engines that are built for that."""
    rivals = {"o200k": ("tiktoken", peers.tiktoken_engine)}
    if find_spec("gigatoken"):
        import gigatoken

        rivals["gpt2"] = "gigatoken", gigatoken.Tokenizer
    else:
        inputs.missing["gigatoken"] = "not installed"
    for name, path in inputs.paths(*rivals).items():
        rival, load_peer = rivals[name]
        for language, text in inputs.texts.items():
            times = medians(repeats, partial(_ids_alone, path, load_peer, text))
            yield Row(f"{name}, {language}, against {rival}", *times, "ms", None)
    models = ("gpt2", "bert-base-uncased", "t5-small", "llama3") if bulk.is_there(inputs) else ()
    for name, path in inputs.paths(*models).items():
        for language, text in inputs.texts.items():
            times = medians(repeats, partial(bulk.ids_alone, path, text))
            yield Row(f"{name}, {language}, against tokenizers 1.0", *times, "ms", None)


def editing(inputs, repeats):
    """One character typed into 1 MB, to its new tokens and the new total, against `tokenizers`."""
    for name, path in inputs.paths("gpt2", "bert-base-uncased").items():
        for language, short in inputs.texts.items():
            text, rng = sized(short, MEGABYTE), random.Random(0)
            documents, times = [IncrementalEncoding(open_source(path), text, TEXT_ONLY)], []
            documents[0].complete()
            for _ in range(10 * repeats):
                before = documents[0].text[: rng.randrange(len(text))]
                times.append(milliseconds(_type, documents, len(before.encode())))
            peer, text = peers.with_offsets(path), documents[0].text
            require_equal(documents[0].tokens().ids, peer(text)[0], name)
            whole = statistics.median(milliseconds(peer, text) for _ in range(repeats))
            yield Row(f"{name}, {language}", statistics.median(times), whole, "ms", 1 / 200)


def _type(documents, byte):
    documents[0] = documents[0].edited(byte, byte, "e")
    documents[0].complete()
    return documents[0].excerpt(byte, byte + 1), documents[0].token_count
