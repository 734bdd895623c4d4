"""Each home engine, asked for ids and offsets."""

import base64
from itertools import accumulate, pairwise
from pathlib import Path

from toktrace.formats.presets import PRESETS


def with_offsets(path):
    """A freshly loaded engine, as a function from a text to its ids and offsets."""
    if path.endswith(".json"):
        return _tokenizers(path)
    return _sentencepiece(path) if ".model" in path else _tiktoken_with_offsets(path)


def _tokenizers(path):
    from tokenizers import Tokenizer

    engine = Tokenizer.from_file(path)

    def encode(text):
        found = engine.encode(text, add_special_tokens=False)
        return found.ids, found.offsets

    return encode


def _sentencepiece(path):
    from sentencepiece import SentencePieceProcessor

    engine = SentencePieceProcessor(model_file=path, num_threads=1)

    def encode(text):
        found = engine.encode(text, return_type="offset_mapping", return_bytes=True)
        return found["ids"], found["offsets"]

    return encode


def tiktoken_engine(path):
    import tiktoken

    lines = map(bytes.split, Path(path).read_bytes().splitlines())
    ranks = {base64.b64decode(token): int(rank) for token, rank in lines}
    pattern = PRESETS["o200k_base"].pattern
    return tiktoken.Encoding("o200k", pat_str=pattern, mergeable_ranks=ranks, special_tokens={})


def _tiktoken_with_offsets(path):
    engine = tiktoken_engine(path)

    def encode(text):
        ids = engine.encode(text)
        return ids, list(pairwise(accumulate(map(len, engine.decode_tokens_bytes(ids)), initial=0)))

    return encode
