"""Seeded random documents of tokenizer.json 2.0, and texts with the characters that 1.0 added."""

from tests.support import random_models
from toktrace.stages.pre_tokenizers import GPT2_PATTERN
from toktrace.text.byte_alphabet import ALPHABET

RECENT = [
    *"\u32ff\u061d\u166d\u07fd\u0558\ua7f1\ua7dd\u1acf\u1add\U0001246f\U000105c9\U0001ccd6\u017f",
    *["\U000105d2\u0323\u0307", "\U0001611e\U0001611e\U0001611f", "a\u1acf\u0323", "'S", "/\n"],
]
_LEAD = r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|"
_TAIL = r"| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"
HANDWRITTEN = [GPT2_PATTERN, *(_LEAD + digits + _TAIL for digits in (r"\p{N}", r"\p{N}{1,3}"))]
"""Some of the patterns that the engine recognizes, and runs without its regex library."""


def random_text(rng, most=12):
    parts = [random_models.random_text(rng, most // 2) for _ in range(2)]
    return (rng.choice(RECENT) if rng.random() < 0.4 else "").join(parts)


def random_document_1(rng):
    """A document of version 1.0 that the engine converts, as a rule."""
    return _without_twin_pieces(_random_document(rng))


def _random_document(rng):
    document = random_models.random_document(rng)
    model = document["model"]
    if model["type"] == "BPE" and rng.random() < 0.9:
        model["dropout"] = None
    if model["type"] == "BPE" and rng.random() < 0.8:
        _add_pieces(model, [f"<0x{byte:02X}>" for byte in range(256)])
    return document


def random_document_2(rng):
    """With the components, and the mixtures of them, that only version 2.0 has."""
    document = _random_document(rng) | {"version": "2.0"}
    splits = [random_models.random_pre_tokenizer(rng) for _ in range(rng.choice([0, 1, 1, 2, 3]))]
    if rng.random() < 0.9:
        splits = [split for split in splits if split["type"] not in ("ByteLevel", "Metaspace")]
    if rng.random() < 0.2:
        splits.append({"type": "Split", "pattern": {"Regex": rng.choice(HANDWRITTEN)}})
    metaspace = {
        "type": "Metaspace",
        "replacement": rng.choice("▁▁▁_ "),
        "prepend": rng.choice(["always", "first", "never"]),
        "whitespace_match": rng.choice(["only_space", "any_unicode"]),
    }
    if rng.random() < 0.3:
        mark = {"String": metaspace["replacement"]}
        splits.insert(0, {"type": "Split", "pattern": mark, "behavior": "MergedWithNext"})
    document["piece_normalizer"] = rng.choice([None, {"type": "PrefixSpace"}, *[metaspace] * 2])
    document["pre_tokenizer"] = {"type": "Sequence", "pretokenizers": splits}
    if rng.random() < 0.5:
        ends = [{"ids": rng.sample(range(3), rng.randint(0, 2))} for _ in range(2)]
        pair = [{"seq": "A"}, {"seq": "B", "type_id": 1}]
        single = [ends[0], {"seq": "A"}, ends[1]]
        document["post_processor"] = {"type": "TemplateProcessing", "single": single, "pair": pair}
    model = document["model"]
    if model["type"] == "BPE":
        model["byte_level"] = rng.random() < 0.5
    if model["type"] == "WordPiece" and rng.random() < 0.3:
        model["max_input_chars_per_word"] = None
    for token in document["added_tokens"]:
        token["control"] = rng.random() < 0.3
    for slot in ("normalizer", "pre_tokenizer", "decoder"):
        _name_syntaxes(rng, document[slot])
    return _without_twin_pieces(document)


def _without_twin_pieces(document):
    """Drop the pieces that a byte-level model reads as the bytes of others. Either may win."""
    model = document["model"]
    if model["type"] == "BPE" and (
        model.get("byte_level") or "ByteLevel" in str(document["pre_tokenizer"])
    ):
        kept = [p for p in model["vocab"] if set(p) <= set(ALPHABET) or p in ("do not", "港")]
        model["vocab"] = {piece: id_ for id_, piece in enumerate(kept)}
        model["merges"] = [pair for pair in model["merges"] if set("".join(pair)) <= set(ALPHABET)]
    return document


def _add_pieces(model, pieces):
    model["vocab"] = {p: id_ for id_, p in enumerate(dict.fromkeys([*model["vocab"], *pieces]))}


def _name_syntaxes(rng, value):
    if isinstance(value, dict) and isinstance(value.get("Regex"), str):
        syntax = rng.choice(["oniguruma", "fancy_regex"])
        value["Regex"] = {"pattern": value["Regex"], "syntax": syntax}
    elif isinstance(value, dict | list):
        for each in value.values() if isinstance(value, dict) else value:
            _name_syntaxes(rng, each)
