"""Sound models to break, and the means to see what a repair wrote."""

import json
import random
import struct

import gguf

from tests.support.cases import FOLDER
from tests.support.cli import run
from tests.support.gguf_files import CONTROL, NORMAL, write_gguf

SOURCE = FOLDER / "gguf-missing-pre" / "original.json"
TEMPLATE = "{% for m in messages %}{{ bos_token }}{{ m.content }}{{ eos_token }}{% endfor %}"
TEXTS = [
    "coil the ropes.\n\nthe ferry leaves at 1045",
    "It's 12345 <s> the  tide</s>",
    " wait , ok",
]


def source_folder(folder, **config):
    """A byte-level tokenizer with Llama 3's split, which adds `<s>` and has a template."""
    document = json.loads(SOURCE.read_bytes())
    single = [
        {"SpecialToken": {"id": "<s>", "type_id": 0}},
        {"Sequence": {"id": "A", "type_id": 0}},
    ]
    document["post_processor"] = {
        "type": "TemplateProcessing",
        "single": single,
        "pair": [*single, {"Sequence": {"id": "B", "type_id": 0}}],
        "special_tokens": {"<s>": {"id": "<s>", "ids": [0], "tokens": ["<s>"]}},
    }
    named = {"bos_token": "<s>", "eos_token": "</s>", "chat_template": TEMPLATE}
    folder.mkdir()
    (folder / "tokenizer.json").write_text(json.dumps(document))
    config = {"tokenizer_class": "PreTrainedTokenizerFast", **named, **config}
    (folder / "tokenizer_config.json").write_text(json.dumps(config))
    return folder


def sound_keys():
    """What a correct conversion of `source_folder` has."""
    model = json.loads(SOURCE.read_bytes())["model"]
    tokens = sorted(model["vocab"], key=model["vocab"].get)
    return {
        "model": "gpt2",
        "pre": "llama-bpe",
        "tokens": tokens,
        "token_type": [CONTROL if token in ("<s>", "</s>") else NORMAL for token in tokens],
        "merges": [" ".join(pair) for pair in model["merges"]],
        "bos_token_id": 0,
        "eos_token_id": 1,
        "add_bos_token": True,
        "tokenizer.chat_template": TEMPLATE,
    }


def vocabulary_gguf(path, **changes):
    return write_gguf(path, sound_keys() | changes)


def model_gguf(path, *, alignment=None, changes=(), **writer_options):
    """A model of one layer with random weights, which llama.cpp can load."""
    import numpy as np

    keys, width = sound_keys() | dict(changes), 32
    writer = gguf.GGUFWriter(path, "llama", **writer_options)
    if alignment:
        writer.add_custom_alignment(alignment)
    adders = {bool: "bool", int: "uint32", str: "string", list: "array"}
    for key, value in keys.items():
        if value is not None:
            add = getattr(writer, f"add_{adders[type(value)]}")
            add(key if "." in key else f"tokenizer.ggml.{key}", value)
    writer.add_context_length(256)
    writer.add_embedding_length(width)
    writer.add_feed_forward_length(width)
    writer.add_block_count(1)
    writer.add_head_count(1)
    writer.add_layer_norm_rms_eps(1e-5)
    layer = ("attn_q", "attn_k", "attn_v", "attn_output", "ffn_gate", "ffn_up", "ffn_down")
    shapes = {"token_embd": (len(keys["tokens"]), width)}
    shapes |= {f"blk.0.{name}": (width, width) for name in layer}
    shapes |= dict.fromkeys(("output_norm", "blk.0.attn_norm", "blk.0.ffn_norm"), (width,))
    numbers = np.random.default_rng(0)
    for name, shape in shapes.items():
        writer.add_tensor(f"{name}.weight", numbers.normal(0, 0.02, shape).astype("f4"))
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    return path


def text(value):
    return struct.pack("<Q", len(value)) + value


def with_odd_parts(path, data_bytes=100):
    """Add to a vocabulary what the gguf package cannot write: two keys, and a tensor of type 999.

    Returns those keys with the list of tensors, and the tensor's data.
    """
    data = path.read_bytes()
    (key_count,) = struct.unpack_from("<Q", data, 16)
    odd = text(b"x.empty") + struct.pack("<IIQ", 9, 5, 0)
    odd += text(b"x.latin") + struct.pack("<I", 8) + text(b"caf\xe9")
    listed = text(b"t") + struct.pack("<IQIQ", 1, 64, 999, 0)
    front = data[:8] + struct.pack("<QQ", 1, key_count + 2) + odd + data[24:] + listed
    tensor = random.Random(0).randbytes(data_bytes)
    path.write_bytes(front + bytes(-len(front) % 32) + tensor)
    return (odd, listed), tensor


def keys_of(path):
    """Each key with its types and value, in the file's order, as the gguf package reads them."""
    fields = gguf.GGUFReader(path).fields.items()
    return {key: (f.types, f.contents()) for key, f in fields if not key.startswith("GGUF.")}


def tensors_of(path):
    return {tensor.name: tensor.data.tobytes() for tensor in gguf.GGUFReader(path).tensors}


def fix(*arguments):
    """Run a command with `--fix`. Gives its status and its JSON report."""
    result = run(*arguments[:-1], "--fix", "-o", arguments[-1], "--format", "json")
    assert result.status < 2, result.err
    return result.status, json.loads(result.out)


def changed(report):
    return {edit["setting"].removeprefix("tokenizer.ggml.") for edit in report["changed"]}


def entries(folder):
    return sorted(path.name for path in folder.iterdir())
