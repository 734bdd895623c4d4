"""Label rows and find their faults."""

from __future__ import annotations

import json
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from toktrace.base.sequences import common_prefix_length
from toktrace.corpus.audit import message_checks, token_checks
from toktrace.corpus.audit.chat_format import ChatFormats
from toktrace.corpus.audit.controls import ControlIds
from toktrace.corpus.audit.embeddings import WeightsCheck
from toktrace.corpus.audit.faults import Fault, Symptom, causes_only
from toktrace.corpus.audit.sequence import CheckedSequence
from toktrace.corpus.labels import LabelledRow, Labeller, LabelOptions
from toktrace.corpus.labels.encoded import TrainingEncoder
from toktrace.corpus.rows import Row
from toktrace.doctor.length_limits import Limit, declared_limits
from toktrace.pipeline.pipeline import Pipeline

_PROBLEMS = {
    "unreadable": Fault.BAD_ROW,
    "template": Fault.TEMPLATE_ERROR,
    "unencodable": Fault.UNENCODABLE,
    "mask-unknown": Fault.MASK_UNKNOWN,
    "trainer-raises": Fault.TRAINER_RAISES,
}
_BROKEN_LABELS = (Fault.LABELS_LENGTH, Fault.LABELS_SHIFTED, Fault.LABELS_DIFFER)


class CheckedRow(NamedTuple):
    row: Row
    labelled: LabelledRow
    sequences: list[CheckedSequence]
    symptoms: list[Symptom]
    answer_ends: list[int]
    """For each answer that is trained, the least `max_length` that keeps it whole."""

    def json_line(self) -> str:
        """As `--format rows` prints it."""
        labelled = self.labelled
        record = {
            "row": self.row.number,
            "input_ids": labelled.input_ids,
            "labels": labelled.labels,
            "dropped": labelled.dropped,
        }
        for other in labelled.sequences[1:]:
            record |= {"rejected_input_ids": other.input_ids, "rejected_labels": other.labels}
        return json.dumps(record) + "\n"


class Checker:
    def __init__(
        self, pipeline: Pipeline, options: LabelOptions, first_row: Row, weights: WeightsCheck
    ) -> None:
        self.model, self.options, self.first_row = pipeline, options, first_row
        self.labeller = Labeller(pipeline, options, first_row)
        self.pipeline = self.labeller.pipeline
        """The model, with the chat template that is really used."""
        self.controls = ControlIds(self.pipeline)
        self.weights = weights
        candidates = weights.untrained.candidates if weights.untrained else ()
        self.untrained = {c.id: c for c in candidates if c.id not in self.controls.past_embeddings}
        self.formats = ChatFormats(
            TrainingEncoder(self.pipeline, options.flags.parse_special), self.controls
        )
        declared = declared_limits(pipeline.origin)
        self.stored_limit: Limit | None = None
        """Where the model's files would have rows cut, if the options name no length."""
        if options.length_limit is None and declared:
            self.stored_limit = declared[0]
        self.limit = self.stored_limit.tokens if self.stored_limit else options.length_limit
        self.positions = next((limit for limit in declared if limit.is_models_own), None)

    def check(self, rows: Sequence[Row]) -> list[CheckedRow]:
        return list(map(self._check, rows, self.labeller.label(rows)))

    def _check(self, row: Row, labelled: LabelledRow) -> CheckedRow:
        is_last_only = self.options.train_on == "last"
        sequences = [
            CheckedSequence(
                each,
                labelled.example,
                self.controls,
                self.formats.of(each.prompt),
                self.limit,
                is_last_only=is_last_only,
            )
            for each in labelled.sequences
        ]
        problem = labelled.problem
        has_mask = problem is None or problem.kind != "mask-unknown"
        found: list[Symptom] = []
        all_ends: list[int] = []
        for side, seq in enumerate(sequences):
            own = list(token_checks.given_ids(seq))
            if not any(symptom.fault in _BROKEN_LABELS for symptom in own):
                ends = seq.answer_ends()
                own += self._of_text(seq, side)
                own += self._of_labels(seq, ends) if has_mask else ()
                all_ends += ends
            found += [symptom._replace(side=side) for symptom in own] if side else own
        if len(sequences) == 2:
            found += self._of_pair(*sequences)
        if found and self.options.train_on == "all":
            found = [each for each in found if each.fault is not Fault.EVERYTHING_TRAINED]
        found = causes_only(found) if found else found
        if problem or labelled.dropped:
            found += _unexplained(labelled, found)
        return CheckedRow(row, labelled, sequences, found, all_ends)

    def _of_text(self, seq: CheckedSequence, side: int) -> Iterator[Symptom]:
        yield from token_checks.doubled_tokens(seq)
        yield from token_checks.unknown_tokens(seq)
        yield from token_checks.new_tokens(seq)
        yield from token_checks.untrained_tokens(seq, self.untrained)
        yield from token_checks.prompt_end(seq)
        yield from message_checks.chat(seq) if seq.prompt else message_checks.strings(seq, side)
        length = min(len(seq.ids), self.limit or len(seq.ids))
        if self.positions and length > self.positions.tokens:
            tokens = token_checks.one(self.positions.tokens)
            yield Symptom(Fault.PAST_POSITIONS, tokens, needed_length=length)

    def _of_labels(self, seq: CheckedSequence, ends: list[int]) -> Iterator[Symptom]:
        markers = self.labeller.markers
        yield from token_checks.markers(seq, markers[0] if markers else None)
        if not seq.trained_count(seq.body):
            yield Symptom(Fault.NOTHING_TRAINED)
        yield from token_checks.padding(seq)
        yield from token_checks.only_stop_trained(seq)
        yield from token_checks.stop_tokens(seq)
        yield from token_checks.rendered_chat(seq)
        yield from token_checks.generation_prompt(seq)
        yield from token_checks.truncation(seq, ends)

    def _of_pair(self, chosen: CheckedSequence, rejected: CheckedSequence) -> Iterator[Symptom]:
        same = common_prefix_length(chosen.ids, rejected.ids)
        if chosen.ids == rejected.ids:
            yield Symptom(Fault.PAIR_EQUAL)
        elif self.limit is not None and same >= self.limit:
            needed = max(len(chosen.ids), len(rejected.ids))
            yield Symptom(Fault.PAIR_EQUAL_WHEN_CUT, token_checks.one(same), needed_length=needed)


def _unexplained(labelled: LabelledRow, found: Sequence[Symptom]) -> list[Symptom]:
    """The row's problem, or its being dropped, unless a fault that was found is the reason."""
    is_explained = any(
        each.fault.severity == "error" or each.fault in (Fault.UNKNOWN_ROLE, Fault.EMPTY_ANSWER)
        for each in found
    )
    if (problem := labelled.problem) is None:
        return [] if is_explained else [Symptom(Fault.ROW_DROPPED)]
    if problem.kind == "trainer-raises" and is_explained:
        return []
    failure = problem.failure
    if failure is None:
        return [Symptom(_PROBLEMS[problem.kind], subject=problem.message)]
    variant = f"{failure.kind} {failure.line} {failure.key}"
    return [Symptom(Fault.TEMPLATE_ERROR, None, failure.cause, variant, failure.message_index)]
