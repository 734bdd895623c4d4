"""Which of a model's files hold its embeddings, in a folder or on the hub."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Collection
from typing import Protocol

from toktrace.base.errors import TokenizerError
from toktrace.base.reading import decode_document
from toktrace.base.wording import listed, quoted
from toktrace.formats.file import named_errors
from toktrace.formats.folder import SUBFOLDERS, by_preference
from toktrace.formats.json_text import parse_json
from toktrace.sources.hub_ids import is_plain_path
from toktrace.weights.tensors import Embeddings, NoWeightsError, Tensor, choose, may_be_embedding

_INDEX = ".safetensors.index.json"
USUAL_NAMES = (
    *("model.safetensors", f"model{_INDEX}", "consolidated.safetensors", f"consolidated{_INDEX}"),
    "adapter_model.safetensors",
)
"""In the order in which transformers looks for them."""
_PART = re.compile(r"(?i)(.*-)(\d{5})(-of-(\d{5})\.(?:gguf|safetensors))")
_OTHER_FORMAT = re.compile(r"(?i)(?!training_args).*\.(?:bin|pth?|ckpt|h5|msgpack|onnx|npz)")


class Files(Protocol):
    """A folder or a repository. Errors do not name the file."""

    def label(self, name: str) -> str: ...

    def read(self, name: str) -> bytes: ...

    def matrices(self, name: str) -> list[Tensor]: ...


def folders_for(tokenizer_folder: str) -> list[str]:
    """Where the weights may be, as POSIX paths: diffusers keeps them beside that folder."""
    parent, name = posixpath.split(tokenizer_folder)
    others = [posixpath.join(parent, "text_encoder"), parent] if name in SUBFOLDERS else []
    return [tokenizer_folder, *others]


def weights_name(label: str, names: Collection[str], *, is_asked: bool) -> str:
    """The file of a folder to start from. Unasked, a file of another name may be a stranger."""
    lower = {name.lower(): name for name in sorted(names) if not name.startswith(".")}
    found = [lower[name] for name in USUAL_NAMES if name in lower]
    found += [lower[name] for name in lower if name.startswith("model-") and _PART.fullmatch(name)]
    if is_asked:
        for ending in (_INDEX, ".safetensors"):
            found += [lower[name] for name in lower if name.endswith(ending)]
        found += [name for name in by_preference(names) if name.lower().endswith(".gguf")]
    if found:
        return found[0]
    if others := [name for name in lower.values() if _OTHER_FORMAT.fullmatch(name)]:
        raise NoWeightsError(
            f"{label}: has weights only as {listed(others, 2)}, and toktrace reads safetensors and "
            "GGUF; load the model and call save_pretrained, which writes safetensors"
        )
    raise NoWeightsError(
        f"{label}: has no weights (model.safetensors, its index or a GGUF); give the model's "
        "folder, file or hub id as --weights"
    )


def embeddings_in(files: Files, name: str, id_count: int) -> Embeddings:
    """From headers alone. `name` is a file of weights, one part of several, or an index."""
    matrices = []
    for each in _shards(files, name):
        with named_errors(files.label(each)):
            matrices += files.matrices(each)
    return choose(files.label(name), matrices, id_count)


def _shards(files: Files, name: str) -> list[str]:
    if part := _PART.fullmatch(name):
        return [f"{part[1]}{number:05}{part[3]}" for number in range(1, int(part[4]) + 1)]
    if not name.lower().endswith(".json"):
        return [name]
    with named_errors(files.label(name)):
        index = parse_json(decode_document(files.read(name)))
        shards = index.get("weight_map") if isinstance(index, dict) else None
        if not shards or not isinstance(shards, dict):
            raise TokenizerError("has no weight_map, which lists the file of each tensor")
        wanted = [tensor for tensor in shards if may_be_embedding(tensor)] or list(shards)
        for tensor in wanted:
            if not isinstance(shards[tensor], str) or not is_plain_path(shards[tensor]):
                raise TokenizerError(f"gives {quoted(tensor)} no file of this folder")
    folder = posixpath.dirname(name)
    return list(dict.fromkeys(posixpath.join(folder, shards[tensor]) for tensor in wanted))
