"""Turn a tally's groups of rows into findings, and add those of the trainer and the template."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from toktrace.base.cancellation import checkpoint
from toktrace.base.wording import counted, quoted
from toktrace.corpus.audit import edge_causes, label_causes, marker_causes, row_causes, text_causes
from toktrace.corpus.audit.case import Case, Explanation, TemplateLine
from toktrace.corpus.audit.checker import CheckedRow, Checker
from toktrace.corpus.audit.faults import Fault, Symptom
from toktrace.corpus.audit.tally import Group, Tally
from toktrace.corpus.labels import TRAINER_VERSIONS, Note
from toktrace.doctor.chat_checks import template_findings
from toktrace.doctor.finding import SEVERITIES, Severity

_EXPLAINERS: dict[Fault, Callable[[Case], Explanation]] = {
    Fault.BAD_ROW: row_causes.bad_row,
    Fault.TEMPLATE_ERROR: row_causes.template_error,
    Fault.UNENCODABLE: row_causes.unencodable,
    Fault.TRAINER_RAISES: row_causes.trainer_raises,
    Fault.ROW_DROPPED: row_causes.row_dropped,
    Fault.MASK_UNKNOWN: row_causes.mask_unknown,
    Fault.MASK_APPROXIMATE: row_causes.mask_approximate,
    Fault.ANSWER_LOST: row_causes.answer_lost,
    Fault.ANSWER_CUT: row_causes.answer_cut,
    Fault.PAST_POSITIONS: row_causes.past_positions,
    Fault.PAIR_EQUAL: row_causes.pair_equal,
    Fault.PAIR_EQUAL_WHEN_CUT: row_causes.pair_equal,
    Fault.ID_OUT_OF_RANGE: row_causes.id_out_of_range,
    Fault.ID_PAST_EMBEDDINGS: row_causes.id_past_embeddings,
    Fault.UNTRAINED_TOKEN: row_causes.untrained_token,
    Fault.UNKNOWN_TOKEN: row_causes.unknown_token,
    Fault.NOTHING_TRAINED: label_causes.nothing_trained,
    Fault.LABELS_LENGTH: label_causes.labels_length,
    Fault.LABELS_SHIFTED: label_causes.labels_shifted,
    Fault.LABELS_DIFFER: label_causes.labels_differ,
    Fault.PADDING_TRAINED: label_causes.padding_trained,
    Fault.STOP_MASKED: label_causes.stop_masked,
    Fault.STOP_MISSING: label_causes.stop_missing,
    Fault.PROMPT_TRAINED: label_causes.prompt_trained,
    Fault.EVERYTHING_TRAINED: label_causes.everything_trained,
    Fault.GENERATION_PROMPT_TRAINED: label_causes.generation_prompt_trained,
    Fault.ANSWER_UNTRAINED: label_causes.answer_untrained,
    Fault.RESPONSE_MARKER_MISSING: marker_causes.marker_missing,
    Fault.INSTRUCTION_MARKER_MISSING: marker_causes.marker_missing,
    Fault.UNKNOWN_ROLE: text_causes.unknown_role,
    Fault.NO_ANSWER: text_causes.no_answer,
    Fault.EMPTY_ANSWER: text_causes.empty_answer,
    Fault.CONTROL_IN_CONTENT: text_causes.control_in_content,
    Fault.CONTENT_DROPPED: text_causes.content_dropped,
    Fault.CONTENT_AS_REPR: text_causes.content_as_repr,
    Fault.CONTENT_ESCAPED: text_causes.content_escaped,
    Fault.ARGUMENTS_QUOTED: text_causes.arguments_quoted,
    Fault.NULL_PADDING: text_causes.null_padding,
    Fault.HISTORY_LOSES_TEXT: text_causes.history_rewritten,
    Fault.HISTORY_DIFFERS: text_causes.history_rewritten,
    Fault.BOUNDARY_MERGE: edge_causes.boundary_merge,
    Fault.PROMPT_NOT_PREFIX: edge_causes.prompt_not_prefix,
    Fault.BOS_DOUBLED: edge_causes.bos_doubled,
    Fault.EOS_DOUBLED: edge_causes.eos_doubled,
}
_NOTE_CODES = {"rule": "trainer-rule"}
_OF_EVERY_CHAT = {
    "template-marker-missing": (),
    "template-marker-split": (),
    "generation-prompt-differs": (
        Fault.PROMPT_NOT_PREFIX,
        Fault.BOUNDARY_MERGE,
        Fault.MASK_UNKNOWN,
    ),
    "generation-prompt-unasked": (),
    "stop-id-missing": (Fault.STOP_MISSING,),
}
"""The doctor's codes that bear on any chat, each with the faults of rows that say the same."""


class ShownRow(NamedTuple):
    """A row that shows a finding."""

    checked: CheckedRow
    side: int
    tokens: range | None
    """Where to look."""


@dataclass(frozen=True)
class AuditFinding:
    """One cause, and the rows that it affects. docs/audit.md lists the codes."""

    code: str
    severity: Severity
    message: str
    fix: str
    count: int = 0
    """Of rows. A finding about the trainer or the model as a whole has none."""
    rows: list[int] = field(default_factory=list, repr=False)
    """The numbers of the first of them, from 1."""
    options: Mapping[str, Any] = field(default_factory=dict, repr=False)
    """The fix as arguments of the audit. They were tried, and they remove the fault."""
    template_line: TemplateLine | None = field(default=None, repr=False)
    example: ShownRow | None = field(default=None, repr=False, compare=False)

    @property
    def is_fault(self) -> bool:
        """Whether it is an error or a warning."""
        return self.severity != "note"

    def to_dict(self) -> dict[str, Any]:
        """As JSON. Every key is always there."""
        shown, line = self.example, self.template_line
        example = shown and {
            "row": shown.checked.row.number,
            "place": shown.checked.row.place,
            "tokens": [shown.tokens.start, shown.tokens.stop] if shown.tokens else None,
        }
        return {
            "code": self.code,
            "severity": self.severity,
            "message": self.message,
            "fix": self.fix,
            "count": self.count,
            "rows": list(self.rows),
            "options": dict(self.options),
            "template_line": line.number if line else None,
            "example": example,
        }


def dataset_findings(checker: Checker, tally: Tally) -> list[AuditFinding]:
    """Worst first, and then by the number of rows."""
    found = [*map(_of_note, checker.labeller.notes), *_of_whole(checker, tally)]
    found += _of_template(checker, tally) if tally.chats else ()
    for (fault, variant), group in tally.groups.items():
        checkpoint()
        (checked,) = checker.check([group.first])
        symptoms = (s for s in checked.symptoms if (s.fault, s.variant) == (fault, variant))
        if symptom := next(symptoms, None):
            found.append(_explained(checker, group, checked, symptom, tally.rows))
        else:
            message = f"Row {group.first.number} had this fault, but not when it was read again."
            fix = "Look for a template that depends on the time, or runs into a limit."
            found.append(AuditFinding(fault.code, fault.severity, message, fix, *_rows(group)))
    return _worst_first(found)


def row_findings(checker: Checker, checked: CheckedRow) -> list[AuditFinding]:
    tally = Tally()
    tally.count(checked)
    found = [
        _explained(checker, tally.groups[symptom.fault, symptom.variant], checked, symptom, 1)
        for symptom in checked.symptoms
    ]
    return _worst_first([*map(_of_note, checker.labeller.notes), *found])


def _rows(group: Group) -> tuple[int, list[int]]:
    return group.count, list(group.numbers)


def _worst_first(found: list[AuditFinding]) -> list[AuditFinding]:
    return sorted(found, key=lambda each: (SEVERITIES.index(each.severity), -each.count))


def _explained(
    checker: Checker, group: Group, checked: CheckedRow, symptom: Symptom, row_count: int
) -> AuditFinding:
    case, fault = Case(checker, group, checked, symptom, row_count), symptom.fault
    message, fix, tokens, line, options, severity = _EXPLAINERS[fault](case)
    problem = checked.labelled.problem
    if problem and problem.kind == "trainer-raises" and fault is not Fault.TRAINER_RAISES:
        message += f" {problem.message}."
    elif group.dropped and checked.sequences and fault is not Fault.ROW_DROPPED:
        which = counted(group.dropped, "of them", "of them") if group.count > 1 else "it"
        message += f" {case.trainer} drops {which}." if fault.severity == "error" else ""
    example = ShownRow(checked, symptom.side, tokens or symptom.tokens)
    severity = severity or fault.severity
    return AuditFinding(fault.code, severity, message, fix, *_rows(group), options, line, example)


def _of_note(note: Note) -> AuditFinding:
    severity: Severity = "error" if note.kind == "trainer-raises" else "note"
    return AuditFinding(_NOTE_CODES.get(note.kind, note.kind), severity, note.message, note.fix)


def _of_whole(checker: Checker, tally: Tally) -> Iterator[AuditFinding]:
    controls = checker.controls
    if problem := checker.weights.problem:
        yield AuditFinding(
            "weights-unreadable",
            "warning" if checker.weights.is_asked else "note",
            f"The weights cannot be read: {problem.rstrip('.')}.",
            "Until they can, the rows are not searched for untrained tokens.",
        )
    if checker.options.trainer == "unsloth" and tally.dropped == tally.rows and tally.lengths:
        message = f"{TRAINER_VERSIONS['unsloth']} raises when no row has a label, as here."
        yield AuditFinding("trainer-raises", "note", message, "")
    is_padded_later = not checker.options.trainer and not tally.rules["own"]
    if controls.pad is not None and controls.pad == controls.eos and is_padded_later:
        yield AuditFinding(
            "pad-equals-eos",
            "note",
            f"pad_token is the stop token {quoted(controls.piece(controls.pad))}. A collator that "
            "masks padding by its id, as DataCollatorForLanguageModeling does, masks that too.",
            "Mask padding by position, as TRL's collator does, or use another pad_token.",
        )


def _of_template(checker: Checker, tally: Tally) -> Iterator[AuditFinding]:
    seen = {fault for fault, _ in tally.groups}
    for each in template_findings(checker.pipeline):
        if each.code in _OF_EVERY_CHAT and seen.isdisjoint(_OF_EVERY_CHAT[each.code]):
            yield AuditFinding(each.code, each.severity, each.message, each.fix)
