"""Typing under a SentencePiece Unigram model, where a key can change tokens far after it."""

import random
import statistics

from tests.benchmarks import peers
from tests.benchmarks.inputs import MEGABYTE, sized
from tests.benchmarks.measuring import Row, milliseconds, require_equal
from tests.support.sessions import settle, started
from toktrace_app.session.selection import editing


def unigram_keys(inputs, repeats):
    """A key early in 1 MB, to the app's final tokens and total, against SentencePiece on it all."""
    for name, path in inputs.paths("t5-small .model", "xlm-roberta-base .model").items():
        for language, short in inputs.texts.items():
            store, rng = started(path, text=sized(short, MEGABYTE)), random.Random(0)
            peer, ours, theirs = peers.with_offsets(path), [], []
            for _ in range(2 * repeats):
                text = store.state.buffer.text
                byte = len(text[: rng.randrange(len(text) // 20)].encode())
                settle(store, editing(lambda buffer, byte=byte: buffer.move(byte)))
                ours.append(milliseconds(_type, store))
                settle(store)
                theirs.append(milliseconds(peer, text))
            slot = store.state.slot
            tokens = slot.encoding.tokens()
            ids = [id_ for id_, span in zip(tokens.ids, tokens.byte_spans, strict=True) if span]
            require_equal(ids, peer(store.state.buffer.text)[0], name)
            yield Row(f"{name}, {language}", *map(statistics.median, (ours, theirs)), "ms", 1)


def _type(store):
    store.change(editing(lambda buffer: buffer.insert("e", typed=True)))
    while store.state.slot.token_count is None or store.state.slot.window.is_provisional:
        if store.state.slot.problem:
            raise SystemExit(store.state.slot.problem)
        store.wait_for_posted()
