"""The names that a user can type: samples, presets and options. Listing them needs no network."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from toktrace.formats.presets import PRESETS
from toktrace.pipeline.options import file_key_options, stage_options
from toktrace.pipeline.pipeline import Pipeline
from toktrace.sources.samples import sample_names


class OptionName(NamedTuple):
    name: str
    about: str
    choices: tuple[str, ...]


def samples() -> dict[str, str]:
    """Each sample as it is named to `load`, with what it shows."""
    return {f"sample:{name}": about for name, about in sample_names().items()}


def ollama_models() -> list[str]:
    """The models in Ollama's store on this machine, as they are named to `load`."""
    from toktrace.sources.ollama import stored_models

    return list(stored_models())


def presets() -> list[str]:
    return list(PRESETS)


def openai_encodings() -> list[str]:
    """The presets whose name alone opens a model."""
    return [name for name, preset in PRESETS.items() if preset.openai_file]


def option_names(pipeline: Pipeline) -> Iterator[OptionName]:
    for option in (*stage_options(pipeline), *file_key_options(pipeline)):
        choices = ("true", "false") if option.type == "bool" else option.choices
        yield OptionName(option.name, option.about, choices)
