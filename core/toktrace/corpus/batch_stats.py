"""Counting one batch of lines, fields or chats under every model. This runs in the workers."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from toktrace.base.cancellation import checkpoint
from toktrace.base.errors import TokenizerError
from toktrace.chat import Chat, ChatFailure, Prompt, render_chats
from toktrace.corpus.counting import TokenCounter, count_unit
from toktrace.corpus.fields import content_of
from toktrace.corpus.lines import Unit, record_parts
from toktrace.corpus.readers.plain_text import TextLines
from toktrace.corpus.rows import Batch, Row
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


class BatchCounter:
    def __init__(self, job: CountingJob) -> None:
        self._job = job
        self._counters = [TokenCounter(pipeline, job.flags) for pipeline in job.pipelines]

    def __call__(self, batch: Batch) -> Counts:
        counts = Counts.empty(self._job, batch.file_index)
        if isinstance(batch.records, TextLines):
            counts.counted.add("lines")
            self._count_units(batch.records.units, batch.file or "", counts)
        else:
            self._count_rows(batch.rows(), counts)
        limit = self._job.max_divergent_lines
        counts.divergent_lines = most_divergent(counts.divergent_lines, limit)
        return counts

    def _count_units(self, units: Iterable[Unit], file: str, into: Counts) -> None:
        for unit in units:
            checkpoint()
            tokens = count_unit(unit, self._counters, into.models)
            if max(tokens) > min(tokens):
                text = unit.text[unit.start : unit.end].rstrip("\r\n") or unit.text[:1]
                line = DivergentLine(into.file_index, file, unit.line_number, text, tokens)
                into.divergent_lines.append(line)

    def _count_rows(self, rows: list[Row], into: Counts) -> None:
        problems: list[tuple[Row, str]] = []
        chats: list[tuple[Row, Chat]] = []
        for row in rows:
            if row.ends_file:
                into.failure = f"{row.place}: {row.problem}"
                break
            try:
                content = content_of(row, self._job.field_name, as_chat=self._job.as_chat)
            except TokenizerError as error:
                problems.append((row, str(error)))
                continue
            if isinstance(content, Chat):
                chats.append((row, content))
            elif content:
                into.counted.add("fields")
                self._count_units(record_parts(row.line or 0, content), row.file or "", into)
            else:
                into.left_out["empty"] += 1
        problems += self._count_chats(chats, into) if chats else []
        problems.sort(key=lambda each: each[0].number)
        into.left_out["invalid"] += len(problems)
        into.problems = [f"{row.place}: {why}" for row, why in problems[:MAX_NAMED_RECORDS]]

    def _count_chats(self, chats: list[tuple[Row, Chat]], into: Counts) -> list[tuple[Row, str]]:
        """A chat that one template refuses counts for no model, so that the totals compare."""
        pipelines, problems = self._job.pipelines, []
        by_model = [render_chats(each, [c for _, c in chats], masks=False) for each in pipelines]
        for (row, chat), *results in zip(chats, *by_model, strict=True):
            prompts = [result for result in results if isinstance(result, Prompt)]
            if len(prompts) < len(results):
                problems.append((row, _refusal(pipelines, results)))
                continue
            into.counted.add("chats")
            tokens = list(map(_count_prompt, prompts, self._counters, into.models))
            if max(tokens) > min(tokens):
                text = "\n".join(str(message.get("content") or "") for message in chat.messages)
                place = into.file_index, row.file or "", row.line or 0
                into.divergent_lines.append(DivergentLine(*place, text, tokens, chat))
        return problems


def _count_prompt(prompt: Prompt, counter: TokenCounter, into: StatsByScript) -> int:
    checkpoint()
    return sum(count_unit(unit, [counter], [into])[0] for unit in record_parts(0, prompt.text))


def _refusal(pipelines: Sequence[Pipeline], results: Sequence[Prompt | ChatFailure]) -> str:
    """Why a chat is left out. A model without a template ends the run."""
    pairs = zip(pipelines, results, strict=True)
    pipeline, failure = next((p, found) for p, found in pairs if isinstance(found, ChatFailure))
    if failure.kind == "no template":
        raise TokenizerError(failure.description)
    return f"{pipeline.label}: {failure.description}"
