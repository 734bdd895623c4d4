"""What is to be counted of a corpus, and the counts of a batch, a file or all of it."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from toktrace.chat import Chat
from toktrace.corpus.stats import StatsByScript
from toktrace.pipeline.flags import TEXT_ONLY, EncodeFlags
from toktrace.pipeline.pipeline import Pipeline

MAX_NAMED_RECORDS = 3
"""So many of a file's invalid records are named, and the rest only counted."""
Counted = Literal["lines", "fields", "chats"]


@dataclass(frozen=True)
class CountingJob:
    pipelines: Sequence[Pipeline]
    flags: EncodeFlags = TEXT_ONLY
    max_divergent_lines: int = 5
    field_name: str | None = None
    as_chat: bool = False
    ids_only: bool = False
    """Count how often each id is used, and run no round trip."""
    may_use_engine: bool = True
    """Take ids from tokenizers 1.0, where it is installed and agrees with toktrace."""


class DivergentLine(NamedTuple):
    """A line that the models count differently."""

    file_index: int
    file: str
    line_number: int
    text: str
    """Of a chat, the texts of its messages."""
    token_counts: list[int]
    chat: Chat | None = None

    @property
    def gap(self) -> int:
        return max(self.token_counts) - min(self.token_counts)


def most_divergent(lines: Iterable[DivergentLine], limit: int) -> list[DivergentLine]:
    """The largest gaps first. A line that is repeated is listed where it first stands."""
    found: dict[str, DivergentLine] = {}
    for line in sorted(lines, key=lambda each: (-each.gap, *each[:3])):
        found.setdefault(line.text, line)
    return list(found.values())[:limit]


@dataclass
class Counts:
    """Of a batch, a file or the whole corpus."""

    models: list[StatsByScript]
    file_index: int = 0
    divergent_lines: list[DivergentLine] = field(default_factory=list)
    counted: set[Counted] = field(default_factory=set)
    left_out: Counter[str] = field(default_factory=Counter)
    """How many records were `empty` or `invalid`, and so are in no figure."""
    problems: list[str] = field(default_factory=list)
    """Of the first invalid records."""
    failure: str | None = None
    """Why the file cannot be read to its end."""

    @classmethod
    def empty(cls, job: CountingJob, file_index: int = 0) -> Counts:
        return cls([StatsByScript() for _ in job.pipelines], file_index)

    def add(self, other: Counts, max_divergent_lines: int) -> None:
        for model, more in zip(self.models, other.models, strict=True):
            model.add(more)
        lines = self.divergent_lines + other.divergent_lines
        self.divergent_lines = most_divergent(lines, max_divergent_lines)
        self.counted |= other.counted
        self.left_out += other.left_out
        self.problems = (self.problems + other.problems)[:MAX_NAMED_RECORDS]
        self.failure = self.failure or other.failure
