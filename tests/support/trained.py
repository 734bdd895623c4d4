"""Healthy tokenizers of each family, trained by `tokenizers`, as documents to break."""

import copy
import functools
import json
from pathlib import Path

from tokenizers import (
    Tokenizer,
    decoders,
    models,
    normalizers,
    pre_tokenizers,
    processors,
    trainers,
)

TEXT = Path(__file__).parents[2] / "sample_models" / "text.txt"
SPECIALS = ["[?]", "<go>", "<stop>", "<fill>"]
BYTE_TOKENS = [f"<0x{byte:02X}>" for byte in range(256)]


def _suffix_bpe():
    tok = Tokenizer(models.BPE(unk_token="[?]"))
    tok.pre_tokenizer, tok.decoder = pre_tokenizers.Whitespace(), decoders.BPEDecoder("¶")
    return tok, trainers.BpeTrainer, {"end_of_word_suffix": "¶"}


def _prefix_bpe():
    tok = Tokenizer(models.BPE(unk_token="[?]"))
    tok.pre_tokenizer, tok.decoder = pre_tokenizers.Whitespace(), decoders.WordPiece("@@")
    return tok, trainers.BpeTrainer, {"continuing_subword_prefix": "@@"}


def _wordpiece():
    tok = Tokenizer(models.WordPiece(unk_token="[?]"))
    tok.normalizer = normalizers.BertNormalizer(lowercase=False)
    tok.pre_tokenizer, tok.decoder = pre_tokenizers.BertPreTokenizer(), decoders.WordPiece("++")
    return tok, trainers.WordPieceTrainer, {"continuing_subword_prefix": "++"}


def _byte_level():
    tok = Tokenizer(models.BPE())
    tok.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    tok.decoder = decoders.ByteLevel()
    return tok, trainers.BpeTrainer, {"initial_alphabet": pre_tokenizers.ByteLevel.alphabet()}


def _metaspace():
    tok = Tokenizer(models.BPE(unk_token="[?]", byte_fallback=True))
    tok.pre_tokenizer = pre_tokenizers.Metaspace(prepend_scheme="first")
    steps = decoders.Replace("▁", " "), decoders.ByteFallback(), decoders.Fuse()
    tok.decoder = decoders.Sequence([*steps, decoders.Strip(" ", 1, 0)])
    return tok, trainers.BpeTrainer, {"special_tokens": SPECIALS + BYTE_TOKENS}


def _unigram():
    tok = Tokenizer(models.Unigram())
    tok.pre_tokenizer = pre_tokenizers.Metaspace("_", "first")
    tok.decoder = decoders.Metaspace("_", "first")
    return tok, trainers.UnigramTrainer, {"unk_token": "[?]"}


def _word_level():
    tok = Tokenizer(models.WordLevel(unk_token="[?]"))
    tok.pre_tokenizer = pre_tokenizers.Whitespace()
    return tok, trainers.WordLevelTrainer, {}


FAMILIES = {
    "suffix": _suffix_bpe,
    "prefix": _prefix_bpe,
    "wordpiece": _wordpiece,
    "bytes": _byte_level,
    "metaspace": _metaspace,
    "unigram": _unigram,
    "words": _word_level,
}


@functools.cache
def _trained(family):
    tok, trainer, arguments = FAMILIES[family]()
    arguments = {"vocab_size": 700, "special_tokens": SPECIALS, "show_progress": False, **arguments}
    tok.train([str(TEXT)], trainer(**arguments))
    tok.post_processor = processors.TemplateProcessing(
        single="<go> $A", special_tokens=[("<go>", tok.token_to_id("<go>"))]
    )
    document = json.loads(tok.to_str())
    document["added_tokens"] = document["added_tokens"][: len(SPECIALS)]
    return document


def healthy(family):
    """A tokenizer.json, and a tokenizer_config.json to go with it."""
    config = {"bos_token": "<go>", "eos_token": "<stop>", "pad_token": "<fill>"}
    return copy.deepcopy(_trained(family)), config


def write(folder, document, config):
    for name, content in (("tokenizer.json", document), ("tokenizer_config.json", config)):
        (folder / name).write_text(json.dumps(content), encoding="utf-8")
    return folder / "tokenizer.json"
