"""Small embedding matrices with known untrained rows, saved as safetensors or GGUF."""

import json
import shutil

import gguf
import numpy as np

from toktrace.sources.resolve import open_source
from toktrace.sources.samples import sample_folder

WIDTH = 64
UNTRAINED = list(range(400, 412))
"""Ordinary tokens of the byte-bpe sample."""


def token_count():
    return open_source("sample:byte-bpe").size


def trained(row_count, seed=0, untrained=UNTRAINED):
    """Rows with a common part and a few strong directions, as real ones have."""
    rng = np.random.default_rng(seed)
    common = rng.normal(size=WIDTH)
    strong = rng.normal(size=(row_count, 12)) @ rng.normal(size=(12, WIDTH)) / 3
    rows = common + strong + rng.normal(size=(row_count, WIDTH)) / 2
    rows[untrained] = 1.4 * common + rng.normal(size=(len(untrained), WIDTH)) / 20
    return rows.astype(np.float32)


def safetensors_bytes(tensors, dtype="F32"):
    header, data = {"__metadata__": {"format": "pt"}}, b""
    for name, values in tensors.items():
        raw = gguf.quantize(values, gguf.GGMLQuantizationType[dtype]).tobytes()
        offsets = [len(data), len(data) + len(raw)]
        header[name] = {"dtype": dtype, "shape": values.shape, "data_offsets": offsets}
        data += raw
    text = json.dumps(header).encode()
    return len(text).to_bytes(8, "little") + text + data


def model_folder(folder, tensors=None, dtype="F32", added=()):
    """The byte-bpe sample, with these tokens added and these weights."""
    shutil.copytree(sample_folder("byte-bpe"), folder, dirs_exist_ok=True)
    document = json.loads((folder / "tokenizer.json").read_bytes())
    for id_, content in enumerate(added, token_count()):
        entry = {**document["added_tokens"][0], "id": id_, "content": content, "special": False}
        document["added_tokens"].append(entry)
    (folder / "tokenizer.json").write_text(json.dumps(document))
    if tensors is not None:
        (folder / "model.safetensors").write_bytes(safetensors_bytes(tensors, dtype))
    return folder


def write_gguf_model(path, tensors, type_name="F32", token_count=600, **writer_options):
    writer = gguf.GGUFWriter(path, "llama", **writer_options)
    writer.add_tokenizer_model("llama")
    writer.add_token_list(["<unk>", "<s>", "</s>", *(f"▁w{n}" for n in range(3, token_count))])
    writer.add_token_scores([0.0] * token_count)
    type_ = gguf.GGMLQuantizationType[type_name]
    for name, values in tensors.items():
        writer.add_tensor(name, gguf.quantize(values, type_), raw_dtype=type_)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    return path
