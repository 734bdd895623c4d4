"""Seeded random texts, tokenizer.json documents and SentencePiece models."""

import base64
import functools
import io
import json
import os

import sentencepiece
from tokenizers import Tokenizer

from toktrace.formats import tokenizer_json
from toktrace.formats.floats import parse_float
from toktrace.text.byte_alphabet import ALPHABET

EFFORT = int(os.environ.get("TOKTRACE_EFFORT", "1"))
"""Multiplies the number of seeds, for a longer hunt."""

WORDS = [
    "the",
    "tide",
    "at",
    "sea",
    "a",
    "to",
    "rope",
    "these",
    "Tea",
    "it's",
    "do not",
    "12",
    "345",
]
ODD = [
    *" \n\t\r\0.,!?'-_#|<>▁Ġ\x01\x1c\x85\xa0\u3000\u200b\u200d\ufeff\ufffd²½ßİΣéÉñ港灯のがｶ한🤗ﬃ…",
    *["  ", "   ", "\r\n", "e\u0301", "\u0301", "\u0323\u0307", "한", "👩‍👩‍👧", "ΑΣ", "ｶﾞ", "..."],
    *["<s>", "</s>", "<unk>", "[X]", "<0x41>", "##", "</w>", " <s> ", "<u>", "\u0e33"],
]
PATTERNS = [
    r"\s+",
    r"\d{1,3}",
    r" ?\p{L}+",
    r"[.,!?]",
    r" {2,}",
    r"t*",
    r"^.",
    r"\s+(?!\S)|\s+|\S+",
    r"(?<=a)t",
    r"[一-龥ぁ-ん]+",
]
LITERALS = [" ", "t", "th", "▁", ".", "é"]
BEHAVIORS = ["Removed", "Isolated", "MergedWithPrevious", "MergedWithNext", "Contiguous"]


def _parsed_model(data):
    from sentencepiece import sentencepiece_model_pb2  # It needs a newer protobuf than we do.

    return sentencepiece_model_pb2.ModelProto.FromString(data)


def seeds(count):
    return range(count * EFFORT)


def random_text(rng, most=12, oddness=0.4):
    parts = (
        rng.choice(ODD)
        if rng.random() < oddness
        else rng.choice(["", " ", " "]) + rng.choice(WORDS)
        for _ in range(rng.randint(0, most))
    )
    return "".join(parts)


def _flags(rng, *names):
    return {name: rng.random() < 0.5 for name in names}


def _pattern(rng):
    if rng.random() < 0.5:
        return {"String": rng.choice(LITERALS)}
    return {"Regex": rng.choice(PATTERNS)}


def _slot(rng, draw, members):
    count = rng.choice([0, 1, 1, 1, 2, 2, 3])
    stages = [draw(rng) for _ in range(count)]
    if count == 0 and rng.random() < 0.8:
        return None
    return stages[0] if count == 1 else {"type": "Sequence", members: stages}


@functools.cache
def charsmap():
    proto = _parsed_model(_trained("char", "nmt_nfkc", False, ()))
    return proto.normalizer_spec.precompiled_charsmap


def _normalizer(rng):
    plain = ["NFC", "NFD", "NFKC", "NFKD", "Lowercase", "StripAccents", "Nmt", "ByteLevel"]
    bert = _flags(rng, "clean_text", "handle_chinese_chars", "lowercase")
    # An empty match at the very start makes the engine panic, so those are left to Split.
    pattern = next(p for p in iter(lambda: _pattern(rng), None) if p != {"Regex": "t*"})
    return rng.choice(
        [
            *[{"type": rng.choice(plain)}] * 3,
            {"type": "BertNormalizer", "strip_accents": rng.choice([None, True, False]), **bert},
            {"type": "Strip", **_flags(rng, "strip_left", "strip_right")},
            {"type": "Replace", "pattern": pattern, "content": rng.choice(["", "▁", " ", "at"])},
            {"type": "Prepend", "prepend": rng.choice(["▁", " ", "a "])},
            {"type": "Precompiled", "precompiled_charsmap": base64.b64encode(charsmap()).decode()},
        ]
    )


def _byte_level(rng):
    return {"type": "ByteLevel", **_flags(rng, "add_prefix_space", "trim_offsets", "use_regex")}


def _metaspace(rng):
    scheme = rng.choice(["always", "first", "never"])
    mark = rng.choice("▁▁▁_")
    return {
        "type": "Metaspace",
        "replacement": mark,
        "prepend_scheme": scheme,
        **_flags(rng, "split"),
    }


def random_pre_tokenizer(rng):
    plain = ["BertPreTokenizer", "Whitespace", "WhitespaceSplit", "UnicodeScripts"]
    behavior = rng.choice(BEHAVIORS)
    return rng.choice(
        [
            *[{"type": rng.choice(plain)}, _byte_level(rng), _metaspace(rng)] * 2,
            *[
                {
                    "type": "Split",
                    "pattern": _pattern(rng),
                    "behavior": behavior,
                    **_flags(rng, "invert"),
                }
            ]
            * 2,
            {"type": "Punctuation", "behavior": behavior},
            {"type": "Digits", **_flags(rng, "individual_digits")},
            {"type": "CharDelimiterSplit", "delimiter": rng.choice(" t港")},
            {"type": "FixedLength", "length": rng.randint(1, 6)},
        ]
    )


def _post_processor(rng):
    ends = {"sep": ["</s>", 2], "cls": ["<s>", 1]}
    text = {"Sequence": {"id": "A", "type_id": 0}}
    single = [{"SpecialToken": {"id": "x", "type_id": 0}} for _ in range(rng.randint(0, 2))]
    single += [text] * rng.choice([1, 1, 1, 1, 2])
    rng.shuffle(single)
    named = {"x": {"id": "x", "ids": [1, 2], "tokens": ["<s>", "</s>"]}}
    pair = [text, {"Sequence": {"id": "B", "type_id": 1}}]
    return rng.choice(
        [
            {"type": "BertProcessing", **ends},
            {
                "type": "RobertaProcessing",
                **ends,
                **_flags(rng, "trim_offsets", "add_prefix_space"),
            },
            {"type": "TemplateProcessing", "single": single, "pair": pair, "special_tokens": named},
            _byte_level(rng),
        ]
    )


def _decoder(rng):
    return rng.choice(
        [
            {"type": "BPEDecoder", "suffix": rng.choice(["</w>", "e"])},
            {"type": "WordPiece", "prefix": rng.choice(["##", "t"]), **_flags(rng, "cleanup")},
            {
                "type": "CTC",
                "pad_token": "<unk>",
                "word_delimiter_token": "|",
                **_flags(rng, "cleanup"),
            },
            {"type": "Replace", "pattern": _pattern(rng), "content": rng.choice(["", " ", "é"])},
            {"type": "Strip", "content": rng.choice(" t"), "start": rng.randint(0, 2), "stop": 0},
            {"type": "Fuse"},
            {"type": "ByteFallback"},
            _byte_level(rng),
            _metaspace(rng),
        ]
    )


def _model(rng):
    pieces = ["<unk>", "<s>", "</s>"]
    alphabet = {*"".join(WORDS + ODD), *ALPHABET}
    coverage = rng.choice([1, 1, 0.9])
    chars = [char for char in sorted(alphabet) if rng.random() < coverage]
    if rng.random() < 0.5:
        pieces += [f"<0x{byte:02X}>" for byte in range(256) if rng.random() < coverage]
    sample = "".join(rng.choice("▁Ġ ") + rng.choice(WORDS) for _ in range(60))
    stretches = [
        sample[(at := rng.randrange(len(sample))) : at + rng.randint(2, 5)] for _ in range(80)
    ]
    kind = rng.choice(["BPE", "BPE", "BPE", "Unigram", "Unigram", "WordPiece", "WordLevel"])
    if kind == "BPE":
        return _bpe(rng, pieces, chars, stretches)
    pieces = list(dict.fromkeys(pieces + chars + stretches))
    if kind == "Unigram":
        scored = [[p, -rng.choice([rng.randint(1, 4), rng.random() * 9])] for p in pieces]
        return {"type": kind, "vocab": scored, "unk_id": 0, **_flags(rng, "byte_fallback")}
    prefix = rng.choice(["##", "##", "", "▁"])
    pieces = dict.fromkeys(pieces + [prefix + piece for piece in pieces if rng.random() < 0.9])
    model = {"type": kind, "vocab": {p: i for i, p in enumerate(pieces)}, "unk_token": "<unk>"}
    limit = rng.choice([100, 6])
    return {**model, "continuing_subword_prefix": prefix, "max_input_chars_per_word": limit}


def _bpe(rng, pieces, chars, stretches):
    prefix, suffix = rng.choice(["", "", "##"]), rng.choice(["", "", "</w>"])
    marked = [p + c + s for p in sorted({"", prefix}) for s in sorted({"", suffix}) for c in chars]
    known, merges = dict.fromkeys(pieces + marked), []
    for stretch in stretches:
        parts = [prefix + char for char in stretch]
        parts[0] = rng.choice([parts[0], stretch[0]])
        parts[-1] += rng.choice(["", suffix])
        while len(parts) > 1 and all(part in known for part in parts):
            at = rng.randrange(len(parts) - 1)
            merges.append(parts[at : at + 2])
            parts[at : at + 2] = [parts[at] + parts[at + 1][len(prefix) :]]
            known[parts[at]] = None
    if rng.random() < 0.5:
        rng.shuffle(merges)
    return {
        "type": "BPE",
        "vocab": {piece: index for index, piece in enumerate(dict.fromkeys([*known, *WORDS]))},
        "merges": merges,
        "dropout": rng.choice([None] * 8 + [0.0, 1.0]),
        "unk_token": rng.choice(["<unk>", "<unk>", None]),
        "continuing_subword_prefix": prefix or None,
        "end_of_word_suffix": suffix or None,
        **_flags(rng, "fuse_unk", "byte_fallback"),
        "ignore_merges": rng.random() < 0.2,
    }


def random_document(rng):
    """A tokenizer.json, drawn from every component type and flag."""
    contents = ["<s>", "</s>", "<unk>", "[X]", "<u>", "tide", "ti", "É", "  ", "a t", "港"]
    flags = ("single_word", "lstrip", "rstrip", "normalized", "special")
    added = [
        {"id": rng.randrange(2000), "content": content, **_flags(rng, *flags)}
        for content in rng.sample(contents, rng.randint(0, 4))
    ]
    return {
        "version": "1.0",
        "added_tokens": added,
        "normalizer": _slot(rng, _normalizer, "normalizers"),
        "pre_tokenizer": _slot(rng, random_pre_tokenizer, "pretokenizers"),
        "model": _model(rng),
        "post_processor": _slot(rng, _post_processor, "processors") if rng.random() < 0.7 else None,
        "decoder": _slot(rng, _decoder, "decoders"),
    }


def ours(document):
    return tokenizer_json.read(json.loads(json.dumps(document), parse_float=parse_float), print)


def theirs(document):
    return Tokenizer.from_str(json.dumps(document))


@functools.cache
def _trained(model_type, rule, byte_fallback, options):
    import random

    rng, out = random.Random(0), io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=(random_text(rng, oddness=0.03) + " sea" for _ in range(300)),
        model_writer=out,
        model_type=model_type,
        normalization_rule_name=rule,
        byte_fallback=byte_fallback,
        vocab_size=150 + 256 * byte_fallback,
        hard_vocab_limit=False,
        character_coverage=0.998,
        minloglevel=2,
        num_threads=1,
        **{name: list(value) if isinstance(value, tuple) else value for name, value in options},
    )
    return out.getvalue()


def random_sentencepiece(rng):
    """A model trained with random options, and then given random flags and unused pieces."""
    options = {
        "user_defined_symbols": rng.choice([(), ("<u>", "ti"), ("▁▁", "ﬃ", "[X]"), ("  ", "a t")]),
        "control_symbols": rng.choice([(), ("<c>",)]),
        **_flags(rng, "split_by_whitespace", "allow_whitespace_only_pieces", "split_digits"),
        "treat_whitespace_as_suffix": rng.random() < 0.25,
        "bos_id": rng.choice([1, 1, -1]),
    }
    model_type = rng.choice(["unigram", "unigram", "bpe", "bpe", "word", "char"])
    data = _trained(model_type, "identity", rng.random() < 0.5, tuple(options.items()))
    proto = _parsed_model(data)
    spec = proto.normalizer_spec
    spec.precompiled_charsmap = rng.choice([b"", charsmap()])
    spec.add_dummy_prefix, spec.remove_extra_whitespaces = rng.random() < 0.7, rng.random() < 0.6
    spec.escape_whitespaces = rng.random() < 0.9
    if rng.random() < 0.15:
        proto.denormalizer_spec.CopyFrom(spec)
    unused, rounded = rng.choice([0, 0, 0.2]), rng.random() < 0.3
    for piece in proto.pieces:
        if piece.type == piece.NORMAL and rng.random() < unused:
            piece.type = piece.UNUSED
        if rounded:  # Ties, and sums that float32 cannot hold exactly.
            piece.score = round(piece.score / 2) * 1.1
    return proto.SerializeToString()
