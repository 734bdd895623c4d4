"""Calling transformers' AutoTokenizer: to verify a folder, and to read back what it builds."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from toktrace.base.errors import TokenizerError
from toktrace.base.gc_control import gc_paused
from toktrace.base.wording import listed
from toktrace.engines.base import Engine, NoEngineError, engine_errors, label_of, require
from toktrace.engines.objects.tokenizers import backend_pipeline
from toktrace.engines.quiet import quietly
from toktrace.formats.classes.facts import FOLDER
from toktrace.formats.companions import CLASS_CONFIGS, Companions
from toktrace.formats.file import ModelFile, named_errors, recording_files
from toktrace.formats.folder import Folder, by_preference
from toktrace.pipeline.flags import EncodeFlags
from toktrace.pipeline.pipeline import Pipeline


class AutoTokenizerEngine(Engine):
    """For a folder whose class toktrace follows."""

    package = "transformers"

    def __init__(self, folder: str) -> None:
        self._tokenizer = tokenizer = _from_pretrained(folder)
        self._backend = getattr(tokenizer, "backend_tokenizer", None)
        if getattr(tokenizer, "fill_token", None):
            self.notes += (f"a text with {tokenizer.fill_token} is not rearranged on either side",)
        if getattr(tokenizer, "separate_vocabs", False):
            tokenizer.separate_vocabs = False
            tokenizer.decoder = {id_: piece for piece, id_ in tokenizer.encoder.items()}
            self.notes += ("ids are decoded as source text on both sides",)
        is_wordpiece = self._backend and type(self._backend.model).__name__ == "WordPiece"
        if is_wordpiece and tokenizer.clean_up_tokenization_spaces:
            tokenizer.clean_up_tokenization_spaces = False
            self.notes += ("clean_up_tokenization_spaces is off on both sides",)

    def encode(self, text: str, flags: EncodeFlags) -> list[int]:
        if self._backend is not None:
            self._backend.encode_special_tokens = not flags.parse_special
            return list(self._backend.encode(text, add_special_tokens=flags.add_special).ids)
        self._tokenizer.split_special_tokens = not flags.parse_special
        with quietly():
            return list(self._tokenizer.encode(text, add_special_tokens=flags.add_special))

    def decode(self, ids: list[int], skip_special: bool) -> str:
        with quietly():
            return str(self._tokenizer.decode(ids, skip_special_tokens=skip_special))


def open_auto_tokenizer(pipeline: Pipeline) -> Engine | None:
    """None where the pipeline is not a class's, or where `tokenizers` has to stand in."""
    folder = pipeline.origin.facts.get(FOLDER)
    try:
        if pipeline.changes:
            raise NoEngineError(f"transformers has no way to set {pipeline.changes[0][0]}")
        if folder is None:
            raise NoEngineError("transformers would not read these files from their folder")
        return AutoTokenizerEngine(folder)
    except NoEngineError:
        if pipeline.origin.engine == "transformers":
            raise
        return None


def load_pipeline(name: str) -> Pipeline:
    """From a folder, a file in one, or a hub id with an optional `@revision`."""
    try:
        tokenizer = load_tokenizer(name)
        with engine_errors("its pipeline cannot be read back: "), gc_paused():
            pipeline = backend_pipeline(tokenizer.backend_tokenizer)
    except TokenizerError as error:
        raise TokenizerError(f"transformers:{name}: {error}") from None
    warnings = list(pipeline.origin.warnings)
    if getattr(tokenizer, "split_special_tokens", False):
        warnings.append("sets split_special_tokens; turn parse_special off for transformers' ids")
    folder = _local_folder(name)
    class_name = type(tokenizer).__name__
    named = tokenizer.special_tokens_map.items()
    templates = tokenizer.chat_template or {}
    configs, files = _configs_and_files(name, folder, tokenizer)
    is_gguf = name.lower().endswith(".gguf")
    label = folder.resolve().name if folder and not is_gguf else name.rpartition("/")[2]
    origin = replace(
        pipeline.origin,
        name=f"transformers:{label}",
        source=f"transformers:{name}",
        format="transformers",
        warnings=tuple(f"transformers:{name}: {message}" for message in warnings),
        notes=(f"transformers:{name}: {label_of('transformers')} built a {class_name}",),
        named_tokens={role: token for role, token in named if isinstance(token, str)},
        chat_templates={"default": templates} if isinstance(templates, str) else dict(templates),
        configs={} if is_gguf else configs,
        files=files,
        facts={**pipeline.origin.facts, "transformers_model": name, "tokenizer_class": class_name},
    )
    return replace(pipeline, origin=origin)


def load_tokenizer(name: str) -> Any:
    """What AutoTokenizer gives, if it runs on `tokenizers`. A model's own code is never run."""
    if not name:
        raise TokenizerError("names no model; give a folder or a hub id after the colon")
    folder = _local_folder(name)
    if folder is None and (name.startswith((".", "~")) or Path(name).is_absolute()):
        raise TokenizerError("no such file or folder")
    file = Path(os.path.expanduser(name)) if folder else None  # noqa: PTH111
    if folder and file and file.is_file():
        tokenizer = _from_file(file)
    else:
        model, _, revision = (str(folder), "", "") if folder else name.partition("@")
        tokenizer = _from_pretrained(model, revision=revision or None)
    if getattr(tokenizer, "backend_tokenizer", None) is None:
        raise TokenizerError(
            f"transformers builds a {type(tokenizer).__name__}, which does not run on tokenizers, "
            "so it has no pipeline to read; leave out `transformers:` to load its files"
        )
    return tokenizer


def _from_file(path: Path) -> Any:
    """transformers takes a GGUF file by name. Any other must be one that it reads of the folder."""
    with named_errors(path.name):
        is_gguf = ModelFile(path).head.startswith(b"GGUF")
    if is_gguf and find_spec("torch") is None:
        raise TokenizerError(
            "transformers reads a GGUF file only where PyTorch is installed; run: pip install "
            "torch, or leave out `transformers:` for llama.cpp's ids"
        )
    if is_gguf:
        # Even under `gguf_file`, it would take a tokenizer.json and configs from beside the file.
        with TemporaryDirectory() as alone:
            Path(alone, path.name).symlink_to(path.absolute())
            return _from_pretrained(alone, gguf_file=path.name)
    has_json = path.with_name("tokenizer.json").is_file()
    if has_json and path.name not in ("tokenizer.json", *CLASS_CONFIGS):
        raise _not_read(path, ["tokenizer.json"])
    tokenizer = _from_pretrained(str(path.parent))
    arguments = [value for value in tokenizer.init_kwargs.values() if isinstance(value, str)]
    names = (*tokenizer.vocab_files_names.values(), *(Path(value).name for value in arguments))
    read = [name for name in by_preference(names) if path.with_name(name).is_file()]
    if path.name not in (*names, "tokenizer.json", *CLASS_CONFIGS):
        raise _not_read(path, read)
    return tokenizer


def _not_read(path: Path, read: list[str]) -> TokenizerError:
    return TokenizerError(
        f"transformers does not read {path.name}; from that folder it takes "
        f"{listed(read) or 'no vocabulary'}. Name the folder, or leave out `transformers:`"
    )


def _from_pretrained(model: str, **arguments: str | None) -> Any:
    with quietly():
        transformers = require("transformers", "transformers")
        with (
            _without_progress_bars(),
            engine_errors(f"{label_of('transformers')} cannot load it: "),
        ):
            try:
                return transformers.AutoTokenizer.from_pretrained(
                    model, trust_remote_code=False, **arguments
                )
            except ValueError as error:
                if "trust_remote_code" not in str(error):
                    raise
                raise TokenizerError(
                    "its tokenizer is code that comes with the model, which toktrace never runs; "
                    "leave out `transformers:` to load its files"
                ) from None


def _local_folder(name: str) -> Path | None:
    path = Path(os.path.expanduser(name))  # noqa: PTH111 (Path's raises for an unknown user)
    with suppress(OSError):
        if path.exists():
            return path if path.is_dir() else path.parent
    return None


def _configs_and_files(
    name: str, folder: Path | None, tokenizer: Any
) -> tuple[dict[str, Any], tuple[str, ...]]:
    """The JSON files beside the model, and all its files, from a folder or the hub's cache."""
    if folder is None:
        from huggingface_hub import try_to_load_from_cache

        model, _, revision = name.partition("@")
        cached = try_to_load_from_cache(model, "tokenizer_config.json", revision=revision or None)
        folder = Path(cached).parent if isinstance(cached, str) else None
    if folder is None:
        return {}, ()
    place = Folder(folder)
    with recording_files() as files:
        others = [each for each in by_preference(place.names) if not each.endswith(".gguf")]
        for each in (Path(name).name, *others, *tokenizer.vocab_files_names.values()):
            if (folder / each).is_file():
                place.file(folder / each)
        return dict(Companions(place).configs), tuple(files)


@contextmanager
def _without_progress_bars() -> Iterator[None]:
    from huggingface_hub.utils.tqdm import (
        are_progress_bars_disabled,
        disable_progress_bars,
        enable_progress_bars,
    )

    were_shown = not are_progress_bars_disabled()
    disable_progress_bars()
    try:
        yield
    finally:
        if were_shown:
            enable_progress_bars()
