"""A copy of a model's folder, with its changed configs and templates."""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from toktrace.formats.companions import TEMPLATE_FOLDER, TEMPLATE_NAME, Companions
from toktrace.formats.folder import Folder
from toktrace.formats.new_file import NewFile
from toktrace.pipeline.config_keys import PROCESSOR_TEMPLATES
from toktrace.pipeline.declared import TOKENIZER_CONFIG
from toktrace.pipeline.origin import Origin

MAX_SUBFOLDER_BYTES = 64 << 20
"""Enough for a pooling or dense layer, and too little for a checkpoint or another export."""
_MAX_SUBFOLDER_FILES = 200


def files_to_copy(folder: Path) -> tuple[dict[str, Path], list[str]]:
    """The files by their paths within the folder, and the entries that are left out."""
    files: dict[str, Path] = {}
    left_out = []
    for path in (folder / name for name in Folder(folder).names):
        inside = [path] if path.is_file() else _small_folder(path)
        if inside is None or path.name.startswith("."):
            left_out.append(path.name)
        else:
            files |= {each.relative_to(folder).as_posix(): each for each in inside}
    return files, left_out


def _small_folder(path: Path) -> list[Path] | None:
    if not path.is_dir() or path.name.startswith("."):
        return None
    files, size_bytes = [], 0
    for index, each in enumerate(path.rglob("*")):
        if each.is_file():
            files.append(each)
            size_bytes += each.stat().st_size
        if size_bytes > MAX_SUBFOLDER_BYTES or index >= _MAX_SUBFOLDER_FILES:
            return None
    return sorted(files)


def changed_companions(origin: Origin, folder: Folder) -> dict[str, NewFile | None]:
    """The configs and template files that differ from the folder's. None takes a file out."""
    stored = Companions(folder)
    configs = dict(origin.configs)
    texts: dict[str, str | None] = {}
    if origin.chat_templates != stored.chat_templates:
        holders = [name for name in configs if _holds_template(name, origin, stored)]
        if stored.template_files or not holders:
            texts |= _template_files(stored.template_files, origin.chat_templates)
        for name in holders:  # Some readers go by these even where there is a template file.
            configs[name] = _with_templates(configs[name], origin.chat_templates)
    for name, config in configs.items():
        if config != stored.configs.get(name):
            texts[name] = json.dumps(config, ensure_ascii=False, indent=2) + "\n"
    # A lone surrogate can only be in JSON, where this gives its escape back.
    return {
        _own_name(folder, name): None
        if text is None
        else NewFile.of(text.encode(errors="backslashreplace"))
        for name, text in texts.items()
    }


def _holds_template(name: str, origin: Origin, stored: Companions) -> bool:
    """Whether a config has the tokenizer's template. A processor may have another of its own."""
    template = stored.configs.get(name, {}).get("chat_template")
    is_processors = any(name == key.file for key in PROCESSOR_TEMPLATES)
    if is_processors and isinstance(template, str):
        now = origin.configs[name].get("chat_template")
        follows = now in (template, origin.chat_templates.get("default"))
        return follows and template == stored.chat_templates.get("default")
    return (is_processors or name == TOKENIZER_CONFIG) and bool(template)


def _template_files(
    old: Mapping[str, str], new: Mapping[str, str]
) -> Iterator[tuple[str, str | None]]:
    for name in {**old, **new}:
        if old.get(name) != new.get(name):
            path = TEMPLATE_NAME if name == "default" else f"{TEMPLATE_FOLDER}/{name}.jinja"
            yield path, new.get(name)


def _with_templates(config: Mapping[str, Any], templates: Mapping[str, str]) -> dict[str, Any]:
    named = [{"name": name, "template": text} for name, text in templates.items()]
    value = templates["default"] if templates.keys() == {"default"} else named
    changed = {**config, "chat_template": value}
    return {key: each for key, each in changed.items() if key != "chat_template" or templates}


def _own_name(folder: Folder, name: str) -> str:
    """In the letter case that the folder has it in."""
    found = folder.find(name)
    return found.name if found else name
