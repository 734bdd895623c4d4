"""Saving a pipeline as a tokenizer.json."""

from __future__ import annotations

import os

from toktrace.export.atomic import write_atomically
from toktrace.formats.json_writer import tokenizer_text
from toktrace.pipeline.pipeline import Pipeline

__all__ = ["save_tokenizer", "tokenizer_text"]


def save_tokenizer(pipeline: Pipeline, path: str | os.PathLike[str]) -> None:
    """A pipeline that the format cannot express is refused, and the path is left untouched."""
    write_atomically(path, tokenizer_text(pipeline))
