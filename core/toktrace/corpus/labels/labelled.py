"""A row as the model would be trained on it, with the facts that explain its labels."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal, NamedTuple

if TYPE_CHECKING:
    from toktrace.chat import ChatFailure, Prompt
    from toktrace.corpus.labels.encoded import TrainingText
    from toktrace.corpus.shapes import Example
    from toktrace.text.alignment import Span

IGNORED = -100
"""The label of a token that is not trained."""

Rule = Literal["own", "all", "assistant", "last", "completion", "markers"]
"""What chose the trained tokens. `own` is the row's own labels or masks."""

ProblemKind = Literal[
    "unreadable",  # No ids: the row is not JSON, has no known shape, or has a wrong type.
    "template",  # No ids: the chat template failed.
    "unencodable",  # No ids: the tokenizer refuses the text.
    "mask-unknown",  # The ids are right, but which of them are trained cannot be known.
    "trainer-raises",  # The trainer would stop at this row. There may be ids.
]


class Problem(NamedTuple):
    kind: ProblemKind
    message: str
    failure: ChatFailure | None = None


class Note(NamedTuple):
    """Something that holds for the whole dataset, and is said once."""

    kind: Literal["trainer-raises", "template-swapped", "markers-detected", "rule"]
    message: str
    fix: str = ""


class Answer(NamedTuple):
    """Where an answer lies before truncation, whether or not it is trained."""

    tokens: range
    byte_span: Span | None = None
    """In the text, if the row has one."""
    message_index: int | None = None


class PromptEnd(NamedTuple):
    """The prompt encoded alone, as at inference, beside the prompt with its completion."""

    encoded: TrainingText
    shared: int
    """How many of its ids the whole row starts with. Fewer than all is a fault."""


class MarkerHits(NamedTuple):
    """The tokens at which each marker was found, before truncation."""

    response: tuple[range, ...]
    instruction: tuple[range, ...]


@dataclass(slots=True)
class LabelledSequence:
    full_ids: list[int]
    full_labels: list[int]
    """Both before truncation. A row's own labels are as given, even if of another length."""
    input_ids: list[int]
    labels: list[int]
    """Both after truncation: what the model gets."""
    rule: Rule
    answers: tuple[Answer, ...] = ()
    """The assistant's turns, or the completion. With neither, the stretches that are trained."""
    encoded: TrainingText | None = None
    """The text and each token's place in it. None for a row of ready ids."""
    prompt: Prompt | None = None
    """For a chat: its messages, template and mask. It has no origins."""
    prompt_end: PromptEnd | None = None
    markers: MarkerHits | None = None

    @property
    def is_cut(self) -> bool:
        return len(self.input_ids) < len(self.full_ids)

    @property
    def trained_count(self) -> int:
        """After truncation."""
        return len(self.labels) - self.labels.count(IGNORED)


@dataclass(slots=True)
class LabelledRow:
    sequences: tuple[LabelledSequence, ...] = ()
    """One; or chosen, then rejected; or none, with a problem that says why."""
    dropped: bool = False
    """The trainer would leave the row out, or it has no ids."""
    problem: Problem | None = None
    example: Example | None = None
    """The row as the trainer reads it, with any EOS that it adds."""

    @property
    def input_ids(self) -> list[int]:
        """After truncation. Of a preference pair, the chosen side's."""
        return self.sequences[0].input_ids if self.sequences else []

    @property
    def labels(self) -> list[int]:
        return self.sequences[0].labels if self.sequences else []
