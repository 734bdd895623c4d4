"""A model's folder: finding files in it whatever their case, and choosing among its formats."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable
from contextlib import suppress
from fnmatch import fnmatchcase
from functools import cached_property
from pathlib import Path

from toktrace.base.errors import TokenizerError
from toktrace.formats.file import ModelFile

USUAL_NAMES = (
    *("tokenizer.json", "tekken.json", "tokenizer.model", "spiece.model"),
    *("sentencepiece.bpe.model", "sentencepiece.model", "spm.model", "source.spm"),
    *("vocab.json", "encoder.json", "vocab.txt", "tiktoken.model"),
)
"""In the order of preference. These say nothing of the model, so its folder names it."""
_OTHER_NAMES = (
    *("*tokenizer*.json", "tekken*.json", "*.model", "*.model.v[0-9]*", "*.spm", "*.tiktoken"),
    *("*vocab*.json", "*vocab*.txt", "*.gguf"),
)
_NOT_MODELS = ("*config*.json", "*mmproj*", ".*")
_LATER_PART = r"-(?!00001)\d{5}-of-\d{5}\.gguf$"
_QUANTIZED = r"(?<![a-z])[it]?q\d"
_PARTNERS = {"source.spm": ("vocab.json", "target.spm"), "sentencepiece.bpe.model": ("vocab.json",)}
"""Marian's and M2M100's."""
SUBFOLDERS = ("tokenizer", "original")
"""Where diffusers and Meta's checkpoints keep theirs."""


class Folder:
    """With a `root`, no file outside it is read, whatever the links inside point to."""

    def __init__(self, path: Path, root: Path | None = None) -> None:
        self.path = path
        self.root = root

    @cached_property
    def names(self) -> list[str]:
        try:
            names = os.listdir(self.path)  # noqa: PTH208 (a Path for each would be slow)
        except (OSError, ValueError):
            return []
        return sorted(names) if is_within(self.path, self.root) else []

    def find(self, name: str) -> Path | None:
        """The entry of that name in any letter case, or best of all in this one."""
        found = name if name in self.names else self._by_lower_name.get(name.lower())
        return None if found is None else self.path / found

    @cached_property
    def _by_lower_name(self) -> dict[str, str]:
        return {name.lower(): name for name in self.names}

    def file(self, path: Path) -> ModelFile:
        """A file of the model, which counts as one even if it turns out to be damaged."""
        file = self._ordinary_file(path)
        file.record()
        return file

    def _ordinary_file(self, path: Path) -> ModelFile:
        """An entry that nobody named must be an ordinary file: a pipe might never end."""
        if not is_within(path, self.root):
            raise TokenizerError("is outside the shared folder")
        path.stat()
        if not path.is_file():
            raise TokenizerError("is not an ordinary file")
        return ModelFile(path)

    def heads(self, limit: int = 200) -> Iterable[ModelFile]:
        """The files whose start can be read, for telling them by content."""
        for name in [name for name in self.names if not name.startswith(".")][:limit]:
            with suppress(OSError, TokenizerError):
                if (file := self._ordinary_file(self.path / name)).head:
                    yield file

    @property
    def label(self) -> str:
        """The model's name, also from inside the hub's cache or a subfolder of the model."""
        parts = Path(os.path.abspath(self.path)).parts  # noqa: PTH100 (resolve follows links)
        for index, part in enumerate(parts[:-2]):
            if part.startswith("models--") and parts[index + 1] == "snapshots":
                return "/".join((part.rpartition("--")[2], *parts[index + 3 :]))
        return "/".join(parts[-2:]) if parts[-1] in SUBFOLDERS and len(parts) > 2 else parts[-1]

    def label_of(self, path: Path) -> str:
        """`gpt2` for the file that the folder gpt2 stands for; `gpt2/vocab.json` for another."""
        if path.name.lower() not in (*USUAL_NAMES, "merges.txt", "vocab.bpe"):
            return path.name
        usual = [name for name in USUAL_NAMES if self.find(name)]
        is_first = usual[:1] == [path.name.lower()]
        return self.label if is_first else f"{self.label}/{path.name}"


def by_preference(names: Iterable[str]) -> list[str]:
    """Those of the names that tokenizer files go by, the best first."""
    patterns = (*USUAL_NAMES, *_OTHER_NAMES)
    ranked = []
    for name in names:
        lower = name.lower()
        rank = next((i for i, each in enumerate(patterns) if _matches(lower, each)), None)
        if rank is not None and may_hold_tokenizer(name):
            ranked.append((rank, "imatrix" in lower or "lora" in lower, name))
    return [name for *_, name in sorted(ranked)]


def may_hold_tokenizer(name: str) -> bool:
    """False for a config, a vision projector, an importance matrix or a later part of a GGUF.

    `x-imatrix.gguf` is the matrix, but `x-Q4_K_M-imatrix.gguf` is a model quantized with one.
    """
    lower = name.lower()
    if lower.endswith(".gguf"):
        is_matrix = "imatrix" in lower and (
            lower.startswith("imatrix") or ".imatrix." in lower or not re.search(_QUANTIZED, lower)
        )
        if is_matrix or re.search(_LATER_PART, lower):
            return False
    return not any(_matches(lower, each) for each in _NOT_MODELS)


def _matches(name: str, pattern: str) -> bool:
    """Most names are ruled out without the cost of compiling the pattern."""
    if "*" not in pattern:
        return name == pattern
    return all(part in name for part in pattern.split("[")[0].split("*")) and fnmatchcase(
        name, pattern
    )


def partner_names(name: str) -> list[str]:
    """The other files that a model may need with this one, such as merges.txt with vocab.json."""
    if name.lower() in _PARTNERS:
        return list(_PARTNERS[name.lower()])
    for vocabulary, merges in (("vocab.json", "merges.txt"), ("encoder.json", "vocab.bpe")):
        for own, other in ((vocabulary, merges), (merges, vocabulary)):
            (stem, ending), (other_stem, other_ending) = own.split("."), other.split(".")
            if stem in name.lower() and (
                twin := re.fullmatch(f"(?i)(.*){stem}(.*)[.]{ending}", name)
            ):
                return list(
                    dict.fromkeys((f"{twin[1]}{other_stem}{twin[2]}.{other_ending}", other))
                )
    return []


def is_within(path: Path, root: Path | None) -> bool:
    """Whether a path lies under the root once its links are followed."""
    return root is None or Path(os.path.realpath(path)).is_relative_to(os.path.realpath(root))
