"""From what a user names to a pipeline."""

from __future__ import annotations

import os
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from toktrace.errors import TokenizerError
from toktrace.formats.load import load_path
from toktrace.pipeline.pipeline import Pipeline

Progress = Callable[[str, int, int | None], None]
"""What is being fetched, the bytes done, and the bytes in all if that is known."""


@dataclass(frozen=True)
class Confinement:
    """What someone who may not read this whole machine may load, besides the samples."""

    root: Path | None = None
    """Paths start here, and nothing outside is read. With None, no file may be named."""
    downloads: bool = False
    """Whether hub ids and presets' names may be given."""


def open_source(
    source: str | os.PathLike[str],
    *,
    preset: str | None = None,
    pattern: str | None = None,
    progress: Progress | None = None,
    confined: Confinement | None = None,
) -> Pipeline:
    """Warnings are not raised but kept, in the pipeline's `origin`."""
    name = os.fsdecode(source)
    if not name or "\0" in name:
        raise TokenizerError(f"{name!r} names no model; give a file, a folder or a hub id")
    root = confined.root if confined else None
    path = Path(os.path.expanduser(name)) if confined is None else (root or Path()) / name  # noqa: PTH111
    if (confined is None or root) and os.path.lexists(path):
        return _renamed(load_path(path, preset=preset, pattern=pattern, root=root), source=name)
    if name.startswith("sample:"):
        from toktrace.sources.samples import sample_folder

        folder = sample_folder(name.removeprefix("sample:"))
        return _renamed(load_path(folder), name=folder.name, source=name, notes=())
    raise TokenizerError(f"{name}: no such file or folder")


def _renamed(pipeline: Pipeline, /, **changes: Any) -> Pipeline:
    return replace(pipeline, origin=replace(pipeline.origin, **changes))
