"""One open page: its session, what only the page remembers, and what waits to be sent to it."""

from __future__ import annotations

import secrets
from typing import NamedTuple

from toktrace_app.session.notices import Remedy, Severity
from toktrace_app.session.state import Change, State
from toktrace_app.session.store import Store
from toktrace_app.web.editor import Editor

_MAX_DOWNLOADS = 4


class Download(NamedTuple):
    file_name: str
    data: bytes


class Page:
    def __init__(self, store: Store) -> None:
        self.store, self.editor = store, Editor()
        self.choices: dict[str, str] = {}
        """What is open or chosen on the page. It comes back from the browser after a reload."""
        self.downloads: dict[str, Download] = {}
        self.outbox: list[dict[str, object]] = []

    @property
    def state(self) -> State:
        return self.store.state

    def change(self, change: Change) -> None:
        self.store.change(change)

    def tell(
        self, text: str, severity: Severity = "information", remedy: Remedy | None = None
    ) -> None:
        self.change(lambda state: state.with_notice(text, severity, remedy))

    def send(self, event: str, **details: object) -> None:
        """Call the listeners that the page's scripts have added with `listen(event, ...)`."""
        self.outbox.append({"event": event, **details})

    def copy(self, text: str, description: str) -> None:
        self.send("copy", text=text, description=description)

    def download(self, file_name: str, data: bytes) -> None:
        key = secrets.token_urlsafe(12)
        self.downloads = dict(list(self.downloads.items())[1 - _MAX_DOWNLOADS :])
        self.downloads[key] = Download(file_name, data)
        self.send("download", address=f"download/{key}")
