"""Folders without a tokenizer.json for each class of transformers, from tiny trained models."""

import io
import json
from functools import cache
from pathlib import Path

import sentencepiece
from tokenizers import Tokenizer, models, pre_tokenizers, trainers

from toktrace.formats.classes.python_classes import PYTHON_CLASSES
from toktrace.formats.classes.table import RECIPES

TEXT = Path(__file__).parents[2] / "sample_models" / "text.txt"
GENERIC = "TokenizersBackend"
CLASSES = (*RECIPES, *PYTHON_CLASSES, GENERIC)
SPECIALS = "[PAD] [UNK] [CLS] [SEP] [MASK] <s> </s> <pad> <unk> <mask> <|endoftext|>".split()  # noqa: SIM905
WHISPER_TOKENS = [
    f"<|{name}|>"
    for name in "startoftranscript en zh de translate transcribe startofprev notimestamps".split()  # noqa: SIM905
]
_CORPUS = ["The ferry waits at the café, and the tide turns at 1045. It's Monday's ferry!"] * 3
_RAW = {
    "normalization_rule_name": "identity",
    "remove_extra_whitespaces": False,
    "byte_fallback": True,
}
_STYLES = {
    "unigram": {},
    "unigram-raw": _RAW,
    "unigram-t5": {"pad_id": 0, "eos_id": 1, "unk_id": 2, "bos_id": -1},
    "unigram-bert": {
        "pad_id": 0,
        "unk_id": 1,
        "bos_id": -1,
        "eos_id": -1,
        "control_symbols": ["[CLS]", "[SEP]", "[MASK]"],
        "user_defined_symbols": ["(", "<eop>"],
    },
    "bpe": {"model_type": "bpe", "user_defined_symbols": ["<eop>"]},
    "bpe-llama": {"model_type": "bpe", **_RAW, "allow_whitespace_only_pieces": True},
    "bpe-gemma": {
        "model_type": "bpe",
        "add_dummy_prefix": False,
        **_RAW,
        "pad_id": 0,
        "eos_id": 1,
        "bos_id": 2,
        "unk_id": 3,
        "bos_piece": "<bos>",
        "eos_piece": "<eos>",
        "user_defined_symbols": ["<mask>", "<eop>", "\n\n", "▁▁"],
    },
}
_STYLES_OF = {
    "Unigram": ["unigram", "unigram-raw"],
    "BPE": ["bpe-llama", "bpe", "bpe-gemma"],
    "T5Tokenizer": ["unigram-t5"],
    "PegasusTokenizer": ["unigram-t5"],
    "AlbertTokenizer": ["unigram-bert"],
    "BigBirdTokenizer": ["unigram-bert", "unigram"],
    "DebertaV2Tokenizer": ["unigram-bert", "unigram-raw"],
    "NllbTokenizer": ["bpe"],
}


@cache
def sentencepiece_model(style):
    model = io.BytesIO()
    options = _STYLES[style]
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(TEXT.read_text("utf-8").splitlines()[:60]),
        model_writer=model,
        vocab_size=560 if options.get("byte_fallback") else 300,
        hard_vocab_limit=False,
        minloglevel=3,
        num_threads=1,
        **options,
    )
    return model.getvalue()


@cache
def trained_bpe(style):
    """A vocabulary and its merges."""
    marks = {
        "suffix": {"end_of_word_suffix": "</w>"},
        "prefix": {"continuing_subword_prefix": "##"},
    }
    options = marks.get("suffix" if style == "clip" else style, {})
    engine = Tokenizer(models.BPE())
    engine.pre_tokenizer = {
        "bytes": pre_tokenizers.ByteLevel(),
        "whisper": pre_tokenizers.ByteLevel(),
        "metaspace": pre_tokenizers.Metaspace(),
    }.get(style, pre_tokenizers.Whitespace())
    if style in ("bytes", "clip", "whisper"):
        options = {**options, "initial_alphabet": pre_tokenizers.ByteLevel.alphabet()}
    specials = SPECIALS + {"clip": ["<|startoftext|>"], "whisper": WHISPER_TOKENS}.get(style, [])
    trainer = trainers.BpeTrainer(special_tokens=specials, show_progress=False, **options)
    engine.train_from_iterator(_CORPUS, trainer)
    model = json.loads(engine.to_str())["model"]
    return model["vocab"], [" ".join(pair) for pair in model["merges"]]


def write_bpe(folder, style="bytes", names=("vocab.json", "merges.txt")):
    vocabulary, merges = trained_bpe(style)
    (folder / names[0]).write_text(json.dumps(vocabulary))
    (folder / names[1]).write_text("\n".join(["#version: 0.2", *merges, ""]), "utf-8")


def write_folder(folder, class_name, configs=None, variant=0):
    """The files that the class reads. Each `variant` takes the next .model that suits it."""
    if configs is None:
        configs = {"tokenizer_config.json": {"tokenizer_class": class_name}}
    row = RECIPES.get(class_name) or PYTHON_CLASSES.get(class_name)
    file = row.file if row else "tokenizer.model"
    documents = dict(configs)
    if file == "vocab.txt":
        (folder / file).write_text("\n".join([*trained_bpe("prefix")[0], ""]), "utf-8")
    elif class_name == "Wav2Vec2CTCTokenizer":
        pieces = ["<pad>", "<s>", "</s>", "<unk>", "|", *"ETAONIHSRDLUMWCFGYPB'ethaÉ_", "CH"]
        documents[file] = {piece: id_ for id_, piece in enumerate(pieces)}
    elif file == "vocab.json":
        write_bpe(
            folder,
            {"CLIPTokenizer": "clip", "WhisperTokenizer": "whisper"}.get(class_name, "bytes"),
        )
    elif file:
        styles = _STYLES_OF.get(class_name) or _STYLES_OF.get(getattr(row, "model", None))
        styles = styles or list(_STYLES)
        data = sentencepiece_model(styles[variant % len(styles)])
        (folder / file).write_bytes(data)
        if class_name in PYTHON_CLASSES:
            (folder / "target.spm").write_bytes(data)
            documents["vocab.json"] = _shuffled_ids(data)
    for name, document in documents.items():
        (folder / name).write_text(json.dumps(document))
    return folder


def _shuffled_ids(data):
    """Most of a model's pieces and some of another's, in a new order."""
    model = sentencepiece.SentencePieceProcessor(model_proto=data)
    own = [model.id_to_piece(id_) for id_ in reversed(range(len(model))) if id_ % 17]
    pieces = ["</s>", "<unk>", ">>de<<", ">>fr<<", "潮", "▁Fähre", *own, "<pad>"]
    return {piece: id_ for id_, piece in enumerate(dict.fromkeys(pieces))}
