"""The formats: for each, how a file is recognised, read and, where toktrace can, written.

To add one, write its reader and put a row in FORMATS. Readers are imported only when they are used.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from toktrace.base.component import Frozen
from toktrace.formats.classes.choice import chosen_class
from toktrace.formats.classes.facts import FOLLOWED
from toktrace.formats.companions import CLASS_CONFIGS, Companions
from toktrace.formats.detection import json_kind_of, kind_of, refuse_stand_in
from toktrace.formats.file import ModelFile
from toktrace.formats.folder import Folder
from toktrace.pipeline.pipeline import Pipeline

if TYPE_CHECKING:
    from toktrace.formats.new_file import NewFile

_CHARACTERS_CLASS = "Wav2Vec2CTCTokenizer"


class Request(Frozen):
    """A file to read, and what a reader may need besides it."""

    file: ModelFile
    folder: Folder
    companions: Companions
    preset: str | None = None
    pattern: str | None = None
    as_folder: bool = False
    """Whether the user named the folder, and so wants the model's ids and not the bare file's."""

    @cached_property
    def kind(self) -> str:
        """Raises TokenizerError, saying what the file is, if it is in no known format."""
        kind = kind_of(self.file)
        return json_kind_of(self.file.json) if kind == "json" else kind


class Format(NamedTuple):
    name: str
    detect: Callable[[Request], bool]
    read: Callable[[Request], Pipeline]
    write: Callable[[Pipeline], NewFile] | None = None
    """The file that a pipeline was read from, with its changes. Raises if it cannot hold one."""


def format_of(request: Request) -> Format:
    return next(each for each in FORMATS if each.detect(request))


def format_to_write(pipeline: Pipeline) -> Format:
    """Its own, or else tokenizer.json, as for stages that a class has built from another file."""
    origin = pipeline.origin
    own = next((each for each in FORMATS if each.name == origin.format and each.write), None)
    return own if own and FOLLOWED not in origin.facts else TOKENIZER_JSON


def _is_kind(*kinds: str) -> Callable[[Request], bool]:
    return lambda request: request.kind in kinds


def _read_tokenizer_json(request: Request) -> Pipeline:
    from toktrace.formats import tokenizer_json

    return tokenizer_json.read(request.file.json, request.file.warn)


def _write_tokenizer_json(pipeline: Pipeline) -> NewFile:
    from toktrace.formats.json_writer import tokenizer_text
    from toktrace.formats.new_file import NewFile

    return NewFile.of(tokenizer_text(pipeline).encode())


def _read_sentencepiece(request: Request) -> Pipeline:
    from toktrace.formats import sentencepiece
    from toktrace.formats.sentencepiece_keys import with_keys

    if request.as_folder and request.companions.configs:
        from toktrace.formats.classes.following import read_sentencepiece

        pipeline = read_sentencepiece(request.file, request.folder, request.companions.configs)
    else:
        pipeline = sentencepiece.read(request.file.data)
    return pipeline if FOLLOWED in pipeline.origin.facts else with_keys(pipeline, request.file.data)


def _write_sentencepiece(pipeline: Pipeline) -> NewFile:
    from toktrace.formats.new_file import NewFile
    from toktrace.formats.sentencepiece_keys import model_bytes

    return NewFile.of(model_bytes(pipeline))


def _read_gguf(request: Request) -> Pipeline:
    from toktrace.formats import gguf

    return gguf.read(request.file)


def _write_gguf(pipeline: Pipeline) -> NewFile:
    from toktrace.formats.gguf.writer import rewritten

    return rewritten(pipeline)


def _read_ranks(request: Request) -> Pipeline:
    from toktrace.formats import ranks

    configs = request.companions.configs
    return ranks.read(request.file, request.preset, request.pattern, configs, request.as_folder)


def _read_tekken(request: Request) -> Pipeline:
    from toktrace.formats import tekken

    return tekken.read(request.file)


def _read_vocabulary(request: Request) -> Pipeline:
    from toktrace.formats import vocab_files

    return vocab_files.read(request.file, request.kind, request.folder, request.companions.configs)


def _read_characters(request: Request) -> Pipeline:
    from toktrace.formats.classes.following import read_in_python

    refuse_stand_in(request.file)
    configs = request.companions.configs
    return read_in_python(_CHARACTERS_CLASS, request.file, request.folder, configs)


def _read_config(request: Request) -> Pipeline:
    from toktrace.formats.classes.following import read_without_vocabulary

    return read_without_vocabulary(request.file, request.folder, request.companions.configs)


def _is_folders_config(request: Request) -> bool:
    return request.as_folder and request.file.path.name.lower() in CLASS_CONFIGS


def _is_characters(request: Request) -> bool:
    """By its class, since a vocab.json with a table for each language looks like no vocabulary."""
    is_named = request.file.path.name.lower() == "vocab.json"
    return is_named and chosen_class(request.companions.configs) == _CHARACTERS_CLASS


TOKENIZER_JSON = Format(
    "tokenizer.json", _is_kind("tokenizer.json"), _read_tokenizer_json, _write_tokenizer_json
)
# The first that matches is taken. `Request.kind` refuses a file that detection.py does not know,
# so a format with a test of its own goes before those that ask it.
FORMATS = (
    Format("bytes", _is_folders_config, _read_config),
    Format("vocab.json", _is_characters, _read_characters),
    TOKENIZER_JSON,
    Format("sentencepiece", _is_kind("sentencepiece"), _read_sentencepiece, _write_sentencepiece),
    Format("gguf", _is_kind("gguf"), _read_gguf, _write_gguf),
    Format("tiktoken", _is_kind("ranks"), _read_ranks),
    Format("tekken", _is_kind("tekken"), _read_tekken),
    Format("vocab.json+merges.txt", _is_kind("vocab.json", "merges.txt"), _read_vocabulary),
    Format("vocab.txt", _is_kind("vocab.txt"), _read_vocabulary),
)
