"""Which files a user may name. A browser user may name only those under the shared folder."""

from __future__ import annotations

import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from toktrace import TokenizerError
from toktrace.services.basics import DecodedText, marked_encoding, read_text
from toktrace.services.models import Confinement
from toktrace_app.session.launch import BrowserPolicy, DatasetSpec

if TYPE_CHECKING:
    from toktrace.services.open_datasets import OpenDataset

_TRACE_MARK = re.compile(r'"format"\s*:\s*"toktrace-trace"')


@dataclass(frozen=True)
class Access:
    browser: BrowserPolicy | None = None
    named_at_start: tuple[str, ...] = ()
    input_files: tuple[str, ...] = ()
    dataset_at_start: str | None = None

    @property
    def has_files(self) -> bool:
        return self.browser is None or self.browser.root is not None

    def path(self, name: str) -> Path:
        """The file that `name` means, with links followed. Raises TokenizerError if barred."""
        if "\0" in name or re.search("[\ud800-\udc7f\udd00-\udfff]", name):
            raise TokenizerError(f"{name!a} has a character that no file's name has")
        if self.browser is None:
            return Path(os.path.expanduser(name))  # noqa: PTH111 (Path's raises on ~nobody)
        if self.browser.root is None:
            raise TokenizerError(f"{name}: no files are shared; start the server with --root")
        root = self.browser.root.resolve()
        path = Path(os.path.realpath(root / name))
        if not path.is_relative_to(root):
            raise TokenizerError(f"{name}: outside the shared folder")
        return path

    def read_text(self, name: str) -> DecodedText:
        return read_text(self._ordinary_file(name))

    def read_template(self, name: str) -> str:
        from toktrace.services.audit import template_source

        return template_source(self._ordinary_file(name))

    def _ordinary_file(self, name: str) -> Path:
        path = self.path(name)
        if path.exists() and not path.is_file():
            raise TokenizerError(f"{name}: is not an ordinary file")
        return path

    def open_dataset(self, spec: DatasetSpec) -> OpenDataset:
        """In a browser, a folder that holds a link to anything barred is refused unread."""
        from toktrace.services.open_datasets import OpenDataset

        if self.browser is None or spec.source == self.dataset_at_start:
            return OpenDataset(Access().path(spec.source), spec.encoding)
        path = self.path(spec.source)
        self._check_links(path, spec.source, set())
        return OpenDataset(path, spec.encoding, self.path)

    def _check_links(self, folder: Path, name: str, seen: set[Path]) -> None:
        seen.add(folder)
        for parent, folders, files in os.walk(folder):
            folders[:] = (each for each in folders if not each.startswith("."))
            for link in filter(Path.is_symlink, (Path(parent, each) for each in folders + files)):
                shown = os.path.join(name, link.relative_to(folder))  # noqa: PTH118 (as typed)
                if (target := self.path(shown)) not in seen:
                    self._check_links(target, shown, seen)

    def is_folder(self, name: str) -> bool:
        try:
            return self.path(name).is_dir()
        except (OSError, ValueError):  # It is barred, or no name at all.
            return False

    def is_saved_trace(self, name: str) -> bool:
        try:
            if not (path := self.path(name)).is_file():
                return False
            with path.open("rb") as file:
                head = file.read(1024)
        except (OSError, ValueError):
            return False
        return bool(_TRACE_MARK.search(head.decode(marked_encoding(head) or "utf-8", "replace")))

    def is_rank_file(self, name: str) -> bool:
        from toktrace.services.open_models import is_rank_file

        try:
            return (path := self.path(name)).is_file() and is_rank_file(path)
        except (OSError, ValueError):  # Loading it will say what is wrong.
            return False

    def entries(self, typed: str) -> list[tuple[str, bool]]:
        """What `typed` may be completed to, and whether each is a folder. Folders first."""
        stem = os.path.basename(typed)  # noqa: PTH119 (Path drops a last slash)
        folder = typed.removesuffix(stem)
        try:
            with os.scandir(self.path(folder or ".")) as scan:
                found = [
                    (folder + entry.name + ("/" if entry.is_dir() else ""), entry.is_dir())
                    for entry in scan
                    if entry.name.casefold().startswith(stem.casefold())
                    and (stem or not entry.name.startswith("."))
                ]
        except (OSError, ValueError):
            return []
        return sorted(found, key=lambda entry: (not entry[1], entry[0]))

    def confinement(self, source: str) -> Confinement | None:
        if self.browser is None or source in self.named_at_start:
            return None
        return Confinement(self.browser.root, downloads=True)
