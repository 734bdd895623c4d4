"""What a session is asked to open."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from toktrace.services.basics import DEFAULT_FLAGS, EncodeFlags
from toktrace.services.training import Training

TextMode = Literal["text", "ids", "chat"]
"""Each has a text of its own in the editor."""
Mode = TextMode | Literal["dataset"]
Settings = tuple[tuple[str, str], ...]
"""Options' names and values, as they are typed after `--set`."""
MAX_MODELS = 4


@dataclass(frozen=True)
class ModelSpec:
    """A model as the user names it."""

    source: str
    preset: str | None = None
    pattern: str | None = None
    settings: Settings = ()
    flags: EncodeFlags | None = None
    """In a stored session, those that the user gave this model alone."""


@dataclass(frozen=True)
class DatasetSpec:
    """A dataset as the user names it, and how it would be trained on."""

    source: str
    encoding: str | None = None
    training: Training = field(default_factory=Training)


@dataclass(frozen=True)
class BrowserPolicy:
    """A browser user opens the launch's models, samples, hub ids and what lies under `root`."""

    root: Path | None = None
    typed_root: str | None = None
    """`root` as the command gave it. A trace records no path but those that were typed."""


@dataclass(frozen=True)
class Launch:
    """What to open. Models and text that are left out come from the stored session.

    `settings`, `preset` and `pattern` apply to every one of `models` that they fit.
    """

    models: tuple[str | ModelSpec, ...] = ()
    text: str | None = None
    flags: EncodeFlags = DEFAULT_FLAGS
    settings: Settings = ()
    preset: str | None = None
    pattern: str | None = None
    mode: TextMode = "text"
    dataset: DatasetSpec | None = None
    saved_trace: Path | None = None
    caret_byte: int = 0
    browser: BrowserPolicy | None = None
    input_files: tuple[str, ...] = field(default=(), compare=False)
    """Where `text` was read from. No export is written there."""
