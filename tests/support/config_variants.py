"""Changes to a healthy tokenizer_config.json, which transformers 4 and 5 were asked to load."""

import json
from pathlib import Path

ANSWERS = Path(__file__).with_name("config_variants.json")
HEALTHY = Path(__file__).parents[1] / "cases" / "no-post-processor" / "fixed"
TEXT = "the Tide <pad><x>"
PAD = {"content": "<pad>", "lstrip": False, "rstrip": False, "normalized": False, "special": True}
PREFIX_SPACE_IN_FILE = "file_adds_prefix_space"

VARIANTS = {
    "healthy": {},
    "extra-list": {"extra_special_tokens": ["<pad>"]},
    "extra-empty-list": {"extra_special_tokens": []},
    "extra-null": {"extra_special_tokens": None},
    "extra-map": {"extra_special_tokens": {"image_token": "<pad>"}},
    "extra-map-new": {"extra_special_tokens": {"image_token": "<x>"}},
    "extra-text": {"extra_special_tokens": "x"},
    "additional-new": {"additional_special_tokens": ["<x>"]},
    "additional-known": {"additional_special_tokens": ["<pad>"]},
    "additional-null": {"additional_special_tokens": None},
    "additional-text": {"additional_special_tokens": "<x>"},
    "additional-object": {"additional_special_tokens": [PAD]},
    "additional-map": {"additional_special_tokens": {"a": "<pad>"}},
    "own-role-new": {"image_token": "<x>"},
    "pad-object": {"pad_token": PAD},
    "pad-tagged-object": {"pad_token": {**PAD, "__type": "AddedToken"}},
    "pad-id": {"pad_token": 2},
    "pad-list": {"pad_token": ["<pad>"]},
    "pad-null": {"pad_token": None},
    "add-special-tokens": {"add_special_tokens": False},
    "length-text": {"model_max_length": "512"},
    "length-null": {"model_max_length": None},
    "length-float": {"model_max_length": 512.0},
    "side-capital": {"padding_side": "Left"},
    "side-null": {"truncation_side": None},
    "decoder-list": {"added_tokens_decoder": []},
    "decoder-text": {"added_tokens_decoder": {"2": "<pad>"}},
    "decoder-same": {"added_tokens_decoder": {"2": PAD}},
    "decoder-flag": {"added_tokens_decoder": {"2": {**PAD, "lstrip": True}}},
    "decoder-new": {"added_tokens_decoder": {"403": {**PAD, "content": "<x>"}}},
    "prefix-in-config": {"add_prefix_space": True},
    "prefix-null": {"add_prefix_space": None},
    "prefix-in-file": {PREFIX_SPACE_IN_FILE: True},
    "prefix-in-both": {PREFIX_SPACE_IN_FILE: True, "add_prefix_space": True},
    "split-special": {"split_special_tokens": True},
    "lowercase": {"do_lower_case": True},
    "template-list": {"chat_template": ["x"]},
    "auto-map-null": {"auto_map": None},
    **{
        name: {"tokenizer_class": name}
        for name in (
            *("TokenizersBackend", "PythonBackend", "PreTrainedTokenizer", "LLaMATokenizer"),
            *("BloomTokenizer", "BloomTokenizerFast", "GPT2Tokenizer", "GPT2TokenizerFast"),
            *("Qwen3_5Tokenizer", "GPTNeoXTokenizer", "CohereTokenizer", "LlamaTokenizerFast"),
        )
    },
}


def write_variant(folder, variant):
    document, config = (
        json.loads((HEALTHY / name).read_bytes())
        for name in ("tokenizer.json", "tokenizer_config.json")
    )
    config |= variant
    document["pre_tokenizer"]["add_prefix_space"] = config.pop(PREFIX_SPACE_IN_FILE, False)
    (folder / "tokenizer_config.json").write_text(json.dumps(config))
    (folder / "tokenizer.json").write_text(json.dumps(document))
    return folder / "tokenizer.json"
