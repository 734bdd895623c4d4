"""What the rows add up to. A tally's size does not grow with the number of rows."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, field

from toktrace.base.errors import TokenizerError
from toktrace.corpus.audit.checker import CheckedRow, Checker
from toktrace.corpus.audit.embeddings import WeightsCheck
from toktrace.corpus.audit.faults import MAX_SUBJECTS, Fault
from toktrace.corpus.labels import LabelOptions
from toktrace.corpus.rows import Batch, Row
from toktrace.pipeline.pipeline import Pipeline

MAX_ROW_NUMBERS = 1000
_TRIAL_ROWS = 3


@dataclass
class Group:
    """The rows that have one fault for one cause."""

    first: Row
    worst: Row
    """The first of those that need the greatest length."""
    needed_length: int = 0
    count: int = 0
    dropped: int = 0
    numbers: list[int] = field(default_factory=list)
    subjects: list[str] = field(default_factory=list)
    """The first few that differ."""

    def add(self, later: Group, max_numbers: int) -> None:
        if later.needed_length > self.needed_length:
            self.worst, self.needed_length = later.worst, later.needed_length
        self.count += later.count
        self.dropped += later.dropped
        self.numbers += later.numbers[: max_numbers - len(self.numbers)]
        self.subjects = list(dict.fromkeys([*self.subjects, *later.subjects]))[:MAX_SUBJECTS]


@dataclass
class Tally:
    max_numbers: int = MAX_ROW_NUMBERS
    """How many row numbers each group keeps."""
    rows: int = 0
    dropped: int = 0
    tokens: int = 0
    trained_tokens: int = 0
    """Both after truncation, in the rows that are not dropped."""
    lengths: Counter[int] = field(default_factory=Counter)
    """Of each row that has ids, before truncation. A pair has that of its longer side."""
    answer_ends: Counter[int] = field(default_factory=Counter)
    rules: Counter[str] = field(default_factory=Counter)
    """For how many rows each rule chose the trained tokens, and each source gave the mask."""
    groups: dict[tuple[Fault, str], Group] = field(default_factory=dict)

    @property
    def chats(self) -> int:
        return sum(self.rules[source] for source in ("tags", "derived", "unknown"))

    def count(self, checked: CheckedRow) -> None:
        row, labelled = checked.row, checked.labelled
        self.rows += 1
        self.dropped += labelled.dropped
        if sequences := labelled.sequences:
            self.lengths[max(len(each.full_ids) for each in sequences)] += 1
            self.rules[sequences[0].rule] += 1
            if (prompt := sequences[0].prompt) and prompt.mask:
                self.rules[prompt.mask.source] += 1
        for end in checked.answer_ends:
            self.answer_ends[end] += 1
        for each in () if labelled.dropped else sequences:
            self.tokens += len(each.input_ids)
            self.trained_tokens += each.trained_count
        for symptom in checked.symptoms:
            subjects = list(filter(None, (symptom.subject, *symptom.more_subjects)))
            dropped = int(labelled.dropped)
            group = Group(row, row, symptom.needed_length, 1, dropped, [row.number], subjects)
            self._add_group((symptom.fault, symptom.variant), group)

    def add(self, later: Tally) -> None:
        self.rows += later.rows
        self.dropped += later.dropped
        self.tokens += later.tokens
        self.trained_tokens += later.trained_tokens
        self.lengths.update(later.lengths)
        self.answer_ends.update(later.answer_ends)
        self.rules.update(later.rules)
        for key, group in later.groups.items():
            self._add_group(key, group)

    def _add_group(self, key: tuple[Fault, str], group: Group) -> None:
        self.groups.setdefault(key, Group(group.first, group.worst)).add(group, self.max_numbers)


class BatchAuditor:
    """The work of one process: a batch's tally and, if wanted, its rows' labels as JSON Lines."""

    def __init__(
        self,
        pipeline: Pipeline,
        options: LabelOptions,
        first_row: Row,
        weights: WeightsCheck,
        *,
        wants_lines: bool,
    ) -> None:
        self._checker = Checker(pipeline, options, first_row, weights)
        self._wants_lines = wants_lines

    def __call__(self, batch: Batch) -> tuple[Tally, str]:
        tally, rows = Tally(len(batch)), batch.rows()
        tried = _TRIAL_ROWS if batch.first_number == 1 else 0
        checked = self._checker.check(rows[:tried])
        _refuse_endless_template(checked)
        checked += self._checker.check(rows[tried:])
        for each in checked:
            tally.count(each)
        return tally, "".join(map(CheckedRow.json_line, checked)) if self._wants_lines else ""


def _refuse_endless_template(first_rows: list[CheckedRow]) -> None:
    """Stop the audit if the first rows all run into the template's limit, which takes seconds."""
    problems = (each.labelled.problem for each in first_rows)
    stopped = [p.message for p in problems if p and p.failure and p.failure.kind == "limit"]
    if len(stopped) == _TRIAL_ROWS:
        raise TokenizerError(f"the audit stops: on each of the first rows, {stopped[0]}")
