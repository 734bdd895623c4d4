"""The counts that statistics are made of, and the ratios that follow from them."""

from __future__ import annotations

from collections import Counter
from dataclasses import asdict, dataclass, field, fields

SAMPLE_CHARS = 1 << 14
"""tokenizers 1.0 is first compared with toktrace on this much of the text."""


@dataclass(slots=True)
class Stats:
    """One model on some text. A line, or a word, counts for the script that it starts in."""

    lines: int = 0
    bytes: int = 0
    characters: int = 0
    words: int = 0
    tokens: int = 0
    unknown_tokens: int = 0
    byte_fallback_tokens: int = 0
    lost_bytes: int = 0
    """Bytes of the text that do not come back as they were."""
    changed_lines: int = 0
    """Lines that do not come back exactly, if only because something is added."""
    failed_lines: int = 0
    """Lines that the model refuses. They have no tokens, and all of their bytes are lost."""
    unproved_cuts: int = 0
    """Cuts in very long lines, each of which may have changed the count by a few tokens."""

    def add(self, other: Stats) -> None:
        for name in _COUNTS:
            setattr(self, name, getattr(self, name) + getattr(other, name))

    @property
    def is_lossy(self) -> bool:
        return bool(self.lost_bytes or self.changed_lines)

    @property
    def bytes_per_token(self) -> float | None:
        return _ratio(self.bytes, self.tokens)

    @property
    def tokens_per_word(self) -> float | None:
        return _ratio(self.tokens, self.words)

    @property
    def unknown_share(self) -> float | None:
        return _ratio(self.unknown_tokens, self.tokens)

    @property
    def byte_fallback_share(self) -> float | None:
        return _ratio(self.byte_fallback_tokens, self.tokens)

    @property
    def lost_share(self) -> float | None:
        return _ratio(self.lost_bytes, self.bytes)

    def to_dict(self) -> dict[str, int | float | None]:
        ratios = {name: getattr(self, name) for name in _RATIOS}
        return {**asdict(self), **ratios, "lossy": self.is_lossy}


_COUNTS = tuple(each.name for each in fields(Stats))
_RATIOS = (
    "bytes_per_token",
    "tokens_per_word",
    "unknown_share",
    "byte_fallback_share",
    "lost_share",
)


def _ratio(part: int, whole: int) -> float | None:
    return part / whole if whole else None


@dataclass
class EngineUse:
    """How much of the counting tokenizers 1.0 did. toktrace did the rest."""

    label: str | None = None
    lines: int = 0
    reason: str | None = None
    """Why it was not used, or not throughout, though it is installed."""
    has_disagreed: bool = False
    """It gave other ids than toktrace for a text of the corpus."""

    def add(self, other: EngineUse) -> None:
        self.label, self.lines = self.label or other.label, self.lines + other.lines
        self.reason = self.reason if self.has_disagreed else other.reason or self.reason
        self.has_disagreed |= other.has_disagreed

    def to_dict(self) -> dict[str, str | int | None]:
        name = self.label if self.lines else "toktrace"
        return {"name": name, "tokenizers_lines": self.lines, "reason": self.reason}


@dataclass
class StatsByScript:
    """One model's stats for each script."""

    scripts: dict[str, Stats] = field(default_factory=dict)
    engine: EngineUse = field(default_factory=EngineUse)
    id_counts: Counter[int] = field(default_factory=Counter)
    """Under `ids_only`, this is counted in place of the tokens and the losses."""

    def __getitem__(self, script: str) -> Stats:
        if script not in self.scripts:
            self.scripts[script] = Stats()
        return self.scripts[script]

    def add(self, other: StatsByScript) -> None:
        for script, stats in other.scripts.items():
            self[script].add(stats)
        self.engine.add(other.engine)
        self.id_counts.update(other.id_counts)

    @property
    def total(self) -> Stats:
        total = Stats()
        for stats in self.scripts.values():
            total.add(stats)
        return total

    def largest_first(self) -> list[tuple[str, Stats]]:
        return sorted(self.scripts.items(), key=lambda item: (-item[1].bytes, item[0]))
