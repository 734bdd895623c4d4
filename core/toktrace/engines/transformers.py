"""The pipeline that transformers' AutoTokenizer really builds, which often is not the file's."""

from __future__ import annotations

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from toktrace.base.errors import TokenizerError
from toktrace.base.gc_control import gc_paused
from toktrace.engines.base import engine_errors, label_of, require
from toktrace.engines.quiet import quietly
from toktrace.formats import tokenizer_json
from toktrace.formats.companions import Companions
from toktrace.formats.file import recording_files
from toktrace.formats.folder import Folder, by_preference
from toktrace.pipeline.pipeline import Pipeline
from toktrace.stages.added_tokens import AddedTokens


def load_pipeline(name: str) -> Pipeline:
    """From a folder, a file in one, or a hub id with an optional `@revision`."""
    warnings: list[str] = []
    try:
        tokenizer = load_tokenizer(name)
        with engine_errors("its pipeline cannot be read back: "), gc_paused():
            # These scores are the engine's own floats, not literals that it has yet to round.
            document = json.loads(tokenizer.backend_tokenizer.to_str())
            pipeline = tokenizer_json.read(document, warnings.append)
    except TokenizerError as error:
        raise TokenizerError(f"transformers:{name}: {error}") from None
    if getattr(tokenizer, "split_special_tokens", False):
        warnings.append("sets split_special_tokens; turn parse_special off for transformers' ids")
    folder = _local_folder(name)
    class_name = type(tokenizer).__name__
    named = tokenizer.special_tokens_map.items()
    templates = tokenizer.chat_template or {}
    configs, files = _configs_and_files(name, folder, tokenizer)
    origin = replace(
        pipeline.origin,
        name=f"transformers:{folder.resolve().name if folder else name.rpartition('/')[2]}",
        source=f"transformers:{name}",
        format="transformers",
        warnings=tuple(f"transformers:{name}: {message}" for message in warnings),
        notes=(f"transformers:{name}: {label_of('transformers')} built a {class_name}",),
        named_tokens={role: token for role, token in named if isinstance(token, str)},
        chat_templates={"default": templates} if isinstance(templates, str) else dict(templates),
        configs=configs,
        files=files,
        facts={**pipeline.origin.facts, "transformers_model": name, "tokenizer_class": class_name},
    )
    # A live tokenizer's ids are its true ones, whatever reading it from a file would make them.
    added = (
        token
        if token.declared_id is None
        else replace(token, id=token.declared_id, declared_id=None)
        for token in pipeline.added_tokens.tokens
    )
    return replace(pipeline, added_tokens=AddedTokens(tuple(added)), origin=origin)


def load_tokenizer(name: str) -> Any:
    """What AutoTokenizer gives, if it runs on `tokenizers`. A model's own code is never run."""
    if not name:
        raise TokenizerError("names no model; give a folder or a hub id after the colon")
    folder = _local_folder(name)
    if folder is None and (name.startswith((".", "~")) or Path(name).is_absolute()):
        raise TokenizerError("no such file or folder")
    model, _, revision = (str(folder), "", "") if folder else name.partition("@")
    with quietly(), _without_progress_bars():
        transformers = require("transformers", "transformers")
        with engine_errors(f"{label_of('transformers')} cannot load it: "):
            try:
                tokenizer = transformers.AutoTokenizer.from_pretrained(
                    model, revision=revision or None, trust_remote_code=False
                )
            except ValueError as error:
                if "trust_remote_code" not in str(error):
                    raise
                raise TokenizerError(
                    "its tokenizer is code that comes with the model, which toktrace never runs; "
                    "leave out `transformers:` to load its files"
                ) from None
    if getattr(tokenizer, "backend_tokenizer", None) is None:
        raise TokenizerError(
            f"transformers builds a {type(tokenizer).__name__}, which does not run on tokenizers, "
            "so it has no pipeline to read; leave out `transformers:` to load its files"
        )
    return tokenizer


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
        for each in (*by_preference(place.names), *tokenizer.vocab_files_names.values()):
            if (folder / each).is_file() and not each.endswith(".gguf"):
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
