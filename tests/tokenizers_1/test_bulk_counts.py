"""`stats` takes ids from `tokenizers` 1.0, and gives the figures that toktrace alone gives."""

import json
import random

import pytest

from tests.support.batch_counts import assert_counts_alike, mixed_line
from tests.support.cli import run
from tests.support.every_format import SAMPLES
from tests.support.random_models import ours, seeds
from tests.support.version_2 import random_document_1, random_document_2, random_text
from tests.tokenizers_1.test_random_pipelines import read
from toktrace.corpus import batch_encoder
from toktrace.corpus.text_batch import TextBatch
from toktrace.engines.bulk import BulkEngine
from toktrace.engines.version_probes import RECENT_TEXTS
from toktrace.pipeline.flags import TEXT_ONLY, EncodeFlags
from toktrace.pipeline.options import with_options
from toktrace.sources.resolve import open_source


@pytest.fixture
def unsampled(monkeypatch):
    """No text is compared, so only what is known from the settings keeps the figures right."""
    monkeypatch.setattr(batch_encoder, "SAMPLE_CHARS", -1e9)
    monkeypatch.setattr(batch_encoder, "TRICKY_TEXTS", {"": ["a"]})
    monkeypatch.setattr(batch_encoder, "added_token_texts", lambda *_: [])


@pytest.mark.usefixtures("unsampled")
@pytest.mark.parametrize("random_document", [random_document_1, random_document_2])
@pytest.mark.parametrize("batch", seeds(2))
def test_random_pipelines(batch, random_document):
    line_count = 0
    for seed in range(batch * 25, batch * 25 + 25):
        rng = random.Random(seed)
        if pipeline := read(json.dumps(random_document(rng))):
            texts = [t for _ in range(15) for t in (random_text(rng, 6), mixed_line(rng)) if t]
            texts += [*RECENT_TEXTS, "a\ufdd0b"]
            flags = EncodeFlags(seed % 2 == 0, seed % 3 > 0)
            line_count += assert_counts_alike(pipeline, texts, flags, seed)[1].lines
    assert line_count > 20


@pytest.mark.parametrize("name", SAMPLES)
def test_every_format(name):
    rng = random.Random(0)
    texts = [mixed_line(rng) for _ in range(60)]
    _, use = assert_counts_alike(open_source(f"sample:{name}"), texts, TEXT_ONLY)
    assert use.lines == 60 or "tokenizer.json cannot express" in use.reason


def test_a_changed_option_reaches_the_engine():
    pipeline = with_options(open_source("sample:wordpiece"), {"normalizer.lowercase": False})
    _, use = assert_counts_alike(pipeline, ["The Tide", "the tide"], TEXT_ONLY)
    assert (use.lines, use.reason) == (2, None)


@pytest.mark.usefixtures("unsampled")
def test_characters_that_a_pattern_reads_otherwise_are_left_to_toktrace():
    split = {"type": "Split", "pattern": {"Regex": "[[:alpha:]]+"}, "behavior": "Isolated"}
    model = {"type": "WordLevel", "vocab": {"?": 0, "café": 1, "tea": 2}, "unk_token": "?"}
    pipeline = ours({"pre_tokenizer": split | {"invert": False}, "model": model})
    _, use = assert_counts_alike(pipeline, ["café", "tea"], TEXT_ONLY)
    assert use.lines == 1


@pytest.mark.usefixtures("unsampled")
def test_a_byte_level_model_with_byte_fallback_is_left_to_toktrace():
    level = {"type": "ByteLevel", "add_prefix_space": False, "trim_offsets": False}
    vocab = {f"<0x{byte:02X}>": byte for byte in range(256)}
    model = {"type": "BPE", "vocab": vocab, "merges": [], "byte_fallback": True}
    _, use = assert_counts_alike(ours({"pre_tokenizer": level, "model": model}), ["é"], TEXT_ONLY)
    assert "byte_fallback" in use.reason


@pytest.fixture
def stats(tmp_path):
    rng, path = random.Random(0), tmp_path / "corpus.txt"
    path.write_bytes("".join(f"{n} {mixed_line(rng)}\n" for n in range(900)).encode())

    def output(*arguments):
        result = run("stats", "sample:byte-bpe", "sample:sp-bpe", "-f", str(path), *arguments)
        assert result.status == 0
        return result.out

    return output


def _figures_and_engines(output):
    document = json.loads(output)
    return document, [model.pop("engine") for model in document["models"]]


def test_the_output_says_which_engine_counted(stats):
    own, own_engines = _figures_and_engines(stats("--format", "json", "--engine", "toktrace"))
    figures, engines = _figures_and_engines(stats("--format", "json"))
    assert figures == own
    assert [engine["name"] for engine in own_engines] == ["toktrace"] * 2
    assert [engine["name"] for engine in engines] == ["tokenizers 1.0.0", "toktrace"]
    assert engines[0]["tokenizers_lines"] == figures["models"][0]["total"]["lines"]
    text = " ".join(stats().split())
    assert "Counted by tokenizers 1.0.0, which agreed with toktrace on a sample." in text
    assert "Counted by toktrace, without tokenizers 1.0: tokenizer.json cannot express" in text


def test_toktrace_counts_again_if_the_engine_disagrees_on_the_corpus(stats, monkeypatch):
    encode = BulkEngine.encode

    def wrong_on_the_corpus(self, texts, *_):
        batch = TextBatch(
            [text.replace("tide", "ti de") if text[0].isdigit() else text for text in texts]
        )
        return encode(self, batch.texts, batch.codes, batch.char_starts)

    monkeypatch.setattr(BulkEngine, "encode", wrong_on_the_corpus)
    figures, (engine, _) = _figures_and_engines(stats("--format", "json"))
    assert figures == _figures_and_engines(stats("--format", "json", "--engine", "toktrace"))[0]
    assert engine["name"] == "toktrace"
    assert "gave other ids than toktrace for" in engine["reason"]
