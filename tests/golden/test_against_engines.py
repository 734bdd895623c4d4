"""The ids, pieces and merges in expected/ are the real engines', so a wrong one cannot be pinned.

Nothing here runs toktrace. A file is read as rows of cells, whatever its format.
"""

import html
import json
import re
from itertools import pairwise
from pathlib import Path

import pytest
import sentencepiece
import tokenizers

from tests.golden import commands
from toktrace.sources.samples import sample_folder

EXPECTED = Path(__file__).parent / "expected"
PROMPT = "<|im_start|>user\nHi<|im_end|><|im_end|>\n"
INPUTS = {
    "bpe": [("byte-bpe", commands.BPE_TEXT)],
    "wordpiece": [("wordpiece", commands.WORDPIECE_TEXT)],
    "unigram": [("sp-unigram", commands.UNIGRAM_TEXT)],
    "added": [("added", "a café é")],
    "two": [("sp-bpe", "The 10"), ("wordpiece", "The 10")],
    "chat": [("byte-bpe", PROMPT)],
    "glued": [("suffix-lost", "a tide")],
}
WITH_TOKENS = [
    name
    for name in commands.COMMANDS
    if re.fullmatch(rf"(encode|trace)-({'|'.join(INPUTS)})-(?!ids)\w+", name)
]


def stdout(name):
    text = (EXPECTED / f"{name}.txt").read_text(encoding="utf-8")
    return text.partition("\n--- stdout\n")[2].partition("\n--- stderr\n")[0]


def rows(name):
    text = stdout(name)
    if name.endswith("html"):
        text = html.unescape(re.sub(r"<[^>]*>", "", re.sub(r"</t[dh]>", " ", text)))
    text = re.sub(r'"(id|piece)":|[`",{}]|(?<= )\|(?= )', " ", text).replace("\\|", "|")
    return [line.split() for line in text.splitlines()]


def has_in_order(all_rows, wanted):
    """Whether each run of cells is in a row of its own, each below the last."""
    lines = (f" {' '.join(row)} " for row in all_rows)
    return all(any(f" {cells} " in line for line in lines) for cells in wanted)


def engine_tokens(model, text):
    if model.startswith("sp-"):
        engine = sentencepiece.SentencePieceProcessor(str(sample_folder(model) / "tokenizer.model"))
        return [(id_, engine.id_to_piece(id_)) for id_ in engine.encode(text, add_bos=True)]
    file = sample_folder("byte-bpe" if model == "added" else model) / "tokenizer.json"
    engine = tokenizers.Tokenizer.from_file(str(file))
    if model == "added":
        engine.add_tokens(["café"])
    encoding = engine.encode(text)
    return list(zip(encoding.ids, encoding.tokens, strict=True))


def engine_merges(word):
    """Each (rank, left, right), seen by giving the engine one more of the merges at a time."""
    model = json.loads((sample_folder("byte-bpe") / "tokenizer.json").read_bytes())["model"]
    merges, before = [], list(word)
    for rank, (left, right) in enumerate(model["merges"]):
        if left + right in word:
            merges.append((left, right))
            after = [t.value for t in tokenizers.models.BPE(model["vocab"], merges).tokenize(word)]
            if after != before:
                assert (left, right) in pairwise(before)
                yield rank, left, right
            before = after


@pytest.mark.parametrize("name", WITH_TOKENS)
def test_ids_and_pieces(name):
    tokens = [token for each in INPUTS[name.split("-")[1]] for token in engine_tokens(*each)]
    assert has_in_order(rows(name), [f"{id_} {piece}" for id_, piece in tokens])


def test_bare_ids():
    ids = [id_ for id_, _ in engine_tokens("byte-bpe", commands.BPE_TEXT)]
    assert list(map(int, stdout("encode-bpe-ids").split())) == ids


def test_byte_spans():
    engine = tokenizers.Tokenizer.from_file(str(sample_folder("wordpiece") / "tokenizer.json"))
    text = commands.WORDPIECE_TEXT
    offsets = engine.encode(text).offsets[1:-1]
    spans = [[len(text[:edge].encode()) for edge in span] for span in offsets]
    tokens = json.loads(stdout("trace-wordpiece-json"))["models"][0]["tokens"]
    assert [token["byte_span"] for token in tokens] == [None, *spans, None]


@pytest.mark.parametrize("format_", ["text", "markdown", "html"])
def test_merges(format_):
    merges = [merge for word in ("the", "Ġtide", "ĠÃ©", "ðŁ¤Ĺ") for merge in engine_merges(word)]
    assert len(merges) == 6
    wanted = [f"{rank} {left} + {right}" for rank, left, right in merges]
    assert has_in_order(rows(f"trace-bpe-{format_}"), wanted)


def test_merges_in_the_trace_file():
    words = json.loads(stdout("trace-bpe-json"))["models"][0]["accounts"]
    assert len(words) == 4
    for word in words:
        merges = [step["merged"] for step in word["merges"]]
        shown = [(rank, left, right) for _, left, right, rank in merges]
        assert shown == list(engine_merges(word["text"]))


def test_the_merges_that_build_a_token():
    wanted = [f"{rank} {left} + {right}" for rank, left, right in engine_merges("Ġtime")]
    assert len(wanted) == 4
    assert has_in_order(rows("why-bpe-text"), wanted)
