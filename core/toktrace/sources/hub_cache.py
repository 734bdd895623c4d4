"""The hub's cache, read by its documented layout: its library is slow to import."""

from __future__ import annotations

import os
import time
from collections.abc import Iterable
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from toktrace.base.writing import replace_file
from toktrace.sources.hub_ids import HubId, files_beside

FRESH_SECONDS = 24 * 3600
"""How long a branch or a tag is trusted to stay at the commit that the hub last gave."""


def is_offline() -> bool:
    value = os.environ.get("HF_HUB_OFFLINE") or os.environ.get("TRANSFORMERS_OFFLINE") or ""
    return value.upper() in ("1", "ON", "YES", "TRUE")


def cache_folder() -> Path:
    get = os.environ.get
    home = get("HF_HOME") or f"{get('XDG_CACHE_HOME') or '~/.cache'}/huggingface"
    folder = get("HF_HUB_CACHE") or get("HUGGINGFACE_HUB_CACHE") or f"{home}/hub"
    return Path(os.path.expandvars(os.path.expanduser(folder)))  # noqa: PTH111 (Path's can raise)


class Snapshot:
    """What the cache holds of a repository at one commit."""

    def __init__(self, hub_id: HubId, commit: str) -> None:
        self.hub_id = hub_id
        self.commit = commit
        repository = _repository(hub_id)
        self.folder = repository / "snapshots" / commit
        self.headers = repository / ".toktrace-gguf-v1" / commit
        """The metadata of GGUF files, kept where no other program takes it for the whole file."""
        self._absent = repository / ".no_exist" / commit

    @classmethod
    def cached(cls, hub_id: HubId) -> Snapshot | None:
        """The snapshot that the id's revision last meant, if it has a tokenizer."""
        commit = hub_id.revision or ""
        if not _is_commit(commit):
            with suppress(OSError, ValueError):
                commit = _ref(hub_id).read_text().strip()
        snapshot = cls(hub_id, commit)
        return snapshot if commit.isalnum() and snapshot.choices else None

    @cached_property
    def files(self) -> dict[str, Path]:
        return {
            path.relative_to(top).as_posix(): path
            for top in (self.headers, self.folder)
            for folder, _, names in os.walk(top)
            for name in names
            if (path := Path(folder, name)).exists()
        }

    @cached_property
    def choices(self) -> list[str]:
        return self.hub_id.choices(self.files)

    @property
    def is_current(self) -> bool:
        """Whether asking the hub would add nothing. Another program may have fetched only some."""
        wanted = (*self.hub_id.rivals(self.choices[0]), *files_beside(self.choices[0]))
        with suppress(OSError):
            if all(name in self.files or (self._absent / name).exists() for name in wanted):
                if self.hub_id.revision == self.commit:
                    return True
                return 0 <= time.time() - _ref(self.hub_id).stat().st_mtime + 1 < FRESH_SECONDS
        return False

    def record(self, absent: Iterable[str]) -> None:
        """Note, in the hub's own way, what it has just said. A read-only cache stays as it is."""
        with suppress(OSError):
            self.folder.mkdir(parents=True, exist_ok=True)
            for name in absent:
                store(self._absent / name, b"")
            if self.hub_id.revision != self.commit:
                store(_ref(self.hub_id), self.commit.encode())


def store(path: Path, data: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    replace_file(path, data)


def _repository(hub_id: HubId) -> Path:
    return cache_folder() / f"models--{hub_id.repo.replace('/', '--')}"


def _ref(hub_id: HubId) -> Path:
    return _repository(hub_id) / "refs" / (hub_id.revision or "main")


def _is_commit(revision: str) -> bool:
    return len(revision) == 40 and set(revision) <= set("0123456789abcdef")
