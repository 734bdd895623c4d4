"""From what a user names to a pipeline."""

from __future__ import annotations

import os
from collections.abc import Callable
from pathlib import Path

from toktrace.formats.load import load_file
from toktrace.pipeline.pipeline import Pipeline

Progress = Callable[[str, int, int | None], None]
"""What is being fetched, the bytes done, and the bytes in all if that is known."""


def open_source(
    source: str | os.PathLike[str],
    *,
    preset: str | None = None,
    pattern: str | None = None,
    progress: Progress | None = None,
) -> Pipeline:
    """Warnings are not raised but kept, in the pipeline's `origin`."""
    return load_file(Path(source), preset=preset, pattern=pattern)
