"""What a hub id names, and which of a repository's files a tokenizer needs."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Collection
from dataclasses import dataclass

from toktrace.formats.companions import CONFIG_NAMES, TEMPLATE_NAME
from toktrace.formats.folder import SUBFOLDERS, USUAL_NAMES, by_preference, partner_names

COMPANION_NAMES = (*CONFIG_NAMES, TEMPLATE_NAME)
_PART = r"\w(?:[\w.-]{0,94}\w)?"
_ID = rf"(?P<repo>(?:{_PART}/)?{_PART})(?:@(?P<revision>[\w.+/-]+))?(?::(?P<file>.+))?"
_FILE_ENDING = r"\.(json|txt|model(\.v\d+)?|gguf|tiktoken|spm|bpe|vocab|bin|safetensors|gz|zip)$"


@dataclass(frozen=True)
class HubId:
    repo: str
    revision: str | None = None
    file: str | None = None
    """A file, or a folder of the repository."""

    @classmethod
    def parse(cls, name: str) -> HubId | None:
        """None for what reads as a path. A revision or a file makes it a hub id for sure."""
        match = re.fullmatch(_ID, name, re.ASCII)
        if not match or "--" in match["repo"] or ".." in match["repo"]:
            return None
        repo, revision, file = match.groups()
        file = file and file.rstrip("/")
        if not all(is_plain_path(part) for part in (revision, file) if part is not None):
            return None
        if name == repo and re.search(_FILE_ENDING, name, re.IGNORECASE):
            return None
        return cls(repo, revision, file)

    @property
    def label(self) -> str:
        name = self.repo.rpartition("/")[2]
        return (
            name
            + f"@{self.revision!s:.12}" * bool(self.revision)
            + f":{self.file}" * bool(self.file)
        )

    @property
    def folders(self) -> tuple[str, ...]:
        """Where to look for a tokenizer, in turn, unless `file` is one."""
        return (self.file,) if self.file else ("", *SUBFOLDERS)

    def choices(self, names: Collection[str]) -> list[str]:
        """The files of a repository that this id may mean, the best first."""
        if self.file and self.file in names:
            return [self.file]
        for folder in self.folders:
            inside = (posixpath.basename(n) for n in names if posixpath.dirname(n) == folder)
            if found := by_preference(inside):
                return [posixpath.join(folder, name) for name in found]
        # Repositories of quantized models may have a folder for each size.
        return [] if self.file else sorted(n for n in names if n.lower().endswith(".gguf"))

    def rivals(self, chosen: str) -> list[str]:
        """The usual names that would be taken instead of `chosen`, if the repository had them."""
        usual = [posixpath.join(folder, name) for folder in self.folders for name in USUAL_NAMES]
        if chosen == self.file:
            return []
        return usual[: usual.index(chosen)] if chosen in usual else usual


def files_beside(chosen: str) -> list[str]:
    """What loading `chosen` would read, of whatever the repository has."""
    folder, name = posixpath.split(chosen)
    if name.lower().endswith(".gguf"):
        return []
    return [posixpath.join(folder, each) for each in (*partner_names(name), *COMPANION_NAMES)]


def is_plain_path(name: str) -> bool:
    """Whether a name, joined to a folder, stays in that folder."""
    return not {"", ".", ".."} & set(name.split("/")) and not set(name) & set("\\:\0")
