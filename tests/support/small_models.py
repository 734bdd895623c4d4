"""One small model in each format that is text, as the files' names and contents."""

import base64
import json

from toktrace.sources.samples import sample_folder

TEXT = "The tide turns at the café, 1045\r\n"


def _model(sample):
    return json.loads((sample_folder(sample) / "tokenizer.json").read_bytes())["model"]


def _lines(lines):
    return "".join(f"{line}\n" for line in lines)


def text_formats():
    """The first file of each is the one to name."""
    bpe, words = _model("byte-bpe"), _model("wordpiece")["vocab"]
    merges = [each if isinstance(each, str) else " ".join(each) for each in bpe["merges"]]
    tokens = [*(bytes([byte]) for byte in range(256)), b"ti", b"de", b"tide"]
    encoded = [base64.b64encode(token).decode() for token in tokens]
    sizes = {"default_vocab_size": len(tokens) + 20, "default_num_special_tokens": 20}
    tekken = {
        "config": {"pattern": r"\w+|\W", "version": "v3", **sizes},
        "vocab": [{"rank": i, "token_bytes": t, "token_str": None} for i, t in enumerate(encoded)],
    }
    return {
        "tokenizer.json": {
            "tokenizer.json": (sample_folder("byte-bpe") / "tokenizer.json").read_text("utf-8")
        },
        "vocab.json+merges.txt": {
            "vocab.json": json.dumps(bpe["vocab"], ensure_ascii=False),
            "merges.txt": _lines(["#version: 0.2", *merges]),
            "config.json": '{\n"model_type": "roberta"\n}\n',
        },
        "vocab.txt": {
            "vocab.txt": _lines(sorted(words, key=words.get)),
            "tokenizer_config.json": '{"tokenizer_class": "BertTokenizer", "eos_token": "1045"}\n',
        },
        "tiktoken": {"a.tiktoken": _lines(f"{token} {i}" for i, token in enumerate(encoded))},
        "tekken": {"tekken.json": json.dumps(tekken, indent=1)},
    }


def write_files(folder, files, save=str.encode):
    """Returns the path of the first."""
    folder.mkdir(parents=True, exist_ok=True)
    for name, text in files.items():
        (folder / name).write_bytes(save(text))
    return folder / next(iter(files))
