"""Load a file or a folder: choose the file, find its format, and record where it came from."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from toktrace.base.errors import Refusal, TokenizerError
from toktrace.base.gc_control import gc_paused
from toktrace.base.wording import listed
from toktrace.formats.classes.choice import chosen_class, named_tokens
from toktrace.formats.companions import CLASS_CONFIGS, Companions
from toktrace.formats.detection import FORMATS, json_kind_of, kind_of
from toktrace.formats.file import ModelFile, NamedError, named_errors, open_file, recording_files
from toktrace.formats.folder import SUBFOLDERS, Folder, by_preference, partner_names
from toktrace.formats.registry import Request, format_of
from toktrace.pipeline.config_keys import Configs
from toktrace.pipeline.pipeline import Pipeline

_MAX_GUESS_BYTES = 64 << 20
_STAND_ALONE = ("tokenizer.json", "tekken")
"""The formats that have configs, but whose stages do not depend on them."""


def load_path(
    path: Path,
    *,
    preset: str | None = None,
    pattern: str | None = None,
    root: Path | None = None,
    as_folder: bool = False,
) -> Pipeline:
    """Load a model's file or folder. With a `root`, nothing outside that folder is read.

    With `as_folder`, a file stands for its folder, and is read as the folder's class says.
    """
    load = partial(_load_file, preset=preset, pattern=pattern)
    try:
        with named_errors(path), gc_paused():
            if path.is_dir():
                return _load_folder(Folder(path, root), partial(load, as_folder=True))
            folder = Folder(path.parent, root)
            file = open_file(path) if root is None else folder.file(path)
            return load(file, folder, as_folder=as_folder)
    except NamedError as error:
        raise TokenizerError(str(error)) from None


def _load_file(
    file: ModelFile,
    folder: Folder,
    *,
    preset: str | None,
    pattern: str | None,
    as_folder: bool,
    configs: Configs | None = None,
) -> Pipeline:
    """Read one file and record its origin. `configs` stand in for those of the folder."""
    with recording_files() as files:
        file.record()
        companions = Companions(folder)
        companions.configs = companions.configs if configs is None else dict(configs)
        request = Request(file, folder, companions, preset, pattern, as_folder)
        pipeline = format_of(request).read(request)
    origin = pipeline.origin
    own_warnings = (f"{file.path}: {message}" for message in file.warnings)
    unreadable = {"unreadable_files": companions.unreadable} if companions.unreadable else {}
    class_name = chosen_class(companions.configs)
    label, notes = folder.label_of(file.path), origin.notes
    if origin.engine == "sentencepiece" and not as_folder and class_name:
        label = f"{folder.label}/{file.path.name}" if label == folder.label else label
        notes += (f"{file.path}: these are SentencePiece's ids; name its folder for the model's",)
    path = Path(os.path.abspath(file.path))  # noqa: PTH100 (resolve would leave the hub's snapshot)
    reconfigure = partial(_with_configs, origin.named_tokens)
    if origin.format not in _STAND_ALONE:
        load = partial(_load_file, preset=preset, pattern=pattern, as_folder=as_folder)
        reconfigure = partial(_read_with_configs, path, folder.root, load)
    origin = replace(
        origin,
        name=label,
        is_folder=as_folder,
        reconfigure=reconfigure,
        notes=notes,
        source=str(file.path),
        path=str(path),
        files=tuple(files),
        root=folder.root,
        sha256=origin.sha256 or file.sha256,
        warnings=(*own_warnings, *origin.warnings, *companions.warnings),
        refusals=(*origin.refusals, *(it for it in file.warnings if isinstance(it, Refusal))),
        # What the model's own file says comes first, since that is all its engine reads.
        named_tokens={**named_tokens(companions.configs), **origin.named_tokens},
        chat_templates=origin.chat_templates or companions.chat_templates,
        configs=companions.configs,
        facts={**origin.facts, **unreadable},
    )
    return replace(pipeline, origin=origin)


def _with_configs(own_tokens: Mapping[str, str], pipeline: Pipeline, configs: Configs) -> Pipeline:
    tokens = {**named_tokens(configs), **own_tokens}
    return replace(pipeline, origin=replace(pipeline.origin, configs=configs, named_tokens=tokens))


def _read_with_configs(
    path: Path,
    root: Path | None,
    load: Callable[..., Pipeline],
    old: Pipeline,
    configs: Configs,
) -> Pipeline:
    folder, known = Folder(path.parent, root), old.origin
    with named_errors(known.name):
        pipeline = load(folder.file(path), folder, configs=configs)
    kept = {name: getattr(known, name) for name in ("name", "source", "notes", "chat_templates")}
    return replace(pipeline, origin=replace(pipeline.origin, **kept))


def _load_folder(folder: Folder, load: Callable[[ModelFile, Folder], Pipeline]) -> Pipeline:
    place, names = _candidates(folder)
    while True:
        path, others = place.path / names[0], names[1:]
        try:
            with named_errors(path):
                pipeline = load(place.file(path), place)
            break
        except NamedError as error:
            if not (others and _is_gguf_without_vocabulary(place, path)):
                also = f" (the folder also has {listed(others)})" if others else ""
                raise NamedError(f"{error}{also}") from None
            names = others
    notes = pipeline.origin.notes
    others = [name for name in others if name not in partner_names(path.name)]
    if is_real_choice(path.name, others) or place is not folder:
        taken = path.relative_to(folder.path)
        notes = (f"{folder.path}: {choice_note(str(taken), others)}", *notes)
    origin = replace(pipeline.origin, name=place.label, source=str(folder.path), notes=notes)
    return replace(pipeline, origin=origin)


def is_real_choice(taken: str, others: list[str]) -> bool:
    """Nearly every tokenizer.json has its vocabulary beside it, which is not worth a note."""
    usual = {"vocab.json", "vocab.txt"} if taken == "tokenizer.json" else set()
    return not usual.issuperset(others)


def choice_note(taken: str, others: list[str]) -> str:
    also = f"; it also has {listed(others)}, which you can name" if others else ""
    return f"took {taken}{also}"


def _candidates(folder: Folder) -> tuple[Folder, list[str]]:
    """The folder or subfolder that has the tokenizer, and its files that may be it, best first."""
    os.scandir(folder.path).close()  # A folder that may not be listed is not an empty one.
    places = (folder, *_inner_folders(folder))
    for place in places:
        names = [name for name in by_preference(place.names) if not (place.path / name).is_dir()]
        if names := names or _recognised_by_content(place):
            return place, names
    for place in places:  # A class may need no vocabulary.
        if config := next(filter(None, map(place.find, CLASS_CONFIGS)), None):
            return place, [config.name]
    raise TokenizerError(f"is a folder with no tokenizer in it; it needs {FORMATS}")


def _is_gguf_without_vocabulary(folder: Folder, path: Path) -> bool:
    """Whether it is an adapter, a projector or the like, under a name that does not say so."""
    from toktrace.formats.gguf.metadata import read_metadata

    with suppress(TokenizerError, OSError):
        file = folder.file(path)
        with file.open() as stream:
            return "tokenizer.ggml.tokens" not in read_metadata(stream, file.size).entries
    return False


def _inner_folders(folder: Folder) -> list[Folder]:
    paths = [path for name in SUBFOLDERS if (path := folder.find(name))]
    if folder.find("snapshots"):  # A model's folder in the hub's cache.
        with suppress(OSError, ValueError):
            commit = folder.file(folder.path / "refs" / "main").head.decode().strip()
            paths += [folder.path / "snapshots" / commit] if commit.isalnum() else []
    return [Folder(path, folder.root) for path in paths]


def _recognised_by_content(folder: Folder) -> list[str]:
    """The files that look like a tokenizer, where none has a usual name. Word lists do not."""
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
