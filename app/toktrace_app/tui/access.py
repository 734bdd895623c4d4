"""Which files a user may name. A terminal user may name any; a browser user, few."""

from __future__ import annotations

import os
from dataclasses import dataclass
from pathlib import Path

from toktrace.base.errors import TokenizerError
from toktrace.sources.resolve import Confinement
from toktrace_app.tui.launch import BrowserPolicy


@dataclass(frozen=True)
class Access:
    browser: BrowserPolicy | None = None
    named_at_start: tuple[str, ...] = ()

    @property
    def has_files(self) -> bool:
        return self.browser is None or self.browser.root is not None

    def path(self, name: str) -> Path:
        """The file that `name` means, with links followed. Raises TokenizerError if barred."""
        if self.browser is None:
            return Path(os.path.expanduser(name))  # noqa: PTH111 (Path's raises on ~nobody)
        if self.browser.root is None:
            raise TokenizerError(f"{name}: no files are shared; start the server with --root")
        root = self.browser.root.resolve()
        path = Path(os.path.realpath(root / name))
        if not path.is_relative_to(root):
            raise TokenizerError(f"{name}: outside the shared folder")
        return path

    def entries(self, typed: str) -> list[tuple[str, bool]]:
        """What `typed` may be completed to, and whether each is a folder."""
        folder, slash, stem = typed.rpartition("/")
        try:
            with os.scandir(self.path(folder + slash or ".")) as scan:
                found = [
                    (folder + slash + entry.name + "/" * entry.is_dir(), entry.is_dir())
                    for entry in scan
                    if entry.name.casefold().startswith(stem.casefold())
                    and (stem or not entry.name.startswith("."))
                ]
        except (OSError, ValueError):
            return []
        return sorted(found, key=lambda entry: (entry[0] != typed, not entry[1], entry[0]))

    def confinement(self, source: str) -> Confinement | None:
        if self.browser is None or source in self.named_at_start:
            return None
        return Confinement(self.browser.root, downloads=True)
