"""A text is measured against every length that the files declare."""

import json

import pytest

import toktrace
from tests.core.doctor.test_formats import gguf
from tests.support.trained import healthy, write

YARN = {"rope_type": "yarn", "factor": 4.0, "original_max_position_embeddings": 4}
LLAMA3 = {**YARN, "rope_type": "llama3"}


def too_long(path, count):
    """The finding for a text of this many tokens, BOS included."""
    tok = toktrace.load(path)
    text = " the" * (count - len(tok.encode("")))
    assert len(tok.encode(text)) == count
    return next((f for f in toktrace.diagnose(tok, text) if f.code == "text-too-long"), None)


def folder_with(folder, name, values):
    document, config = healthy("bytes")
    write(folder, document, config)
    (folder / name).write_text(json.dumps(values))
    return folder


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("tokenizer_config.json", {"model_max_length": 16}),
        ("tokenizer_config.json", {"model_max_length": 16.0, "max_len": 4}),
        ("tokenizer_config.json", {"max_len": 16}),
        ("sentence_bert_config.json", {"max_seq_length": 16}),
        ("config.json", {"max_position_embeddings": 16}),
        ("config.json", {"n_positions": 16, "n_ctx": 8}),
        ("config.json", {"text_config": {"max_position_embeddings": 16}}),
        ("config.json", {"max_position_embeddings": 18, "model_type": "xlm-roberta"}),
        ("config.json", {"max_position_embeddings": 4, "rope_scaling": YARN}),
        ("config.json", {"max_position_embeddings": 16, "rope_parameters": YARN}),
        ("config.json", {"max_position_embeddings": 16, "rope_scaling": {**LLAMA3, "factor": 8}}),
    ],
)
def test_the_limit_is_sixteen(tmp_path, name, values):
    folder = folder_with(tmp_path, name, values)
    assert too_long(folder, 16) is None
    finding = too_long(folder, 18)
    assert (finding.severity, finding.byte_spans) == ("warning", ((60, 68),))
    assert all(word in finding.message for word in ("18 tokens", name))


@pytest.mark.parametrize("value", [int(1e30), 1e30, 2**31 - 1, -1, 0, None, True, float("inf")])
def test_a_placeholder_is_no_limit(tmp_path, value):
    assert not too_long(
        folder_with(tmp_path, "tokenizer_config.json", {"model_max_length": value}), 9
    )


def test_a_gguf_declares_its_context_length(tmp_path):
    path = gguf(tmp_path, **{"llama.context_length": 16})
    assert too_long(path, 16) is None
    assert too_long(path, 17).settings == ("llama.context_length",)
