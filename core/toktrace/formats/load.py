"""From a file to a pipeline: the format is told by the content."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path

from toktrace.errors import TokenizerError
from toktrace.formats.file import ModelFile, without_collection
from toktrace.pipeline.pipeline import Pipeline


def load_file(path: Path, *, preset: str | None = None, pattern: str | None = None) -> Pipeline:
    file = ModelFile(path)
    try:
        with without_collection():
            pipeline = _read(file, preset, pattern)
    except TokenizerError as error:
        raise TokenizerError(f"{path}: {error}") from None
    origin = replace(
        pipeline.origin,
        name=path.name,
        source=str(path),
        path=str(path),
        warnings=tuple(f"{path}: {message}" for message in file.warnings),
    )
    return replace(pipeline, origin=origin)


def _read(file: ModelFile, preset: str | None, pattern: str | None) -> Pipeline:
    if file.head.lstrip().startswith(b"{"):
        from toktrace.formats import tokenizer_json

        return tokenizer_json.read(file.json, file.warn)
    from toktrace.formats import sentencepiece

    return sentencepiece.read(file.data)
