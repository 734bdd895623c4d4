"""Where a pipeline came from, and what its files say besides how to tokenize."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import field
from pathlib import Path
from typing import Any

from toktrace.base.component import Frozen


class Origin(Frozen):
    name: str = "tokenizer"
    """A short label for people."""
    source: str = ""
    """What to give `load` to get it again."""
    path: str | None = None
    files: tuple[str, ...] = ()
    """The absolute path of every file that the load read. Links are not followed."""
    root: Path | None = None
    """The folder outside which nothing may be read for it, if there is one."""
    is_folder: bool = False
    """Whether a folder was named, or a hub id, and not the one file."""
    sha256: str | None = None
    format: str = "tokenizer.json"
    engine: str = "tokenizers"
    """The home engine, which the ids must equal."""
    preset: str | None = None
    pattern: str | None = None
    warnings: tuple[str, ...] = ()
    refusals: tuple[str, ...] = ()
    """The flaws, among the warnings, for which the home engine refuses the file or aborts."""
    notes: tuple[str, ...] = ()
    """Choices made while loading that are no cause for worry, such as a folder's file."""
    named_tokens: Mapping[str, str] = field(default_factory=dict)
    """Pieces by role: `bos_token`, `eos_token`, `pad_token`, `unk_token` and the like."""
    chat_templates: Mapping[str, str] = field(default_factory=dict)
    """By name. The usual one is `default`."""
    configs: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    """The JSON files beside the model, by file name."""
    reconfigure: Callable[..., Any] | None = None
    """Given the pipeline and other `configs`, makes the pipeline that the files then give."""
    facts: Mapping[str, Any] = field(default_factory=dict)
    """What a reader saw that the stages do not keep, under the format's own names."""
