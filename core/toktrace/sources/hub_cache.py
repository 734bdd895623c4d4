"""Read and fill the Hugging Face cache directly, following its documented layout.

huggingface_hub's own cache functions take longer to import than a cached tokenizer takes to load.
Files are stored in a snapshot as plain files, as that library does where it cannot make links.
"""

from __future__ import annotations

import os
import posixpath
import time
from collections.abc import Iterable
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from huggingface_hub import constants

from toktrace.base.writing import replace_file
from toktrace.formats.companions import CLASS_CONFIGS
from toktrace.sources.hub_ids import HubId, files_beside

FRESH_SECONDS = 24 * 3600
"""How long a branch or a tag is trusted to stay at the commit that the hub last gave."""


class Snapshot:
    """What the cache holds of a repository at one commit."""

    def __init__(self, hub_id: HubId, commit: str) -> None:
        self.hub_id = hub_id
        self.commit = commit
        repository = _repository(hub_id)
        self.folder = repository / "snapshots" / commit
        self.headers = repository / ".toktrace-gguf-v1" / commit
        """The metadata of GGUF files, kept where no other program takes it for the whole file."""
        self.embeddings = repository / ".toktrace-embeddings-v1" / commit
        """The tensors that were fetched out of the weights."""
        self._absent = repository / ".no_exist" / commit

    @classmethod
    def cached(cls, hub_id: HubId) -> Snapshot | None:
        """The snapshot that the id's revision last meant, if it has a tokenizer."""
        commit = hub_id.revision or ""
        if not _is_commit(commit):
            with suppress(OSError, ValueError):
                commit = _ref(hub_id).read_text("utf-8").strip()
        snapshot = cls(hub_id, commit)
        if not commit.isalnum() or not snapshot.choices:
            return None
        # Another program may have fetched only the config of a model that has a vocabulary.
        is_config = posixpath.basename(snapshot.choices[0]) in CLASS_CONFIGS
        return None if is_config and not snapshot._is_complete else snapshot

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
        """Whether asking the hub would add nothing."""
        if not self._is_complete:
            return False
        if self.hub_id.revision == self.commit:
            return True
        with suppress(OSError):
            return 0 <= time.time() - _ref(self.hub_id).stat().st_mtime + 1 < FRESH_SECONDS
        return False

    @property
    def _is_complete(self) -> bool:
        """Whether each file that matters is either here or known not to exist."""
        wanted = (*self.hub_id.rivals(self.choices[0]), *files_beside(self.choices[0]))
        return all(name in self.files or os.path.exists(self._absent / name) for name in wanted)  # noqa: PTH110 (Path's can raise)

    def record(self, absent: Iterable[str]) -> None:
        """Note, in the hub's own way, what it has just said. A read-only cache stays as it is."""
        with suppress(OSError):
            self.folder.mkdir(parents=True, exist_ok=True)
            for name in absent:
                store(self._absent / name, b"")
            if self.hub_id.revision != self.commit:
                store(_ref(self.hub_id), self.commit.encode())


def store(path: Path, content: bytes | Iterable[bytes]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    replace_file(path, content)


def _repository(hub_id: HubId) -> Path:
    return Path(constants.HF_HUB_CACHE) / f"models--{hub_id.repo.replace('/', '--')}"


def _ref(hub_id: HubId) -> Path:
    return _repository(hub_id) / "refs" / (hub_id.revision or "main")


def _is_commit(revision: str) -> bool:
    return len(revision) == 40 and set(revision) <= set("0123456789abcdef")
