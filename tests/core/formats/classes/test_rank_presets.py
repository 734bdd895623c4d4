"""A rank file whose folder's configs give its pattern and special tokens."""

import json
import random

import pytest
import tiktoken
from transformers import AutoTokenizer

from tests.support.rank_files import random_tokens, rank_lines
from toktrace.sources.resolve import open_source

TEXTS = ["Hello世界abc汉字ABC's 12345 ÉCOLE\n\n  x", "[BOS]<|im_end|>a<|reserved_token_{}|>[EOS]"]
TOKENS = random_tokens(random.Random(0), TEXTS[:1] * 3)
_UPPER = r"[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}&&[^\p{Han}]]"
_LOWER = r"[\p{Ll}\p{Lm}\p{Lo}\p{M}&&[^\p{Han}]]"
_LEAD, _ENDING = r"[^\r\n\p{L}\p{N}]?", "(?i:'s|'t|'re|'ve|'m|'ll|'d)?"
KIMI = (
    rf"[\p{{Han}}]+|{_LEAD}{_UPPER}*{_LOWER}+{_ENDING}|{_LEAD}{_UPPER}+{_LOWER}*{_ENDING}"
    r"|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"
)
NAMED = {"[BOS]": len(TOKENS), "[EOS]": len(TOKENS) + 1, "<|im_end|>": len(TOKENS) + 3}


def folder_with(folder, name, **config):
    (folder / name).write_bytes(rank_lines(TOKENS))
    listed = {id_: {"content": piece, "special": True} for piece, id_ in NAMED.items()}
    config |= {"added_tokens_decoder": listed, "bos_token": "[BOS]", "eos_token": "[EOS]"}
    (folder / "tokenizer_config.json").write_text(json.dumps(config))
    return folder


@pytest.mark.parametrize("source", ["", "tiktoken.model"])
def test_kimi_splits_at_han_and_reserves_256_ids(tmp_path, source):
    code = {"AutoTokenizer": ["tokenization_kimi.TikTokenTokenizer", None]}
    folder_with(tmp_path, "tiktoken.model", tokenizer_class="TikTokenTokenizer", auto_map=code)
    last = len(TOKENS) + 255
    engine = tiktoken.Encoding(
        "kimi",
        pat_str=KIMI,
        mergeable_ranks={token: rank for rank, token in enumerate(TOKENS)},
        special_tokens=NAMED | {f"<|reserved_token_{last}|>": last},
    )
    pipeline = open_source(tmp_path / source)
    for text in TEXTS:
        expected = engine.encode(text.format(last), allowed_special="all")
        assert pipeline.encode(text.format(last)) == expected
    assert (pipeline.size, pipeline.origin.warnings, pipeline.origin.notes) == (last + 1, (), ())


def test_the_generic_class_numbers_its_tokens_as_transformers_does(tmp_path, monkeypatch):
    monkeypatch.setenv("TIKTOKEN_CACHE_DIR", "")
    config = {"add_bos_token": True, "add_eos_token": True, "pad_token": "a<|"}
    folder_with(tmp_path, "tokenizer.model", tokenizer_class="PreTrainedTokenizerFast", **config)
    ours, theirs = open_source(tmp_path), AutoTokenizer.from_pretrained(tmp_path)
    for text in (*TEXTS, f"<|reserved_token_{len(TOKENS) + 2}|>"):
        assert ours.encode(text) == theirs.encode(text)
