"""One thing that is wrong with a tokenizer, or worth knowing about it."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from typing import Any, Literal

Severity = Literal["error", "warning", "note"]
SEVERITIES: tuple[Severity, ...] = ("error", "warning", "note")
FixKind = Literal["repair", "guess"]
"""A repair sets what the files themselves show to be right. A guess assumes what was meant."""


@dataclass(frozen=True)
class Finding:
    """A diagnosis, its evidence and its cure. docs/findings.md lists the codes."""

    code: str
    severity: Severity
    message: str
    fix: str
    settings: tuple[str, ...] = ()
    """The settings concerned, by their own names."""
    tokens: tuple[str, ...] = ()
    ids: tuple[int, ...] = ()
    lines: tuple[int, ...] = ()
    """Lines of the vocabulary file, counted from 1."""
    example: str | None = None
    """An input that shows it."""
    byte_spans: tuple[tuple[int, int], ...] = ()
    """Where it shows in the UTF-8 bytes of the given text."""
    options: Mapping[str, Any] = field(default_factory=dict, hash=False)
    """A fix for `with_options`. It was tried, and it works."""
    arguments: Mapping[str, bool] = field(default_factory=dict, hash=False)
    """A fix for the call: `add_special` or `parse_special`. It was tried too."""

    def to_dict(self) -> dict[str, Any]:
        """As JSON. Every key is always there."""
        return {each.name: _plain(getattr(self, each.name)) for each in fields(self)}


def _plain(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {key: _plain(item) for key, item in value.items()}
    return list(map(_plain, value)) if isinstance(value, tuple | list) else value
