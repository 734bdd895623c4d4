"""Random post-processors and calls, for pairs, truncation and padding."""

from tests.support.random_models import random_document, random_text
from toktrace.pipeline.window_options import SIDES, STRATEGIES

ENDS = {"sep": ["</s>", 2], "cls": ["<s>", 1]}
COLUMNS = ("ids", "type_ids", "sequence_ids", "word_ids")


def _template(rng, texts):
    parts = [{"Sequence": {"id": name, "type_id": rng.randint(0, 3)}} for name in texts]
    for _ in range(rng.randint(0, 3)):
        token = {"SpecialToken": {"id": rng.choice("xy"), "type_id": rng.randint(0, 3)}}
        parts.insert(rng.randint(0, len(parts)), token)
    return parts


def _post_processor(rng):
    flags = {"trim_offsets": False, "add_prefix_space": False}
    template = {
        "type": "TemplateProcessing",
        "single": _template(rng, rng.choice(["A"] * 8 + ["AA"])),
        "pair": _template(rng, rng.choice(["AB"] * 8 + ["BA", "ABA", "B"])),
        "special_tokens": {
            "x": {"id": "x", "ids": [1, 2], "tokens": ["<s>", "</s>"]},
            "y": {"id": "y", "ids": [2], "tokens": ["</s>"]},
        },
    }
    others = [
        {"type": "BertProcessing", **ENDS},
        {"type": "RobertaProcessing", **ENDS, **flags},
        {"type": "ByteLevel", **flags},
    ]
    return rng.choice([template, template, *others])


def with_random_ends(rng, document):
    """With another post-processor, and perhaps stored truncation and padding."""
    several = {"type": "Sequence", "processors": [_post_processor(rng) for _ in range(2)]}
    document = document | {
        "post_processor": rng.choice([None, several, *[_post_processor(rng)] * 3])
    }
    if rng.random() < 0.3:
        document["truncation"] = {
            "max_length": rng.randint(0, 30),
            "stride": rng.choice([0, 0, 1, 3]),
            "strategy": rng.choice(["LongestFirst", "LongestFirst", "OnlyFirst", "OnlySecond"]),
            "direction": rng.choice(["Left", "Right"]),
        }
    if rng.random() < 0.3:
        document["padding"] = {
            "strategy": rng.choice(["BatchLongest", {"Fixed": rng.randint(0, 30)}]),
            "direction": rng.choice(["Left", "Right"]),
            "pad_to_multiple_of": rng.choice([None, 4]),
            "pad_id": 0,
            "pad_type_id": rng.randint(0, 3),
            "pad_token": "<unk>",
        }
    return document


def random_pair_document(rng):
    return with_random_ends(rng, random_document(rng))


def applied_limits(document):
    """The options that apply what the file stores, as its engine does unasked."""
    return {f"{slot}.enabled": True for slot in ("truncation", "padding") if document.get(slot)}


def random_call(rng, text=random_text):
    """The arguments of `tokenize`."""
    call = {
        "text": text(rng, rng.choice([1, 4, 12])),
        "pair": rng.choice([None, "", *[text(rng, rng.choice([4, 12]))] * 4]),
        "add_special": rng.random() < 0.8,
        "parse_special": rng.random() < 0.8,
    }
    if rng.random() < 0.8:
        call |= {
            "max_length": rng.randint(0, rng.choice([8, 30, 30, 60])),
            "stride": rng.choice([0, 0, 1, 2, 5]),
            "truncation": rng.choice([*STRATEGIES, "longest_first"]),
            "truncation_side": rng.choice(SIDES),
        }
    return call


def columns(encoding):
    """Of each window, from our result or from the engine's."""
    windows = (encoding, *encoding.overflowing)
    return [{name: getattr(window, name) for name in COLUMNS} for window in windows]
