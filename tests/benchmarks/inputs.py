"""The benchmark's models and texts, from a folder or by name."""

import argparse
import importlib
import inspect
import random
import re
from functools import cached_property
from pathlib import Path

from toktrace import TokenizerError
from toktrace.sources.resolve import open_source

MEGABYTE = 1_000_000
SAMPLE_TEXT = Path(__file__).parents[2] / "sample_models" / "text.txt"

# For each model: its file under FOLDER/models, and the name to load it by otherwise.
MODELS = {
    "gpt2": ("gpt2/tokenizer.json", "openai-community/gpt2"),
    "bert-base-uncased": ("bert-base-uncased/tokenizer.json", "google-bert/bert-base-uncased"),
    "t5-small": ("t5-small/tokenizer.json", "google-t5/t5-small"),
    "xlm-roberta-base": ("xlm-roberta-base/tokenizer.json", "FacebookAI/xlm-roberta-base"),
    "llama3": ("llama3/tokenizer.json", "meta-llama/Llama-3.1-8B"),
    "gemma-3": ("gemma-3/tokenizer.json", "google/gemma-3-1b-it"),
    "smollm2": ("smollm2-135m-instruct/tokenizer.json", "HuggingFaceTB/SmolLM2-135M-Instruct"),
    "mistral-v1": ("mistral-v1/tokenizer.model.v1", "mistralai/Mistral-7B-v0.1:tokenizer.model"),
    "t5-small .model": ("t5-small/spiece.model", "google-t5/t5-small:spiece.model"),
    "xlm-roberta-base .model": (
        "xlm-roberta-base/sentencepiece.bpe.model",
        "FacebookAI/xlm-roberta-base:sentencepiece.bpe.model",
    ),
    "o200k": ("o200k/o200k_base.tiktoken", "o200k_base"),
}


class Inputs:
    def __init__(self, folder):
        self.folder = folder
        self.missing = {}
        self._paths = {}

    def paths(self, *names):
        """The files of those models that can be had. The others are noted in `missing`."""
        for name in set(names) - {*self._paths, *self.missing}:
            file, source = MODELS[name]
            try:
                source = self.folder / "models" / file if self.folder else source
                self._paths[name] = open_source(source).origin.path
            except TokenizerError as error:
                self.missing[name] = str(error)
        return {name: self._paths[name] for name in names if name in self._paths}

    @cached_property
    def texts(self):
        """Up to a megabyte each, with no repetition that would warm a cold cache."""
        modules = (
            "argparse inspect tarfile zipfile logging typing _pydecimal subprocess asyncio.tasks"
        )
        sources = (inspect.getsource(importlib.import_module(name)) for name in modules.split())
        texts = {
            "English": self._text("english.txt") or _python_manual(),
            "code": "".join(sources),
            "Japanese": self._text("japanese.txt") or _shuffled_japanese(),
        }
        return {name: clipped(text, MEGABYTE) for name, text in texts.items()}

    def _text(self, name):
        path = self.folder and self.folder / "texts" / name
        return path.read_bytes().decode() if path and path.exists() else None


def _python_manual():
    from pydoc_data.topics import topics

    return "\n".join(topics.values())


def _shuffled_japanese():
    clauses = re.findall(
        r"[ぁ-んァ-ヶ一-龥ー]{1,4}[、。]?", SAMPLE_TEXT.read_text(encoding="utf-8")
    )
    return "".join(random.Random(0).choices(clauses, k=100_000))


def clipped(text, size_bytes):
    return text.encode()[:size_bytes].decode(errors="ignore")


def sized(text, size_bytes):
    return clipped(text * (size_bytes // len(text.encode()) + 1), size_bytes)


def folder_argument(value):
    if not (Path(value) / "models").is_dir():
        raise argparse.ArgumentTypeError(f"{value} has no models folder")
    return Path(value)
