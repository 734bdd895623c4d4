"""Every fault that a row can have. A code keeps its meaning for ever; docs/audit.md lists them."""

from __future__ import annotations

from collections.abc import Iterable
from enum import Enum
from typing import NamedTuple

from toktrace.doctor.finding import Severity

MAX_SUBJECTS = 12


class Fault(Enum):
    """A code, a severity and a cause. Faults that share a code differ in cause and fix."""

    BAD_ROW = "bad-row", "error", "unreadable"
    TEMPLATE_ERROR = "template-error", "error", "template"
    UNENCODABLE = "cannot-encode", "error", "tokenizer"
    TRAINER_RAISES = "trainer-raises", "error", "row"
    ID_OUT_OF_RANGE = "id-out-of-range", "error", "ids"
    LABELS_LENGTH = "labels-unlike-ids", "error", "length"
    LABELS_DIFFER = "labels-unlike-ids", "error", "values"
    LABELS_SHIFTED = "labels-shifted", "error", "labels"
    UNKNOWN_ROLE = "unknown-role", "warning", "role"
    NO_ANSWER = "nothing-trained", "error", "no answer"
    NOTHING_TRAINED = "nothing-trained", "error", "mask"
    RESPONSE_MARKER_MISSING = "marker-not-found", "error", "response"
    INSTRUCTION_MARKER_MISSING = "marker-not-found", "warning", "instruction"
    ANSWER_LOST = "answer-lost", "error", "max_length"
    ANSWER_CUT = "answer-cut", "warning", "max_length"
    PAST_POSITIONS = "past-model-length", "warning", "positions"
    PAIR_EQUAL_WHEN_CUT = "chosen-equals-rejected", "error", "max_length"
    PAIR_EQUAL = "chosen-equals-rejected", "error", "data"
    MASK_UNKNOWN = "mask-unknown", "warning", "template"
    ANSWER_UNTRAINED = "answer-not-trained", "warning", "mask"
    STOP_MISSING = "stop-token-missing", "warning", "absent"
    STOP_MASKED = "stop-token-masked", "warning", "mask"
    PROMPT_TRAINED = "prompt-trained", "warning", "mask"
    PADDING_TRAINED = "padding-trained", "warning", "labels"
    BOS_DOUBLED = "bos-doubled", "warning", "ids"
    BOUNDARY_MERGE = "prompt-end-merged", "warning", "tokenizer"
    PROMPT_NOT_PREFIX = "prompt-not-prefix", "warning", "text"
    CONTROL_IN_CONTENT = "control-in-message", "warning", "content"
    EMPTY_ANSWER = "empty-answer", "warning", "content"
    CONTENT_DROPPED = "content-dropped", "warning", "template"
    CONTENT_AS_REPR = "content-as-repr", "warning", "template"
    CONTENT_ESCAPED = "content-escaped", "warning", "template"
    ARGUMENTS_QUOTED = "arguments-as-text", "warning", "template"
    NULL_PADDING = "tools-padded-with-nulls", "warning", "data"
    HISTORY_LOSES_TEXT = "history-rewritten", "warning", "content"
    ID_PAST_EMBEDDINGS = "id-out-of-range", "warning", "vocab_size"
    UNTRAINED_TOKEN = "untrained-token", "warning", "weights"
    UNKNOWN_TOKEN = "unknown-token", "warning", "vocabulary"
    ROW_DROPPED = "row-dropped", "warning", "trainer"
    HISTORY_DIFFERS = "history-rewritten", "note", "markup"
    EVERYTHING_TRAINED = "prompt-trained", "note", "default"
    GENERATION_PROMPT_TRAINED = "generation-prompt-trained", "note", "mask"
    EOS_DOUBLED = "eos-doubled", "note", "ids"
    MASK_APPROXIMATE = "mask-approximate", "note", "template"

    def __init__(self, code: str, severity: Severity, _cause: str) -> None:
        self.code, self.severity = code, severity


class Symptom(NamedTuple):
    """A fault as it shows in one row."""

    fault: Fault
    tokens: range | None = None
    """Where to look, before truncation."""
    subject: str = ""
    """What the finding lists over all its rows, such as a role or a token."""
    variant: str = ""
    """One of a few kinds, each of which gets a finding of its own."""
    message_index: int | None = None
    needed_length: int = 0
    """The `max_length` at which the fault goes away."""
    side: int = 0
    """1 for the rejected side of a pair."""
    more_subjects: tuple[str, ...] = ()
    """Those of the row's later symptoms of the same kind."""


_NOTHING_TRAINED = Fault.NO_ANSWER, Fault.NOTHING_TRAINED, Fault.ANSWER_UNTRAINED
_BAD_ENDING = Fault.STOP_MISSING, Fault.STOP_MASKED
_TOO_MUCH_TRAINED = Fault.PROMPT_TRAINED, Fault.GENERATION_PROMPT_TRAINED
_CONSEQUENCES: dict[Fault, tuple[Fault, ...]] = {
    Fault.UNKNOWN_ROLE: (
        *_NOTHING_TRAINED,
        *(Fault.CONTENT_DROPPED, Fault.PROMPT_TRAINED, Fault.EVERYTHING_TRAINED),
        *(Fault.RESPONSE_MARKER_MISSING, Fault.INSTRUCTION_MARKER_MISSING),
    ),
    Fault.NO_ANSWER: (Fault.RESPONSE_MARKER_MISSING, Fault.NOTHING_TRAINED),
    Fault.RESPONSE_MARKER_MISSING: _NOTHING_TRAINED,
    Fault.INSTRUCTION_MARKER_MISSING: _TOO_MUCH_TRAINED,
    Fault.NOTHING_TRAINED: (Fault.ANSWER_UNTRAINED,),
    Fault.EMPTY_ANSWER: (*_NOTHING_TRAINED, Fault.BOUNDARY_MERGE, Fault.EOS_DOUBLED),
    Fault.CONTENT_DROPPED: (Fault.NOTHING_TRAINED, Fault.ANSWER_UNTRAINED, Fault.PAIR_EQUAL),
    Fault.CONTENT_AS_REPR: (Fault.CONTENT_DROPPED,),
    Fault.CONTROL_IN_CONTENT: (Fault.BOS_DOUBLED, Fault.EOS_DOUBLED, Fault.ANSWER_UNTRAINED),
    Fault.PROMPT_TRAINED: (Fault.GENERATION_PROMPT_TRAINED,),
    Fault.PROMPT_NOT_PREFIX: (*_TOO_MUCH_TRAINED, Fault.HISTORY_DIFFERS),
    Fault.BOUNDARY_MERGE: (Fault.GENERATION_PROMPT_TRAINED,),
    Fault.ANSWER_UNTRAINED: (Fault.BOUNDARY_MERGE, Fault.STOP_MASKED),
    Fault.HISTORY_LOSES_TEXT: (Fault.HISTORY_DIFFERS,),
    Fault.PAIR_EQUAL_WHEN_CUT: (Fault.ANSWER_LOST, Fault.ANSWER_CUT),
    Fault.ANSWER_LOST: (Fault.ANSWER_CUT,),
    Fault.ID_OUT_OF_RANGE: (Fault.LABELS_DIFFER, *_BAD_ENDING),
}


def causes_only(symptoms: Iterable[Symptom]) -> list[Symptom]:
    """One symptom of each kind, less those that another one brings about."""
    kinds: dict[tuple[Fault, str], Symptom] = {}
    for symptom in symptoms:
        first = kinds.setdefault(kind := (symptom.fault, symptom.variant), symptom)
        if symptom.needed_length > first.needed_length:
            kinds[kind] = symptom
        elif symptom.subject not in (first.subject, *first.more_subjects):
            more = (*first.more_subjects, symptom.subject)[:MAX_SUBJECTS]
            kinds[kind] = first._replace(more_subjects=more)
    explained = {each for fault, _ in kinds for each in _CONSEQUENCES.get(fault, ())}
    return [symptom for symptom in kinds.values() if symptom.fault not in explained]
