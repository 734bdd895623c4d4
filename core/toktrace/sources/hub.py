"""Load a hub id: from the cache if its copy is current, else after a download."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

from huggingface_hub import constants

from toktrace.base.errors import TokenizerError
from toktrace.formats.load import choice_note, is_real_choice, load_path
from toktrace.pipeline.pipeline import Pipeline
from toktrace.sources.hub_cache import Snapshot
from toktrace.sources.hub_ids import HubId

TIMEOUT_SECONDS = 10
TIMEOUT_WITH_A_COPY_SECONDS = 2


def open_hub(
    name: str,
    hub_id: HubId,
    preset: str | None,
    pattern: str | None,
    progress: Callable[[str, int, int | None], None] | None,
) -> Pipeline:
    snapshot, choices, notes = _locate(name, hub_id, progress or (lambda *_: None))
    if choices and is_real_choice(choices[0], choices[1:]):
        notes.append(f"{name}: {choice_note(choices[0], choices[1:])} as {hub_id.repo}:FILE")

    def without_cache_path(message: str) -> str:
        for folder in (snapshot.folder, snapshot.headers):
            message = message.replace(f"{folder}/", f"{hub_id.repo}:")
            message = message.replace(str(folder), hub_id.repo)
        return message

    try:
        path, as_folder = snapshot.files[choices[0]], choices[0] != hub_id.file
        pipeline = load_path(path, preset=preset, pattern=pattern, as_folder=as_folder)
    except TokenizerError as error:
        raise TokenizerError(without_cache_path(str(error))) from None
    origin = replace(
        pipeline.origin,
        name=hub_id.label,
        source=name,
        warnings=tuple(map(without_cache_path, pipeline.origin.warnings)),
        notes=(*notes, *map(without_cache_path, pipeline.origin.notes)),
        facts={**pipeline.origin.facts, "hub_commit": snapshot.commit},
    )
    return replace(pipeline, origin=origin)


def _locate(
    name: str, hub_id: HubId, progress: Callable[[str, int, int | None], None]
) -> tuple[Snapshot, list[str], list[str]]:
    """The snapshot, the files in it that the id may mean, and what to tell the user."""
    cached = Snapshot.cached(hub_id)
    if cached and (constants.HF_HUB_OFFLINE or cached.is_current):
        return cached, cached.choices, []
    # A bare word, or one with a slash, may as well be a mistyped path.
    start = f"{name}: no such file or folder, and " if name == hub_id.repo else f"{name}: "
    if constants.HF_HUB_OFFLINE:
        raise TokenizerError(
            f"{start}the hub's cache has no such tokenizer; unset HF_HUB_OFFLINE to download it"
        )
    from toktrace.sources.hub_fetch import fetch
    from toktrace.sources.hub_http import UnavailableError

    try:
        timeout = TIMEOUT_WITH_A_COPY_SECONDS if cached else TIMEOUT_SECONDS
        return *fetch(hub_id, progress, timeout), []
    except UnavailableError as error:
        if not cached:
            raise TokenizerError(f"{start}{error}") from None
        note = f"{name}: took the cached copy, of commit {cached.commit:.7}, because {error}"
        return cached, cached.choices, [note]
    except TokenizerError as error:
        raise TokenizerError(f"{name}: {error}") from None
