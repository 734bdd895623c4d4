"""Every private name of Textual's that the app uses. pyproject.toml caps its version for them.

They serve to receive a paste whole: Textual drops its NULs and turns its escape codes into keys.
"""

from __future__ import annotations

import sys
from collections.abc import Iterator

from textual._xterm_parser import BRACKETED_PASTE_END, BRACKETED_PASTE_START, XTermParser
from textual.events import Paste
from textual.message import Message

_DRIVER_MODULES = ("linux_driver", "web_driver", "win32")


class WholePasteParser(XTermParser):
    """Keeps what lies between the paste brackets away from Textual's parser."""

    def __init__(self, debug: bool = False) -> None:
        super().__init__(debug)
        self._pasted: list[str] | None = None
        self._tail = ""

    def feed(self, data: str) -> Iterator[Message]:
        if not data:
            yield from super().feed(data)
        while data:
            bracket = BRACKETED_PASTE_START if self._pasted is None else BRACKETED_PASTE_END
            # A bracket may be split between two reads.
            seen = self._tail + data
            found = seen.find(bracket)
            size = len(data) if found < 0 else found + len(bracket) - len(self._tail)
            self._tail = seen[1 - len(bracket) :] if found < 0 else ""
            part, data = data[:size], data[size:]
            if self._pasted is None:
                yield from super().feed(part)
                self._pasted = None if found < 0 else []
                continue
            self._pasted.append(part)
            if found >= 0:
                text, self._pasted = "".join(self._pasted).removesuffix(bracket), None
                yield from (sent for sent in super().feed(bracket) if not isinstance(sent, Paste))
                yield Paste(text)


def install_paste_parser() -> None:
    """Make the loaded driver use WholePasteParser. Textual has no setting for its parser."""
    for name in _DRIVER_MODULES:
        if module := sys.modules.get(f"textual.drivers.{name}"):
            vars(module)["XTermParser"] = WholePasteParser
