"""Parse a hub id, `org/name[@revision][:file]`, and choose the files that it means."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Collection
from dataclasses import dataclass

from toktrace.base.wording import listed
from toktrace.formats.companions import CLASS_CONFIGS, CONFIG_NAMES, TEMPLATE_NAME
from toktrace.formats.folder import (
    SUBFOLDERS,
    USUAL_NAMES,
    by_preference,
    may_hold_tokenizer,
    partner_names,
)

COMPANION_NAMES = (*CONFIG_NAMES, TEMPLATE_NAME)
_PART = r"\w(?:[\w.-]{0,94}\w)?"
_ID = rf"(?P<repo>(?:{_PART}/)?{_PART})(?:@(?P<revision>[\w.+/-]+))?(?::(?P<file>.+))?"
_FILE_ENDING = r"\.(json|txt|model(\.v\d+)?|gguf|tiktoken|spm|bpe|vocab|bin|safetensors|gz|zip)$"
_QUANTIZATION = r"(?<![A-Z0-9])(?:[IT]?Q|B?F|MXFP)\d\w*"
_DRAFT = r"(?<![a-z])(?:mtp|eagle3|dflash|dspark)[-./]"


@dataclass(frozen=True)
class HubId:
    repo: str
    revision: str | None = None
    file: str | None = None
    """A file or a folder of the repository, or a quantization such as `Q4_K_M`."""

    @classmethod
    def parse(cls, name: str, *, may_be_path: bool = True) -> HubId | None:
        """None for what reads as a path. A revision or a file makes it a hub id for sure."""
        match = re.fullmatch(_ID, name, re.ASCII)
        if not match or "--" in match["repo"] or ".." in match["repo"]:
            return None
        repo, revision, file = match.groups()
        file = file and file.rstrip("/")
        if not all(is_plain_path(part) for part in (revision, file) if part is not None):
            return None
        if may_be_path and name == repo and re.search(_FILE_ENDING, name, re.IGNORECASE):
            return None
        return cls(repo, revision, file)

    @property
    def label(self) -> str:
        revision = f"@{self.revision:.12}" if self.revision else ""
        return self.repo.rpartition("/")[2] + revision + (f":{self.file}" if self.file else "")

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
            if found := [posixpath.join(folder, name) for name in by_preference(inside)]:
                ggufs = _ggufs(found)
                return [name for name in found if name not in ggufs] + ggufs
        ggufs = _ggufs(names)  # A repository may have a folder for each quantization.
        if self.file and self.file.lower() == "latest":  # Ollama's name for the default.
            return ggufs or HubId(self.repo).choices(names)
        if self.file:
            # As in llama.cpp, a quantization is found anywhere in the path, but F16 is not BF16.
            tag = rf"(?<![^-./_]){re.escape(self.file)}(?![^-./])"
            ggufs = [name for name in ggufs if re.search(tag, name, re.IGNORECASE)]
        configs = (posixpath.join(self.folders[0], name) for name in CLASS_CONFIGS)
        return ggufs or [name for name in configs if name in names][:1]

    def no_match(self, names: Collection[str]) -> str:
        """What to say when `choices` is empty."""
        if self.file is None:
            return "the repository has no tokenizer; name the model that it is based on"
        ggufs = _ggufs(names)
        what = "file or quantization" if ggufs else "file or tokenizer"
        others = [_quantization(name) or name for name in ggufs] or HubId(self.repo).choices(names)
        offer = f"it has {listed(others, 12)}" if others else "check the name"
        return f"the repository has no {what} {self.file!r}; {offer}"

    def rivals(self, chosen: str) -> list[str]:
        """The usual names that would be taken instead of `chosen`, if the repository had them."""
        is_config = posixpath.basename(chosen) in CLASS_CONFIGS
        folders = self.folders[:1] if is_config else self.folders
        usual = [posixpath.join(folder, name) for folder in folders for name in USUAL_NAMES]
        if chosen == self.file:
            return []
        return usual[: usual.index(chosen)] if chosen in usual else usual


def _ggufs(names: Collection[str]) -> list[str]:
    """The GGUF models, best first: llama.cpp's defaults, the rest, then draft models."""

    def rank(name: str) -> tuple[bool, bool, bool, int, str]:
        quantization = _quantization(name)
        is_draft = bool(re.search(_DRAFT, name, re.IGNORECASE))
        return is_draft, quantization != "Q4_K_M", quantization != "Q8_0", len(name), name

    ggufs = (name for name in names if name.lower().endswith(".gguf"))
    return sorted(
        (name for name in ggufs if may_hold_tokenizer(posixpath.basename(name))), key=rank
    )


def _quantization(name: str) -> str | None:
    """`Q4_K_M` for `model.q4_k_m-00001-of-00002.gguf`."""
    found: list[str] = re.findall(_QUANTIZATION, name.upper())
    return found[-1] if found else None


def files_beside(chosen: str) -> list[str]:
    """What loading `chosen` would read, of whatever the repository has."""
    folder, name = posixpath.split(chosen)
    if name.lower().endswith(".gguf"):
        return []
    return [posixpath.join(folder, each) for each in (*partner_names(name), *COMPANION_NAMES)]


def is_plain_path(name: str) -> bool:
    """Whether a name, joined to a folder, stays in that folder."""
    return not {"", ".", ".."} & set(name.split("/")) and not set(name) & set("\\:\0")
