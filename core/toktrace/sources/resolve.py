"""Resolve a MODEL argument (a path, sample, Ollama's name, preset, hub id or URL) and load it."""

from __future__ import annotations

import os
import re
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

from toktrace.base.component import Frozen
from toktrace.base.errors import TokenizerError, bounded
from toktrace.base.wording import quoted
from toktrace.formats.folder import Folder, is_within
from toktrace.formats.load import load_path
from toktrace.pipeline.pipeline import Pipeline

Progress = Callable[[str, int, int | None], None]
"""What is being fetched, the bytes done, and the bytes in all if that is known."""


class Confinement(Frozen):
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
        raise _not_a_name(name)
    if path := _existing_path(name, confined):
        root = confined.root if confined else None
        pipeline = load_path(path, preset=preset, pattern=pattern, root=root)
        return _finished(pipeline, source=name)
    if name.startswith(("exec:", "ids:")):
        raise TokenizerError(
            f"{quoted(name)} is a black box, not a model; it can be named only to diff and "
            "check --model, on the command line"
        )
    if name.count("\n") > 1 or name.lstrip("\ufeff \r\n").startswith("{"):
        raise _not_a_name(name)
    if not isinstance(source, str):
        raise _no_such_file(name)
    if name.startswith("sample:"):
        from toktrace.sources.samples import sample_folder

        folder = sample_folder(name.removeprefix("sample:"))
        return _finished(load_path(folder), name=folder.name, source=name, notes=())
    if confined and (name.startswith(("transformers:", "ollama:")) or not confined.downloads):
        allowed = "samples and the files in the shared folder" if confined.root else "samples"
        raise TokenizerError(f"{name}: no such file or folder; only {allowed} can be opened here")
    if name.startswith("transformers:"):
        from toktrace.engines.transformers import load_pipeline

        return _finished(load_pipeline(name.removeprefix("transformers:")), source=name)
    if name.startswith("ollama:"):
        from toktrace.sources.ollama import open_ollama

        return _finished(open_ollama(name))
    return _open_named(name, preset, pattern, progress, may_list=confined is None)


def _existing_path(name: str, confined: Confinement | None) -> Path | None:
    if confined is None:
        path = Path(name if os.path.lexists(name) else os.path.expanduser(name))  # noqa: PTH111
    elif confined.root is None:
        return None
    else:
        # Checked first, so that the answer does not tell which files exist elsewhere.
        path = confined.root / name
        if not is_within(path, confined.root):
            raise TokenizerError(f"{name}: is outside the shared folder")
    try:
        path.lstat()
    except PermissionError:
        return path  # Loading will say so.
    except (OSError, ValueError):
        return None
    return path


def _open_named(
    name: str, preset: str | None, pattern: str | None, progress: Progress | None, may_list: bool
) -> Pipeline:
    """Load a preset's name, a hub id or a hub URL."""
    from huggingface_hub import constants

    from toktrace.formats.presets import PRESETS
    from toktrace.sources.hub import open_hub
    from toktrace.sources.hub_cache import Snapshot
    from toktrace.sources.hub_ids import HubId
    from toktrace.sources.hub_urls import parse_url

    if name in PRESETS:
        from toktrace.sources.encodings import encoding_file

        path = encoding_file(name, offline=constants.HF_HUB_OFFLINE)
        pipeline = load_path(path, preset=preset or name, pattern=pattern)
        return _finished(pipeline, name=name, source=name)
    if re.fullmatch(r"(?:localhost|\d+(?:\.\d+){3}):\d+(?:/.*)?", name):
        raise TokenizerError(
            f"{name}: no such file or folder; to compare with a server, give diff http://{name}"
        )
    hub_id = parse_url(name) or HubId.parse(name)
    if hub_id is None:
        raise _no_such_file(name, may_list)
    owner = name.partition("/")[0]
    if may_list and name == hub_id.repo and os.path.lexists(owner) and not Snapshot.cached(hub_id):
        raise _no_such_file(name, may_list, f" (for the hub's model, write {name}@main)")
    return _finished(open_hub(name, hub_id, preset, pattern, progress))


def _not_a_name(name: str) -> TokenizerError:
    advice = "give a file, a folder or a hub id"
    if name:
        advice = (
            "a model is loaded by its name (a path or a hub id), not from a file's content; "
            "save it to a file and give that path"
        )
    return TokenizerError(f"{quoted(name)} names no model; {advice}")


def _no_such_file(name: str, may_list: bool = False, remark: str = "") -> TokenizerError:
    from difflib import get_close_matches

    folder, base = os.path.split(name)
    names = Folder(Path(folder)).names[:2000] if may_list else []
    close = [name.removesuffix(base) + each for each in get_close_matches(base, names, 1, 0.8)]
    hint = "".join(f"; did you mean {each}?" for each in close)
    return TokenizerError(f"{name}: no such file or folder{hint}{remark}")


def _finished(pipeline: Pipeline, /, **changes: Any) -> Pipeline:
    """Apply `changes` to the origin, and bound its messages, which every front shows."""
    origin = replace(pipeline.origin, **changes)
    warnings, notes = tuple(map(bounded, origin.warnings)), tuple(map(bounded, origin.notes))
    return replace(pipeline, origin=replace(origin, warnings=warnings, notes=notes))
