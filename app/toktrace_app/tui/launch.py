"""Start the app. Importing this module does not import Textual."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from toktrace.pipeline.flags import DEFAULT_FLAGS, EncodeFlags

Mode = Literal["text", "ids", "chat"]


@dataclass(frozen=True)
class ModelSpec:
    """A model as the user names it. `settings` are `--set`'s names and values, as typed."""

    source: str
    preset: str | None = None
    pattern: str | None = None
    settings: tuple[tuple[str, str], ...] = ()


@dataclass(frozen=True)
class BrowserPolicy:
    """A browser user opens the launch's models, samples, hub ids and what lies under `root`."""

    root: Path | None = None


@dataclass(frozen=True)
class Launch:
    """What to open. Models and text that are left out come from the stored session.

    `settings`, `preset` and `pattern` apply to every one of `models` that they fit.
    """

    models: tuple[str | ModelSpec, ...] = ()
    text: str | None = None
    flags: EncodeFlags = DEFAULT_FLAGS
    settings: tuple[tuple[str, str], ...] = ()
    preset: str | None = None
    pattern: str | None = None
    mode: Mode = "text"
    saved_trace: Path | None = None
    caret_byte: int = 0
    browser: BrowserPolicy | None = None


def run(launch: Launch) -> int:
    """Run the app until the user quits, and return the exit status.

    Raises TokenizerError if there is no terminal, or if no model that was named can be opened.
    """
    from toktrace_app.tui.start import start

    return start(launch)
