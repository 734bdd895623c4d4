"""One thing that is wrong with a tokenizer, or worth knowing about it."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, fields, is_dataclass
from typing import Any, Literal

from toktrace.text.spans import PackedSpans

Severity = Literal["error", "warning", "note"]
SEVERITIES: tuple[Severity, ...] = ("error", "warning", "note")
FixKind = Literal["repair", "guess"]
"""A repair sets what the files themselves show to be right. A guess assumes what was meant."""


@dataclass(frozen=True)
class Encoded:
    """What a tokenizer makes of one text."""

    tokens: tuple[str, ...]
    ids: tuple[int, ...]
    decoded: str


@dataclass(frozen=True)
class Effect:
    """One text before and after a fix. A side is None where the text cannot be encoded."""

    text: str
    is_ordinary: bool
    """False for an input that was made to show the fault."""
    before: Encoded | None
    after: Encoded | None

    @property
    def is_change(self) -> bool:
        return self.before != self.after

    def to_dict(self) -> dict[str, Any]:
        return dict(_plain(self))


@dataclass(frozen=True)
class Finding:
    """A diagnosis, its evidence and its fix. docs/findings.md lists the codes."""

    code: str
    severity: Severity
    message: str
    fix: str
    settings: tuple[str, ...] = ()
    """The settings concerned, by their own names."""
    tokens: tuple[str, ...] = ()
    ids: tuple[int, ...] = ()
    lines: tuple[int, ...] = ()
    """Lines of the vocabulary file or, with a `chat`, of the chat template, counted from 1."""
    example: str | None = None
    """An input that shows it."""
    byte_spans: Sequence[tuple[int, int]] = ()
    """Where it shows in the UTF-8 bytes of the given text."""
    options: Mapping[str, Any] = field(default_factory=dict, hash=False)
    """A fix for `with_options`. It was tried, and it removes this finding's symptom."""
    arguments: Mapping[str, bool] = field(default_factory=dict, hash=False)
    """A fix for the call: `add_special` or `parse_special`. It was tried too."""
    fix_kind: FixKind | None = None
    """Whether `options` are certain. None where there are none."""
    effects: tuple[Effect, ...] = ()
    """What `options` do to ordinary text and, if that stays as it is, to the example."""
    chat: Mapping[str, Any] | None = field(default=None, hash=False)
    """The smallest chat that shows it: `messages`, beside any other arguments."""
    template_line: str | None = None
    """The text of the template's line that `lines` names."""

    @property
    def is_fault(self) -> bool:
        """Whether it is an error or a warning."""
        return self.severity != "note"

    def to_dict(self) -> dict[str, Any]:
        """As JSON. Every key is always there."""
        return dict(_plain(self))


def worst_first(findings: Iterable[Finding]) -> list[Finding]:
    return sorted(findings, key=lambda finding: SEVERITIES.index(finding.severity))


def effects_from_json(rows: list[Mapping[str, Any]]) -> tuple[Effect, ...]:
    """The inverse of `to_dict` for a finding's `effects`."""

    def side(row: Mapping[str, Any] | None) -> Encoded | None:
        return Encoded(tuple(row["tokens"]), tuple(row["ids"]), row["decoded"]) if row else None

    return tuple(
        Effect(row["text"], row["is_ordinary"], side(row["before"]), side(row["after"]))
        for row in rows
    )


def _plain(value: Any) -> Any:
    if is_dataclass(value):
        return {each.name: _plain(getattr(value, each.name)) for each in fields(value)}
    if isinstance(value, Mapping):
        return {key: _plain(item) for key, item in value.items()}
    return list(map(_plain, value)) if isinstance(value, tuple | list | PackedSpans) else value
