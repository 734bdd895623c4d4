"""From a file or a folder to a pipeline: the format is told by the content."""

from __future__ import annotations

import os
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from toktrace.base.errors import TokenizerError
from toktrace.base.gc_control import gc_paused
from toktrace.formats.companions import Companions
from toktrace.formats.detection import FORMATS, json_kind_of, kind_of
from toktrace.formats.file import (
    ModelFile,
    NamedError,
    named_errors,
    open_file,
    recording_files,
)
from toktrace.formats.folder import SUBFOLDERS, Folder, by_preference
from toktrace.pipeline.pipeline import Pipeline

_MAX_GUESS_BYTES = 64 << 20


def load_path(
    path: Path,
    *,
    preset: str | None = None,
    pattern: str | None = None,
    root: Path | None = None,
    as_folder: bool = False,
) -> Pipeline:
    """With a `root`, nothing outside that folder is read."""
    try:
        with named_errors(path), gc_paused():
            if path.is_dir():
                return _load_folder(Folder(path, root), preset, pattern)
            folder = Folder(path.parent, root)
            return _load(
                open_file(path) if root is None else folder.file(path), folder, preset, pattern
            )
    except NamedError as error:
        raise TokenizerError(str(error)) from None


def _load(file: ModelFile, folder: Folder, preset: str | None, pattern: str | None) -> Pipeline:
    with recording_files() as files:
        file.record()
        companions = Companions(folder)
        pipeline = _read(file, folder, companions, preset, pattern)
    origin = pipeline.origin
    own_warnings = (f"{file.path}: {message}" for message in file.warnings)
    origin = replace(
        origin,
        name=folder.label_of(file.path),
        source=str(file.path),
        path=os.path.abspath(file.path),  # noqa: PTH100 (resolve would leave the hub's snapshot)
        files=tuple(files),
        sha256=origin.sha256 or file.sha256,
        warnings=(*own_warnings, *origin.warnings, *companions.warnings),
        # What the model's own file says comes first, since that is all its engine reads.
        named_tokens={**companions.named_tokens, **origin.named_tokens},
        chat_templates=origin.chat_templates or companions.chat_templates,
        configs=companions.configs,
    )
    return replace(pipeline, origin=origin)


def _read(
    file: ModelFile, folder: Folder, companions: Companions, preset: str | None, pattern: str | None
) -> Pipeline:
    kind: str = kind_of(file)
    if kind == "json":
        kind = json_kind_of(file.json)
    match kind:
        case "tokenizer.json":
            from toktrace.formats import tokenizer_json

            return tokenizer_json.read(file.json, file.warn)
        case "sentencepiece":
            from toktrace.formats import sentencepiece

            return sentencepiece.read(file.data)
        case "gguf":
            from toktrace.formats import gguf

            return gguf.read(file)
        case "ranks":
            from toktrace.formats import ranks

            return ranks.read(file, preset, pattern)
        case "tekken":
            from toktrace.formats import tekken

            return tekken.read(file)
    from toktrace.formats import vocab_files

    return vocab_files.read(file, kind, folder, companions)


def _load_folder(folder: Folder, preset: str | None, pattern: str | None) -> Pipeline:
    os.scandir(folder.path).close()  # A folder that may not be listed is not an empty one.
    for place in (folder, *_inner_folders(folder)):
        names = [name for name in by_preference(place.names) if not (place.path / name).is_dir()]
        if names := names or _told_by_content(place):
            break
    else:
        raise TokenizerError(f"is a folder with no tokenizer in it; it needs {FORMATS}")
    while True:
        path, others = place.path / names[0], names[1:]
        try:
            with named_errors(path):
                pipeline = _load(place.file(path), place, preset, pattern)
            break
        except NamedError as error:
            if not (others and _is_gguf_without_vocabulary(place, path)):
                also = f" (the folder also has {_listed(others)})" if others else ""
                raise NamedError(f"{error}{also}") from None
            names = others
    notes = pipeline.origin.notes
    if others or place is not folder:
        taken = path.relative_to(folder.path)
        notes = (f"{folder.path}: {choice_note(str(taken), others)}", *notes)
    origin = replace(pipeline.origin, name=place.label, source=str(folder.path), notes=notes)
    return replace(pipeline, origin=origin)


def _is_gguf_without_vocabulary(folder: Folder, path: Path) -> bool:
    """An adapter, a projector or an importance matrix, under a name that does not say so."""
    from toktrace.formats.gguf.metadata import read_metadata

    with suppress(TokenizerError, OSError):
        file = folder.file(path)
        with file.open() as stream:
            return "tokenizer.ggml.tokens" not in read_metadata(stream, file.size).entries
    return False


def choice_note(taken: str, others: list[str]) -> str:
    return f"took {taken}" + f"; it also has {_listed(others)}, which you can name" * bool(others)


def _listed(names: list[str]) -> str:
    return ", ".join(names[:4]) + f" and {len(names) - 4} more" * (len(names) > 4)


def _inner_folders(folder: Folder) -> list[Folder]:
    paths = [path for name in SUBFOLDERS if (path := folder.find(name))]
    if folder.find("snapshots"):  # A model's folder in the hub's cache.
        with suppress(OSError, ValueError):
            commit = folder.file(folder.path / "refs" / "main").head.decode().strip()
            paths += [folder.path / "snapshots" / commit] * commit.isalnum()
    return [Folder(path, folder.root) for path in paths]


def _told_by_content(folder: Folder) -> list[str]:
    """For a folder in which no file has a telling name. A list of words is too weak a sign."""
    names = []
    for file in folder.heads():
        with suppress(TokenizerError, OSError):
            kind: str = kind_of(file)
            if kind == "json" and file.size < _MAX_GUESS_BYTES:
                kind = json_kind_of(file.json)
            is_sure = kind not in ("json", "vocab.json", "vocab.txt", "merges.txt")
            if is_sure or file.head.startswith((b"#version", b"[PAD]", b"[UNK]")):
                names.append(file.path.name)
    return names
