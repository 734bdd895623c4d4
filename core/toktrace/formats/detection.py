"""Which format a file is in, told by its content, and what it is when it is no tokenizer."""

from __future__ import annotations

import re
from itertools import islice
from typing import Any, Literal

from toktrace.base.errors import TokenizerError
from toktrace.formats.file import HEAD_BYTES, ModelFile

Kind = Literal["json", "gguf", "sentencepiece", "ranks", "merges.txt", "vocab.txt"]
JsonKind = Literal["tokenizer.json", "tekken", "vocab.json"]

FORMATS = (
    "tokenizer.json, a SentencePiece .model, GGUF, a tiktoken rank file, tekken.json, "
    "vocab.json with merges.txt, or vocab.txt"
)
_NAME_ITS_FOLDER = "name the tokenizer's file beside it, or their folder"
_WEIGHTS = f"holds model weights ({{}}), not a tokenizer; {_NAME_ITS_FOLDER}".format
_PACKED = "is {}; unpack it and name the tokenizer's file inside".format
_SIGNATURES = (
    (rb"\x1f\x8b", _PACKED("compressed with gzip")),
    (rb"\xfd7zXZ\0", _PACKED("compressed with xz")),
    (rb"BZh\d1AY", _PACKED("compressed with bzip2")),
    (rb"\x28\xb5\x2f\xfd", _PACKED("compressed with zstd")),
    (rb"7z\xbc\xaf", _PACKED("a 7z archive")),
    (rb".{257}ustar[\0 ]", _PACKED("a tar archive")),
    (rb"PK\x03\x04.{26,300}?(data\.pkl|\.npy)", _WEIGHTS("a PyTorch or NumPy zip archive")),
    (rb"PK(\x03\x04|\x05\x06)", _PACKED("a zip archive")),
    (rb"\x80[\x02-\x05]", _WEIGHTS("or some other pickle, which is never run")),
    (rb"\x08[\x01-\x20][\x12\x1a\x22\x28\x32\x3a\x42]", _WEIGHTS("ONNX")),
    (rb"\x89HDF", _WEIGHTS("HDF5")),
    (rb"\x93NUMPY", _WEIGHTS("NumPy")),
    (rb"....TFL3", _WEIGHTS("TensorFlow Lite")),
    (rb"(lmgg|fmgg|tjgg).\0", "is GGML, which llama.cpp no longer reads; convert it to GGUF"),
    (rb"\0{64}", "starts with zero bytes, as an unfinished download does; fetch it again"),
)
_STAND_INS = (
    (
        r"version https://(git-lfs|hawser)\.",
        "is a Git LFS pointer, not the file itself; run `git lfs pull`, or download the file",
    ),
    (
        r"(/annex/objects/|(\.\./)+(blobs|\.git/annex)/)\S+\s*$",
        "holds only the path of the real file, as a link copied as text does; fetch it again",
    ),
    (
        r"(?i)(<!--.*?-->\s*)?<(!doctype\s|\?xml\s|(html|head|body)\b.*(</|<\w+ ))",
        "is an HTML or XML page, not the file itself; download the raw file (on huggingface.co its "
        "address has /resolve/, not /blob/), and sign in if the model is gated",
    ),
)
_CONFIGS = {
    "a tokenizer's settings (tokenizer_config.json)": (
        "model_max_length tokenizer_class added_tokens_decoder do_lower_case chat_template"
    ),
    "a model's settings (config.json)": "model_type architectures",
    "a list of special tokens (special_tokens_map.json)": "bos_token eos_token unk_token pad_token",
    "generation settings (generation_config.json)": "transformers_version _from_model_config",
    "an index of model weights": "weight_map",
}
_RANK_LINE = r"([A-Za-z0-9+/]{4})*[A-Za-z0-9+/]{2}[A-Za-z0-9+/=]{2}[ \t]+\d+\s*"


def kind_of(file: ModelFile) -> Kind:
    """From the first few kilobytes alone, so that a wrong file of any size is refused at once."""
    head = file.head
    if head.startswith(b"GGUF"):
        return "gguf"
    if head[4:9] == b"\0\0\0\0{":
        raise TokenizerError(_WEIGHTS("safetensors"))
    # The first piece: two nested length-prefixed fields, then the tag of its score or its type.
    if (
        head[:1] == b"\n"
        and b"\n" in head[2:4]
        and (b"\x15" in head[:300] or b"\x18" in head[:300])
    ):
        return "sentencepiece"
    text = _start_of(file)
    if text[:1] == "{" and text[1:].lstrip()[:1] in ('"', "}", ""):
        return "json"
    for signature, problem in _SIGNATURES:
        if re.match(signature, head, re.DOTALL):
            raise TokenizerError(problem)
    if len(re.findall(r"[\0-\x08\x0e-\x1a\ufffd]", text)) > 1 + len(text) // 8:
        if head[:1] in b"\n\x12\x1a" and b"\n" in head[:4]:
            return "sentencepiece"
        raise TokenizerError(
            f"is binary data (it starts {head[:4].hex(' ')}) in no tokenizer format; name {FORMATS}"
        )
    refuse_stand_in(file)
    return _kind_of_text(text, is_whole=len(head) < HEAD_BYTES)


def refuse_stand_in(file: ModelFile) -> None:
    """Refuse what a failed download or clone leaves in the place of any file."""
    text = _start_of(file)
    if text.startswith("{"):
        return
    if not text and len(file.head) < HEAD_BYTES:
        raise TokenizerError("is empty; fetch or save it again")
    for start, problem in _STAND_INS:
        if re.match(start, text, re.DOTALL):
            raise TokenizerError(problem)


def _start_of(file: ModelFile) -> str:
    return file.head.decode(file.encoding, errors="replace").lstrip(" \t\r\n")


def _kind_of_text(text: str, is_whole: bool) -> Kind:
    if not text or re.match(r'\{(?![\r\n]+\S[\r\n]|%|\{|#)|\[\s*([\[{"\]]|-?\d+\s*,)', text):
        return "json"
    if re.match(r'(.*\n){1,3}\{\s*"[^"]*"\s*:', text):  # After a comment or a code fence.
        return "json"
    if text.startswith("#version"):
        return "merges.txt"
    lines = text.split("\n" if "\n" in text else "\r")
    lines = [line.rstrip("\r") for line in (lines if is_whole else lines[:-1]) if line.strip()]

    def mostly(pattern: str) -> bool:
        return sum(map(bool, map(re.compile(pattern).fullmatch, lines))) > len(lines) * 0.6

    if mostly(_RANK_LINE):
        return "ranks"
    if mostly(r"[^\t]+\t-?[\d.e+-]+"):
        raise TokenizerError(
            "lists pieces with scores, as SentencePiece's .vocab does, and holds no tokenizer; "
            "name the .model file that goes with it"
        )
    if len(lines) > 1 and mostly(r"[^ ]+ [^ ]+"):
        return "merges.txt"
    if len(lines) > 1 and mostly(r"[^ ]+\s*"):
        return "vocab.txt"
    raise TokenizerError(f"is text that starts {text[:40]!r}, not a tokenizer; name {FORMATS}")


def json_kind_of(document: Any) -> JsonKind:
    if not isinstance(document, dict):
        raise TokenizerError(f"is a JSON list, not a tokenizer; name {FORMATS}")

    def has(*keys: str) -> bool:
        """A vocabulary may have any word as a key, but only with a number."""
        return any(key in document and type(document[key]) is not int for key in keys)

    if document.get("format") == "toktrace-trace":
        raise TokenizerError("is a saved trace, not a tokenizer; give it to `toktrace check`")
    first_values = list(islice(document.values(), 200))
    numbers = sum(type(value) is int for value in first_values)
    if numbers > 100:
        return "vocab.json"
    if isinstance(document.get("model"), dict) or has("pre_tokenizer", "post_processor"):
        return "tokenizer.json"
    if has("config") and has("vocab"):
        return "tekken"
    for what, keys in _CONFIGS.items():
        if has(*keys.split()) or keys.split()[0] in document:
            raise TokenizerError(f"holds {what}, not the tokenizer itself; {_NAME_ITS_FOLDER}")
    if has("layers") and has("mediaType"):
        raise TokenizerError(
            "is an Ollama manifest; name the blob of its `image.model` layer, which is a GGUF file"
        )
    if has("model", "added_tokens"):
        return "tokenizer.json"
    if isinstance(document.get("error"), str):
        raise TokenizerError(
            f"holds a server's error, {document['error']!r:.80}, not a tokenizer; fetch it again"
        )
    if numbers > len(first_values) / 2:
        return "vocab.json"
    keys = ", ".join(f"{key!r:.30}" for key in islice(document, 4))
    found = f"JSON with the keys {keys}" if document else "an empty JSON object"
    raise TokenizerError(f"is {found}, not a tokenizer; name {FORMATS}")
