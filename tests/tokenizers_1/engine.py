"""One component of `tokenizers` 1.0, before a model whose ids spell out each word."""

import json

from tokenizers import Tokenizer

from tests.support.random_models import ours
from toktrace.text.byte_alphabet import ALPHABET

_PIECES = [*ALPHABET, *(char + "</w>" for char in ALPHABET)]
_MODEL = {"type": "BPE", "byte_level": True, "end_of_word_suffix": "</w>", "merges": []}
_MODEL["vocab"] = {piece: id_ for id_, piece in enumerate(_PIECES)}


def document(**components):
    return {"version": "2.0", "model": _MODEL, **components}


def our_encode(**components):
    return ours(document(**components)).encode


def their_encode(**components):
    engine = Tokenizer.from_str(json.dumps(document(**components))).compile()
    return lambda text: engine.encode(text).ids
