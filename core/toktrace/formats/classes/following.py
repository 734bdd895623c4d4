"""Decide whether a folder without a tokenizer.json has a class to follow, and follow it."""

from __future__ import annotations

from dataclasses import replace

from toktrace.base.wording import quoted
from toktrace.formats import sentencepiece
from toktrace.formats.classes import choice, python_classes
from toktrace.formats.classes.choice import GENERIC
from toktrace.formats.classes.conversion import GENERIC_FILE, convert
from toktrace.formats.classes.facts import not_followed, with_class
from toktrace.formats.classes.python_classes import PYTHON_CLASSES
from toktrace.formats.classes.settings import Settings
from toktrace.formats.classes.table import RECIPES
from toktrace.formats.detection import FORMATS
from toktrace.formats.file import ModelFile, NamedError
from toktrace.formats.folder import Folder
from toktrace.pipeline.config_keys import Configs
from toktrace.pipeline.pipeline import Pipeline


def read_sentencepiece(file: ModelFile, folder: Folder, configs: Configs) -> Pipeline:
    name = choice.chosen_class(configs) or (GENERIC if _speaks_of_tokens(configs) else None)
    if name is None:
        return sentencepiece.read(file.data)
    if name == GENERIC and file.path.name != GENERIC_FILE:
        # The generic class cannot find this file, so the declared one is the better guide.
        name = choice.declared_class(configs) or GENERIC
    expected = _file_of(name)
    if expected is None or not expected.endswith((".model", ".spm")):
        return not_followed(sentencepiece.read(file.data), name, file)
    if name in PYTHON_CLASSES:
        pipeline = python_classes.build(name, file, folder, configs)
    else:
        pipeline = convert(file.data, name, configs, file.warn)
    # Failing all else, `from_pretrained` gives any class a file called tokenizer.model.
    is_found = file.path.name in (expected, GENERIC_FILE)
    if not is_found:
        file.warn(f"is read as {name} would, but transformers looks for {expected}; rename it")
    pipeline = replace(pipeline, origin=replace(pipeline.origin, format="sentencepiece"))
    return with_class(pipeline, name, folder, configs, is_found=is_found)


def read_in_python(name: str, file: ModelFile, folder: Folder, configs: Configs) -> Pipeline:
    """For one of PYTHON_CLASSES that needs no .model file."""
    pipeline = python_classes.build(name, file, folder, configs)
    is_found = PYTHON_CLASSES[name].file in (None, file.path.name)
    return with_class(pipeline, name, folder, configs, is_found=is_found)


def read_without_vocabulary(config: ModelFile, folder: Folder, configs: Configs) -> Pipeline:
    """For a folder that has configs alone, which is all that ByT5 needs."""
    name = choice.chosen_class(configs)
    if name in PYTHON_CLASSES and PYTHON_CLASSES[name].file is None:
        return read_in_python(name, config, folder, configs)
    wanted = FORMATS
    if name and name != GENERIC and (expected := _file_of(name)):
        wanted = f"tokenizer.json or {expected} for its {name}"
    elif name and name != GENERIC:
        wanted += f" (if its class, {quoted(name)}, has no such file, toktrace cannot follow it)"
    raise NamedError(f"{folder.path}: is a folder with no tokenizer in it; it needs {wanted}")


def _file_of(class_name: str) -> str | None:
    row = PYTHON_CLASSES.get(class_name) or RECIPES.get(class_name)
    return GENERIC_FILE if class_name == GENERIC else row.file if row else None


def _speaks_of_tokens(configs: Configs) -> bool:
    """Whether the configs ask for anything that SentencePiece alone would not do."""
    settings = Settings(configs, {})
    has_ends = not settings.given.keys().isdisjoint(("add_bos_token", "add_eos_token"))
    return bool(has_ends or settings.roles or settings.listed or settings.extras)
