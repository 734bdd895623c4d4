"""Each class's ids and decoded text, against AutoTokenizer on the same folder."""

import random

import pytest
from tokenizers import Tokenizer
from transformers import AutoTokenizer

import toktrace
from tests.support.class_folders import CLASSES, GENERIC, SPECIALS, write_folder
from tests.support.invariants import assert_consistent
from tests.support.random_windows import columns
from toktrace.formats.classes.choice import default_tokens
from toktrace.formats.classes.python_classes import PYTHON_CLASSES
from toktrace.formats.json_writer import tokenizer_text
from toktrace.pipeline.flags import EncodeFlags
from toktrace.sources.resolve import open_source

pytestmark = pytest.mark.filterwarnings("ignore:Recommended. pip install sacremoses")
NEW = ["<new>", "<Tool>", "ferry", "<|im_end|>", "<|startoftext|>", "<|padding|>"]
ATOMS = [
    *("The", "ferry", " the", " token", "It's", " n't", " do not", " .", " ' ", ",", "1045", "LL"),
    *(" ", " ", "  ", "   ", "\n", "\n\n", "\t", "\r\n", "\xa0", "\u3000", "\x1c", "\0", "▁", "|"),
    *("café", "cafe\u0301", "ﬁ", "ß", "İ", "ΟΣ", "潮", "🤗", "``", "''", "(", "<0x41>", "CH", "_"),
    *("<extra_id_0>", "<extra_id_99>", "<unk_5>", "<mask_1>", "<mask_2>", "<eop>", "<s>NOTUSED"),
    *(
        "<bos>",
        "<eos>",
        "▁<PRE>",
        "en_XX",
        "eng_Latn",
        "__de__",
        ">>de<<",
        ">>xx<<",
        ">>",
        "<|1.20|>",
    ),
    *SPECIALS,
    *NEW,
]
SWITCHES = """
    do_lower_case strip_accents tokenize_chinese_chars add_prefix_space legacy keep_accents
    split_by_punct legacy_behaviour predict_timestamps
"""
VALUES = {
    "WhisperTokenizer": {"language": ["de", "English", None], "task": ["translate", "transcribe"]},
    "MBartTokenizer": {"src_lang": ["de_DE", None]},
    "MBart50Tokenizer": {"src_lang": ["sl_SI", None]},
    "M2M100Tokenizer": {"src_lang": ["de", None], "language_codes": ["m2m100", "wmt21"]},
    "T5Tokenizer": {"extra_ids": [0, 3]},
    "ByT5Tokenizer": {"extra_ids": [0, 3]},
    "PegasusTokenizer": {"offset": [6], "mask_token_sent": ["<mask_1>", None]},
    "Wav2Vec2CTCTokenizer": {
        "word_delimiter_token": ["|", "_"],
        "replace_word_delimiter_char": ["-"],
    },
}


def assert_as_transformers(folder, rng, text_count=12):
    ours, theirs = open_source(folder), AutoTokenizer.from_pretrained(folder)
    named = theirs.special_tokens_map
    assert {role: ours.origin.named_tokens.get(role) for role in named} == named
    for _ in range(text_count):
        text = "".join(rng.choices(ATOMS, k=rng.randrange(12)))
        assert_consistent(ours, text)
        for add, parse in ((True, True), (False, True), (True, False)):
            ids = theirs.encode(text, add_special_tokens=add, split_special_tokens=not parse)
            assert ours.encode(text, EncodeFlags(add, parse)) == ids, text
            for skip in (True, False):
                assert ours.decode(ids, skip) == theirs.decode(ids, skip_special_tokens=skip), text
    ids = rng.choices([id_ for id_, _ in ours.entries()], k=30)
    assert ours.decode(ids) == theirs.decode(ids)
    assert_same_pairs(toktrace.Tokenizer(ours), theirs)
    return ours, theirs


def assert_same_pairs(ours, theirs):
    texts = "The ferry</s>", "It's the token at 1045, café"
    if not theirs.is_fast:
        assert ours.tokenize(*texts).ids == theirs(*texts)["input_ids"]
        return
    limit = {"max_length": len(theirs(*texts)["input_ids"]) - 2, "truncation": "only_second"}
    expected = theirs(*texts, return_overflowing_tokens=True, **limit).encodings
    assert columns(ours.tokenize(*texts, **limit)) == columns(expected[0])


@pytest.mark.parametrize("name", CLASSES)
def test_a_class_with_its_defaults(tmp_path, name):
    ours, theirs = assert_as_transformers(write_folder(tmp_path, name), random.Random(name), 40)
    assert ours.origin.facts["class_folder"] == str(tmp_path)
    if name not in PYTHON_CLASSES:
        assert {piece: id_ for id_, piece in ours.entries()} == theirs.get_vocab()
        saved, texts = Tokenizer.from_str(tokenizer_text(ours)), ("The tide</s> turns", "at 1045")
        theirs.backend_tokenizer.encode_special_tokens = False
        found, expected = saved.encode(*texts), theirs.backend_tokenizer.encode(*texts)
        assert (found.ids, found.type_ids) == (expected.ids, expected.type_ids)


def random_configs(rng, name):
    def flags(content, *names):
        names = ("lstrip", "rstrip", "normalized", *names)
        names += () if name in PYTHON_CLASSES else ("single_word",)
        return {"content": content, **{each: rng.random() < 0.4 for each in names}}

    def some(items, limit=3):
        return rng.sample(items, rng.randrange(limit))

    config = {"tokenizer_class": name + ("" if name == GENERIC else rng.choice(["", "Fast"]))}
    switches = some(SWITCHES.split(), 8) + some(["add_bos_token", "add_eos_token"])
    switches += (
        some(["clean_up_tokenization_spaces"], 2)
        if "[CLS]" not in default_tokens(name).values() and name != "MPNetTokenizer"
        else []
    )
    config |= {switch: rng.random() < 0.5 for switch in switches}
    config |= {k: rng.choice(it) for k, it in VALUES.get(name, {}).items() if rng.random() < 0.6}
    roles = ["bos_token", "eos_token", "pad_token", "mask_token", "cls_token", "image_token"]
    for role in some(roles):
        piece = rng.choice(NEW if name == "NllbTokenizer" else SPECIALS + NEW)
        config[role] = rng.choice([piece, {"__type": "AddedToken", **flags(piece)}])
    if rng.random() < 0.4:
        config[rng.choice(["additional_special_tokens", "extra_special_tokens"])] = some(NEW)
    is_python = name in PYTHON_CLASSES  # These keep the declared id, even for a known piece.
    pieces = rng.sample(NEW if is_python else SPECIALS + NEW, 4)
    if rng.random() < 0.5:
        first_id = 900 if is_python else rng.choice([900, 40])
        config["added_tokens_decoder"] = {
            str(first_id - i): flags(piece, "special") for i, piece in enumerate(pieces)
        }
    tokens = {role: rng.choice([p := rng.choice(NEW), flags(p)]) for role in some(roles[:-1])}
    if rng.random() < 0.4 and name not in ("ByT5Tokenizer",):
        tokens["additional_special_tokens"] = some(NEW)
    return {
        "tokenizer_config.json": config,
        "special_tokens_map.json": tokens,
        "added_tokens.json": {piece: 900 - i for i, piece in enumerate(some(NEW))},
    }


def check_random_folder(folder, name, seed):
    """False if transformers cannot load what was drawn, or cannot decode it rightly."""
    rng = random.Random(f"{name} {seed}")
    write_folder(folder, name, random_configs(rng, name), seed)
    try:
        theirs = AutoTokenizer.from_pretrained(folder)
    except Exception:  # tokenizers raises nothing narrower.
        return False
    # A token that is added twice, first as `normalized`, decodes by the flag that it has lost.
    for id_, token in theirs.added_tokens_decoder.items():
        if not token.normalized and theirs.convert_ids_to_tokens(id_) != token.content:
            return False
    assert_as_transformers(folder, rng)
    return True


@pytest.mark.parametrize("name", CLASSES)
def test_a_class_with_random_settings_and_added_tokens(tmp_path_factory, name):
    compared = [check_random_folder(tmp_path_factory.mktemp("model"), name, n) for n in range(7)]
    assert sum(compared) >= 3
